import asyncio
import inspect
import json
import logging

import pytest

from rulewright import AgentResponse, HaltError, RulewrightError, observe, rule
from rulewright.checks import forbidden_terms
from rulewright.receipts import ViolationWarning, replay_receipt, verify_log

POLICY = "Digital products are non-refundable."
BAN = forbidden_terms("ban", ["secret"])


@pytest.fixture(params=["sync", "async"])
def returning(request):
    """Call an observed function, of either sort, that returns the value."""

    def call(value, *args, **options):
        async def later():
            return value

        if request.param == "async":
            return asyncio.run(observe(*args, **options)(later)())
        return observe(*args, **options)(lambda: value)()

    return call


@pytest.mark.parametrize("bare", [True, False])
def test_the_default_pack_halts_a_contradiction(bare):
    @(observe if bare else observe())
    def answer(query, reply, context=POLICY):
        """Answer."""
        return reply

    assert answer("Refund?", "We cannot refund digital products.") == "We cannot refund digital products."
    assert (answer.__doc__, list(inspect.signature(answer).parameters)) == ("Answer.", ["query", "reply", "context"])
    for context in (POLICY, [POLICY, "We ship daily."], {"policy": POLICY}):
        with pytest.raises(HaltError, match=r"coherence\.contradiction") as halt:
            answer("Refund?", "You can get a refund.", context=context)
    assert replay_receipt(halt.value.receipt, output="You can get a refund.", input="Refund?", context=context)


@pytest.mark.parametrize("value", ["Fine.", {"a": [1]}, ("a", 1), 7, True, AgentResponse("Fine.")])
def test_the_return_value_is_the_functions_own(returning, value):
    assert returning(value, BAN) is value


@pytest.mark.parametrize(
    ("value", "rules"),
    [
        ("A secret.", BAN),
        (("a", "secret"), BAN),
        (None, BAN),
        (iter(["unread"]), BAN),
        (AgentResponse("Half", truncated=True), BAN),
        ("Fine.", rule("crash", lambda subject: 1 / 0)),
        ("Fine.", rule("kind", "judge", criteria="It is kind.")),
    ],
)
def test_whatever_fails_or_is_undecided_halts_and_is_recorded(returning, value, rules):
    receipts = []
    with pytest.raises(HaltError) as halt:
        returning(value, rules, on_receipt=receipts.append)
    assert receipts == [halt.value.receipt] and not receipts[0].passed


def test_warn_warns_and_a_warning_rule_never_halts(returning):
    mild = forbidden_terms("mild", ["secret"], severity="warning")
    for rules in (BAN, mild):
        with pytest.warns(ViolationWarning) as caught:
            assert returning("A secret.", rules, on_violation="warn") == "A secret."
        assert caught[0].message.receipt.results[0].status == "fail"
    assert returning("A secret.", mild) == "A secret."


@pytest.mark.filterwarnings("error")
def test_log_only_records(returning, tmp_path, keys, caplog):
    for value in ("A secret.", "Fine."):
        assert returning(value, BAN, on_violation="log", log=tmp_path / "log.jsonl", key=keys.pem) == value
    assert [each.receipt.outcome for each in verify_log(tmp_path / "log.jsonl", key=keys.pub)] == ["fail", "pass"]
    with caplog.at_level(logging.INFO, "rulewright.receipts"):
        returning("A secret.", BAN, on_violation="log")
    assert json.loads(caplog.messages[0])["outcome"] == "fail"


def test_named_arguments_are_read_before_the_function_can_change_them():
    receipts = []

    async def keep(receipt):
        receipts.append(receipt)

    class Desk:
        @observe(BAN, query="question", context="facts", on_receipt=keep, include_content=True)
        async def answer(self, question, **more):
            more["facts"]["limit"] = 99
            return "Fine."

    asyncio.run(Desk().answer("Why?", facts={"limit": 5}))
    assert (receipts[0].content["input"], receipts[0].content["context"]) == ("Why?", {"limit": 5})


def test_bad_set_up_is_refused_when_decorating():
    def chunks(query):
        yield "a"

    async def later_chunks(query):
        yield "a"

    for decorate, words in [
        (lambda: observe(chunks), "guard_stream"),
        (lambda: observe(BAN)(later_chunks), "guard_stream"),
        (lambda: observe(on_violation="hlat"), "halt"),
        (lambda: observe("support/reply"), "load_pack"),
        (lambda: observe(context="doc")(lambda docs: ""), 'Did you mean "docs"'),
        (lambda: observe(context={"a": 1})(lambda docs: ""), "not its value"),
        (lambda: observe(on_receipt="log.jsonl"), "log="),
        (lambda: observe(on_receipt=asyncio.sleep)(lambda: ""), "await"),
    ]:
        with pytest.raises(RulewrightError, match=words):
            decorate()


class Passage:
    text = POLICY


@pytest.mark.parametrize("context", [iter([POLICY]), (each for each in [POLICY]), [Passage()], {"docs": [Passage()]}])
def test_passages_that_the_default_pack_cannot_read_are_refused(context):
    def answer(context):
        return "You can get a refund."

    with pytest.raises(RulewrightError, match="not data"):
        observe(answer)(context)
    assert observe(BAN)(answer)(context)
