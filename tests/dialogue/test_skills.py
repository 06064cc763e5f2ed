import asyncio
import enum
from dataclasses import dataclass
from decimal import Decimal

import pydantic
import pytest
from tests.dialogue.support import FALLBACK, NO_SECRET, Wallet, in_loop, make_app, pay, result_of
from tests.llm.mock_server import MockServer, Reply

from rulewright import Budget, JudgeConfig, RulewrightError, load_pack, rule
from rulewright.checks import expr, forbidden_terms, json_schema, regex, tool_called
from rulewright.dialogue import App, State, States, UndecidedError, fork
from rulewright.llm import LLM, Message, ModelError, ToolCall, tool


@dataclass
class Line:
    price: Decimal = Decimal(99)


@dataclass
class Order:
    lines: list[Line]


class Person(pydantic.BaseModel):
    age: int


class Size(enum.Enum):
    SMALL = "small"


@in_loop
async def test_a_failed_draft_gets_feedback_and_is_kept_nowhere():
    app, model = make_app("It is hunter2.", "I cannot say.", rules=NO_SECRET)
    text, session = await result_of(app, lambda chat: chat.reply())
    assert text == session.trace.output == "I cannot say."
    assert "no_secret" in model.requests[1]["messages"][-1]["content"]
    assert "hunter2" not in session.save()


@pytest.mark.parametrize(
    "draft",
    ["hunter2", " ", Message("Half a", stop_reason="length"), ToolCall("pay", {}), ModelError("Down.", code="model")],
)
@in_loop
async def test_the_fallback_replaces_a_reply_that_cannot_pass(draft):
    app, _ = make_app(default=draft, rules=NO_SECRET)

    @app.skill
    async def answer(chat):
        await chat.reply()

    turn = await app.session().send("Hi")
    assert turn.messages == (FALLBACK,)
    assert turn.error is not None
    assert "hunter2" not in str(turn.error)


@pytest.mark.parametrize("word", ["app", "state", "outer", "inner", "call"])
@in_loop
async def test_every_level_of_rules_applies_even_under_one_id(word):
    def ban(term):
        return forbidden_terms("ban", [term])

    app, _ = make_app(word, "Fine.", rules=ban("app"), states=States(State("one", rules=ban("state"))))

    @app.skill(rules=ban("inner"), routed=False)
    async def inner(chat):
        return await chat.reply(rules=ban("call"))

    assert (await result_of(app, inner, rules=ban("outer")))[0] == "Fine."


@in_loop
async def test_a_reply_is_checked_again_if_another_branch_changes_the_state():
    async def slow(messages):
        await asyncio.sleep(0)
        return "hunter2"

    states = States(State("private", to="public"), State("public", rules=NO_SECRET))
    app, _ = make_app(slow, "Fine.", states=states)
    results, _ = await result_of(app, fork(lambda chat: chat.reply(), lambda chat: chat.goto("public")))
    assert results[0] == "Fine."


@in_loop
async def test_a_replys_rules_see_the_message_the_data_and_the_sessions_trace():
    sees = rule("sees", lambda subject: (subject.input, subject.context["data"]["balance"]) == ("Hello.", 95))
    app, _ = make_app({"amount": 5}, "Paid.", tools=[pay], rules=[sees, tool_called("paid", "pay")])

    async def skill(chat):
        await chat.invoke(pay)
        return await chat.reply()

    assert (await result_of(app, skill))[0] == "Paid."


@in_loop
async def test_a_message_is_routed_and_a_paused_skill_keeps_its_variables():
    app, model = make_app({"answer": "dance"}, {"answer": "add"})

    @app.skill
    async def greet(chat):
        chat.say("Hello.")

    @app.skill
    async def add(chat):
        """Add two numbers."""
        first = int(await chat.ask("First?"))
        chat.say(str(first + int(await chat.ask("Second?"))))

    session = app.session()
    turns = [await session.send(message) for message in ("Sum", "2", "3")]
    assert [(turn.text, turn.waiting) for turn in turns] == [("First?", "answer"), ("Second?", "answer"), ("5", None)]
    assert "add: Add two numbers." in model.requests[0]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("kind", "bad", "good", "value"),
    [
        (bool, {"answer": "no"}, '```json\n{"answer": false}\n```', False),
        (int, {"answer": True}, {"answer": 3}, 3),
        (list[str], "a, b", {"answer": ["a"]}, ["a"]),
        (Size, {"answer": "huge"}, {"answer": "small"}, Size.SMALL),
        (Order, {"lines": [{"price": "NaN"}]}, {"lines": [{"price": 0.1}]}, Order([Line(Decimal("0.1"))])),
        (Person, {"age": "old"}, {"age": 3}, Person(age=3)),
    ],
)
@in_loop
async def test_create_retries_until_the_type_fits(kind, bad, good, value):
    app, _ = make_app(bad, good)
    assert (await result_of(app, lambda chat: chat.create(kind)))[0] == value


@pytest.mark.parametrize("dear", [{"price": 9}, {"price": "9"}, {}])
@in_loop
async def test_the_rules_of_create_see_the_value_that_the_skill_gets(dear):
    app, _ = make_app(dear, {"price": 2})
    cheap = json_schema("cheap", {"properties": {"price": {"maximum": 5}}})
    assert (await result_of(app, lambda chat: chat.create(Line, rules=cheap)))[0] == Line(Decimal(2))


@in_loop
async def test_the_rules_of_create_read_a_string_as_it_is():
    app, model = make_app({"answer": "rm -r ."}, {"answer": "ls"})
    harmless = regex("harmless", "^rm", present=False)
    assert (await result_of(app, lambda chat: chat.create(str, rules=harmless)))[0] == "ls"
    assert model.requests[1]["messages"][-2]["content"] == '{"answer": "rm -r ."}'


@in_loop
async def test_a_decision_without_a_valid_answer_is_neither_yes_nor_no():
    app, model = make_app("Maybe.", budget=Budget(max_iterations=1))

    @app.skill
    async def confirm(chat):
        chat.say("Yes." if await chat.decide("Sure?") else "No.")

    turn = await app.session().send("Hm")
    assert (turn.text, type(turn.error), len(model.requests)) == (FALLBACK, UndecidedError, 1)


@in_loop
async def test_a_skills_bug_is_raised_and_what_it_had_said_is_not_lost():
    app, _ = make_app()

    @app.skill
    async def echo(chat):
        chat.say(chat.message)
        int(chat.message)

    session = app.session()
    with pytest.raises(ValueError, match="invalid literal"):
        await session.send("x")
    assert (await session.send("1")).messages == ("x", "1")


@in_loop
async def test_an_llm_is_sent_a_well_formed_history():
    calls = Reply("hunter2", tool_calls=[("pay", {"amount": 5}), ("pay", '{"amount": ')])
    with MockServer(calls, "Done.", {"answer": True}, "Paid.") as server:
        app = App(LLM("mock", base_url=server.url), data=Wallet, tools=[pay])

        async def skill(chat):
            return [each.status for each in await chat.act()], await chat.decide("Paid?"), await chat.reply()

        result, session = await result_of(app, skill)
    assert result == (["done", "refused"], True, "Paid.")
    sent = server.requests[-1]["messages"]
    assert [message["role"] for message in sent] == ["user", "assistant", "tool", "assistant", "tool"]
    assert sent[1]["tool_calls"][0]["id"] == sent[2]["tool_call_id"] != sent[4]["tool_call_id"]
    assert server.requests[2]["response_format"]["type"] == "json_schema"
    assert "hunter2" not in session.save()


@pytest.mark.parametrize(
    ("declare", "said"),
    [
        (lambda app: app.skill(lambda chat: None), "async function"),
        (lambda app: app.skill(states="strat")(asyncio.sleep), 'Did you mean "start"'),
        (lambda app: app.skill(tools=[tool(lambda: 1, name="pay")])(asyncio.sleep), "Two tools"),
        (lambda app: [app.skill(asyncio.sleep) for _ in range(2)], "Two skills"),
        (lambda app: app.gate(print, NO_SECRET), "not a tool"),
        (lambda app: app.gate(pay, NO_SECRET, argument="amont"), 'Did you mean "amount"'),
        (lambda app: make_app(judge="gpt"), "JudgeConfig"),
        (lambda app: make_app(max_history=0), "max_history"),
        (lambda app: app.when(regex("x", "x"))(print), "async function"),
        (lambda app: app.session(data={}), "is a Wallet"),
        (lambda app: App("gpt"), "not a model"),
        (lambda app: States(State("a", to="b")), 'No state is named "b"'),
        (lambda app: State('a"\nb'), "cannot name a state"),
    ],
)
def test_bad_set_up_is_refused_where_it_is_declared(declare, said):
    with pytest.raises(RulewrightError, match=said):
        declare(make_app(tools=[pay])[0])


@pytest.mark.parametrize(("draft", "sent", "requests"), [("You have 100.", "You have 0.", 2), ("Hi.", "Hi.", 1)])
@in_loop
async def test_a_reply_is_checked_again_if_another_branch_changes_the_data(draft, sent, requests):
    def drain(chat):
        chat.data.balance = Decimal(0)

    true = rule("true", lambda subject: subject.text in ("Hi.", f"You have {subject.context['data']['balance']}."))
    app, model = make_app(draft, "You have 0.", rules=true)
    results, _ = await result_of(app, fork(lambda chat: chat.reply(), drain))
    assert (results[0], len(model.requests)) == (sent, requests)


@pytest.mark.parametrize(
    ("judge", "sent", "said"),
    [
        (JudgeConfig(provider="fixed", options={"tone": True}), "Hi.", "None"),
        (JudgeConfig(provider="fixed", options={"tone": False}), FALLBACK, "No answer passed tone"),
        (None, FALLBACK, "needs a judge"),
    ],
)
@in_loop
async def test_the_apps_judge_decides_a_reply(judge, sent, said):
    app, _ = make_app(default="Hi.", rules=rule("tone", "judge", criteria="It is kind."), judge=judge)

    @app.skill
    async def answer(chat):
        await chat.reply()

    turn = await app.session().send("Hi")
    assert (turn.text, said in str(turn.error)) == (sent, True)


@in_loop
async def test_a_packs_own_check_applies_beside_the_apps_rules(tmp_path):
    (tmp_path / "calm.py").write_text(
        "def check(subject, params):\n    return [{'message': 'Calm down.'}] if '!' in subject['text'] else []\n"
    )
    (tmp_path / "pack.yaml").write_text(
        "{name: acme/calm, version: 1.0.0, description: Calm., license: MIT, checks: {acme.calm: calm.py},"
        " rules: [{id: no_secret, check: acme.calm}]}"
    )
    app, _ = make_app("No!", "hunter2", "No.", rules=NO_SECRET)
    assert (await result_of(app, lambda chat: chat.reply(rules=load_pack(tmp_path))))[0] == "No."


@in_loop
async def test_an_expression_reads_the_trace_of_the_session():
    app, _ = make_app("Hi.", rules=expr("greeted", '"Hello." in [step["text"] for step in trace["steps"]]'))
    assert (await result_of(app, lambda chat: chat.reply()))[0] == "Hi."


@pytest.mark.parametrize(
    ("step", "said"),
    [
        (lambda chat: chat.reply(context={"state": "Ohio"}), "own state"),
        (lambda chat: chat.create({"type": "object"}), "takes a type"),
        (lambda chat: chat.invoke(pay), "lists the tool"),
        (make_app()[0].skill(asyncio.sleep), "another app"),
    ],
)
@in_loop
async def test_a_mistake_in_a_skill_is_named(step, said):
    with pytest.raises(RulewrightError, match=said):
        await result_of(make_app()[0], step)
