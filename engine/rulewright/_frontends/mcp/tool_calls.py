"""A tool call from its request to its result, which may come at once, after a question, or as a task's."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.history import NOT_RUN
from rulewright._runtime.sessions.session import PolicySession
from rulewright.traces._fields import mapping

Json = dict[str, Any]

# Unknown method, bad parameters, mismatched headers, a missing capability, an unknown version, a login that is needed.
# After any other error of the protocol, the tool may have run.
_REFUSED_BEFORE_RUNNING = {-32601, -32602, -32020, -32021, -32022, -32042}
_UNCHECKED = "The tool may have run, but its result could not be checked, so it was withheld."
_SAID_AT_ONCE = "io.modelcontextprotocol/model-immediate-response"
"""In the `_meta` of a new task, a text that the client gives to the model in place of the result."""


@dataclass(eq=False)
class RunningCall:
    """A call that was let through. `id` is the session's name for it."""

    id: str | None
    name: str
    arguments: Json
    has_begun: bool = False
    """The server has asked a question or made a task of it, so a later refusal does not show that nothing was done."""
    is_answered: bool = False


class ToolCalls:
    """Each method gives what the client gets in place of the server's answer, or None to let that pass."""

    def __init__(self, session: PolicySession) -> None:
        self._session = session
        self._asking: dict[Hashable, list[RunningCall]] = {}
        """Calls whose server asked the client a question. The client then repeats the request, with the answer."""
        self._tasks: dict[str, RunningCall] = {}

    def begin(self, name: str, params: Mapping[str, Any]) -> RunningCall | Json:
        """The call, if it may run, or else the tool error that answers it."""
        arguments = params.get("arguments") or {}
        is_continued = params.get("inputResponses") is not None or params.get("requestState") is not None
        if is_continued and (waiting := self._asking.pop(key := _key(name, arguments, params), None)):
            if len(waiting) > 1:
                self._asking[key] = waiting[1:]
            return waiting[0]
        try:
            decision = self._session.call(name, arguments)
        except RulewrightError as error:
            return _tool_error(f"{NOT_RUN.format(name=name)} It could not be checked: {error.message}")
        if not decision:
            return _tool_error(decision.feedback)
        return RunningCall(decision.call_id, name, arguments)

    def answer(self, call: RunningCall, result: Json) -> Json | None:
        call.has_begun = True
        is_interim = result.keys().isdisjoint(("content", "structuredContent"))
        if is_interim and result.get("resultType") == "input_required":
            self._asking.setdefault(_key(call.name, call.arguments, result), []).append(call)
            return None
        task = result if result.get("resultType") == "task" else mapping(result.get("task"))
        if isinstance(task.get("taskId"), str):
            self._tasks[task["taskId"]] = call
            if is_interim:
                return self.tasks_in(result, call)
            return self._check(call, result, is_final=False)
        return self._check(call, result, is_final=True)

    def failure(self, call: RunningCall, error: Any) -> str | None:
        """The text that takes the place of an error of the protocol, if that must not be shown."""
        is_final = mapping(error).get("code") in _REFUSED_BEFORE_RUNNING and not call.has_begun
        return self._objection(call, None, strictjson.dump(error), is_final=is_final)

    def of_task(self, id: object) -> RunningCall:
        """A task that began before the proxy did has no known tool."""
        return self._tasks.get(str(id)) or RunningCall(None, "", {})

    def tasks_in(self, holder: Json, call: RunningCall | None = None) -> Json | None:
        """`holder` is a task's state, or has one as `task` or several as `tasks`. `call` has just become that task."""
        cleared = self._task_state(holder)
        if isinstance(holder.get("task"), dict):
            cleared["task"] = self._task_state(holder["task"])
        if isinstance(holder.get("tasks"), list):
            cleared["tasks"] = [self._task_state(each) if isinstance(each, dict) else each for each in holder["tasks"]]
        meta = mapping(holder.get("_meta"))
        if call and _SAID_AT_ONCE in meta and (text := self._objection(call, meta[_SAID_AT_ONCE], None)):
            cleared["_meta"] = {**meta, _SAID_AT_ONCE: text}
        return None if cleared == holder else cleared

    def _task_state(self, task: Json) -> Json:
        """A task's state holds its result or its error, once it has one."""
        call = self.of_task(task.get("taskId"))
        withheld: Json = {}
        if task.get("result") is not None and (result := self._check(call, task["result"], is_final=True)):
            withheld["result"] = result
        if task.get("error") is not None and (text := self.failure(call, task["error"])):
            withheld["error"] = {"code": mapping(task["error"]).get("code"), "message": text}
        why_failed = task.get("statusMessage") if task.get("status") == "failed" else None
        if why_failed and (text := self._objection(call, None, str(why_failed))):
            withheld["statusMessage"] = text
        return {**task, **withheld}

    def _check(self, call: RunningCall, result: Any, *, is_final: bool) -> Json | None:
        objection = self._objection(call, result, None, is_final=is_final)
        return None if objection is None else _tool_error(objection)

    def _objection(self, call: RunningCall, value: Any, error: str | None, *, is_final: bool = False) -> str | None:
        """Why the model may not see this, if so. A final answer is also recorded."""
        session = self._session
        if call.id is None:
            has_rules = any(rule.scope == "results" for rule in session.checker.rubric.rules)
            return _UNCHECKED if has_rules and session.mode == "enforce" else None
        try:
            if is_final and not call.is_answered:
                call.is_answered = True
                verdict = session.result(call.id, value, error=error)
            else:
                verdict = session.inspect(call.id, value, error=error)
        except RulewrightError as unusable:
            return f"{_UNCHECKED} {unusable.message}"
        return None if verdict.passed or session.mode == "shadow" else verdict.feedback


def _key(name: str, arguments: Json, holder: Mapping[str, Any]) -> Hashable:
    return name, strictjson.identity(arguments), str(holder.get("requestState"))


def _tool_error(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}], "isError": True, "resultType": "complete"}
