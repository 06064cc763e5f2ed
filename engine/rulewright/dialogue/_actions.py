"""The only way from a model to a tool: the state, the arguments, the gate, a person, and then the call."""

import asyncio
import contextlib
import functools
import inspect
import time
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from rulewright._core.callables import awaited
from rulewright._core.data import to_text
from rulewright._core.errors import RulewrightError
from rulewright._core.masking import masked_text
from rulewright._core.trace import Step
from rulewright._core.values import detach
from rulewright._core.verdict import Verdict
from rulewright._runtime.decision import GateError
from rulewright._runtime.live_calls import ending_with, read_arguments, trace_through
from rulewright._runtime.sessions.approvals import HeldCall
from rulewright.dialogue._answers import UndecidedError, consult, messages_for
from rulewright.dialogue._dialogue import MOST_RECHECKS, SkillScope, as_data, logger, with_known
from rulewright.dialogue._private_values import denial, values_for
from rulewright.dialogue._rubrics import off_loop_if_slow
from rulewright.dialogue._settings import ToolGate
from rulewright.llm._messages import ToolCall
from rulewright.llm._tools import Tool, ToolArgumentError
from rulewright.traces._recorder import end_step
from rulewright.traces._snapshots import printable, snapshot

CallStatus = Literal["done", "refused", "denied", "rejected", "failed"]
T = TypeVar("T")

_NOT_APPROVED = {
    "denied": "A person did not approve it.",
    "expired": "Its approval expired.",
    "used": "Its approval has already been used.",
}


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of one tool call. It is true only if the tool ran and returned."""

    tool: str
    arguments: dict[str, Any] | None
    status: CallStatus
    result: Any = None
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.status == "done"


async def act(scope: SkillScope, instruction: str, max_calls: int, private: Mapping[str, Any]) -> list[Outcome]:
    dialogue = scope.dialogue
    budget = dialogue.settings.budget
    tokens = 0
    outcomes: list[Outcome] = []
    while len(outcomes) < max_calls and (tools := list(scope.available().values())):
        for tool in tools:
            values_for(tool, private)  # A missing value is the skill's mistake, whichever tool the model picks.
        try:
            async with asyncio.timeout(budget.max_seconds):
                message = await consult(dialogue, messages_for(dialogue, instruction), tools=tools)
        except TimeoutError:
            raise UndecidedError("The model chose no tool in time.", code="dialogue.undecided") from None
        for call in message.tool_calls[: max_calls - len(outcomes)]:
            if message.truncated:
                outcomes.append(refuse(scope, call, "refused", "The reply was cut off."))
            else:
                outcomes.append(await carry_out(scope, call, private, outcomes))
        tokens += message.total_tokens
        if not message.tool_calls or (budget.max_tokens and tokens >= budget.max_tokens):
            break
    return outcomes


async def carry_out(
    scope: SkillScope, call: ToolCall, private: Mapping[str, Any], earlier: Sequence[Outcome] = ()
) -> Outcome:
    tool = scope.available().get(call.name)
    if tool is None:
        return unavailable(scope, call)
    if call.error is not None:
        return refuse(scope, call, "refused", call.error)
    call = ToolCall(call.name, detach(call.arguments))
    try:
        arguments = _with_defaults(tool, call.arguments)
    except ToolArgumentError as error:
        return refuse(scope, call, "refused", error.message)
    # One that failed may have had its effect all the same, and a person who said no is not asked again.
    settled = [each for each in earlier if each.tool == tool.name and each.status in ("done", "failed", "rejected")]
    if any(_with_defaults(tool, each.arguments) == arguments for each in settled):
        return refuse(scope, call, "refused", "This very call has just been made.")
    return await _ProposedCall(scope, tool, call, arguments, values_for(tool, private)).carry_out()


def unavailable(scope: SkillScope, call: ToolCall) -> Outcome:
    reason = f'There is no tool "{call.name}" here, in the state "{scope.dialogue.state.name}".'
    return refuse(scope, call, "refused", reason)


def refuse(scope: SkillScope, call: ToolCall, status: CallStatus, reason: str) -> Outcome:
    scope.dialogue.log.add(
        "span", name=printable(call.name), arguments=snapshot(call.arguments), error=printable(f"Not run. {reason}")
    )
    return Outcome(call.name, call.arguments, status, reason=reason)


class _ProposedCall:
    """A call whose arguments fit, on its way through the gates and past a person."""

    def __init__(
        self, scope: SkillScope, tool: Tool, call: ToolCall, arguments: dict[str, Any], private: dict[str, Any]
    ) -> None:
        self._scope = scope
        self._dialogue = scope.dialogue
        self._tool = tool
        self._call = call
        self._private = private
        self._action = arguments | as_data(private)
        """All that the function will get, as gates, approvers and the trace see it."""
        self._approval: HeldCall | None = None
        """The approval that was used up for this call, which still counts if the call is gated again."""
        self._recorded: set[str] = set()

    async def carry_out(self) -> Outcome:
        """Gate the call afresh after every wait, so that an approval never overrides a denial."""
        for _ in range(MOST_RECHECKS):
            async with self._dialogue.acting:
                result = await self._attempt()
            if isinstance(result, HeldCall):
                result = await self._hear_person(result)
            if result is not None:
                return result
        return self._refuse("denied", "The session kept changing while the call was being gated.")

    async def _attempt(self) -> Outcome | HeldCall | None:
        """What became of the call, or the request that holds it. None if the session changed under the gates."""
        if self._tool.name not in self._scope.available():
            return unavailable(self._scope, self._call)
        known = self._dialogue.context()
        verdicts = []
        for gate in self._dialogue.settings.gates.get(self._tool.name, ()):
            try:
                verdict = await self._decide(gate, known)
            except Exception as error:
                logger.exception("The gate of %r could not decide, so the call was denied.", self._tool.name)
                return self._refuse("denied", f"The gate could not decide: {type(error).__name__}.")
            if verdict.decision == "deny":
                return self._refuse("denied", denial(verdict, self._action, self._private, gate.argument))
            verdicts.append(verdict)
        if all(verdict.decision == "allow" for verdict in verdicts):
            return await _to_its_end(self._run(known))
        if self._scope.activity is None:
            return self._refuse("rejected", "It needs approval, and a reflex cannot wait for one.")
        return await _to_its_end(self._run_if_approved(verdicts, known))

    async def _decide(self, gate: ToolGate, known: dict[str, Any]) -> Verdict:
        name = self._tool.name
        extra = gate.context(self._scope.session, detach(self._action)) if gate.context else {}
        context = with_known(await awaited(extra), known)
        step = Step(kind="tool", name=name, arguments=read_arguments(name, self._action), start=time.time())
        before = self._dialogue.log.so_far()
        call = ending_with(before, len(before.steps), step)
        text = to_text(self._action if gate.argument is None else self._action[gate.argument])
        checker = self._dialogue.settings.checker(gate.rubric)
        review = checker.review(input=self._dialogue.message, context=context, trace=trace_through(before, call))
        return await off_loop_if_slow(functools.partial(review.action, text, call), gate.rubric, text)

    async def _run_if_approved(self, verdicts: list[Verdict], known: dict[str, Any]) -> Outcome | HeldCall | None:
        desk = self._dialogue.desk
        request = desk.request(self._tool.name, read_arguments(self._tool.name, self._action), verdicts)
        if self._approval is None or not request.is_covered_by(self._approval):
            try:
                held = await desk.claim(request)
            except RulewrightError as error:
                logger.exception("No approval of %r could be asked for, so the call was denied.", self._tool.name)
                self._dialogue.error = error
                return self._refuse("denied", "It needs approval, and the store of approvals cannot be used.")
            if held.status != "approved":
                return held
            self._approval = held
            self._record(held)
        return await self._run(known)

    async def _hear_person(self, held: HeldCall) -> Outcome | None:
        """None once the call is approved."""
        if held.status == "pending" and self._scope.activity:
            held = await self._scope.activity.wait(self._scope.strand, None, held)
        if held.status in ("approved", "denied"):
            self._record(held)
        if held.status == "approved":
            return None
        note = f" Their note: {masked_text(held.note)}" if held.status == "denied" and held.note else ""
        return self._refuse("rejected", _NOT_APPROVED[held.status] + note)

    def _record(self, held: HeldCall) -> None:
        if held.id not in self._recorded:
            self._recorded.add(held.id)
            self._dialogue.log.add(
                "system",
                name="approved" if held.status == "approved" else "rejected",
                text=held.tool,
                arguments=snapshot(self._action),
                result={"approval": held.id, "by": held.by},
            )

    async def _run(self, known: dict[str, Any]) -> Outcome | None:
        """None if the session is no longer the one that the gate saw."""
        dialogue = self._dialogue
        name = self._tool.name
        arguments = self._call.arguments
        if dialogue.context() != known:
            return None
        approved = True if self._approval else None
        step = dialogue.log.begin("tool", name=name, arguments=snapshot(self._action), approved=approved)
        try:
            with dialogue.own_task():
                result = await self._tool.arun(arguments, self._scope.session, private=self._private)
            step.result = result
        except (Exception, asyncio.CancelledError) as error:  # Nothing here cancels it, so what it waited for was.
            end_step(step, error)
            if isinstance(error, GateError):
                outcome = Outcome(name, arguments, "denied", reason=step.error)
            else:
                logger.warning("The tool %r failed.", name, exc_info=error)
                outcome = Outcome(name, arguments, "failed", reason=step.error)
        else:
            end_step(step)
            outcome = Outcome(name, arguments, "done", result)
        dialogue.log.show(step)
        return outcome

    def _refuse(self, status: CallStatus, reason: str) -> Outcome:
        return refuse(self._scope, self._call, status, reason)


def _with_defaults(tool: Tool, arguments: dict[str, Any] | None) -> dict[str, Any]:
    """The model's arguments as the function will get them."""
    return {name: as_data(value) for name, value in (_defaults(tool) | tool.bind(arguments)).items()}


@functools.lru_cache(maxsize=256)
def _defaults(tool: Tool) -> dict[str, Any]:
    parameters = inspect.signature(tool.function).parameters
    return {name: parameters[name].default for name in tool.parameters["properties"]}


async def _to_its_end(run: Coroutine[Any, Any, T]) -> T:
    """A tool that has started is not cancelled: half a payment, or one that nobody recorded, would be worse."""
    running = asyncio.create_task(run)
    try:
        return await asyncio.shield(running)
    finally:
        while not running.done():
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([running])
