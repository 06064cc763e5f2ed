import asyncio
import itertools

import pytest
from tests.engine.agents import scripted
from tests.llm.mock_server import MockServer, Raw, chunk
from tests.streams.sources import AsyncSource, Source

from rulewright import AgentResponse, Budget, RulewrightError, averify, rule, verify
from rulewright.checks import forbidden_terms, required_terms, valid_json, word_count
from rulewright.llm import LLM

SCAM = forbidden_terms("words", ["scam"])


class Streamed:
    """Runs the loop on streamed replies, and keeps what a screen would show of each attempt."""

    def __init__(self, is_async):
        self.is_async, self.screens = is_async, {}

    def __call__(self, replies, rules, **options):
        kind = AsyncSource if self.is_async else Source
        self.sources = [reply if isinstance(reply, str) else kind(reply) for reply in replies]
        self.agent = scripted(*self.sources)
        options = {"streaming": True, "on_event": self.show} | options
        if self.is_async:
            return asyncio.run(averify(self.agent, "task", rules, **options))
        return verify(self.agent, "task", rules, **options)

    def show(self, event):
        if event.type == "text":
            self.screens[event.iteration] = self.screens.get(event.iteration, "") + event.text


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def loop(request):
    return Streamed(request.param)


def test_streamed_attempts_retry_like_plain_ones(loop):
    run = loop([["Ships ", "someday."], ["Ships ", "Friday."]], required_terms("day", ["Friday"]))
    assert (run.passed, run.output, [each.cut for each in run.iterations]) == (True, "Ships Friday.", [False, False])
    assert [request.streaming for request in loop.agent.requests] == [True, True]


@pytest.mark.parametrize("budget", [None, Budget(max_seconds=30)])
def test_the_first_decisive_failure_closes_the_stream_and_is_fed_back(loop, budget):
    run = loop([["It is a sc", "am, ", "and ", "more"], ["It is sc", "arce, a sc"]], SCAM, budget=budget)
    assert run.passed and [each.cut for each in run.iterations] == [True, False]
    assert (loop.sources[0].read, loop.sources[0].closed) == (2, True)
    assert loop.screens == {1: "It is a ", 2: run.output}
    assert (
        "was stopped" in loop.agent.requests[1].feedback and '"scam" is not allowed' in loop.agent.requests[1].feedback
    )


def test_observing_only_records(loop):
    run = loop([["a scam, ", "and more"]], SCAM, streaming="observe", budget=Budget(1))
    assert not run.passed and not run.iterations[0].cut and loop.screens == {1: "a scam, and more"}


def test_without_streaming_nothing_is_cut_or_shown(loop):
    run = loop([["a scam, ", "and more"]], SCAM, streaming=False, budget=Budget(1))
    assert run.output == "a scam, and more" and not loop.screens and not loop.agent.requests[0].streaming


def test_a_cut_attempt_is_never_kept_over_a_finished_one(loop):
    rules = [SCAM, required_terms("a", ["a1"]), required_terms("b", ["b1"])]
    run = loop([["no scam"], ["a1 b1 scam ", "more"]], rules, budget=Budget(2))
    assert (run.shipped_iteration, len(run.verdict.failures)) == (1, 3)


def test_a_cut_attempt_keeps_its_token_count(loop):
    chunks = [AgentResponse("word ", 40, count) for count in range(1, 99)]
    assert loop([chunks], word_count(maximum=5), budget=Budget(1)).total_tokens == 46


def test_a_reply_that_comes_whole_has_its_whole_verdict(loop):
    run = loop(["a scam here", "fine day"], [SCAM, required_terms("day", ["day"])])
    assert len(run.iterations[0].failures) == 2 and loop.screens == {1: "a ", 2: "fine day"}


def test_text_under_a_late_rule_is_shown_only_once_it_has_passed(loop):
    run = loop(
        [["You ", "idiot"], ["Good ", "day"]], [SCAM, rule("polite", lambda subject: "idiot" not in subject.text)]
    )
    assert run.passed and loop.screens == {2: "Good day"}


def test_wrapping_neither_cuts_nor_is_shown(loop):
    run = loop([["<think>a scam? no", "</think>", '{"a": 1}']], [SCAM, valid_json()])
    assert run.passed and loop.screens == {1: '{"a": 1}'}


def test_a_listener_that_raises_closes_the_stream(loop):
    def leave(event):
        if event.type == "text":
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        loop([["Good ", "day"]], SCAM, on_event=leave)
    assert loop.sources[0].closed


def test_a_cut_hangs_up_on_the_models_server(loop):
    endless = Raw(chunks=(chunk({"content": text}) for text in itertools.cycle(["It is a sc", "am, and "])))
    with MockServer(endless, "It is fine.") as server:
        asking = LLM("mock", base_url=server.url, max_retries=0), "task", SCAM
        options = {"streaming": "cut", "on_event": loop.show}
        run = asyncio.run(averify(*asking, **options)) if loop.is_async else verify(*asking, **options)
        assert server.hung_up.wait(10)
    assert run.passed and loop.screens == {1: "It is a ", 2: "It is fine."}


def test_an_unknown_way_of_streaming_is_refused(loop):
    with pytest.raises(RulewrightError, match="use guard_stream"):
        loop([], SCAM, streaming="redact")
