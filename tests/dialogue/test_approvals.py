import asyncio
import signal
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from tests.dialogue.support import LIMITS, acting_app, at_most, in_loop, make_app, pay, paying

from rulewright import Approvals, RulewrightError, rule
from rulewright.checks import regex, tool_condition
from rulewright.dialogue import fork, run_in_terminal


async def held_session(*script, id="ada", **options):
    session = acting_app(*(script or [paying(80)]), **options).session(id)
    return session, (await session.send("Pay.")).approval


@in_loop
async def test_a_held_call_is_settled_from_the_command_line_and_the_skill_goes_on(cli):
    session, approval = await held_session()
    assert approval.id in cli("approvals", "list").out
    waiting = await session.resume()
    assert (waiting.messages, waiting.approval) == ((), approval)
    assert cli("approvals", "approve", approval.id, "--by", "supervisor").code == 0
    assert ((await session.resume()).text, session.data.paid) == ("done", [80])
    assert Approvals().get(approval.id).status == "used"
    answers = [(step.name, step.result) for step in session.trace.steps if step.kind == "system"]
    assert answers == [("approved", {"approval": approval.id, "by": "supervisor"})]
    assert ((await session.resume()).waiting, session.data.paid) == (None, [80])


@pytest.mark.parametrize(("answer", "said"), [(Approvals.approve, "done"), (Approvals.deny, "rejected")])
@in_loop
async def test_the_next_message_finds_the_answer_and_starts_no_second_skill(answer, said):
    session, approval = await held_session()
    answer(Approvals(), approval.id, note="Ask the bank.")
    assert (await session.send("Any news?")).messages == (said,)
    assert ("Their note: Ask the bank." in str(session.history)) is (said == "rejected")


@in_loop
async def test_a_session_cannot_overrule_a_refusal_or_settle_anothers_call():
    session, approval = await held_session(paying(80), "Done.", paying(80))
    other, _ = await held_session(id="bob")
    with pytest.raises(RulewrightError, match="another session"):
        await other.approve(approval.id)
    Approvals().deny(approval.id)
    with pytest.raises(RulewrightError, match="already denied"):
        await session.approve(approval.id)
    assert (await session.resume()).text == "rejected"
    assert ((await session.send("Try again.")).text, session.data.paid) == ("rejected", [])


@in_loop
async def test_the_first_approver_is_the_one_on_record():
    session, approval = await held_session()
    Approvals().approve(approval.id, by="first")
    assert (await session.approve(approval.id, by="second")).text == "done"
    assert Approvals().get(approval.id).by == "first"


@in_loop
async def test_an_expired_request_ends_the_wait_and_pays_nothing(monkeypatch):
    session, approval = await held_session(approval_seconds=60)
    Approvals().approve(approval.id)
    monkeypatch.setattr("time.time", lambda: approval.expires.timestamp() + 1)
    assert ((await session.resume()).text, session.data.paid) == ("rejected", [])


@in_loop
async def test_a_call_that_the_user_cancels_is_withdrawn_even_if_it_was_approved():
    app = acting_app(paying(80), paying(80))

    @app.when(regex("cancel", "cancel"))
    async def cancel(chat):
        chat.stop()

    session = app.session()
    first = (await session.send("Pay.")).approval
    app.approvals.approve(first.id)
    await session.send("cancel")
    assert (await session.send("Pay.")).approval.id != first.id
    assert (app.approvals.get(first.id).status, session.data.paid) == ("expired", [])


@pytest.mark.parametrize(
    "rules", [LIMITS, tool_condition("small", "pay", 'output["amount"] <= 50', on_fail="approval")]
)
@in_loop
async def test_an_approval_outlives_its_session_and_allows_the_same_call_once(rules):
    session, approval = await held_session(rules=rules)
    await session.close()
    restored = acting_app(paying("80.0"), "Done.", paying(80), rules=rules).restore(session.save())
    assert (await restored.approve(approval.id)).messages == ()
    assert (await restored.send("Is it approved?")).text == "done"
    restored.data.balance = Decimal(100)
    assert ((await restored.send("Again.")).waiting, restored.data.paid) == ("approval", [80])


@pytest.mark.parametrize(
    "change",
    [
        {"id": "bob"},
        {"script": [paying(81)]},
        {"rules": [LIMITS[0], at_most("automatic", 60, on_fail="approval", hint="New.")]},
    ],
)
@in_loop
async def test_an_approval_is_for_one_session_call_and_policy(change):
    _, approval = await held_session()
    Approvals().approve(approval.id)
    options = dict(change)
    session, again = await held_session(*options.pop("script", []), **options)
    assert (again.id != approval.id, session.data.paid) == (True, [])


@in_loop
async def test_one_approval_answers_every_gate_but_not_a_reason_that_came_later():
    app = acting_app(paying(80))
    app.gate(pay, at_most("automatic", 70, on_fail="approval"))
    app.gate(pay, rule("automatic", lambda subject: subject.context["data"]["balance"] >= 100, on_fail="approval"))
    session = app.session()
    first = (await session.send("Pay.")).approval
    session.data.balance = Decimal(90)
    second = (await session.approve(first.id)).approval
    assert (len(first.reasons), len(second.reasons), session.data.paid) == (2, 3, [])
    assert (await session.approve(second.id)).text == "done"
    assert [each.status for each in app.approvals.list(None)] == ["expired", "used"]


@in_loop
async def test_two_branches_that_make_the_same_call_need_an_approval_each():
    app, _ = make_app(default={"amount": 5}, tools=[pay])
    app.gate(pay, at_most("nothing", 0, on_fail="approval"))
    app.skill(fork(*[lambda chat: chat.invoke(pay)] * 2), name="twice")
    session = app.session()
    turn = await session.approve((await session.send("Pay.")).approval.id)
    assert (turn.waiting, session.data.paid) == ("approval", [5])


@in_loop
async def test_two_copies_of_a_session_use_one_approval_once():
    copies = [await held_session() for _ in range(4)]
    (id,) = {approval.id for _, approval in copies}
    Approvals().approve(id)
    await asyncio.gather(*(session.resume() for session, _ in copies))
    assert sum(len(session.data.paid) for session, _ in copies) == 1


KILLED = """
import asyncio, os, pathlib, signal, sys
from tests.dialogue.support import acting_app, paying

async def main():
    session = acting_app(paying(80)).session("ada")
    await session.send("Pay.")
    pathlib.Path(sys.argv[1]).write_text(session.save())
    os.kill(os.getpid(), signal.SIGKILL)

asyncio.run(main())
"""


@in_loop
async def test_a_request_survives_the_death_of_its_process(tmp_path):
    saved = tmp_path / "session.json"
    killed = subprocess.run([sys.executable, "-c", KILLED, saved], cwd=Path(__file__).parents[2], check=False)
    assert killed.returncode == -signal.SIGKILL
    (held,) = Approvals().list(session="ada")
    Approvals().approve(held.id)
    session = acting_app(paying(80)).restore(saved.read_text())
    assert ((await session.send("Go on.")).text, session.data.paid) == ("done", [80])


@in_loop
async def test_a_store_that_cannot_be_used_denies_and_none_is_made_without_a_held_call(tmp_path, own_home):
    session = acting_app(paying(80), approvals=tmp_path).session()
    turn = await session.send("Pay.")
    assert (turn.text, turn.error.code, session.data.paid) == ("denied", "store.unavailable", [])
    assert (await acting_app(paying(5)).session().send("Pay.")).text == "done"
    assert list(own_home.iterdir()) == []


def test_the_terminal_goes_on_if_the_call_was_refused_elsewhere_meanwhile():
    def typed():
        yield "Pay."
        Approvals().deny(Approvals().list()[0].id)
        yield "yes"

    assert run_in_terminal(acting_app(paying(80)), typed()).trace.output == "rejected"
