"""A refund is denied, corrected, held, approved from the command line, and paid once. Runs offline."""

import subprocess
import sys
import tempfile
from pathlib import Path

from rulewright import Checker, Decision, PolicySession, rubric, rule

POLICY = rubric(
    "refunds",
    rule("tools.known", "trajectory.allowed_tools", tools=["get_order", "refund"]),
    rule(
        "refund.within_total",
        "expr",
        tool="refund",
        expr='0 < output["amount"] <= order["total"] - refunded',
        message='The order came to {order["total"]}, and {refunded} has been refunded.',
    ),
    rule(
        "refund.large",
        "expr",
        tool="refund",
        expr='output["amount"] <= 50',
        message="A refund over 50 needs a supervisor.",
        on_fail="approval",
    ),
    facts={
        "order": 'last("get_order", order_id=output["order_id"])',
        "refunded": """sum(c["arguments"]["amount"] for c in calls
            if c["name"] == "refund" and not c["error"] and c["arguments"]["order_id"] == output["order_id"])""",
    },
)


def ask_for_refund(session: PolicySession, amount: int, paid: list[int]) -> Decision:
    """What an agent's loop does with each call that its model makes."""
    print(f"\nThe agent calls refund(amount={amount}).")
    decision = session.call("refund", {"order_id": "A1", "amount": amount})
    if decision:
        paid.append(amount)
        session.result(decision.call_id or "", "paid")
    print(decision.feedback or f"Paid, with the approval of {decision.approved_by}.")
    return decision


def main() -> None:
    paid: list[int] = []
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "approvals.db")
        session = Checker(POLICY).session("ticket-7", approvals=store)
        session.call("get_order", {"order_id": "A1"}, id="look-up")
        session.result("look-up", {"total": 80})

        ask_for_refund(session, 800, paid)
        held = ask_for_refund(session, 80, paid)

        command = ["approvals", "approve", held.approval or "", "--by", "supervisor"]
        print("\n$ rulewright", *command, flush=True)
        subprocess.run([sys.executable, "-m", "rulewright", *command, "--store", str(store)], check=True)

        ask_for_refund(session, 80, paid)
        ask_for_refund(session, 80, paid)
        session.approvals.store.close()
    print(f"\nPayments: {paid}")


if __name__ == "__main__":
    main()
