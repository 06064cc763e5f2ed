"""The agent's real tools. They write what they did to a file, so they can run in any process."""

import json
from pathlib import Path

TOTALS = {"A1": 80, "B2": 200}


def shop_tools(ledger):
    """The tools by name, as plain typed functions that any framework or MCP server can wrap."""

    def did(name, **arguments):
        with Path(ledger).open("a") as file:
            file.write(json.dumps([name, arguments]) + "\n")

    def get_order(order_id: str) -> str:
        """Read an order."""
        did("get_order", order_id=order_id)
        return json.dumps({"order_id": order_id, "total": TOTALS[order_id]})

    def refund(order_id: str, amount: int) -> str:
        """Pay money back."""
        did("refund", order_id=order_id, amount=amount)
        return json.dumps({"order_id": order_id, "refunded": amount})

    def split_payment(order_id: str, parts: int) -> str:
        """Let the customer pay in parts."""
        did("split_payment", order_id=order_id, parts=parts)
        return json.dumps({"order_id": order_id, "parts": parts})

    return {tool.__name__: tool for tool in (get_order, refund, split_payment)}


def read_ledger(ledger):
    """Pairs of a tool's name and its arguments, in the order in which they ran."""
    path = Path(ledger)
    return [tuple(json.loads(line)) for line in path.read_text().splitlines()] if path.exists() else []
