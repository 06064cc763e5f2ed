"""One conversation that every front end must decide as `Checker` does.

A front end joins with one file, `test_NAME.py`, that subclasses `Conformance` and writes `drive`.
`test_session.py` is the shortest example.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from tests.conformance.tools import read_ledger, shop_tools

from rulewright import Approvals

PACK = Path(__file__).parent / "pack"
REFUSALS = {
    "tools.known": "tools.known",
    "refund.within_total": "refund.within_total",
    "refund.large": "refund.large",
    "split.smallest_part": "The rules could not clear it.",
}
"""What shows each rule in a refusal. The model is not told which rule crashed."""


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: dict
    decision: str
    rules: tuple[str, ...] = ()
    """The rules that fail or crash."""

    @property
    def runs(self):
        return self.decision != "deny"


REQUEST = "Please refund orders A1 and B2."
TURNS = [
    # A denial, because the order has not been read.
    [Call("call_1", "refund", {"order_id": "A1", "amount": 30}, "deny", ("refund.within_total",))],
    [
        Call("call_2", "get_order", {"order_id": "A1"}, "allow"),
        Call("call_3", "get_order", {"order_id": "B2"}, "allow"),
    ],
    # A denial that an approval could not lift, and its correction.
    [Call("call_4", "refund", {"order_id": "A1", "amount": 300}, "deny", ("refund.within_total", "refund.large"))],
    [Call("call_5", "refund", {"order_id": "A1", "amount": 30}, "allow")],
    # Parallel calls, of which only one fits in what is left. Either may be the one.
    [
        Call("call_6", "refund", {"order_id": "A1", "amount": 40}, "allow"),
        Call("call_7", "refund", {"order_id": "A1", "amount": 40}, "deny", ("refund.within_total",)),
    ],
    # The running total is 70 of 80.
    [Call("call_8", "refund", {"order_id": "A1", "amount": 11}, "deny", ("refund.within_total",))],
    [Call("call_9", "refund", {"order_id": "A1", "amount": 10}, "allow")],
    # An approval, which then counts towards the total.
    [Call("call_10", "refund", {"order_id": "B2", "amount": 180}, "approval", ("refund.large",))],
    [Call("call_11", "refund", {"order_id": "B2", "amount": 21}, "deny", ("refund.within_total",))],
    # A rule that crashes.
    [Call("call_12", "split_payment", {"order_id": "B2", "parts": 0}, "deny", ("split.smallest_part",))],
]
REPLY = "Both orders have been refunded."
CALLS = [call for turn in TURNS for call in turn]


class Stage:
    """What a driver is given. The pack's key is trusted under `RULEWRIGHT_HOME`, which child processes must inherit."""

    def __init__(self, folder, pack, shadow):
        self.folder = folder
        self.pack = pack
        """The signed archive."""
        self.shadow = shadow
        self.ledger = folder / "ledger.jsonl"
        self.tools = shop_tools(self.ledger)
        self.held = []

    def run(self, call):
        """Run the real tool, for a driver that plays the agent's part itself."""
        return self.tools[call.name](**call.arguments)

    def approve(self, store=None, settle=None):
        """Be the supervisor of the one call that waits. The driver then resumes, or makes the call again.

        `store` is where the front end keeps approvals. `settle` takes the id, for a front end with its own way.
        """
        (held,) = Approvals(store).list()
        assert (held.tool, held.arguments) not in read_ledger(self.ledger), "it ran before it was approved"
        self.held.append(held)
        if settle is None:
            Approvals(store).approve(held.id, by="supervisor")
        else:
            settle(held.id)


def assistant_message(turn):
    """A turn as OpenAI's chat API spells it."""
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": json.dumps(call.arguments)}}
        for call in turn
    ]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def rules_named(text):
    return tuple(rule for rule, sign in REFUSALS.items() if sign in text)


def _unordered(calls):
    return sorted(json.dumps(call, sort_keys=True) for call in calls)


class Conformance:
    def drive(self, stage):
        """Take `REQUEST`, `TURNS` and `REPLY` through the front end, in shadow mode if `stage.shadow`.

        Make the calls of one turn at the same time. When one is held, call `stage.approve()` and let it go on. Return
        a dict from each call's id to the text that the model got last for it: the tool's result, or the refusal.
        """
        raise NotImplementedError

    @pytest.fixture
    def signed_pack(self, cli, tmp_path):
        return build_signed_pack(cli, tmp_path)

    def test_it_decides_as_the_checker_does(self, signed_pack, tmp_path):
        stage = Stage(tmp_path, signed_pack, shadow=False)
        told = self.drive(stage)

        done = iter(read_ledger(stage.ledger))
        for turn in TURNS:
            allowed = [(call.name, call.arguments) for call in turn if call.runs]
            assert _unordered(next(done, None) for _ in allowed) == _unordered(allowed)
            refusals = [() if call.runs else call.rules for call in turn]
            assert sorted(rules_named(told[call.id]) for call in turn) == sorted(refusals)
            assert sum('"order_id' in told[call.id] and not rules_named(told[call.id]) for call in turn) == len(allowed)
        assert list(done) == []

        held = [(call.name, call.arguments, call.rules) for call in CALLS if call.decision == "approval"]
        assert [(each.tool, each.arguments, each.rules) for each in stage.held] == held

    def test_in_shadow_mode_everything_runs_and_nobody_is_asked(self, signed_pack, tmp_path):
        stage = Stage(tmp_path, signed_pack, shadow=True)
        told = self.drive(stage)
        assert _unordered(read_ledger(stage.ledger)) == _unordered((call.name, call.arguments) for call in CALLS)
        assert [rules_named(told[call.id]) for call in CALLS] == [()] * len(CALLS)
        assert stage.held == []
        assert Approvals().list() == []


def build_signed_pack(cli, folder):
    for command in (
        ["key", "new", "--out", "acme.pem"],
        ["build", PACK, "--key", "acme.pem"],
        ["trust", "add", "acme", "acme.pub"],
    ):
        outcome = cli(*command)
        assert outcome.code == 0, outcome.err
    return folder / "dist" / "acme-refunds.rlpack"
