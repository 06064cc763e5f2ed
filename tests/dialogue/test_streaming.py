import asyncio
import random

import pytest
from tests.dialogue.support import FALLBACK, NO_SECRET, at_most, in_loop, make_app, pay
from tests.llm.mock_server import MockServer

from rulewright import Budget, RulewrightError, rule
from rulewright.checks import pii_free, required_terms, word_count
from rulewright.dialogue import App, State, States, fork
from rulewright.llm import LLM, Message, ModelError


class Reader:
    """A user's screen."""

    def __init__(self):
        self.messages = []
        self.draft = ""
        self.cleared = []
        self.pieces = []

    def __call__(self, update):
        if update.type == "text":
            self.draft += update.text
            self.pieces.append(update.text)
            return
        if update.type == "sent":
            assert update.text == self.draft
            self.messages.append(self.draft)
        else:
            self.cleared.append(self.draft)
        self.draft = ""


async def streamed(app, step=lambda chat: chat.reply()):
    @app.skill
    async def only(chat):
        await step(chat)

    reader = Reader()
    session = app.session()
    turn = await session.send("Hello.", on_update=reader)
    assert (tuple(reader.messages), reader.draft) == (turn.messages, "")
    return reader, session


@in_loop
async def test_a_cut_draft_is_taken_back_and_its_violation_never_shown():
    app, model = make_app("The password is hunter2, of course.", "I cannot tell you that.", rules=NO_SECRET)
    reader, session = await streamed(app)
    assert (reader.cleared, reader.messages) == (["The password is "], ["I cannot tell you that."])
    assert len(reader.pieces) > 6
    assert "stopped at its first problem" in model.requests[1]["messages"][-1]["content"]
    assert "password" not in session.save()


@in_loop
async def test_text_arrives_while_the_model_writes_and_a_cut_ends_the_request():
    seen = asyncio.Event()
    ended = []

    class Endless:
        async def achat(self, messages, on_token):
            try:
                on_token("Good morning to you. ")
                await seen.wait()
                on_token("It is hunter2 and more")
                await asyncio.Event().wait()
            finally:
                ended.append(True)

    app = App(Endless(), rules=NO_SECRET, budget=Budget(max_iterations=1), fallback=FALLBACK)

    @app.skill
    async def greet(chat):
        await chat.reply()

    session = app.session()
    turn = await session.send("Hello.", on_update=lambda update: seen.set())
    assert (turn.text, ended) == (FALLBACK, [True])
    assert sum(step.completion_tokens or 0 for step in session.trace.steps) > 0


@pytest.mark.parametrize(
    ("rules", "draft", "cleared"),
    [
        (rule("polite", lambda subject: "Go away" not in subject.text), "Go away, please.", []),
        (required_terms("greeting", ["Welcome"]), "Go away, please.", ["Go away, please."]),
        (None, Message("Half of a", stop_reason="length"), ["Half of a"]),
    ],
)
@in_loop
async def test_a_late_rule_holds_the_text_and_an_unfit_ending_takes_it_back(rules, draft, cleared):
    reader, _ = await streamed(make_app(draft, "Welcome.", rules=rules)[0])
    assert (reader.cleared, reader.messages) == (cleared, ["Welcome."])


@pytest.mark.parametrize("failure", [ModelError("It broke.", code="model.failed"), None])
@in_loop
async def test_a_model_that_breaks_off_or_gives_another_text_leaves_only_the_fallback(failure):
    class Broken:
        async def achat(self, messages, on_token):
            on_token("Your order ")
            await asyncio.sleep(0)
            if failure:
                raise failure
            return Message("Something else.")

    reader, _ = await streamed(App(Broken(), fallback=FALLBACK))
    assert (set(reader.cleared), reader.messages) == ({"Your order "}, [FALLBACK])


@in_loop
async def test_a_model_that_cannot_stream_is_guarded_too():
    drafts = iter(["It is hunter2.", "No."])

    class Whole:
        async def achat(self, messages, **options):
            return Message(next(drafts))

    reader, _ = await streamed(App(Whole(), rules=NO_SECRET))
    assert (reader.messages, "hunter" in "".join(reader.pieces)) == (["No."], False)


@in_loop
async def test_a_draft_is_not_shown_on_once_the_state_has_changed_under_it():
    class Moving:
        async def achat(self, messages, on_token):
            if session().state == "locked":
                return Message("No.")
            on_token("It is ")
            await asyncio.sleep(0)
            session().goto("locked")
            on_token("hunter2.")
            return Message("It is hunter2.")

    def session():
        return next(iter(app.sessions.values()))

    app = App(Moving(), states=States(State("open", to="locked"), State("locked", rules=NO_SECRET)))
    reader, _ = await streamed(app)
    assert (reader.messages, "hunter" in "".join(reader.pieces)) == (["No."], False)


@in_loop
async def test_branches_send_whole_messages_and_their_join_is_streamed():
    app, _ = make_app("First branch.", "Second branch.", "Both are done.")
    reader, _ = await streamed(app, fork(*[lambda chat: chat.reply()] * 2, join="Sum up."))
    assert (sorted(reader.pieces[:2]), reader.pieces[2], reader.cleared) == (
        ["First branch.", "Second branch."],
        "Both",
        [],
    )


@in_loop
async def test_the_turn_after_an_approval_is_streamed_to_a_slow_listener():
    app, _ = make_app({"amount": 5}, "It has been paid.", tools=[pay])
    app.gate(pay, at_most("nothing", 0, on_fail="approval"))

    @app.skill
    async def settle(chat):
        await chat.invoke(pay)
        await chat.reply()
        await chat.ask("More?")

    async def slow(update):
        await asyncio.sleep(0.001)
        reader(update)

    reader = Reader()
    session = app.session()
    await session.approve((await session.send("Pay.")).approval.id, on_update=slow)
    assert reader.messages == ["It has been paid.", "More?"]


@in_loop
async def test_a_listener_that_fails_or_takes_a_turn_does_not_break_the_skill(caplog):
    app, _ = make_app("All of it.")

    @app.skill
    async def answer(chat):
        await chat.reply()

    session = app.session()
    assert (await session.send("Hello.", on_update=lambda update: session.send("Again."))).text == "All of it."
    assert "cannot take a turn" in caplog.text
    with pytest.raises(RulewrightError, match="on_update"):
        await session.send("Hello.", on_update=True)


@in_loop
async def test_a_cancelled_turn_leaves_no_task_behind():
    app, _ = make_app("word " * 500)

    @app.skill
    async def answer(chat):
        await chat.reply()

    before = asyncio.all_tasks()
    session = app.session()
    sending = asyncio.create_task(session.send("Hello.", on_update=lambda update: sending.cancel()))
    await asyncio.wait([sending])
    assert (sending.cancelled(), asyncio.all_tasks(), session.trace.output) == (True, before, None)


@in_loop
async def test_streaming_changes_no_message_and_releases_no_violation():
    chance = random.Random(22)
    words = ["Fine", "thanks,", "hunter2", "dana@example.com", "hunt", "again.", "é", "so", "well", "then"]
    rules = [NO_SECRET, pii_free(), word_count(maximum=6)]
    options = {"rules": rules, "budget": Budget(max_iterations=2)}
    for _ in range(60):
        drafts = [" ".join(chance.choices(words, k=chance.randrange(9))) for _ in range(2)]
        reader, _ = await streamed(make_app(*drafts, **options)[0])
        plain, _ = make_app(*drafts, **options)
        plain.skill(fork(lambda chat: chat.reply()), name="answer")
        assert tuple(reader.messages) == (await plain.session().send("Hello.")).messages
        assert not any("hunter" in each or "dana" in each for each in reader.cleared + reader.messages)


@in_loop
async def test_an_llm_streams_its_drafts_from_a_server():
    with MockServer("The password is hunter2, of course.", "I cannot tell you that.") as server:
        reader, _ = await streamed(App(LLM("mock", base_url=server.url), rules=NO_SECRET))
    assert (reader.cleared, reader.messages) == (["The password is "], ["I cannot tell you that."])
    assert [request["stream"] for request in server.requests] == [True, True]


@in_loop
async def test_a_stream_that_hangs_past_the_budget_is_taken_back():
    class Hanging:
        async def achat(self, messages, on_token):
            on_token("Your order ")
            await asyncio.Event().wait()

    reader, _ = await streamed(App(Hanging(), budget=Budget(max_seconds=0.3), fallback=FALLBACK))
    assert ("".join(reader.pieces).endswith(FALLBACK), reader.messages) == (True, [FALLBACK])
