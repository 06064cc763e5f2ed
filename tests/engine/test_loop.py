import asyncio
import json
import threading

import pytest
from tests.engine.agents import says, scripted, statuses

from rulewright import Abstain, AgentError, AgentResponse, Budget, RulewrightError, averify, rubric, rule, verify
from rulewright.checks import json_schema, required_terms, word_count

OAK = rubric("tree", says("oak"))


@pytest.fixture(params=["sync", "sync with a deadline", "async", "async with a deadline", "async agent"])
def loop(request):
    """Every way of driving the loop must give the same Run."""

    def run(agent, rules, prompt="Name a tree.", budget=None, **options):
        limits = budget or {}
        if "deadline" in request.param:
            limits = {"max_seconds": 60, **limits}
        options["budget"] = Budget(**limits)
        if request.param.startswith("sync"):
            return verify(agent, prompt, rules, **options)

        async def async_agent(each):
            return agent(each)

        return asyncio.run(averify(async_agent if "agent" in request.param else agent, prompt, rules, **options))

    return run


def test_a_failed_draft_gets_feedback_and_the_next_one_passes(loop):
    agent = scripted("tulip", "oak")
    run = loop(agent, OAK)
    assert (run.passed, run.output, run.stop_reason, run.shipped_iteration) == (True, "oak", "passed", 2)
    first, second = agent.requests
    assert (first.feedback, first.previous, first.iteration) == (None, None, 1)
    assert '- oak: "oak" is missing. Say "oak".' in second.feedback
    assert second.previous == "tulip"
    assert second.messages == [{"role": "user", "content": f"Name a tree.\n\n{second.feedback}"}]


def test_running_out_of_attempts_fails_with_a_draft_intact(loop):
    drafts = ['{"size":"huge"}', '{"size":"giant"}']
    sizes = json_schema("size", {"type": "object", "properties": {"size": {"enum": ["small", "large"]}}})
    run = loop(scripted(*drafts), sizes, budget={"max_iterations": 2})
    assert (run.passed, run.stop_reason, len(run.iterations)) == (False, "max_iterations", 2)
    assert run.output in drafts
    assert run.verdict.failures[0].findings[0].path == "/size"
    assert not run


def test_the_callers_messages_and_context_are_never_changed(loop):
    messages, context = [{"role": "user", "content": "Name a tree."}], {"seen": []}

    def meddler(request):
        request.messages[0]["content"] = request.prompt[0]["content"] = "changed"
        request.context["seen"].append("agent")
        return ["tulip", "oak"][request.iteration - 1]

    untouched = rule("untouched", lambda subject: subject.context == {"seen": []} and subject.input == messages)
    assert loop(meddler, [says("oak"), untouched], prompt=messages, context=context).passed
    assert (messages, context) == ([{"role": "user", "content": "Name a tree."}], {"seen": []})


def test_a_repeated_draft_is_a_cycle(loop):
    run = loop(scripted("a", "b b", "a", "oak"), word_count("n", minimum=3), budget={"max_iterations": 9})
    assert (run.stop_reason, len(run.iterations)) == ("cycle_rollback", 3)


def test_new_drafts_with_the_same_failures_are_a_cycle_only_the_third_time(loop):
    assert loop(scripted("elm", "ash", "oak"), OAK, budget={"max_iterations": 9}).passed
    run = loop(scripted("elm", "ash", "fir", "oak"), OAK, budget={"max_iterations": 9})
    assert (run.stop_reason, len(run.iterations)) == ("cycle_rollback", 3)


def test_drafts_that_get_closer_are_no_cycle(loop):
    drafts = ["word " * count for count in range(1, 6)]
    assert loop(scripted(*drafts), word_count("n", minimum=5), budget={"max_iterations": 5}).passed


def test_the_best_attempt_is_kept_and_warnings_do_not_outweigh_errors(loop):
    rules = [says("a"), says("b"), says("c"), says("x", severity="warning"), says("y", severity="warning")]
    run = loop(scripted("a", "a b", "c x y"), rules)
    assert (run.output, run.shipped_iteration, run.rolled_back, run.passed) == ("a b", 2, True, False)
    assert run.verdict is run.iterations[1].verdict
    assert "Attempt 2 (kept)" in str(run)


def test_the_token_budget_stops_retries_but_not_a_pass(loop):
    run = loop(scripted(AgentResponse("elm", 60, 40), "oak"), OAK, budget={"max_tokens": 100})
    assert (run.stop_reason, run.total_tokens, len(run.iterations)) == ("token_budget", 100, 1)
    assert loop(scripted(AgentResponse("oak", 600, 400)), OAK, budget={"max_tokens": 100}).passed


def test_a_token_budget_holds_for_an_agent_that_counts_nothing(loop):
    run = loop(scripted("elm " * 200, "oak"), OAK, budget={"max_tokens": 100})
    assert (run.stop_reason, run.iterations[0].usage) == ("token_budget", "estimated")


def test_a_hung_agent_ends_in_a_time_budget_with_the_attempts_so_far(loop):
    never = threading.Event()

    def hangs():
        yield "oak"
        never.wait()

    run = loop(scripted("elm", hangs), OAK, budget={"max_seconds": 0.5})
    never.set()
    assert (run.passed, run.stop_reason, run.output) == (False, "time_budget", "elm")


def test_an_async_agent_that_ignores_cancellation_cannot_hold_the_loop():
    async def main():
        release = asyncio.Event()

        async def stubborn(request):
            try:
                await asyncio.Event().wait()
            except asyncio.CancelledError:
                await release.wait()
            return "oak"

        run = await averify(stubborn, "task", says("oak", severity="warning"), budget=Budget(max_seconds=0.05))
        release.set()
        await asyncio.sleep(0.01)
        return run

    run = asyncio.run(main())
    assert (run.passed, run.verdict.passed, run.stop_reason, run.iterations) == (False, False, "time_budget", ())


def test_a_hung_check_is_bounded_by_the_time_budget_too(loop):
    never = threading.Event()
    run = loop(scripted("oak"), rule("slow", lambda subject: never.wait()), budget={"max_seconds": 0.05})
    never.set()
    assert (run.passed, run.stop_reason, run.output) == (False, "time_budget", "")


@pytest.mark.parametrize("cause", [ConnectionError("down"), TimeoutError("slow")])
def test_an_agents_exception_is_chained_and_keeps_the_attempts(loop, cause):
    with pytest.raises(AgentError, match=type(cause).__name__) as caught:
        loop(scripted("elm", cause), OAK)
    assert repr(caught.value.__cause__) == repr(cause)
    assert [attempt.output for attempt in caught.value.run.iterations] == ["elm"]
    assert not caught.value.run.passed


def test_an_agent_that_runs_out_of_script_is_an_agent_error(loop):
    with pytest.raises(AgentError, match="StopIteration"):
        loop(lambda request: next(iter(())), OAK)


@pytest.mark.parametrize("reply", [None, AgentResponse(None), b"oak", 7, object(), lambda: iter(["oak", None])])
def test_what_is_not_a_reply_is_never_taken_for_text(loop, reply):
    with pytest.raises(AgentError, match=r"not (None|bytes|int)|type object"):
        loop(scripted(reply), rule("anything", lambda subject: True))


def test_verify_refuses_an_async_agent_by_name():
    async def coroutine(request):
        return "oak"

    async def stream(request):
        yield "oak"

    for agent in (coroutine, stream):
        with pytest.raises(AgentError, match="averify"):
            verify(agent, "task", OAK)


def test_a_dict_is_sent_as_json(loop):
    assert loop(scripted({"tree": "oak", "café": 1.5}), OAK).output == '{"tree": "oak", "café": 1.5}'


def test_streamed_attempts_retry_like_plain_ones(loop):
    agent = scripted(
        iter(["Ships ", "someday."]), iter(["Ships ", AgentResponse("Fri", 9, 1), AgentResponse("day.", 9, 2)])
    )
    run = loop(agent, required_terms("day", ["Friday"]))
    assert (run.passed, run.output, run.total_tokens) == (True, "Ships Friday.", 11)


def test_an_async_stream_is_joined():
    async def stream(request):
        for chunk in ("o", "ak"):
            yield chunk

    assert asyncio.run(averify(stream, "task", OAK)).output == "oak"


def test_an_endless_stream_is_closed_at_the_size_limit(loop, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_MAX_OUTPUT_BYTES", "100")
    closed = []

    def endless():
        try:
            while True:
                yield "oak "
        finally:
            closed.append(True)

    run = loop(scripted(endless), OAK, budget={"max_iterations": 1})
    assert (run.passed, run.verdict.failures[0].findings[0].label, closed) == (False, "too_large", [True])


def test_a_truncated_reply_fails_whatever_the_rules_say(loop):
    run = loop(scripted(AgentResponse("oak", truncated=True), "oak"), OAK)
    assert run.iterations[0].failures[0].findings[0].label == "truncated"
    assert (run.passed, run.shipped_iteration) == (True, 2)


def test_a_crash_is_not_sent_to_the_agent_and_ends_as_undecided(loop):
    agent = scripted("elm", "oak", "oak again")
    run = loop(agent, [says("oak"), rule("broken", lambda subject: 1 / 0 > 0)])
    assert (run.stop_reason, run.passed, statuses(run.verdict)) == ("undecided", False, ["pass", "error"])
    assert "broken" not in agent.requests[1].feedback
    assert len(agent.requests) == 2


def test_an_abstention_blocks_the_pass_without_a_retry(loop):
    def needs_order(subject):
        raise Abstain("No order was given.")

    run = loop(scripted("oak"), rule("order", needs_order))
    assert (run.stop_reason, len(run.iterations)) == ("undecided", 1)
    assert "No order was given." in str(run)


def test_events_follow_the_loop(loop):
    events = []
    run = loop(scripted("elm", "oak"), OAK, on_event=events.append)
    expected = [("attempt", 1), ("verdict", 1), ("retry", 1), ("attempt", 2), ("verdict", 2), ("done", 2)]
    assert [(event.type, event.iteration) for event in events] == expected
    assert events[-1].run is run


def test_a_callbacks_exception_is_the_callers_own(loop):
    with pytest.raises(ZeroDivisionError):
        loop(scripted("oak"), OAK, on_event=lambda event: 1 / 0)


def test_to_dict_mirrors_the_attributes_and_leaves_out_unused_evidence(loop):
    run = loop(scripted(AgentResponse("elm", 3, 1), "oak"), OAK)
    data = json.loads(json.dumps(run.to_dict()))
    scalars = {"passed", "output", "stop_reason", "shipped_iteration", "rolled_back", "total_tokens"}
    assert set(data) == scalars | {"verdict", "iterations"}
    assert all(data[name] == getattr(run, name) for name in scalars)
    first = data["iterations"][0]
    assert (first["index"], first["raw"], first["passed"], first["prompt_tokens"]) == (1, "elm", False, 3)
    assert first["failures"][0]["findings"][0]["message"] == '"oak" is missing.'


@pytest.mark.parametrize(
    "limits", [{"max_iterations": 0}, {"max_iterations": True}, {"max_tokens": 1.5}, {"max_seconds": float("nan")}]
)
def test_a_senseless_budget_is_refused(limits):
    with pytest.raises(RulewrightError, match=next(iter(limits))):
        Budget(**limits)
