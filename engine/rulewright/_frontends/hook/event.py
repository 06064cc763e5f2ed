"""What a coding agent sends to a hook."""

import os
from collections.abc import Mapping
from typing import Any, BinaryIO

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.files import decode
from rulewright._core.limits import limit, over_limit

BEFORE = "PreToolUse"
AFTER = "PostToolUse"
FAILED = "PostToolUseFailure"

_WHERE = "standard input"
# In the other modes, Claude Code may run a call that a hook asks about without showing a prompt.
_MODES_THAT_PROMPT = ("default", "acceptEdits", "plan")


class HookEvent:
    """Fields that are not known here are ignored, because both agents keep adding some."""

    def __init__(self, fields: Mapping[str, Any], agent: str | None) -> None:
        self._fields = fields
        self.name = self._text("hook_event_name")
        if self.name not in (BEFORE, AFTER, FAILED):
            raise _bad(f'This hook takes {BEFORE}, {AFTER} and {FAILED} events, not "{self.name}".')
        self.session = self._text("session_id")
        self.tool = self._text("tool_name")
        self.cwd = self._text("cwd")
        if not os.path.isabs(self.cwd):  # noqa: PTH117
            raise _bad('The event\'s "cwd" is not an absolute path.')
        if fields.get("tool_input") is None:
            raise _bad('The event has no "tool_input".')
        self.arguments = fields["tool_input"]
        self.id = None if self.name == BEFORE and not fields.get("tool_use_id") else self._text("tool_use_id")
        self._is_codex = agent == "codex" or "turn_id" in fields

    @property
    def can_ask(self) -> bool:
        """Whether a person is sure to be asked. Codex takes `ask` for a broken hook, and runs the call."""
        return not self._is_codex and self._fields.get("permission_mode") in _MODES_THAT_PROMPT

    @property
    def agents_project(self) -> str | None:
        """A Codex that was started from Claude Code inherits a variable that is not about its own project."""
        return None if self._is_codex else os.environ.get("CLAUDE_PROJECT_DIR") or None

    @property
    def result(self) -> Any:
        return self._fields.get("tool_response")

    @property
    def error(self) -> str | None:
        return str(self._fields.get("error") or "The call failed.") if self.name == FAILED else None

    def _text(self, key: str) -> str:
        value = self._fields.get(key)
        if not isinstance(value, str) or not value:
            raise _bad(f'The event has no text under "{key}".')
        return value


def read_event(stream: BinaryIO, agent: str | None) -> HookEvent:
    if stream.isatty():
        raise _bad("This command reads an agent's event, and is not for typing into.")
    most = limit("message_bytes")
    data = stream.read(most + 1)
    if len(data) > most:
        raise _bad(over_limit("The event's size in bytes", "message_bytes"))
    fields = strictjson.load(decode(data, _WHERE), _WHERE)
    if not isinstance(fields, dict):
        raise _bad("An event is a JSON object.")
    return HookEvent(fields, agent)


def _bad(message: str) -> RulewrightError:
    hint = "`rulewright hook PACK --print-config` shows how to set the hook up."
    return RulewrightError(message, code="hook.event", where=_WHERE, hint=hint)
