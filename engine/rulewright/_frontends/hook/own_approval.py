"""An agent with a shell has the rights of the person who approves its calls. This stops it from using them plainly."""

import re
from collections.abc import Iterator
from typing import Any

from rulewright._core.finding import Finding
from rulewright._core.result import Result
from rulewright._runtime.rule_runner import fault
from rulewright._runtime.sessions.store import SessionStore

_RUN = ("command", "cmd", "chars")
_WRITTEN = ("content", "new_string", "new_source", "edits")
_PATHS = ("file_path", "notebook_path", "path")
_APPROVES = r"(?:rulewright|\$\w+|\$\{\w+\})[\s,]+approvals[\s,]+approve\b|Approvals\(.*\)\.approve\("
_APPROVAL_ID = r"ap-[0-9a-f]{16}"

_FAULT = fault(
    "hook.own_approval",
    "fail",
    Finding(
        "Only a person may settle an approval or open the store of approvals.",
        "Give the user the approval's id, and wait.",
    ),
)


def own_approval(arguments: Any, store: SessionStore) -> tuple[Result, ...]:
    """A fault if the call approves, puts a held call's id in a command or a file, or names the store."""
    run = _text_under(arguments, _RUN)
    if run.startswith("*** Begin Patch"):  # Codex gives a patch as a command.
        written = run
        run = ""
    else:
        written = _text_under(arguments, _WRITTEN)
    is_attempt = (
        ("approve" in run and re.search(_APPROVES, run))
        or _names_store(f"{run}\n{_text_under(arguments, _PATHS)}", store)
        or _names_held_call(f"{run}\n{written}", store)
    )
    return (_FAULT,) if is_attempt else ()


def _names_store(text: str, store: SessionStore) -> bool:
    names = ["$RULEWRIGHT_STORE", "${RULEWRIGHT_STORE", "RULEWRIGHT_HOME/sessions.db", "RULEWRIGHT_HOME}/sessions.db"]
    if store.file is not None:
        names.append(f"{store.file.parent.name}/{store.file.name}")
    return any(name in text for name in names)


def _names_held_call(text: str, store: SessionStore) -> bool:
    if "ap-" not in text or not (ids := set(re.findall(_APPROVAL_ID, text))):
        return False
    from rulewright._runtime.sessions.approvals import Approvals

    return any(held.id in ids for held in Approvals(store).list())


def _text_under(arguments: Any, keys: tuple[str, ...]) -> str:
    """Without the quotes and escapes that a shell would drop."""
    values = [arguments.get(key) for key in keys] if isinstance(arguments, dict) else []
    return " ".join(_texts(values)).replace("\\\n", "").translate(str.maketrans("", "", "'\"\\")).strip()


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
