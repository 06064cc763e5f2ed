"""A refund that timed out may have been paid, so no way in gives its amount back."""

import contextlib
import json

import pytest
from tests.sessions.shop import answers, asks, asks_refunds, opened, policy, refund

from rulewright import Checker, GateError, check, gated, rule, trace, trace_tool

LOOKED_UP = [asks(("order", "get_order", {"order_id": "A1"})), answers("order", json.dumps({"total": 50}))]


class RemoteProtocolError(Exception):
    pass


def caused_by(cause):
    error = RuntimeError("The bank failed.")
    error.__cause__ = cause
    return error


ENDINGS = [
    ({"error": "The bank timed out."}, False),
    ("Error: socket hang up", False),
    (TimeoutError(), False),
    (RemoteProtocolError("No reply."), False),
    (caused_by(ConnectionResetError()), False),
    ({"error": "No such account."}, True),
    (caused_by(ConnectionRefusedError()), True),
]


@pytest.mark.parametrize(("ending", "is_allowed"), ENDINGS)
def test_a_session_and_its_log_agree(ending, is_allowed):
    session = opened(total=50)
    assert refund(session, 50, "first")
    session.result("first", **{"error" if isinstance(ending, Exception) else "value": ending})
    assert bool(session.checker.call("refund", {"order_id": "A1", "amount": 50}, session.trace)) is is_allowed
    assert bool(refund(session, 50)) is is_allowed


@pytest.mark.parametrize(("ending", "is_allowed"), [each for each in ENDINGS if not isinstance(each[0], Exception)])
def test_a_history_and_a_finished_log_agree(ending, is_allowed):
    checker = Checker(policy())
    history = [*LOOKED_UP, asks_refunds(first=50), answers("first", ending)]
    assert bool(checker.call("refund", {"order_id": "A1", "amount": 50}, history)) is is_allowed
    assert checker.trace([*history, asks_refunds(second=50), answers("second", "Paid.")]).passed is is_allowed


@pytest.mark.parametrize(("ending", "is_allowed"), ENDINGS)
def test_a_gate_inside_a_trace_agrees(ending, is_allowed, tmp_path):
    sent = []

    @trace_tool
    def get_order(order_id):
        return {"total": 50}

    @gated(policy())
    def refund(order_id, amount):
        sent.append(amount)
        if isinstance(ending, Exception):
            raise ending
        return ending

    @trace(file=tmp_path / "log.jsonl")
    def agent():
        get_order("A1")
        for _ in range(2):
            with contextlib.suppress(GateError, RuntimeError, TimeoutError, RemoteProtocolError):
                refund("A1", 50)

    agent()
    assert len(sent) == 1 + is_allowed


def test_a_rule_on_the_reply_still_sees_the_error():
    history = [asks_refunds(first=50), answers("first", "Error: timed out")]
    all_went_well = rule("well", "expr", expr='not any(c["error"] for c in calls)')
    assert check("It is paid.", all_went_well, trace=history).outcome == "fail"
