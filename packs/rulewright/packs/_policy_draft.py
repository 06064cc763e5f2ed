"""Drafting a policy from an agent's tools: which are allowed, their arguments, and cases that pass."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._runtime.build import rule
from rulewright._runtime.checker import Checker
from rulewright.packs._guards import ALLOWED_TOOLS
from rulewright.packs._params import substitute
from rulewright.packs._schema_sample import sample_of
from rulewright.packs._tool_definitions import ToolDefinition, Warn, read_definitions, tools_in_logs
from rulewright.packs._yaml_writer import dump_yaml

_KIND = "trajectory.tool_arguments"
_KNOWN = "tools.known"
_HEAD = "# yaml-language-server: $schema=pack.schema.json\n"
_BEFORE_RULES = """
# This draft allows every tool below with any arguments that fit its schema. Take out the tools that the agent should
# not have, and add what your policy says, such as:
#
#   - id: refund.limit
#     check: expr
#     tool: refund
#     with: {expr: 'output["amount"] <= 100'}
#     on_fail: approval
"""
_BEFORE_TESTS = "\n# `rulewright test` runs these, and `rulewright case` adds one from a log.\n"


def draft_policy(name: str, definitions: Path | None, logs: Sequence[Path], warn: Warn) -> str:
    """The text of a pack.yaml. Where a tool is both defined and logged, its definition counts."""
    tools = {tool.name: tool for tool in read_definitions(definitions, warn)} if definitions else {}
    for tool in tools_in_logs(logs, warn) if logs else ():
        if definitions and tool.name not in tools:
            warn(f"{tool.name} is in the logs but not in {definitions}. It is allowed too.")
        tools.setdefault(tool.name, tool)
    unknown = "unknown_tool"
    while unknown in tools:
        unknown += "_"
    rules: list[dict[str, Any]] = [{"id": _KNOWN, "check": ALLOWED_TOOLS, "with": {"tools": list(tools)}}]
    cases = [_case("a tool that is not listed", unknown, {}, _KNOWN)]
    for tool in tools.values():
        if tool.schema is None:
            cases.append(_case(tool.name, tool.name, {}, None))
            continue
        rules.append(_rule(tool))
        cases += _cases(tool, rules[-1], warn)
    head = {"name": name, "version": "0.1.0", "description": "The tools that the agent may call, and their arguments."}
    parts = [_HEAD, *(dump_yaml({key: value}).strip("{}\n") + "\n" for key, value in head.items())]
    return "".join([*parts, _BEFORE_RULES, dump_yaml({"rules": rules}), _BEFORE_TESTS, dump_yaml({"tests": cases})])


def _rule(tool: ToolDefinition) -> dict[str, Any]:
    params: dict[str, Any] = {"schema": json.loads(strictjson.dump(tool.schema))}
    try:
        substitute(params, {})
        try:
            rule("draft", _KIND, tool=tool.name, **params)
        except RulewrightError:  # Providers allow keywords of their own.
            params["strict"] = False
            rule("draft", _KIND, tool=tool.name, **params)
    except RulewrightError as error:
        raise RulewrightError(error.message, code="tools.invalid", where=f"the schema of {tool.name}") from None
    described = {"description": tool.description} if tool.description else {}
    return {"id": f"{tool.name}.arguments", **described, "check": _KIND, "tool": tool.name, "with": params}


def _cases(tool: ToolDefinition, spec: dict[str, Any], warn: Warn) -> Iterator[dict[str, Any]]:
    """Each is tried here, so that the draft passes as it is written."""
    checker = Checker(rule(spec["id"], _KIND, tool=tool.name, **spec["with"]))
    schema = spec["with"]["schema"]
    good = sample_of({"type": "object", **schema}, schema)
    if isinstance(good, dict) and checker.call(tool.name, good):
        yield _case(tool.name, tool.name, good, None)
    else:
        good = {}
        warn(f"No arguments could be made up for {tool.name}. Add a case in which it is allowed.")
    for what, arguments in _spoilt(good, schema):
        if checker.call(tool.name, arguments).verdict.outcome == "fail":
            yield _case(f"{tool.name} {what}", tool.name, arguments, spec["id"])
            return


def _spoilt(good: dict[str, Any], schema: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name in good:
        yield f"without {name}", {key: value for key, value in good.items() if key != name}
    for name in schema.get("properties", {}):
        for wrong in (["text"], "text"):
            yield f"with a wrong {name}", {**good, name: wrong}
    yield "with an argument that it does not have", {**good, "unknown": 1}
    yield "with arguments that are not an object", "[]"


def _case(name: str, tool: str, arguments: Any, failing: str | None) -> dict[str, Any]:
    expected = {"expect": "deny", "fails": [failing]} if failing else {"expect": "allow"}
    return {"name": name, "call": {"name": tool, "arguments": arguments}, **expected}
