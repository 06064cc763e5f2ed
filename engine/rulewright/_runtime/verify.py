"""`verify` and `averify`: ask an agent until its reply passes."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from rulewright._core.agent import AgentRequest, Budget
from rulewright._core.context import Context
from rulewright._core.run import Run
from rulewright._runtime.build import Rules
from rulewright._runtime.checker import Checker
from rulewright._runtime.drivers import AsyncDriver, OnEvent, SyncDriver
from rulewright._runtime.retry_loop import Loop, Streaming

if TYPE_CHECKING:
    from rulewright._core.artifacts import Artifact


def verify(
    agent: Callable[[AgentRequest], Any],
    prompt: Any,
    rules: Rules,
    *,
    sandbox: Any = None,
    budget: Budget | None = None,
    context: Context = None,
    on_event: OnEvent = None,
    judge: Any = None,
    artifact: "Artifact | Sequence[Artifact] | None" = None,
    extract: Any = None,
    streaming: Streaming = False,
    constrain: bool = False,
    unwrap: bool = True,
    now: datetime | None = None,
    resend_draft: bool = False,
) -> Run:
    """Call `agent` with `prompt`, and again with feedback, until its reply passes `rules` or the budget is spent.

    The agent takes an `AgentRequest` and returns a string, an `AgentResponse`, a dict or list, or an iterator of
    chunks. `run.output` is exactly the text that the rules saw; use it only if `run.passed`.

    Args:
        agent: A function of the request.
        prompt: A string, a list of chat messages, or data.
        rules: What the reply, and the calls that are recorded on the way, must meet.
        sandbox: The database that SQL rules run queries on.
        budget: When to stop trying. By default, after three attempts.
        context: Facts for the rules: a mapping, or a text that is the source.
        on_event: Called with each `Event` of the loop.
        judge: The model that decides judged rules.
        artifact: Files that go with every reply.
        extract: Which extractor reads which files.
        streaming: "cut" (or True) closes the agent's stream at its first decisive failure, and sends `on_event` the
            text that may be shown. "observe" sends it every chunk, unchecked.
        constrain: Offer the agent a response format that is compiled from the JSON rules.
        unwrap: Take JSON or SQL out of a code fence or a lead-in first.
        now: The time that the rules see. By default, the present.
        resend_draft: Put failed prose into `request.messages` too, as is done for JSON, SQL and after a tool call.

    Example:
        from rulewright import verify
        from rulewright.checks import word_count

        def agent(request):
            return "It ships today." if request.feedback else "Well, as it happens, it ships today."

        run = verify(agent, "Where is my order?", word_count(maximum=5))
        assert run.passed and run.output == "It ships today."
    """
    checker = Checker(rules, sandbox=sandbox, judge=judge, extract=extract, now=now)
    review = checker.review(input=prompt, context=context, artifact=artifact)
    loop = Loop(review, budget, unwrap=unwrap, constrain=constrain, streaming=streaming, resend_draft=resend_draft)
    return SyncDriver(loop, agent, on_event).run()


async def averify(
    agent: Callable[[AgentRequest], Any],
    prompt: Any,
    rules: Rules,
    *,
    sandbox: Any = None,
    budget: Budget | None = None,
    context: Context = None,
    on_event: OnEvent = None,
    judge: Any = None,
    artifact: "Artifact | Sequence[Artifact] | None" = None,
    extract: Any = None,
    streaming: Streaming = False,
    constrain: bool = False,
    unwrap: bool = True,
    now: datetime | None = None,
    resend_draft: bool = False,
) -> Run:
    """`verify` for an event loop. The agent and `on_event` may be async; an agent's `acall` method is preferred.

    Args:
        agent: A function of the request.
        prompt: A string, a list of chat messages, or data.
        rules: What the reply, and the calls that are recorded on the way, must meet.
        sandbox: The database that SQL rules run queries on.
        budget: When to stop trying. By default, after three attempts.
        context: Facts for the rules: a mapping, or a text that is the source.
        on_event: Called with each `Event` of the loop.
        judge: The model that decides judged rules.
        artifact: Files that go with every reply.
        extract: Which extractor reads which files.
        streaming: "cut" (or True) closes the agent's stream at its first decisive failure, and sends `on_event` the
            text that may be shown. "observe" sends it every chunk, unchecked.
        constrain: Offer the agent a response format that is compiled from the JSON rules.
        unwrap: Take JSON or SQL out of a code fence or a lead-in first.
        now: The time that the rules see. By default, the present.
        resend_draft: Put failed prose into `request.messages` too, as is done for JSON, SQL and after a tool call.

    Example:
        import asyncio

        from rulewright import averify
        from rulewright.checks import word_count

        async def agent(request):
            return "It ships today."

        assert asyncio.run(averify(agent, "Where is my order?", word_count(maximum=5))).passed
    """
    checker = Checker(rules, sandbox=sandbox, judge=judge, extract=extract, now=now)
    review = checker.review(input=prompt, context=context, artifact=artifact)
    agent = agent.acall if hasattr(type(agent), "acall") else agent  # type: ignore[attr-defined]
    loop = Loop(review, budget, unwrap=unwrap, constrain=constrain, streaming=streaming, resend_draft=resend_draft)
    return await AsyncDriver(loop, agent, on_event).run()
