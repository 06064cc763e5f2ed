import asyncio
import io
import json
import random
from decimal import Decimal

import pydantic
import pytest
from click.testing import CliRunner
from tests.dialogue.support import NO_SECRET, Wallet, at_most, in_loop, make_app, pay

from rulewright import RulewrightError, evaluate, load_traces
from rulewright.checks import tool_called
from rulewright.dialogue import State, States, run_in_terminal
from rulewright.examples import dialogue_support_desk, dialogue_wizard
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
