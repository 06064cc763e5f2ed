"""One request and its reply, free of I/O: what to send, what to send instead if that is refused, and what came."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

from rulewright._core import strictjson
from rulewright._core.agent import estimate_tokens
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.files import digest
from rulewright.llm._assembly import Assembly
from rulewright.llm._history import provider_fields, remove_fields
from rulewright.llm._messages import Message
from rulewright.llm._tools import Tool

Tools = Sequence[Tool | Mapping[str, Any]]

_ABOUT_FORMAT = re.compile("response.format|schema|grammar|json|structured", re.I)
_ABOUT_PROMPT = re.compile(r"\bmessages\b|prompt|\bword\b|context|generat|too long|content.(?:filter|policy)", re.I)
_UNSUPPORTED = re.compile(
    r"unsupported|n[o']t support|unavailable|not available|unknown|unrecogni|not (?:permitted|allowed)|invalid schema",
    re.I,
)
# An error may name these without being about them.
_ALWAYS_SENT = frozenset(["model", "messages", "tools", "stream"])
_REFUSALS_REMEMBERED = 256
_NOT_OPTIONS = {
    "api_key": "Put the key in an environment variable, and pass api_key_ref='env:NAME'.",
    "stream": "Pass on_token= to chat(), or streaming= to verify().",
    "n": "Make one call for each reply.",
    "extra_body": "Pass its fields as options: all of them go into the request's body.",
    **dict.fromkeys(["model", "messages", "tools"], "It has a parameter of its own."),
    **dict.fromkeys(["base_url", "api_key_ref", "system", "timeout", "max_retries"], "Pass it to LLM()."),
    "api_base": "Pass base_url= to LLM().",
    # These are settings of the openai package. In the body they would do nothing, and may hold a secret.
    **dict.fromkeys(
        ["extra_headers", "default_headers", "headers"],
        "Name the server in OPENAI_BASE_URL, and put the headers in OPENAI_CUSTOM_HEADERS as `Name: value` lines.",
    ),
    **dict.fromkeys(["extra_query", "default_query", "http_client"], "Options are fields of the request's body."),
}


def check_options(options: Mapping[str, Any]) -> None:
    for name in options:
        if name in _NOT_OPTIONS or name.startswith("on_"):
            hint = _NOT_OPTIONS.get(name, "See chat() for the callbacks.")
            raise RulewrightError(f'"{name}" is not an option of the request.', code="model.option", hint=hint)


class Exchange:
    """`refusals` is the client's memory of what its server turned down, so that it is not offered twice."""

    def __init__(
        self, body: dict[str, Any], tools: Tools, tool_choice: Any, *, stream: bool, refusals: dict[str, str]
    ) -> None:
        offered = _by_name(tools)
        if offered:
            body["tools"] = [each.definition if isinstance(each, Tool) else dict(each) for each in tools]
        if tool_choice is not None:
            body["tool_choice"] = _choice(tool_choice, offered)
        if stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        self.body = _sendable(body)
        self.stream = stream
        self._known = refusals
        self._wants_format = "response_format" in self.body
        self._refused: list[dict[str, str]] = []
        self._learned: dict[str, str] = {}
        for name in ("stream_options", "max_tokens"):
            if name in refusals:
                self._drop(name)
        while "response_format" in self.body and (reason := self._known_refusal()):
            self._simplify_format(reason)
        prompt = strictjson.dump([self.body["messages"], self.body.get("tools", "")])
        self.assembly = Assembly(body["model"], estimate_tokens(prompt), offered)

    def adapt(self, status: int | None, reason: str) -> bool:
        """Change the request after the server refused it. False if nothing simpler is left to try."""
        invalid = status in (400, 422)
        for name, cue in (("stream_options", "stream_options"), ("max_tokens", "use 'max_completion_tokens'")):
            if invalid and name in self.body and cue in reason.lower():
                self._learned[name] = reason
                self._drop(name)
                return True
        if invalid and (unwanted := _named(provider_fields(self.body["messages"]), reason)):
            remove_fields(self.body["messages"], unwanted)
            return True
        if "response_format" not in self.body or not self._may_be_the_format(status, reason):
            return False
        if not _ABOUT_PROMPT.search(reason):
            is_lasting = bool(_ABOUT_FORMAT.search(reason) and _UNSUPPORTED.search(reason))
            self._learned[self._format_key(for_any_prompt=is_lasting)] = reason
        self._simplify_format(reason)
        return True

    def accepted(self) -> None:
        """The server took the request, which proves that what was left out had been the cause."""
        if len(self._known) > _REFUSALS_REMEMBERED:
            self._known.clear()
        self._known.update(self._learned)
        if "response_format" in self.body:
            self._known.pop(self._format_key(for_any_prompt=False), None)

    def constraints(self) -> dict[str, Any] | None:
        applied = self.body.get("response_format", {}).get("type")
        return {"applied": applied, "refused": self._refused} if self._wants_format else None

    def message(self) -> Message:
        return self.assembly.message(self.constraints())

    def _drop(self, name: str) -> None:
        value = self.body.pop(name, None)
        if name == "max_tokens" and value is not None:
            self.body["max_completion_tokens"] = value

    def _may_be_the_format(self, status: int | None, reason: str) -> bool:
        if _ABOUT_FORMAT.search(reason):
            return status in (400, 422, 500, 501)
        # Servers word this in too many ways to match. If the cause was another, the last try fails with it too.
        return status in (400, 422) and not _named(self.body.keys() - _ALWAYS_SENT, reason)

    def _known_refusal(self) -> str | None:
        """Why the format was turned down: by the server for good, or earlier in this conversation."""
        reason = self._known.get(self._format_key(for_any_prompt=True))
        if reason is None and any(turn["role"] == "assistant" for turn in self.body["messages"]):
            return self._known.get(self._format_key(for_any_prompt=False))
        return reason

    def _format_key(self, *, for_any_prompt: bool) -> str:
        # Some servers take a format, but not with tools or in a stream.
        facts: list[Any] = [self.body["response_format"], "tools" in self.body, self.stream]
        if not for_any_prompt:
            facts += takewhile(lambda turn: turn["role"] != "assistant", self.body["messages"])
        return digest(json.dumps(facts).encode())

    def _simplify_format(self, reason: str) -> None:
        refused = self.body.pop("response_format")
        self._refused.append({"format": refused.get("type"), "reason": reason})
        if refused.get("json_schema", {}).get("schema", {}).get("type") == "object":
            self.body["response_format"] = {"type": "json_object"}


def _named(fields: Iterable[str], reason: str) -> set[str]:
    return set(re.findall(r"\w+", reason.lower())).intersection(fields)


def _by_name(tools: Tools) -> dict[str, Tool | None]:
    offered: dict[str, Tool | None] = {}
    for each in tools:
        definition = each.definition if isinstance(each, Tool) else each
        function = definition.get("function") if isinstance(definition, Mapping) else None
        if not isinstance(function, Mapping) or not isinstance(name := function.get("name"), str):
            hint = 'Decorate the function with @tool, or pass {"type": "function", "function": {"name": ...}}.'
            raise RulewrightError(f"A {type(each).__name__} is not a tool.", code="tool.invalid", hint=hint)
        if name in offered:
            raise RulewrightError(f'Two tools are named "{name}".', code="tool.duplicate", hint="Use @tool(name=...).")
        offered[name] = each if isinstance(each, Tool) else None
    return offered


def _choice(choice: Any, offered: Mapping[str, object]) -> Any:
    if isinstance(choice, Mapping) or choice in ("auto", "none", "required"):
        return choice
    name = choice.name if isinstance(choice, Tool) else choice
    if name not in offered:
        hint = suggest(name, [*offered, "auto", "none", "required"])
        raise RulewrightError(f'tool_choice is "{name}", which is not among the tools.', code="tool.choice", hint=hint)
    return {"type": "function", "function": {"name": name}}


def _sendable(body: dict[str, Any]) -> dict[str, Any]:
    """The body as plain JSON, without unset options. A bad draft in the history may hold half a surrogate pair."""
    if not isinstance(body.get("response_format"), Mapping | None):
        hint = 'Pass the API\'s own form, such as {"type": "json_schema", "json_schema": {"name": ..., "schema": ...}}.'
        raise RulewrightError("response_format is not a mapping.", code="model.option", hint=hint)
    try:
        text = strictjson.dump({name: value for name, value in body.items() if value is not None})
        sendable: dict[str, Any] = json.loads(text.encode(errors="replace"), parse_constant=_refuse_constant)
    except (TypeError, ValueError) as error:
        raise RulewrightError(f"The request cannot be written as JSON: {error}.", code="model.request") from None
    return sendable


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")
