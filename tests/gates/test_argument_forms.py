from typing import NamedTuple

import pytest

from rulewright import Checker, check, gate
from rulewright.checks import json_schema, tool_arguments

CAP = {"properties": {"amount": {"maximum": 50}, "zip": {"type": "string"}}}


@pytest.mark.parametrize(
    ("amount", "decision"), [("900", "deny"), (" 9e2", "deny"), ("$1,000.00", "deny"), ("20", "allow"), (20, "allow")]
)
def test_quotes_do_not_take_a_number_past_its_bound(amount, decision):
    arguments = {"amount": amount, "zip": "90210"}
    assert gate(arguments, json_schema("cap", CAP)).decision == decision
    for rule in (json_schema("cap", CAP, tool="pay"), tool_arguments("cap", "pay", CAP)):
        assert Checker(rule).call("pay", arguments).decision == decision
    assert check(arguments, json_schema("cap", CAP)).passed  # A reply is held to the standard alone.


class Payment(NamedTuple):
    amount: int


def test_a_named_tuple_is_read_by_its_names():
    assert gate(Payment(900), json_schema("cap", CAP)).decision == "deny"
    assert gate({"payment": Payment(900)}, json_schema("cap", {"properties": {"payment": CAP}})).decision == "deny"
