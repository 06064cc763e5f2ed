"""The OpenAI Agents SDK: each function tool gets guardrails and `needs_approval`, and the agent an output guardrail."""

import asyncio
import copy
import functools
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    GuardrailFunctionOutput,
    Handoff,
    ItemHelpers,
    OutputGuardrail,
    RunState,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolOutputGuardrail,
    ToolSearchTool,
)
from agents.tool import DEFAULT_APPROVAL_REJECTION_MESSAGE as REJECTED
from agents.tool import _get_function_tool_invoke_context
from agents.util._approvals import evaluate_function_tool_approval

from rulewright._core.errors import RulewrightError
from rulewright._core.files import digest
from rulewright._core.history import NOT_RUN
from rulewright._runtime.decision import Decision
from rulewright.integrations._attachment import Attachment
from rulewright.integrations._backlog import read_entries, unseen_calls
from rulewright.integrations._guarded_session import GuardedSession
from rulewright.integrations._provider_tools import provider_tools
from rulewright.traces._fields import as_fields
from rulewright.traces._parts import UNSEEN_CALLS
from rulewright.traces._results import error_in

_APPROVER = "the Agents SDK's resume"


@dataclass
class _Attempt:
    decision: Decision
    has_started: bool = False
    error: BaseException | None = None


@dataclass
class _Run:
    """What one run's hooks tell each other. It is kept on the run's context, which a paused run's state copies."""

    session: GuardedSession | None = None
    said: Sequence[Any] = ()
    """The model's last turn, while it is only a draft of the reply."""
    attempts: dict[str, _Attempt] = field(default_factory=dict)
    history: Sequence[Any] = ()
    never_shown: set[str] = field(default_factory=set)
    """The calls that the SDK takes as approved because of an earlier `always_approve`."""

    def __deepcopy__(self, memo: Any) -> "_Run":
        return self


def _run_of(context: Any) -> _Run:
    run: _Run = vars(context).setdefault("_rulewright", _Run())
    return run


def restore(state: Any) -> None:
    if not isinstance(state, RunState):
        raise RulewrightError(f"Expected a RunState, not {type(state).__name__}.", code="integration.state")
    # The session's items have what a handoff's filter took from the model's.
    items = [
        item.to_input_item()
        for item in state._session_items or state._generated_items
        if item.type != "tool_approval_item"
    ]
    _run_of(state._context).history = [*ItemHelpers.input_to_new_input_list(state._original_input), *items]


class AgentGuard:
    def __init__(self, attachment: Attachment) -> None:
        attachment.require_name_for_store()
        self.attachment = attachment
        self._reply_guardrail = OutputGuardrail(self._check_reply, name="rulewright")
        self._delegating: set[str] = set()
        """The names of the tools that are agents with tools of their own."""
        self._class_for: Callable[[Any], Any] = functools.cache(self._guarded_class)

    def attach(self, agent: Any) -> None:
        """All the agents are looked over first, so that a refusal leaves none of them half guarded."""
        agents = _reachable(agent)
        for each in agents:
            if getattr(each, "_rulewright", self) is not self:
                hint = "Attach one pack, which may extend others, once and to the first agent."
                raise RulewrightError(f'"{each.name}" already has a pack.', code="integration.attached", hint=hint)
            self._refuse_hosted(each, each.tools)
        for each in agents:
            if not hasattr(each, "_rulewright"):
                # A class, since `clone` keeps that, and the tools of MCP servers are known only during a run.
                each.__class__ = self._class_for(type(each))
            if not isinstance(each.hooks, _Hooks):
                each.hooks = _Hooks(self, each.hooks or AgentHooks())
            if not any(guardrail is self._reply_guardrail for guardrail in each.output_guardrails):
                each.output_guardrails = [*each.output_guardrails, self._reply_guardrail]
            self._delegating.update(tool.name for tool in each.tools if _has_tools(_agent_in(tool)))
            for handoff in each.handoffs:
                if isinstance(handoff, Handoff) and _target_of(handoff) is None:
                    self._guard_on_arrival(handoff)

    def session(self, run: _Run, context: Any) -> GuardedSession:
        """The run's session. A run that resumes in a new process calls its tools before any hook sees the history."""
        if run.session is not None:
            # A tool may have changed what the facts are read from.
            facts = self.attachment.context_of(context)
            return run.session if facts is None and run.session.within else replace(run.session, context=facts)
        history = self.history(run, context)
        session = self.attachment.session(context, _name_of(history), is_private=True)
        if not (history or session.within or self.attachment.has_store or self.attachment.is_shadow):
            message = "The run was saved, and the SDK does not show the rules its history."
            hint = "Resume with Runner.run(agent, restore_openai_run(state)), or give the agent a store."
            raise RulewrightError(message, code="integration.history", hint=hint)
        session.catch_up(history)
        run.session = session
        return session

    def history(self, run: _Run, context: Any) -> list[Any]:
        """The run's items, with what they do not say: the SDK answers a call that was rejected as if it had run."""
        names = {}
        history = []
        for item in map(as_fields, run.history):
            id = item.get("call_id")
            if item.get("type") == "function_call":
                names[id] = item["name"]
            if item.get("type") != "function_call_output" or id not in names:
                history.append(item)
            elif context.is_tool_approved(names[id], id) is False or str(item["output"]).startswith(REJECTED):
                history.append({**item, "output": NOT_RUN.format(name=names[id])})
            elif names[id] in self._delegating and not str(item["output"]).startswith(NOT_RUN.format(name=names[id])):
                history += [unseen_calls(id), item]
            else:
                history.append(item)
        return history

    def _guarded_class(self, base: Any) -> Any:
        guard = self

        async def get_all_tools(agent: Any, context: Any) -> list[Any]:
            guard.attach(agent)  # It may have been cloned or changed.
            tools = await base.get_all_tools(agent, context)
            guard._refuse_hosted(agent, tools)
            if not guard.attachment.is_shadow:
                _mark_rejections(context)
            run = _run_of(context)
            return [_ToolGuard(guard, run, tool).tool() if isinstance(tool, FunctionTool) else tool for tool in tools]

        return type(base.__name__, (base,), {"get_all_tools": get_all_tools, "_rulewright": self})

    def _guard_on_arrival(self, handoff: Any) -> None:
        choose = handoff.on_invoke_handoff
        if getattr(choose, "guard", None) is self:
            return

        async def hand_off(context: Any, arguments: str) -> Any:
            agent = await choose(context, arguments)
            self.attach(agent)
            return agent

        vars(hand_off)["guard"] = self
        handoff.on_invoke_handoff = hand_off

    def _refuse_hosted(self, agent: Any, tools: Sequence[Any]) -> None:
        names = [tool.name for tool in tools if not isinstance(tool, FunctionTool | ToolSearchTool)]
        for settings in ({"model": getattr(agent.model, "model", agent.model)}, agent.model_settings):
            names += [name for name, _ in provider_tools(settings)]
        if agent.prompt is not None:
            names.append("stored_prompt")  # It can bring hosted tools of its own.
        for name in names:
            self.attachment.refuse_unless_named(name)

    async def _check_reply(self, context: Any, agent: Any, output: Any) -> Any:
        run = _run_of(context)
        session = await asyncio.to_thread(self.session, run, context)
        objection = await asyncio.to_thread(session.objection, output, run.said)
        run.session = None  # The run is over, and its context may be given to another.
        return GuardrailFunctionOutput(objection, tripwire_triggered=objection is not None)


class _Hooks(AgentHooks):  # type: ignore[misc]
    """Tells the session what was said, and then calls the agent's own hooks."""

    def __init__(self, guard: AgentGuard, own: Any) -> None:
        self._guard = guard
        self._own = own
        for name in dir(AgentHooks):
            if name.startswith("on_") and name not in vars(_Hooks):
                setattr(self, name, getattr(own, name))

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_own"), name)

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: Any, input_items: Any) -> None:
        _run_of(context).history = list(input_items)
        await self._own.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(self, context: Any, agent: Any, response: Any) -> None:
        await asyncio.to_thread(self._record_turn, context, response.to_input_items())
        await self._own.on_llm_end(context, agent, response)

    def _record_turn(self, context: Any, said: Sequence[Any]) -> None:
        run = _run_of(context)
        history = self._guard.history(run, context)
        if run.session is None or self._guard.attachment.is_named:
            run.session = self._guard.attachment.session(context, _name_of([*history, *said]), is_private=True)
        session = self._guard.session(run, context)
        calls = [item for item in map(as_fields, said) if item.get("type") == "function_call"]
        run.never_shown = {
            call["call_id"] for call in calls if context.is_tool_approved(_qualified(call), call["call_id"])
        }
        for attempt in run.attempts.values():
            if attempt.decision and not attempt.has_started:  # Another guardrail turned it down.
                session.abandon(attempt.decision)
        run.attempts.clear()
        has_calls = any(entry.of_kind("call") for entry in read_entries(said))
        session.catch_up(history, said if has_calls else ())
        run.said = () if has_calls else said
        for call in _last_calls(history):
            if context.is_tool_approved(call["name"], call["call_id"]) is False:
                note = context.get_rejection_message(call["name"], call["call_id"])
                note = note and note.removeprefix(f"{REJECTED} ")
                session.settle(_qualified(call), call["arguments"], approve=False, by=_APPROVER, note=note)


class _ToolGuard:
    def __init__(self, guard: AgentGuard, run: _Run, original: Any) -> None:
        self._guard = guard
        self._run = run
        self._original = original
        self._inner = copy.copy(original)
        self._may_pause = bool(original.needs_approval) or guard.attachment.may_pause(original.qualified_name)
        self._watch_handled_errors()

    def tool(self) -> Any:
        tool = copy.copy(self._original)
        # Around its own invoker, the SDK would ask a person about every call that leaves out a default.
        tool.on_invoke_tool = self._invoke
        if self._may_pause and tool.needs_approval is not True:
            tool.needs_approval = self._needs_approval
        decide = ToolInputGuardrail(self._check_call, name="rulewright")
        check = ToolOutputGuardrail(self._check_result, name="rulewright")
        tool.tool_input_guardrails = [*map(self._marking, tool.tool_input_guardrails or ()), decide]
        tool.tool_output_guardrails = [check, *(tool.tool_output_guardrails or ())]
        return tool

    def _marking(self, guardrail: Any) -> Any:
        """In the history, a guardrail's refusal would read as what the tool returned."""
        if self._guard.attachment.is_shadow:
            return guardrail

        async def run(data: Any) -> Any:
            output = await guardrail.run(data)
            if output.behavior["type"] != "reject_content":
                return output
            message = f"{NOT_RUN.format(name=self._original.name)} {output.behavior['message']}"
            return ToolGuardrailFunctionOutput.reject_content(message, output.output_info)

        return ToolInputGuardrail(run, name=guardrail.get_name())

    async def _needs_approval(self, context: Any, arguments: Any, id: str) -> bool:
        if await self._asks_itself(context, json.dumps(arguments), id):
            return True  # Nothing is reserved while it waits. The rules are applied when it resumes.
        return await asyncio.to_thread(self._is_held, context, arguments, id)

    async def _asks_itself(self, context: Any, arguments: str, id: str) -> bool:
        own = await evaluate_function_tool_approval(self._original, context, arguments, id)
        return bool(own.outcome != "invoke")

    def _decide(self, session: GuardedSession, arguments: Any, id: str) -> Decision:
        return session.decide(self._original.qualified_name, arguments, id, self._original.params_json_schema)

    def _is_held(self, context: Any, arguments: Any, id: str) -> bool:
        decision = self._decide(self._guard.session(self._run, context), arguments, id)
        if decision.held is not None and decision.decision == "approval" and self._guard.attachment.pauses:
            return True
        self._run.attempts[id] = _Attempt(decision)
        return False

    async def _check_call(self, data: Any) -> Any:
        context = data.context
        is_unanswered = context.is_tool_approved(self._original.qualified_name, context.tool_call_id) is None
        if self._may_pause and is_unanswered and context.tool_call_id not in self._run.attempts:
            # A run can be set to apply guardrails before its pause too. The call is decided when it resumes.
            return ToolGuardrailFunctionOutput.allow()
        decision = (await self._attempt(context)).decision
        if decision:
            return ToolGuardrailFunctionOutput.allow()
        return ToolGuardrailFunctionOutput.reject_content(decision.feedback)

    async def _attempt(self, context: Any) -> _Attempt:
        """A resumed call skips `needs_approval`, and a resumed agent that is a tool skips the guardrail too."""
        id = context.tool_call_id
        if id not in self._run.attempts:
            session = await asyncio.to_thread(self._guard.session, self._run, context)
            if context.is_tool_approved(self._original.qualified_name, id) and id not in self._run.never_shown:
                decision = await self._decide_approved(session, context)
            else:
                decision = await asyncio.to_thread(self._decide, session, context.tool_arguments, id)
            self._run.attempts[id] = _Attempt(decision)
        return self._run.attempts[id]

    async def _decide_approved(self, session: GuardedSession, context: Any) -> Decision:
        name = self._original.qualified_name
        arguments = context.tool_arguments
        id = context.tool_call_id

        def decide() -> Decision:
            session.settle(name, arguments, approve=True, by=_APPROVER)
            return self._decide(session, arguments, id)

        was_held = await asyncio.to_thread(session.held, name, arguments) is not None
        decision = await asyncio.to_thread(decide)
        is_newly_held = decision.decision == "approval" and decision.held is not None and not was_held
        if is_newly_held and self._guard.attachment.pauses and await self._asks_itself(context, arguments, id):
            # The tool's own pause came before the rules could ask, and the SDK does not pause twice for one call.
            return await asyncio.to_thread(decide)
        return decision

    async def _invoke(self, context: Any, arguments: str) -> Any:
        attempt = await self._attempt(context)
        if not attempt.decision:
            return attempt.decision.feedback
        attempt.has_started = True
        session = self._guard.session(self._run, context)
        try:
            with self._guard.attachment.running(session, context.tool_call_id):
                given = _get_function_tool_invoke_context(self._inner, context)
                result = await self._inner.on_invoke_tool(given, arguments)
        except asyncio.CancelledError as error:
            attempt.error = error
            raise
        except Exception as error:
            await asyncio.to_thread(session.finish, attempt.decision, error=error)
            raise
        if attempt.error is not None and session.is_enforced and isinstance(result, str) and not error_in(result):
            return f"Error: {result}"  # A later run knows only the text.
        return result

    async def _check_result(self, data: Any) -> Any:
        attempt = self._run.attempts.pop(data.context.tool_call_id)
        if not attempt.decision:
            return ToolGuardrailFunctionOutput.allow()
        session = self._guard.session(self._run, data.context)
        replacement = await asyncio.to_thread(session.finish, attempt.decision, data.output, error=attempt.error)
        if replacement is None:
            return ToolGuardrailFunctionOutput.allow()
        return ToolGuardrailFunctionOutput.reject_content(replacement)

    def _watch_handled_errors(self) -> None:
        """The SDK turns what a tool raises into a text, which may not say that it failed, or that it timed out."""
        invoker = self._inner.on_invoke_tool
        invoker = getattr(invoker, "_invoke", invoker)
        report = getattr(invoker, "_on_handled_error", None)
        if report is None:
            return

        def note(tool: Any, error: Exception, arguments: str, context: Any) -> None:
            self._run.attempts[context.tool_call_id].error = error
            report(tool, error, arguments, context)

        invoker._on_handled_error = note


def _mark_rejections(context: Any) -> None:
    """In a later run's history, a person's words of refusal would read as what the tool returned."""

    def marked(message: str) -> str:
        return message if message.startswith(REJECTED) else f"{REJECTED} {message}"

    for record in context._approvals.values():
        record.rejection_messages = {id: marked(message) for id, message in record.rejection_messages.items()}
        if record.sticky_rejection_message is not None:
            record.sticky_rejection_message = marked(record.sticky_rejection_message)


def _reachable(first: Any) -> list[Any]:
    agents = [first]
    for agent in agents:
        if not isinstance(agent, Agent):
            raise RulewrightError(f"Expected an Agent, not {type(agent).__name__}.", code="integration.agent")
        others = [_target_of(each) if isinstance(each, Handoff) else each for each in agent.handoffs]
        others += map(_agent_in, agent.tools)
        for other in others:
            if other is not None and not any(other is known for known in agents):
                agents.append(other)
    return agents


def _agent_in(tool: Any) -> Any:
    return getattr(tool, "_agent_instance", None)


def _has_tools(agent: Any) -> bool:
    return agent is not None and bool(agent.tools or agent.mcp_servers or agent.handoffs)


def _target_of(handoff: Any) -> Any:
    return handoff._agent_ref() if handoff._agent_ref else None


def _name_of(history: Sequence[Any]) -> str:
    """The SDK does not name a run. This is the same at its first turn and when it resumes, so approvals are found."""
    opening = []
    keys = [entry.key for entry in read_entries(history) if entry.key]
    for key in keys:
        if key[0] == "user":
            opening.append([key])
        elif key[0] == "call" and opening and len(opening[-1]) == 1:
            opening[-1].append(key)
    return "run-" + digest(json.dumps(opening).encode())[-32:]


def _last_calls(history: Sequence[Any]) -> list[Any]:
    """The calls whose answers end the history."""
    answered = set()
    for item in reversed(history):
        if item.get("type") not in ("function_call_output", UNSEEN_CALLS):
            break
        answered.add(item.get("call_id"))
    return [item for item in history if item.get("type") == "function_call" and item["call_id"] in answered]


def _qualified(call: Any) -> str:
    return ".".join(filter(None, (call.get("namespace"), call["name"])))
