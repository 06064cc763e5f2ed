"""From what a rule is given, be it a command, a path, a patch or a tool's arguments, to its effects."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from rulewright._core import strictjson
from rulewright._core.check import Check
from rulewright._core.dataclass import dataclass
from rulewright._core.finding import Finding, Reject
from rulewright._core.limits import limit, over_limit
from rulewright._core.parameters import doc
from rulewright._core.regexes import lazy_regex
from rulewright._core.subject import Subject
from rulewright.checks._shell import patches
from rulewright.checks._shell.places import Workspace
from rulewright.checks._shell.programs import ProgramCatalogue, Usage
from rulewright.checks._shell.syntax import UnreadableScript
from rulewright.checks._shell.values import Effect, Origin, ShellState, Value, resolve

Given = Literal["command", "read", "write", "patch"]

_PATH_KEYS = ("file_path", "notebook_path", "path", "dir_path")
_STARTS_AS_JSON = lazy_regex(r'\s*(?:\{\s*(?:\}|"[^"\n]*"\s*:)|\[["\]]|\[\s+"[^\n]*",)')
_CONTROL_CHARACTER = lazy_regex("[\x00-\x06]")
_INTERRUPT = lazy_regex("[\x03\x04]")
_LONGEST_PATH = 4096


class CommandReading(NamedTuple):
    workspace: Workspace
    effects: list[Effect]

    def of_kind(self, *kinds: str) -> list[Effect]:
        return [effect for effect in self.effects if effect.kind in kinds]


@dataclass(frozen=True, kw_only=True)
class ShellCheck(Check):
    builds_on: ClassVar[tuple[str, ...]] = ("shell.parse",)
    programs: Annotated[tuple[Usage, ...], doc("What more programs do, beside the built-in ones.")] = ()

    @cached_property
    def catalogue(self) -> ProgramCatalogue:
        return ProgramCatalogue(self.programs)

    def read(self, subject: Subject) -> CommandReading:
        return subject.view(_reading, "command", self.catalogue)


@dataclass(frozen=True, kw_only=True)
class FileCheck(ShellCheck):
    given: Annotated[Given, doc("What the text is: a command, a path to read, a path to write, or a patch.")] = (
        "command"
    )

    def read(self, subject: Subject) -> CommandReading:
        return subject.view(_reading, self.given, self.catalogue)


def _reading(subject: Subject, given: Given, catalogue: ProgramCatalogue) -> CommandReading:
    workspace = Workspace.of(subject.context)
    value: Any = subject.text.removeprefix("\ufeff")
    if _STARTS_AS_JSON.match(value):
        value = strictjson.parse(value)
    try:
        if given == "command":
            effects = _of_command(value, workspace, catalogue)
        elif given == "patch":
            effects = patches.effects_of(_text(_argument(value, ("command", "input", "patch"))), workspace.cwd)
        else:
            effects = list(_of_file_tool(value, given, workspace))
        if any(len(effect.target) > _LONGEST_PATH for effect in effects if effect.kind in ("write", "delete", "read")):
            raise UnreadableScript("A path is longer than any file system allows.", "Shorten it.")
    except UnreadableScript as error:
        raise Reject(Finding(str(error), error.hint, label="unreadable")) from None
    except RecursionError:
        raise Reject(
            Finding("The command is nested too deeply to follow.", "Split it up.", label="unreadable")
        ) from None
    return CommandReading(workspace, effects)


def _argument(value: Any, keys: tuple[str, ...]) -> Any:
    """The value itself or, of a tool's arguments, the one that has one of the keys."""
    if not isinstance(value, dict):
        return value
    found = [value[key] for key in keys if value.get(key) is not None]
    if len(found) != 1:
        raise UnreadableScript(f"The arguments must have exactly one of: {', '.join(keys)}.", "Give that argument.")
    return found[0]


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise UnreadableScript("The argument is not a text.", "Give it as a string.")
    if _CONTROL_CHARACTER.search(value):
        raise UnreadableScript("The text has a control character.", "Write it as an escape.")
    return value


def _absolute(path: Any, workspace: Workspace) -> str:
    text = _text(path).strip()
    if not text or "\n" in text or re.match(r"[A-Za-z]:[\\/]|\\\\|\w+://|~[^/]|\$\{?[A-Z]+\}?/", text):
        raise UnreadableScript("The path is not a plain POSIX path.", "Give one such as src/cart.py.")
    if text == "~" or text.startswith("~/"):
        text = workspace.home + text[1:]
    return resolve(text, workspace.cwd)


def _of_command(value: Any, workspace: Workspace, catalogue: ProgramCatalogue) -> list[Effect]:
    from rulewright.checks._shell.walker import Walker  # A file tool's call never needs it.

    cwd = workspace.cwd
    if isinstance(value, dict):
        for key in ("workdir", "cwd"):
            if value.get(key):
                cwd = _absolute(value[key], workspace)
    if isinstance(value, dict) and "session_id" in value and not value.keys() & {"command", "cmd"}:
        # Keys typed into a running terminal. There are none when the agent only waits for output.
        typed = value.get("chars") or ""
        value = _INTERRUPT.sub("\n", typed) if isinstance(typed, str) else typed
    command = _argument(value, ("command", "cmd", "chars"))
    if isinstance(command, list) and command:
        command = " ".join("'" + _text(word).replace("'", "'\\''") + "'" for word in command)
    script = _text(command)
    if len(script.encode(errors="replace")) > limit("shell_bytes"):
        raise UnreadableScript(over_limit("The command's size in bytes", "shell_bytes"), "Split it up.")
    if script.lstrip().startswith(("```", "$ ")):
        raise UnreadableScript("The command has a code fence or a prompt in front of it.")
    variables = {"HOME": Value(workspace.home), "TMPDIR": Value("/tmp"), "CLAUDE_PROJECT_DIR": Value(workspace.project)}
    walker = Walker(catalogue, workspace.project, budget=500_000 + 100 * len(script))
    return walker.effects(script.replace("\r\n", "\n"), ShellState(cwd, variables))


def _of_file_tool(value: Any, access: str, workspace: Workspace) -> Iterator[Effect]:
    is_search = access == "read" and isinstance(value, dict) and "pattern" in value
    if is_search and not any(value.get(key) for key in _PATH_KEYS):
        path = workspace.cwd
    else:
        path = _absolute(_argument(value, _PATH_KEYS), workspace)
    if is_search and value.get("glob") and not _text(value["glob"]).startswith("!"):
        path = resolve(value["glob"], path)
    yield Effect(access, path, "The call")
    if access == "read":
        yield Effect("show", path, origin=Origin("file", path))
    elif isinstance(value, dict):
        for text in _new_texts(value):
            yield Effect("store", text, "The call", path)


def _new_texts(value: Any) -> Iterator[str]:
    """Every text in a writing tool's arguments, whatever its name, but for the path and what is being replaced."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _new_texts(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key not in (*_PATH_KEYS, "old_string", "old_str"):
                yield from _new_texts(item)
