"""A shop's policy: refunds stay within the order's total, and one over 50 needs a person."""

import json

from rulewright import Checker, rubric, rule

ORDER = 'last("get_order", order_id=output["order_id"])'
REFUNDED = 'sum(c["arguments"]["amount"] for c in calls if c["name"] == "refund" and not c["error"])'


def policy(*more, limit=50):
    return rubric(
        "shop",
        rule("known", "trajectory.allowed_tools", tools=["get_order", "refund"]),
        rule("total", "expr", tool="refund", expr=f'output["amount"] <= {ORDER}["total"] - {REFUNDED}'),
        rule("large", "expr", tool="refund", expr=f'output["amount"] <= {limit}', on_fail="approval"),
        *more,
    )


def opened(id="ticket", *more, total=100, limit=50, **options):
    """A session in which the order has been looked up."""
    session = Checker(policy(*more, limit=limit)).session(id, **options)
    session.result(session.call("get_order", {"order_id": "A1"}).call_id, {"total": total})
    return session


def refund(session, amount, id=None):
    return session.call("refund", {"order_id": "A1", "amount": amount}, id)


def asks(*calls):
    made = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for id, name, arguments in calls
    ]
    return {"role": "assistant", "content": None, "tool_calls": made}


def asks_refunds(**amounts):
    return asks(*((id, "refund", {"order_id": "A1", "amount": amount}) for id, amount in amounts.items()))


def answers(id, content):
    return {"role": "tool", "tool_call_id": id, "content": content}
