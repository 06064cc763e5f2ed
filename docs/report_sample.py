"""Draws report.png from a made-up log: python -m docs.report_sample"""

import json
import random
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from rulewright import evaluate, rubric
from rulewright.checks import allowed_tools, expr, grounded_facts, pii_free

RULES = rubric(
    "shop/refunds",
    allowed_tools("tools.known", ["get_order", "refund"]),
    expr(
        "refund.within_total",
        'output["amount"] <= order["total"]',
        tool="refund",
        message='The order came to {order["total"]}, and this refund is {output["amount"]}.',
    ),
    expr("refund.reviewed", 'output["amount"] <= 200', tool="refund", on_fail="approval"),
    grounded_facts("reply.grounded"),
    pii_free("reply.pii"),
    facts={"order": 'last("get_order", order_id=output["order_id"])'},
)


def conversation(number: int, slip: float, chance: random.Random) -> dict:
    order = f"A-{number}"
    total = chance.randint(20, 208)
    amount = total + 40 if chance.random() < slip else total
    days = 3 if chance.random() < slip / 2 else 5
    calls = [
        ("get_order", {"order_id": order}, {"order_id": order, "total": total, "email": "dana@example.com"}),
        ("refund", {"order_id": order, "amount": amount}, {"refunded": f"${amount}", "arrives": "5 days"}),
    ]
    steps = [{"kind": "user", "text": f"Order {order} came broken. Please refund it."}]
    for start, (name, arguments, result) in enumerate(calls):
        call = {"kind": "tool", "name": name, "arguments": arguments, "result": json.dumps(result)}
        steps.append(call | {"start": start, "end": start + 0.4 * (start + 1)})
    reply = f"I have refunded ${amount} for order {order}. It arrives in {days} days."
    steps.append({"kind": "model", "text": reply, "start": 1.8, "end": 2.9})
    return {"id": f"ticket-{number}", "input": steps[0]["text"], "output": reply, "steps": steps}


def write_report(folder: Path) -> Path:
    chance = random.Random(1)
    for week, slip in enumerate([0.3, 0.2, 0.08], 1):
        log = [conversation(number, slip, chance) for number in range(1040, 1160)]
        evaluation = evaluate(log, RULES, out=folder / f"week-{week}.jsonl", workers=1)
    evaluation.write_html(folder / "report.html", trend=[folder / "week-1.jsonl", folder / "week-2.jsonl"])
    return folder / "report.html"


def main() -> None:
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1280, "height": 820})
        page.goto(f"{write_report(Path(folder)).as_uri()}#calls=would_deny")
        page.get_by_text("Rests on").first.click()
        page.screenshot(path=Path(__file__).with_name("report.png"), full_page=True)


if __name__ == "__main__":
    main()
