"""The values that a skill gives to `_private` parameters. Gates and people see them, and the model does not."""

import copy
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from rulewright._core import strictjson
from rulewright._core.errors import suggest
from rulewright._core.verdict import Verdict
from rulewright._runtime.decision import Decision
from rulewright.dialogue._dialogue import as_data
from rulewright.dialogue._validation import invalid
from rulewright.llm._tools import Tool

_OPERANDS = re.compile(r" Here .*")
"""How an expression's finding lists the values of its parts."""


def checked_copy(private: Mapping[str, Any] | None, tools: Iterable[Tool]) -> dict[str, Any]:
    """A copy, so that what a gate saw cannot change while the call waits."""
    if private is None:
        return {}
    if not isinstance(private, Mapping):
        raise invalid(f"private is a dict of values by parameter, not a {type(private).__name__}.")
    names = {name for tool in tools for name in tool.private}
    for name, value in private.items():
        if name not in names:
            raise invalid(f'No tool here has the private parameter "{name}".', suggest(name, names))
        as_data(value)
    return copy.deepcopy(dict(private))


def values_for(tool: Tool, private: Mapping[str, Any]) -> dict[str, Any]:
    """One `act` gives its values to every tool that takes them."""
    return tool.bind_private({name: value for name, value in private.items() if name in tool.private})


def denial(verdict: Verdict, action: Mapping[str, Any], private: Collection[str], argument: str | None) -> str:
    """Why a call was denied, for the model. A finding may quote what its rule read, or a value computed from that."""
    if argument in private:
        failed = ", ".join(result.rule_id for result in verdict.results if result.blocks)
        return f"A value that the application gives did not pass the rules. {failed}".strip()
    lines = str(Decision(action, verdict)).split("\n")
    lines = [_OPERANDS.sub("", line) if any(name in line for name in private) else line for line in lines]
    return _without_values("\n".join(lines), [action[name] for name in private])


def _without_values(text: str, values: Iterable[Any]) -> str:
    spellings = sorted({each for value in values for each in _spellings(value) if each.strip()}, key=len, reverse=True)
    if not spellings:
        return text
    return re.sub(rf"(?<!\w)(?:{'|'.join(map(re.escape, spellings))})(?!\w)", "[private]", text, flags=re.I)


def _spellings(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _spellings(item)
    elif isinstance(data, str):
        yield from (data, strictjson.dump(data)[1:-1], repr(data)[1:-1])
    elif data is not None and not isinstance(data, bool):
        yield str(data)
