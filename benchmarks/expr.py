"""Time per rule for expressions and isolated checks. Exits 1 if a warm one takes a millisecond."""

import sys
import time
from datetime import UTC, datetime
from functools import partial

from timing import median_seconds

from rulewright import check, rubric, rule
from rulewright.checks import expr
from rulewright.checks._expressions.isolated import IsolatedCheck
from rulewright.packs import RefundOrder, RefundPolicy, check_refund

TARGET_SECONDS = 0.001
OUTPUT = {"amount": 19.99, "due": "2030-01-01", "lines": [{"count": 3, "price": 1.1, "total": 3.3}] * 10}
SOURCE = """
import re

def check(subject, params):
    return [] if re.search(params["pattern"], subject["text"]) else [{"message": "There is no date."}]
"""
RULES = {
    "comparison that passes": (expr("r", 'output["amount"] <= context["limit"]'), "pass"),
    "comparison that fails": (expr("r", 'output["amount"] > context["limit"]'), "fail"),
    "dates": (expr("r", 'days_between("2020-01-01", output["due"]) > 30'), "pass"),
    "ten lines": (expr("r", 'all(cents(x["count"] * x["price"]) == x["total"] for x in output["lines"])'), "pass"),
    "isolated check": (rule("r", IsolatedCheck(name="a.b", source=SOURCE, params={"pattern": r"\d{4}-\d\d"})), "pass"),
}


def main() -> int:
    start = time.perf_counter()
    check(OUTPUT, RULES["isolated check"][0])
    print(f"{'starting a worker':<24}{(time.perf_counter() - start) * 1000:7.2f} ms")
    slowest = 0.0
    for name, (each, status) in RULES.items():
        work = partial(check, OUTPUT, rubric(name, each), context={"limit": 50})
        assert work().results[0].status == status
        seconds = median_seconds(work, calls=100)
        slowest = max(slowest, seconds)
        print(f"{name:<24}{seconds * 1000:7.2f} ms")
    refund = partial(
        check_refund,
        {"action": "issue_refund", "order_id": "A1", "amount": 20, "reason": "damaged"},
        policy=RefundPolicy(30, 50, 500, ["damaged"]),
        order=RefundOrder("A1", "S1", 100, 0, datetime.now(UTC)),
    )
    assert refund()
    print(f"check_refund, {len(refund().verdict.results)} rules   {median_seconds(refund, calls=20) * 1000:7.2f} ms")
    return int(slowest >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
