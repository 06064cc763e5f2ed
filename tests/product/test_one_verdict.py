"""The central claim: one signed pack gives the same statuses wherever it is applied."""

import asyncio
import random

import pytest
from tests.packs.sources import HEAD, publish, write_pack

import rulewright as rw
from rulewright.receipts import make_receipt, replay_receipt
from rulewright.testing import MockToolkit

RULES = """
extends: [privacy/no-leaks]
rules:
  - {id: length, check: text.word_count, with: {minimum: 2, maximum: 12}}
  - {id: promises, check: text.forbidden_terms, with: {terms: [guaranteed refund]}}
  - {id: polite, check: text.required_terms, severity: warning, with: {terms: [thanks]}}
  - {id: cap, check: expr, when: '"credit" in text', with: {expr: 'context["credit"] <= 50'}}
"""
PIECES = ["Thanks,", "your parcel", "is on its way", "credit", "**Guaranteed**", "refunds", "ann@example.com", "退款"]
CONTEXTS = [{"other": 1}, {"credit": 20}, {"credit": 90}]


def statuses(verdict):
    return {result.rule_id: result.status for result in verdict.results}


def test_every_entry_point_gives_the_same_statuses(cli, tmp_path):
    archive = publish(cli, write_pack(tmp_path / "desk", HEAD + RULES))
    pack, rng, once = rw.load_pack(archive), random.Random(12), rw.Budget(max_iterations=1)
    cases = [(" ".join(rng.choices(PIECES, k=rng.randint(1, 7))), rng.choice(CONTEXTS)) for _ in range(60)]
    rows = [{"id": str(n), "input": "task", "output": text, "context": given} for n, (text, given) in enumerate(cases)]
    seen = set()

    for (text, context), row in zip(cases, rw.evaluate(rows, pack).results, strict=True):
        verdict = rw.check(text, pack, input="task", context=context)
        seen |= set(statuses(verdict).values())

        def agent(*given, reply=text):
            return reply

        watched, cut = (rw.guard_stream(iter(text), pack, context=context, mode=mode) for mode in ("observe", "cut"))
        assert "".join(watched) == text
        assert ("".join(cut) == text, cut.verdict.passed) == (verdict.passed, verdict.passed)
        tested = MockToolkit().run_callable(agent, "task")
        others = [
            rw.verify(agent, "task", pack, context=context, budget=once).verdict,
            asyncio.run(rw.averify(agent, "task", pack, context=context, budget=once)).verdict,
            rw.gate(text, pack, context=context).verdict,
            tested.check(pack, context=context),
            watched.verdict,
            row,
        ]
        assert [statuses(other) for other in others] == [statuses(verdict)] * len(others)

        receipts = []
        rw.observe(pack, "log", on_receipt=receipts.append)(lambda query, context: agent())("task", context)
        for receipt in (*receipts, make_receipt(verdict)):
            assert {each["rule_id"]: each["status"] for each in receipt.to_dict()["results"]} == statuses(verdict)
            assert replay_receipt(receipt, archive, output=text, input="task", context=context).status == "confirmed"

        if verdict.passed:
            tested.assert_passes(pack, context=context)
        else:
            with pytest.raises(AssertionError):
                tested.assert_passes(pack, context=context)
    assert seen == {"pass", "fail", "abstain", "skip"}
