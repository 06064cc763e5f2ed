import asyncio

import pytest
from tests.dialogue.support import FALLBACK, NO_SECRET, in_loop, make_app, result_of

from rulewright import RulewrightError, rule
from rulewright.checks import argument_from, pii_free, regex, word_count
from rulewright.dialogue import State, States, branch, fork, repeat, retry, sequence
from rulewright.llm import tool


def asking(question):
    return lambda chat: chat.ask(question)


def giving(value):
    return lambda chat: value


def asking_app(*script):
    app, model = make_app(*script)

    @app.skill
    async def name(chat):
        chat.say(f"Hello, {await chat.ask('Name?')}.")

    return app, model


@in_loop
async def test_a_rule_reflex_stops_a_paused_skill_without_a_model_call():
    app, model = asking_app()

    @app.when(regex("cancel", "cancel"))
    async def cancel(chat):
        chat.say("Cancelled.")
        chat.stop()

    session = app.session()
    assert [(await session.send(each)).text for each in ("Hi", "cancel", "Hi")] == ["Name?", "Cancelled.", "Name?"]
    assert model.requests == []


@in_loop
async def test_a_reflex_can_keep_a_message_from_the_skill_and_the_model():
    app, _ = asking_app()

    @app.unless(NO_SECRET)
    async def warn(chat):
        chat.say("Keep that to yourself.")
        chat.stop(keep_skill=True)

    session = app.session()
    turns = [await session.send(each) for each in ("Hi", "hunter2", "Ada")]
    assert [turn.text for turn in turns] == ["Name?", "Keep that to yourself.", "Hello, Ada."]
    await session.close()
    assert "hunter2" not in str(session.history)
    assert app.restore(session.save()).history == session.history


@in_loop
async def test_a_sentence_reflex_that_does_not_stop_lets_the_message_through():
    app, _ = asking_app({"answer": False}, {"answer": True})

    @app.when("The user is angry.")
    async def soothe(chat):
        chat.say("Easy.")

    session = app.session()
    assert [(await session.send(each)).text for each in ("Hi", "ADA")] == ["Name?", "Easy.\nHello, ADA."]


@pytest.mark.parametrize("decorator", ["when", "unless"])
@pytest.mark.parametrize("condition", [rule("broken", lambda subject: 1 / 0), "The user is angry."])
@in_loop
async def test_a_reflex_that_cannot_be_decided_holds_the_message(decorator, condition):
    app, _ = asking_app("Hm.", "Hm.")

    @getattr(app, decorator)(condition)
    async def never(chat):
        chat.say("Fired.")

    turn = await app.session().send("Hi")
    assert (turn.text, turn.waiting, turn.error.code) == (FALLBACK, None, "dialogue.undecided")


@in_loop
async def test_flows_nest_and_are_bounded():
    app, _ = make_app({"answer": "b"}, {"answer": False}, {"answer": False}, {"answer": True})
    flow = sequence(
        branch("Which?", {"a": giving(1), "b": giving(2)}),
        branch("Really?", {True: giving(3)}),
        branch(lambda chat: chat.state, {"start": giving(4)}),
        repeat(giving(5), times=9, until="Enough?"),
        repeat(giving(6), times=3, until=giving(False)),
    )
    assert (await result_of(app, flow))[0] == [2, None, 4, [5, 5], [6, 6, 6]]


@in_loop
async def test_retry_runs_a_step_again_a_bounded_number_of_times():
    app, _ = make_app()

    async def number(chat):
        return int(await chat.ask("Number?"))

    @app.skill
    async def double(chat):
        chat.say(str(2 * await retry(number, times=2, on=ValueError)(chat)))

    session = app.session()
    assert [(await session.send(each)).text for each in ("Hi", "x", "4", "Hi", "x")][1:3] == ["Number?", "8"]
    with pytest.raises(ValueError, match="invalid literal"):
        await session.send("y")


@in_loop
async def test_branches_ask_one_at_a_time_once_all_of_them_are_waiting():
    app, _ = make_app()

    async def slow(chat):
        await asyncio.sleep(0.005)
        chat.say("Looked.")
        return "-"

    flow = fork(asking("A?"), fork(slow, asking("B?")), join=lambda chat, a, rest: chat.say(a + "".join(rest)))
    app.skill(flow, name="both")
    session = app.session()
    assert [(await session.send(each)).text for each in ("Hi", "a", "b")] == ["Looked.\nA?", "B?", "a-b"]


@in_loop
async def test_a_failed_branch_cancels_the_others_within_the_turn():
    app, _ = make_app()

    async def fail(chat):
        await asyncio.sleep(0.001)
        raise KeyError

    async def skill(chat):
        try:
            await fork(asking("A?"), lambda chat: asyncio.sleep(600), fail)(chat)
        except KeyError:
            return "caught"

    result, session = await result_of(app, skill)
    assert (result, session.trace.output) == ("caught", None)


@in_loop
async def test_stop_in_a_branch_ends_the_skill_despite_a_retry():
    app, _ = make_app()
    app.skill(sequence(retry(fork(asking("A?"), lambda chat: chat.stop())), lambda chat: chat.say("Late.")))
    turn = await app.session().send("Hi")
    assert (turn.messages, turn.waiting) == ((), None)


@pytest.mark.parametrize("build", [fork, lambda: sequence(None), lambda: repeat(print, times=0)])
def test_a_flow_without_steps_or_a_bound_is_refused(build):
    with pytest.raises(RulewrightError):
        build()


@in_loop
async def test_a_branch_whose_own_work_was_cancelled_fails_the_fork():
    async def cancelled(chat):
        raise asyncio.CancelledError

    with pytest.raises(RulewrightError, match="was cancelled"):
        await result_of(make_app()[0], fork(asking("A?"), cancelled))


@in_loop
async def test_a_skill_that_stops_waiting_during_a_reflex_ends_before_the_next_starts():
    app, _ = make_app()
    limits = []

    @app.when(regex("late", "late"))
    async def slow(chat):
        limits[0].reschedule(0)
        await asyncio.sleep(0.001)

    @app.skill
    async def impatient(chat):
        try:
            async with asyncio.timeout(None) as limit:
                limits.append(limit)
                await chat.ask("Name?")
        except TimeoutError:
            await asyncio.sleep(0.02)
            chat.say("Never mind.")

    session = app.session()
    assert [(await session.send(each)).text for each in ("Hi", "late")] == ["Name?", "Never mind.\nName?"]


async def asks_as_it_ends(chat):
    try:
        await chat.ask("A?")
    finally:
        await chat.ask("Really?")


async def fails_as_it_ends(chat):
    try:
        await chat.ask("A?")
    finally:
        raise KeyError


@pytest.mark.parametrize("step", [asking("A?"), asks_as_it_ends, fails_as_it_ends])
@in_loop
async def test_a_skill_that_is_paused_in_a_fork_can_be_stopped_and_closed(step):
    app, _ = make_app()
    starts, before = [], asyncio.all_tasks()
    app.skill(retry(sequence(starts.append, fork(step, fork(asking("B?"), step)))))

    @app.when(regex("cancel", "cancel"))
    async def cancel(chat):
        chat.stop()

    session = app.session()
    assert [(await session.send(each)).text for each in ("Hi", "cancel", "Hi")] == ["A?", "", "A?"]
    await session.close()
    assert (len(starts), asyncio.all_tasks()) == (2, before)


@in_loop
async def test_a_failed_fork_ends_a_branch_that_asks_again_and_the_skill_can_still_ask():
    app, _ = make_app()

    @app.skill
    async def careful(chat):
        try:
            await fork(asks_as_it_ends, lambda chat: 1 / 0)(chat)
        except ZeroDivisionError:
            chat.say(await chat.ask("Else?"))

    session = app.session()
    assert [(await session.send(each)).text for each in ("Hi", "No.")] == ["Else?", "No."]


@pytest.mark.parametrize(
    "condition",
    [
        pii_free(when="has_source"),
        [pii_free(when="has_source"), pii_free("in_calls", tool="send")],
        [pii_free(when="has_source"), word_count(maximum=50, severity="warning")],
    ],
)
@in_loop
async def test_a_guarding_reflex_that_could_not_run_lets_nothing_through(condition):
    app, model = make_app(default="Noted.", data=dict)

    @app.unless(condition)
    async def guard(chat):
        chat.stop()

    app.skill(sequence(lambda chat: chat.reply()), name="answer")
    turn = await app.session().send("Write to dana@example.com.")
    assert (turn.text, turn.error.code, model.requests) == (FALLBACK, "dialogue.undecided", [])


@pytest.mark.parametrize("restored", [False, True])
@in_loop
async def test_a_dropped_message_is_no_evidence_for_a_gate(restored):
    @tool
    def mail(to: str):
        return "sent"

    def mailing_app():
        app, _ = make_app({"to": "dana@example.com"}, tools=[mail])
        app.gate(mail, argument_from("known", "mail", argument="$.to", user=True))

        @app.unless(pii_free())
        async def guard(chat):
            chat.stop()

        @app.skill
        async def write(chat):
            chat.say((await chat.invoke(mail)).status)

        return app

    session = mailing_app().session()
    await session.send("Write to dana@example.com.")
    if restored:
        session = mailing_app().restore(session.save())
    assert (await session.send("Go on.")).text == "denied"


@in_loop
async def test_the_model_joins_branches_in_one_checked_reply_and_sees_no_exception():
    @tool
    def probe():
        raise OSError("the key is swordfish")

    async def price(chat):
        return {"euros": 70}

    app, model = make_app("It is hunter2.", "It costs 70 euros.", tools=[probe], rules=NO_SECRET)
    sent, _ = await result_of(app, fork(price, sequence(lambda chat: chat.invoke(probe)), join="Quote the price."))
    asked = model.requests[0]["messages"][-1]["content"]
    assert (sent, "swordfish" in str(model.requests)) == ("It costs 70 euros.", False)
    assert all(part in asked for part in ["Quote the price.", '"price"', "70", '"failed"'])


@in_loop
async def test_a_states_handler_takes_its_messages_without_a_request_to_the_model():
    states = States(State("triage", to="billing"), State("billing", to="triage"))
    app, model = make_app("It is hunter2.", "Refunded.", states=states)

    @app.skill
    async def anywhere(chat):
        chat.goto("billing")

    @app.handler("billing", rules=NO_SECRET)
    async def billing(chat):
        await chat.ask("Which invoice?")
        await chat.reply()
        chat.goto("triage")

    session = app.session()
    turns = [await session.send(message) for message in ["Hello.", "My bill.", "The last."]]
    assert [(turn.text, turn.state) for turn in turns] == [
        ("", "billing"),
        ("Which invoice?", "billing"),
        ("Refunded.", "triage"),
    ]
    assert len(model.requests) == 2
    with pytest.raises(RulewrightError, match="has a handler already"):
        app.handler("billing")(billing)
    with pytest.raises(RulewrightError, match='Did you mean "billing"'):
        app.handler("biling")
