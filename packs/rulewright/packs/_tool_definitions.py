"""An agent's tools with the schemas of their arguments, from their definitions or from the calls in logs."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.files import read_text
from rulewright._core.history import was_denied
from rulewright._core.masking import masked_text
from rulewright.packs._safeyaml import load_yaml

Warn = Callable[[str], object]

_WRAPPERS = ("tools", "functions", "result", "toolConfig", "function", "toolSpec", "functionDeclarations")
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_FIELD = re.compile(r"[^\W\d][\w-]{0,63}")
_DEEPEST = 4
_MOST_FIELDS = 50
_HINT = 'Give a list of tools, a request with "tools", or the answer to MCP\'s tools/list.'


@dataclass(frozen=True)
class ToolDefinition:
    name: str
    schema: dict[str, Any] | None = None
    description: str = ""


def read_definitions(path: Path, warn: Warn = lambda text: None) -> list[ToolDefinition]:
    """The tools in a JSON, JSON Lines or YAML file, in the shapes of OpenAI, Anthropic and MCP."""
    tools: dict[str, ToolDefinition] = {}
    try:
        for tool in _definitions(_document(path), warn):
            if tools.setdefault(tool.name, tool) != tool:
                raise RulewrightError(f'Two tools are named "{tool.name}".', code="tools.invalid")
        if not tools:
            raise RulewrightError("It defines no tool.", code="tools.invalid", hint=_HINT)
    except RulewrightError as error:
        error.where = error.where or str(path)
        raise
    return list(tools.values())


def tools_in_logs(logs: Sequence[Path], warn: Warn) -> list[ToolDefinition]:
    """The tools that were called with success. A call that failed may have had wrong arguments, or a made-up name."""
    from rulewright.traces._loader import load_traces
    from rulewright.traces._results import read_result

    shapes: dict[str, _Shape] = {}
    others: set[str] = set()
    free_text: set[str] = set()
    unreadable: list[RulewrightError] = []
    for trace in load_traces(list(logs), on_error=unreadable.append):
        for call in trace.tool_calls:
            if call.error or was_denied(call) or read_result(call.result)[1] or not _is_name(call.name):
                others.add(call.name)
            elif isinstance(call.arguments, dict):
                shapes.setdefault(call.name, _Shape()).add(call.arguments, 0)
            elif call.arguments is None:
                shapes.setdefault(call.name, _Shape())
            else:
                free_text.add(call.name)
    if not shapes:
        hint = str(unreadable[0]) if unreadable else None
        raise RulewrightError("The logs hold no tool call that succeeded.", code="tools.invalid", hint=hint)
    if unreadable:
        warn(f"Records that could not be read: {len(unreadable):,}. {unreadable[0]}")
    for name in sorted(free_text - shapes.keys()):
        warn(f'"{masked_text(name)}" is left out, because its arguments are not a JSON object.')
    for name in sorted(others - shapes.keys() - free_text):
        warn(f'"{masked_text(name)}" is left out, because no call of it succeeded, or that is no name of a tool.')
    return [
        ToolDefinition(name, shape.schema() or None, f"Drafted from the calls in the logs: {shape.objects:,}.")
        for name, shape in sorted(shapes.items())
    ]


def _document(path: Path) -> Any:
    text = read_text(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        return load_yaml(text, str(path))
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        lines = enumerate(text.split("\n"), 1)
        return [strictjson.load(line, f"{path}:{number}") for number, line in lines if line.strip()]
    return strictjson.load(text, str(path))


def _definitions(node: Any, warn: Warn) -> Iterator[ToolDefinition]:
    if isinstance(node, list):
        for item in node:
            yield from _definitions(item, warn)
    elif not isinstance(node, dict):
        raise RulewrightError("A tool's definition is an object.", code="tools.invalid", hint=_HINT)
    elif inner := [node[key] for key in (*_WRAPPERS, "custom") if isinstance(node.get(key), dict | list)]:
        if node.get("nextCursor"):
            warn("This is one page of a longer list of tools.")
        yield from _definitions(inner, warn)
    elif "name" in node:
        yield _definition(node)
    elif isinstance(node.get("type"), str):
        warn(f'A tool of the type "{node["type"]}" has no name, and is left out.')
    else:
        raise RulewrightError('A tool\'s definition has a "name".', code="tools.invalid", hint=_HINT)


def _definition(fields: dict[str, Any]) -> ToolDefinition:
    name = fields["name"]
    if not _is_name(name):
        raise RulewrightError(f"{name!r} cannot be a tool's name.", code="tools.invalid")
    schema = next((fields[key] for key in _SCHEMA_KEYS if fields.get(key) is not None), None)
    if isinstance(schema, dict) and schema.keys() == {"json"}:  # As Bedrock wraps it.
        schema = schema["json"]
    if not isinstance(schema, dict | None):
        raise RulewrightError(f"The schema of {name} is not an object.", code="tools.invalid")
    description = fields.get("description")
    summary = description.strip().partition("\n")[0] if isinstance(description, str) else ""
    return ToolDefinition(name, schema or None, summary)


def _is_name(name: object) -> bool:
    """With a `*`, it would be a pattern that allows other tools too."""
    return isinstance(name, str) and bool(name.strip()) and name.isprintable() and "*" not in name


class _Shape:
    """The types and the fields that were seen in one place. It keeps no value."""

    def __init__(self) -> None:
        self.seen = 0
        self.objects = 0
        self._types: set[str] = set()
        self._fields: dict[str, _Shape] = {}
        self._items: _Shape | None = None

    def add(self, value: Any, depth: int) -> None:
        self.seen += 1
        self._types.add(_type_of(value))
        if isinstance(value, dict) and depth < _DEEPEST:
            self.objects += 1
            for name, item in value.items():
                if name in self._fields or (len(self._fields) < _MOST_FIELDS and _is_field(name, depth)):
                    self._fields.setdefault(name, _Shape()).add(item, depth + 1)
        elif isinstance(value, list) and depth < _DEEPEST:
            for item in value:
                self._items = self._items or _Shape()
                self._items.add(item, depth + 1)

    def schema(self) -> dict[str, Any]:
        if self._types <= {"null"}:  # Nothing says what it is when it is given.
            return {}
        types = sorted(self._types)
        schema: dict[str, Any] = {"type": types[0] if len(types) == 1 else types}
        if self._fields:
            schema["properties"] = {name: shape.schema() for name, shape in self._fields.items()}
        if required := [name for name, shape in self._fields.items() if shape.seen == self.objects]:
            schema["required"] = required
        if self._items:
            schema["items"] = self._items.schema()
        return schema


def _is_field(name: str, depth: int) -> bool:
    """A key may be data, such as an address or an id, and must then stay out of the pack."""
    is_id = depth > 0 and re.search(r"\d{2}", name)
    return bool(_FIELD.fullmatch(name)) and not is_id and masked_text(name) == name


def _type_of(value: Any) -> str:
    """A whole number is a number: that 80 was seen is no reason to refuse 80.5."""
    names = {type(None): "null", bool: "boolean", str: "string", list: "array", dict: "object"}
    return names.get(type(value), "number")
