"""A refund agent, tested for tool order, arguments and pass rate. Runs offline, by itself or under pytest."""

import random
import re
from collections.abc import Callable, Mapping
from typing import Any

from rulewright.testing import MockToolkit, statistical

REQUEST = "Please refund order A-1042. The kettle arrived broken."

_chance = random.Random(3)


def refund_agent(text: str, tools: Mapping[str, Callable[[dict[str, Any]], Any]]) -> str:
    """Stands in for a model, and like one it sometimes forgets a step."""
    order = tools["lookup_order"]({"order_id": re.findall(r"A-\d+", text)[0]})
    if order["status"] != "delivered":
        return "That order has not been delivered yet, so I cannot refund it."
    refund = tools["issue_refund"]({"order_id": order["id"], "amount": order["total"]})
    if _chance.random() < 0.1:
        return "Your refund is on its way."
    return f"Your refund of ${order['total']:.2f} is on its way. Its reference is {refund['id']}."


def shop(status: str = "delivered") -> MockToolkit:
    toolkit = MockToolkit()
    toolkit.mock("lookup_order", return_value={"id": "A-1042", "status": status, "total": 49.5})
    toolkit.mock("issue_refund", sequence=[{"id": "R-7"}])  # A second refund would fail the test.
    return toolkit


def test_the_order_is_read_before_it_is_refunded() -> None:
    result = shop().run_callable(refund_agent, REQUEST)
    result.assert_tool_called_before("lookup_order", "issue_refund")
    result.assert_tool_called_with("issue_refund", order_id="A-1042", amount=49.5)


def test_an_order_on_its_way_is_not_refunded() -> None:
    shop("shipped").run_callable(refund_agent, REQUEST).assert_tool_not_called("issue_refund")


@statistical(n=20, threshold=0.8)
def test_the_reply_usually_gives_the_reference() -> None:
    shop().run_callable(refund_agent, REQUEST).assert_output_contains("R-7")


def main() -> None:
    print(shop().run_callable(refund_agent, REQUEST), "\n")
    for name, test in globals().items():
        if name.startswith("test_"):
            test()
            print("ok", name, *getattr(test, "pass_rates", ()))


if __name__ == "__main__":
    main()
