import asyncio
import io
import json
import math
import random
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pydantic
import pytest
from click.testing import CliRunner
from tests.dialogue.support import NO_SECRET, Wallet, at_most, in_loop, make_app, pay, result_of

from rulewright import RulewrightError, evaluate, load_traces
from rulewright.checks import tool_called
from rulewright.dialogue import ScriptedModel, State, States, run_in_terminal
from rulewright.examples import dialogue_support_desk, dialogue_wizard
from rulewright.llm import ToolCall, depends, tool
from rulewright.traces import flush


def paying_app(**options):
    states = States(State("new", to="known"), State("known", tools=[pay]))
    app, _ = make_app(default={"amount": "0.10"}, states=states, **options)

    @app.skill
    async def settle(chat):
        chat.goto("known")
        await chat.invoke(pay)
        chat.say(await chat.ask("More?"))

    return app


@in_loop
async def test_a_thousand_interleaved_sessions_keep_their_own_state():
    chance = random.Random(6)
    app, _ = make_app(default=lambda messages: messages[0]["content"])

    @app.skill
    async def remember(chat):
        first = chat.message
        chat.data.paid.append(int(await chat.ask("Again?")))
        chat.say(f"{first} {await chat.reply()}")

    async def talk(number):
        for _ in range(2):
            for _ in range(chance.randrange(5)):
                await asyncio.sleep(0)
            turn = await app.session(f"user {number}", data=shared).send(str(number))
        return turn.messages[-1], app.sessions[f"user {number}"].data.paid

    shared = Wallet()
    assert await asyncio.gather(*map(talk, range(1000))) == [(f"{n} {n}", [n]) for n in range(1000)]
    await app.close()
    assert not app.sessions


@in_loop
async def test_messages_sent_at_once_take_turns():
    session = paying_app().session()
    assert [turn.text for turn in await asyncio.gather(session.send("Pay"), session.send("No"))] == ["More?", "No"]


@in_loop
async def test_a_restore_keeps_data_state_and_history_and_names_the_lost_skill():
    session = paying_app().session("ada")
    await session.send("Pay")
    restored = paying_app().restore(session.save())
    assert (restored.id, restored.state, restored.interrupted) == ("ada", "known", "settle")
    assert restored.data == Wallet(Decimal("99.90"), [Decimal("0.10")])
    assert (restored.history, restored.trace) == (session.history, session.trace)
    assert ((await restored.send("No")).text, restored.interrupted) == ("More?", None)


def test_pydantic_data_is_restored_and_data_of_a_wrong_type_is_not_saved():
    class Profile(pydantic.BaseModel):
        credit: Decimal = Decimal("0.10")

    assert make_app(data=Profile)[0].restore(make_app(data=Profile)[0].session().save()).data == Profile()
    session = make_app()[0].session()
    session.data.paid = "none"
    with pytest.raises(RulewrightError, match="does not fit Wallet"):
        session.save()


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"rulewright_session": 2, "more": 1}, "format.newer"),
        ({"state": "gone"}, "state.unknown"),
        ({"data": {"balance": []}}, "session.invalid"),
        ({"history": [{"kind": "what"}]}, "session.invalid"),
        ({"id": "open"}, "session.open"),
    ],
)
def test_a_bad_saved_session_is_refused(change, code):
    app = paying_app()
    saved = json.loads(app.session("open").save()) | {"id": "other"} | change
    with pytest.raises(RulewrightError) as raised:
        app.restore(json.dumps(saved))
    assert (raised.value.code, list(app.sessions)) == (code, ["open"])


@pytest.mark.parametrize("message", [None, "\ud800", "x" * 101])
@in_loop
async def test_a_message_that_no_rule_could_read_is_refused(message, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_MAX_OUTPUT_BYTES", "100")
    session = paying_app().session()
    with pytest.raises(RulewrightError, match="message"):
        await session.send(message)
    assert session.history == []


@in_loop
async def test_an_abandoned_session_is_closed_and_its_skill_ended():
    saved = asyncio.Queue()
    app = paying_app(idle_seconds=0.01, on_close=lambda session: saved.put(session.save()))
    session, before = app.session(), asyncio.all_tasks()
    await session.send("Pay")
    assert json.loads(await saved.get())["paused_skill"] == "settle"
    assert (dict(app.sessions), asyncio.all_tasks()) == ({}, before)
    with pytest.raises(RulewrightError, match="expired"):
        await session.send("No")


def test_a_closed_session_is_a_trace_for_eval_and_receipts(tmp_path, monkeypatch, cli):
    log = tmp_path / "log.jsonl"
    monkeypatch.setenv("RULEWRIGHT_TRACE_FILE", str(log))
    session = run_in_terminal(paying_app(), ["Pay", "No"])
    assert flush()
    assert [(trace.id, trace.input, trace.output) for trace in load_traces(log)] == [(session.id, "Pay", "No")]
    assert evaluate(log, [NO_SECRET, tool_called("paid", "pay")]).passed
    cli("receipt", "from-trace", "support/reply", log, "--out", "receipts.jsonl")
    assert cli("receipt", "verify", "receipts.jsonl").code == 0


@pytest.mark.parametrize(("answer", "payments"), [("Y", 1), ("yes, but less", 0), ("", 0)])
def test_the_terminal_approves_only_on_a_plain_yes_and_prints_no_control_codes(answer, payments, capsys, monkeypatch):
    app = paying_app()
    app.gate(pay, at_most("nothing", 0, on_fail="approval"))
    monkeypatch.setattr("sys.stdin", io.StringIO(f"Pay\n{answer}\n\x1b[2J\n"))
    assert len(run_in_terminal(app).data.paid) == payments
    assert "bot> \\x1b[2J" in capsys.readouterr().out


def test_the_wizard_runs_to_its_end():
    result = CliRunner().invoke(dialogue_wizard.main, [])
    assert (result.exit_code, "guaranteed" in result.output) == (0, False)
    assert "Trip(transport='train', stay=Stay(city='Lisbon', nights=3))" in result.output


def test_the_support_desk_runs_to_its_end(capsys):
    dialogue_support_desk.main()
    shown = capsys.readouterr().out
    assert ("guaranteed" in shown, shown.count("Not run."), shown.count("Refunded 80")) == (False, 2, 1)
    assert shown.endswith("Restarted.\n")


@in_loop
async def test_the_support_desk_goes_on_after_a_restore_at_another_desk():
    session = dialogue_support_desk.build(ScriptedModel({"answer": "billing"})).session()
    await session.send("I was charged twice.")
    restored = dialogue_support_desk.build(ScriptedModel({"answer": "technical"}, "Restarted.")).restore(session.save())
    assert (await restored.send("My router is slow.")).text == "Restarted."


@pytest.mark.parametrize("value", [Decimal("1.5"), {17: "paid"}, math.inf, date(2026, 1, 1), {"a"}])
def test_data_that_would_come_back_changed_is_not_saved(value):
    with pytest.raises(RulewrightError, match="would not come back"):
        make_app(data=dict)[0].session(data={"value": value}).save()


def test_typed_data_is_saved_even_if_its_class_cannot_be_compared():
    @dataclass(eq=False)
    class Visits:
        days: dict[int, set[date]]

    saved = make_app(data=Visits)[0].session(data=Visits({1: {date(2026, 1, 1)}})).save()
    assert make_app(data=Visits)[0].restore(saved).data.days == {1: {date(2026, 1, 1)}}


def test_a_tool_can_close_its_session_which_ends_the_terminals_chat(capsys):
    @tool
    async def hang_up(session=depends()):
        await session.close()

    closed = []
    app, _ = make_app(tools=[hang_up], on_close=closed.append)

    @app.skill
    async def leave(chat):
        await chat.invoke(hang_up)
        chat.say("Au revoir\u202f!")

    assert [run_in_terminal(app, ["Bye.", "Unread."])] == closed
    assert capsys.readouterr().out == "you> Bye.\nbot> Au revoir\u202f!\n"


@in_loop
async def test_a_tool_cannot_take_a_turn_in_its_own_session():
    @tool
    async def echo(session=depends()):
        await session.send("Again.")

    outcome, _ = await result_of(make_app(tools=[echo])[0], lambda chat: chat.invoke(echo))
    assert "cannot take a turn" in outcome.reason


@in_loop
async def test_an_id_cannot_start_afresh_until_on_close_has_stored_the_session():
    store, storing = {}, asyncio.Event()

    async def keep(session):
        storing.set()
        await asyncio.sleep(0.001)
        store[session.id] = session.save()

    app = paying_app(idle_seconds=0.001, on_close=keep)
    await app.session("ada").send("Pay")
    await storing.wait()
    with pytest.raises(RulewrightError, match="expired"):
        await app.session("ada").send("Pay")
    assert app.restore(store["ada"]).data.paid == [Decimal("0.10")]


def test_a_skill_that_was_paused_on_another_event_loop_does_not_start_again_unnoticed():
    session = paying_app().session()
    asyncio.run(session.send("Pay"))
    with pytest.raises(RulewrightError, match="another event loop"):
        asyncio.run(session.send("No"))
    assert (len(session.data.paid), session.interrupted) == (1, "settle")


@pytest.mark.parametrize(("most", "first"), [(1, "3"), (6, "3"), (7, "2"), (99, "1")])
@in_loop
async def test_the_model_is_shown_the_latest_whole_turns(most, first):
    app, model = make_app(*[ToolCall("pay", {"amount": 1}), "Paid."] * 3, tools=[pay], max_history=most)

    @app.skill
    async def serve(chat):
        await chat.act(max_calls=1)
        await chat.reply()

    session = app.session()
    for message in "123":
        await session.send(message)
    assert (model.requests[-1]["messages"][0], len(session.history)) == ({"role": "user", "content": first}, 12)
