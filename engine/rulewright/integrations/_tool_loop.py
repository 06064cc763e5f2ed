"""`ToolLoop`: the tools of a loop that calls a model's SDK by hand."""

import asyncio
import contextlib
import inspect
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from rulewright._core.callables import is_async
from rulewright._core.errors import RulewrightError
from rulewright._runtime.build import Rules
from rulewright._runtime.checker import Checker
from rulewright._runtime.decision import Decision
from rulewright.integrations._attachment import Attachment, Options
from rulewright.integrations._backlog import Entry, read_entries
from rulewright.integrations._guarded_session import reply_error
from rulewright.traces._events import LogEvent
from rulewright.traces._fields import as_fields
from rulewright.traces._snapshots import printable, snapshot

Tool = Callable[..., Any]


@dataclass
class _Outcome:
    value: Any = None
    error: Exception | None = None


class ToolLoop:
    """Runs the calls of one conversation that its rules allow, and checks its replies.

    Args:
        tools: Functions, or a mapping from each tool's name to its function.
        rules: A pack, other rules, or a `Checker`.
        options: Those of every integration.
    """

    def __init__(
        self, tools: Sequence[Tool] | Mapping[str, Tool], rules: Rules | Checker, **options: Unpack[Options]
    ) -> None:
        self._tools = dict(tools) if isinstance(tools, Mapping) else {tool.__name__: tool for tool in tools}
        self._attachment = Attachment(rules, **options)
        self._attachment.require_name_for_store()
        self._guarded = self._attachment.session(None, None)
        self.session = self._guarded.shared.session

    def run(self, messages: Sequence[Any]) -> list[dict[str, Any]]:
        """Answer the calls that end `messages`, in order. Returns the messages to append: none if there are no calls.

        Args:
            messages: The whole conversation, as OpenAI's chat or Responses API or Anthropic's has it.
        """
        if any(map(is_async, self._tools.values())):
            raise RulewrightError("A tool is async.", code="integration.async", hint="Use `await loop.arun(messages)`.")
        self._guarded.catch_up(messages)
        answers = []
        for dialect, call in _open_calls(messages):
            decision = self._guarded.decide(call.name, call.value, call.id)
            outcome = _Outcome()
            if decision:
                with self._running(call, outcome):
                    outcome.value = self._tool(call)(**call.value)
            answers.append(_answer(dialect, call, self._text(decision, outcome)))
        return _as_messages(answers)

    async def arun(self, messages: Sequence[Any]) -> list[dict[str, Any]]:
        """`run`, for tools that may be async. The others run in a thread."""
        await asyncio.to_thread(self._guarded.catch_up, messages)
        answers = []
        for dialect, call in _open_calls(messages):
            decision = await asyncio.to_thread(self._guarded.decide, call.name, call.value, call.id)
            outcome = _Outcome()
            if decision:
                with self._running(call, outcome):
                    value = await asyncio.to_thread(self._tool(call), **call.value)
                    outcome.value = await value if inspect.isawaitable(value) else value
            answers.append(_answer(dialect, call, await asyncio.to_thread(self._text, decision, outcome)))
        return _as_messages(answers)

    def reply(self, messages: Sequence[Any]) -> str:
        """The answer that ends `messages`, if it passes the rules. Otherwise this raises a `ReplyError`."""
        last = read_entries(messages[-1:])
        texts = [event.text or "" for entry in last for event in entry.of_kind("model")]
        if not texts or last[0].of_kind("call"):
            raise RulewrightError("The messages do not end with the model's answer.", code="integration.no-reply")
        self._guarded.catch_up(messages[:-1])
        text = "\n".join(texts)
        objection = self._guarded.objection(text, messages[-1:])
        if objection is not None:
            raise reply_error(objection)
        return text

    async def areply(self, messages: Sequence[Any]) -> str:
        """`reply` in a thread."""
        return await asyncio.to_thread(self.reply, messages)

    def _tool(self, call: LogEvent) -> Tool:
        if call.name not in self._tools:
            raise LookupError(f'There is no tool "{call.name}".')
        return self._tools[call.name]

    @contextlib.contextmanager
    def _running(self, call: LogEvent, outcome: _Outcome) -> Iterator[None]:
        try:
            with self._attachment.running(self._guarded, call.id):
                yield
        except Exception as error:
            outcome.error = error

    def _text(self, decision: Decision, outcome: _Outcome) -> str:
        if not decision:
            return decision.feedback
        if replacement := self._guarded.finish(decision, outcome.value, error=outcome.error):
            return replacement
        if outcome.error is not None:
            return f"Error: {type(outcome.error).__name__}: {printable(outcome.error)}"
        data = snapshot(outcome.value)
        return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def _open_calls(messages: Sequence[Any]) -> list[tuple[str, LogEvent]]:
    """The calls of the model's last turn that have no answer. The Responses API spreads a turn over several items."""
    calls: list[tuple[Entry, LogEvent]] = []
    for entry in read_entries(messages):
        if entry.of_kind("user"):
            calls.clear()
        calls += [(entry, call) for call in entry.of_kind("call")]
        answered = {result.id for result in entry.of_kind("result")}
        calls = [each for each in calls if each[1].id not in answered]
    if not all(call.id for _, call in calls):
        raise RulewrightError("A call has no id, so it cannot be answered.", code="integration.dialect")
    return [(_dialect(entry), call) for entry, call in calls]


def _dialect(entry: Entry) -> str:
    message = as_fields(entry.message)
    if message.get("type") == "function_call":
        return "responses"
    if message.get("tool_calls"):
        return "chat"
    if isinstance(message.get("content"), list):
        return "anthropic"
    hint = "It answers the function calls of OpenAI's chat and Responses APIs, and of Anthropic's. Use a session."
    raise RulewrightError("A ToolLoop cannot answer a call of this form.", code="integration.dialect", hint=hint)


def _answer(dialect: str, call: LogEvent, text: str) -> dict[str, Any]:
    if dialect == "responses":
        return {"type": "function_call_output", "call_id": call.id, "output": text}
    if dialect == "chat":
        return {"role": "tool", "tool_call_id": call.id, "content": text}
    return {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": text.startswith("Error: ")}


def _as_messages(answers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if answers and answers[0].get("type") == "tool_result":
        return [{"role": "user", "content": answers}]
    return answers
