"""Generated packs and conversations get one outcome, whichever way they come in and whatever holds the values."""

import asyncio
import dataclasses
import json
import random
from decimal import Decimal

import pydantic
import pytest

import rulewright as rw
from rulewright.receipts import make_receipt, replay_receipt
from rulewright.testing import MockToolkit

ON_REPLY = [
    {"check": "text.forbidden_terms", "with": {"terms": ["guarantee"]}},
    {"check": "text.word_count", "with": {"maximum": 4}},
    {"check": "text.word_count", "with": {"maximum": 4}, "when": "has_source"},
    {"check": "text.word_count", "with": {"maximum": 1}, "when": '"never said" in text'},
    {"check": "grounding.facts"},
    {"check": "expr", "with": {"expr": 'len(text) < context["most"]'}},
    {"check": "expr", "with": {"expr": "len(text)"}},
]
ON_CALL = [
    {"check": "expr", "tool": "pay", "with": {"expr": 'output["amount"] <= 50'}},
    {"check": "expr", "tool": "pay", "with": {"expr": 'output["amount"] <= 20'}, "on_fail": "approval"},
    {"check": "expr", "tool": "p*", "with": {"expr": 'output["amount"] <= last("look")["total"]'}},
    {"check": "expr", "tool": "pay", "with": {"expr": 'output["amount"] < context["most"]'}},
    {"check": "expr", "tool": "pay", "with": {"expr": "False"}, "when": 'output["amount"] > 80'},
    {"check": "expr", "tool": "pay", "with": {"expr": 'output["amount"]'}},
    {"check": "text.forbidden_terms", "tool": "pay", "at": "$.note", "with": {"terms": ["guarantee"]}},
    {"check": "trajectory.preceded_by", "with": {"tool": "pay", "call": "look"}},
    {"check": "trajectory.tool_not_called", "with": {"tool": "wipe"}},
]
KNOWN = {"id": "known", "check": "trajectory.allowed_tools", "with": {"tools": ["look", "pay"]}}
TEXTS = ["Done.", "We guarantee it.", "It costs $12 and ships in 3 days."]
CONTEXTS = [None, {"most": 30}, {"policy": "It costs $12 and ships in 3 days.", "most": 99}, {"id": "A1"}]


@dataclasses.dataclass
class Payment:
    amount: Decimal
    note: str


class PaymentModel(pydantic.BaseModel):
    amount: Decimal
    note: str


def draw(rng, choices):
    return [
        {"id": f"r{number}", "severity": rng.choice(["error"] * 4 + ["warning"]), **each}
        for number, each in enumerate(rng.sample(choices, rng.randint(1, 3)))
    ]


def write_pack(folder, rules, case):
    (folder / "pack.yaml").write_text(json.dumps({"name": "a/b", "version": "1.0.0", "rules": rules, "tests": [case]}))
    return rw.load_pack(folder)


def outcomes_of_reply(pack, text, context):
    checker = rw.Checker(pack, context=context)
    chat = [{"role": "assistant", "content": text}]
    stream = rw.guard_stream(iter(text.partition(" ")), pack, context=context)
    list(stream)
    receipts = []
    rw.observe(pack, "log", on_receipt=receipts.append)(lambda context: text)(context)
    receipt = make_receipt(rw.check(text, pack, context=context), include_content=True)
    assert replay_receipt(receipt, pack)
    evaluation = rw.evaluate(rw.load_traces([{"messages": chat, "context": context or {}}]), pack)
    return {
        "text": checker.text(text).outcome,
        "atext": asyncio.run(checker.atext(text)).outcome,
        "trace": checker.trace(chat).outcome,
        "session": checker.session("s").reply(text).outcome,
        "verify": rw.verify(lambda _: text, "", pack, context=context, budget=rw.Budget(1)).verdict.outcome,
        "stream": stream.verdict.outcome,
        "observe": receipts[0].outcome,
        "receipt": receipt.outcome,
        "evaluate": next(iter(evaluation.results)).status,
    }


@pytest.mark.parametrize("seed", range(40))
def test_a_reply_has_one_outcome(seed, tmp_path, cli):
    rng = random.Random(seed)
    rules, text, context = draw(rng, ON_REPLY), rng.choice(TEXTS), rng.choice(CONTEXTS)
    pack = write_pack(tmp_path, rules, {"name": "c", "output": text, "expect": "pass"})
    found = outcomes_of_reply(pack, text, context)
    assert len(set(found.values())) == 1, found
    assert not rw.gate(text, pack, context=context) or found["text"] == "pass"
    verdict = rw.check(text, pack, context=context)
    if not verdict.errors:
        expected = {"expect": found["text"], "fails": [result.rule_id for result in verdict.failures]}
        write_pack(tmp_path, rules, {"name": "c", "output": text, "context": context or {}, **expected})
        assert cli("test", tmp_path).code == 0


def turn(id, name, arguments):
    return {"role": "assistant", "tool_calls": [{"id": id, "name": name, "arguments": arguments}]}


@pytest.mark.parametrize("seed", range(40))
def test_a_call_has_one_decision(seed, tmp_path):
    rng = random.Random(seed)
    pack = write_pack(tmp_path, [KNOWN, *draw(rng, ON_CALL)], {"name": "c", "output": "", "expect": "pass"})
    context = rng.choice(CONTEXTS)
    checker = rw.Checker(pack, context=context)
    arguments = {"amount": rng.choice([5, 25.5, 60, 90]), "note": rng.choice(TEXTS)}
    looks = rng.random() < 0.7
    past = [turn("1", "look", {}), {"role": "tool", "tool_call_id": "1", "content": '{"total": 70}'}] if looks else []
    asked = [*past, turn("2", "pay", arguments)]

    def in_session(value):
        session = checker.session("s")
        session.add(*asked)
        return session.call("pay", value, "2")

    def through_gated(value):
        look = rw.trace_tool("look")(lambda: {"total": 70})
        pay = rw.gated(pack, context=context, name="pay")(lambda amount, note: "allow")

        @rw.trace
        def agent():
            if looks:
                look()
            try:
                return pay(**(value if isinstance(value, dict) else vars(value)))
            except rw.GateError as refusal:
                return refusal.decision.decision

        return agent()

    exact = {**arguments, "amount": Decimal(str(arguments["amount"]))}
    found = set()
    for value in (arguments, Payment(**exact), PaymentModel(**exact)):
        decisions = [
            checker.call("pay", value, past),
            asyncio.run(checker.acall("pay", value, asked)),
            in_session(value),
            rw.gate(value, pack, context=context, trace=asked),
        ]
        found |= {through_gated(value), *(each.decision for each in decisions)}
    live = checker.call("pay", json.dumps(arguments), past)
    assert found == {live.decision} == {make_receipt(live).outcome}

    log = checker.trace(asked)
    assert log.outcome == live.verdict.outcome
    assert [each.rule_id for each in log.failures] == [each.rule_id for each in live.verdict.failures]

    toolkit = MockToolkit()
    toolkit.mock("look", return_value={"total": 70})
    toolkit.mock("pay", return_value="paid")
    calls = [("look", {})] * looks + [("pay", arguments)]
    run = toolkit.run_callable(lambda _, tools: [tools[name](given) for name, given in calls] and "Done.", "Go.")
    assert checker.trace(run.trace).outcome == log.outcome


def test_the_command_takes_a_conversation(cli, tmp_path):
    chat = [{"role": "assistant", "content": text} for text in ("Card 4111 1111 1111 1111.", "Anything else?")]
    (tmp_path / "chat.json").write_text(json.dumps(chat))
    (tmp_path / "two.jsonl").write_text(f"{json.dumps({'messages': chat})}\n" * 2)
    (tmp_path / "mine.json").write_text(json.dumps([{**chat[0], "role": "user"}, chat[1]]))
    for arguments in (["chat.json"], ["--trace", "chat.json"]):
        done = cli("check", "privacy/no-leaks", *arguments)
        assert (done.code, "step 0" in done.out, "4111 1111" in done.out) == (1, True, False)
    assert cli("check", "privacy/no-leaks", "mine.json").code == 0
    assert "rulewright eval" in cli("check", "privacy/no-leaks", "--trace", "two.jsonl").err
