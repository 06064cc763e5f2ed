"""The only way from a model to a tool: the state, the arguments, the gate, a person, and then the call."""

import asyncio
import contextlib
import functools
import inspect
import os
import time
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, Literal

from rulewright.core.callables import awaited
from rulewright.core.data import to_text
from rulewright.core.trace import Step
from rulewright.core.values import detach
from rulewright.dialogue.conversation import MOST_RECHECKS, Gate, Scope, as_data, logger, with_known
from rulewright.dialogue.offload import off_loop_if_slow
from rulewright.dialogue.pausing import Approval
from rulewright.dialogue.prompting import UndecidedError, consult, messages_for
from rulewright.llm.messages import ToolCall
from rulewright.llm.tools import Tool, ToolArgumentError
from rulewright.runtime.decision import Decision, GateError
from rulewright.runtime.live_calls import ending_with, read_arguments, trace_through
from rulewright.traces.recorder import end_step
from rulewright.traces.snapshots import printable, snapshot

Status = Literal["done", "refused", "denied", "rejected", "failed"]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one tool call. It is true only if the tool ran and returned."""

    tool: str
    arguments: dict[str, Any] | None
    status: Status
    result: Any = None
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.status == "done"


async def act(scope: Scope, instruction: str, max_calls: int) -> list[Outcome]:
    conversation, budget, tokens = scope.conversation, scope.conversation.plan.budget, 0
    outcomes: list[Outcome] = []
    while len(outcomes) < max_calls and (tools := list(scope.available().values())):
        try:
            async with asyncio.timeout(budget.max_seconds):
                message = await consult(conversation, messages_for(conversation, instruction), tools=tools)
        except TimeoutError:
            raise UndecidedError("The model chose no tool in time.", code="dialogue.undecided") from None
        for call in message.tool_calls[: max_calls - len(outcomes)]:
            if message.truncated:
                outcomes.append(refuse(scope, call, "refused", "The reply was cut off."))
            else:
                outcomes.append(await carry_out(scope, call, outcomes))
        tokens += message.total_tokens
        if not message.tool_calls or (budget.max_tokens and tokens >= budget.max_tokens):
            break
    return outcomes


async def carry_out(scope: Scope, call: ToolCall, earlier: list[Outcome]) -> Outcome:
    tool = scope.available().get(call.name)
    if tool is None:
        return unavailable(scope, call)
    if call.error is not None:
        return refuse(scope, call, "refused", call.error)
    call = ToolCall(call.name, detach(call.arguments))
    try:
        action = _action(tool, call.arguments)
    except ToolArgumentError as error:
        return refuse(scope, call, "refused", error.message)
    # One that failed may have had its effect all the same, and a person who said no is not asked again.
    settled = [each for each in earlier if each.tool == tool.name and each.status in ("done", "failed", "rejected")]
    if any(_action(tool, each.arguments) == action for each in settled):
        return refuse(scope, call, "refused", "This very call has just been made.")
    return await _gated(scope, tool, call, action)


def unavailable(scope: Scope, call: ToolCall) -> Outcome:
    reason = f'There is no tool "{call.name}" here, in the state "{scope.conversation.state.name}".'
    return refuse(scope, call, "refused", reason)


def refuse(scope: Scope, call: ToolCall, status: Status, reason: str) -> Outcome:
    scope.conversation.transcript.add(
        "span", name=printable(call.name), arguments=snapshot(call.arguments), error=printable(f"Not run. {reason}")
    )
    return Outcome(call.name, call.arguments, status, reason=reason)


def _action(tool: Tool, arguments: dict[str, Any] | None) -> dict[str, Any]:
    """The arguments as the function will get them, defaults included."""
    return {name: as_data(value) for name, value in (_defaults(tool) | tool.bind(arguments)).items()}


@functools.lru_cache(maxsize=256)
def _defaults(tool: Tool) -> dict[str, Any]:
    parameters = inspect.signature(tool.function).parameters
    return {name: parameters[name].default for name in tool.parameters["properties"]}


async def _gated(scope: Scope, tool: Tool, call: ToolCall, action: dict[str, Any]) -> Outcome:
    """Gate the call afresh after every wait. An approval covers only the reasons that the person was shown."""
    conversation = scope.conversation
    approved: set[str] = set()
    for _ in range(MOST_RECHECKS):
        async with conversation.acting:
            if tool.name not in scope.available():
                return unavailable(scope, call)
            known = conversation.context()
            reasons: tuple[str, ...] = ()
            for declared in conversation.plan.gates.get(tool.name, ()):
                try:
                    decision = await _decide(scope, declared, tool, action, known)
                except Exception as error:
                    logger.exception("The gate of %r could not decide, so the call was denied.", tool.name)
                    return refuse(scope, call, "denied", f"The gate could not decide: {type(error).__name__}.")
                if decision.decision == "deny":
                    return refuse(scope, call, "denied", str(decision))
                reasons += () if decision else tuple(decision.verdict.details())
            if approved.issuperset(reasons):
                if (outcome := await _to_its_end(_run(scope, tool, call, action, known, bool(reasons)))) is not None:
                    return outcome
                continue
        if scope.activity is None:
            return refuse(scope, call, "rejected", "It needs approval, and a reflex cannot wait for one.")
        approval = Approval(os.urandom(16).hex(), tool.name, detach(action), reasons)
        if await scope.activity.wait(scope.strand, None, approval) is not True:
            return refuse(scope, call, "rejected", "A person did not approve it.")
        approved.update(reasons)
    return refuse(scope, call, "denied", "The session kept changing while the call was being gated.")


async def _decide(scope: Scope, declared: Gate, tool: Tool, action: dict[str, Any], known: dict[str, Any]) -> Decision:
    conversation = scope.conversation
    extra = declared.context(scope.session, detach(action)) if declared.context else {}
    context = with_known(await awaited(extra), known)
    step = Step(kind="tool", name=tool.name, arguments=read_arguments(tool.name, action), start=time.time())
    before = conversation.transcript.so_far()
    call = ending_with(before, len(before.steps), step)
    text = to_text(action if declared.argument is None else action[declared.argument])
    checker = conversation.plan.checker(declared.rubric)
    review = checker.review(input=conversation.message, context=context, trace=trace_through(before, call))
    return Decision(action, await off_loop_if_slow(functools.partial(review.action, text, call), declared.rubric, text))


async def _to_its_end(run: Coroutine[Any, Any, Outcome | None]) -> Outcome | None:
    """A tool that has started is not cancelled: half a payment, or one that nobody recorded, would be worse."""
    running = asyncio.create_task(run)
    try:
        return await asyncio.shield(running)
    finally:
        while not running.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([running])


async def _run(
    scope: Scope, tool: Tool, call: ToolCall, action: dict[str, Any], known: dict[str, Any], approved: bool
) -> Outcome | None:
    """None if the session is no longer the one that the gate saw."""
    conversation = scope.conversation
    if conversation.context() != known:
        return None
    step = conversation.transcript.begin("tool", name=tool.name, arguments=snapshot(action), approved=approved or None)
    try:
        with conversation.own_task():
            step.result = result = await tool.arun(call.arguments, scope.session)
    except (Exception, asyncio.CancelledError) as error:  # Nothing here cancels it, so what it waited for was.
        end_step(step, error)
        if not isinstance(error, GateError):
            logger.warning("The tool %r failed.", tool.name, exc_info=error)
        status: Status = "denied" if isinstance(error, GateError) else "failed"
        outcome = Outcome(tool.name, call.arguments, status, reason=step.error)
    else:
        end_step(step)
        outcome = Outcome(tool.name, call.arguments, "done", result)
    conversation.transcript.show(step)
    return outcome
