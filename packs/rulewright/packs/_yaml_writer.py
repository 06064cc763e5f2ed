"""Writing YAML that `safeyaml` reads back the same, and adding a case to a pack.yaml without touching the rest."""

import codecs
import json
import re
from pathlib import Path
from typing import Any

import yaml

from rulewright._core.errors import RulewrightError
from rulewright._core.files import decode, locked, read_bytes, write_atomically
from rulewright._core.limits import limit, over_limit
from rulewright.packs._pack import Pack
from rulewright.packs._safeyaml import load_yaml


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_text(self, text: str) -> yaml.Node:
        is_block = "\n" in text.strip() and not text.endswith("\n\n")
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if is_block else None)


_Dumper.add_representer(str, _Dumper.represent_text)
# We read more spellings as numbers than PyYAML does, so these need quotes too.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?[0-9.]+[eE][-+]?[0-9]+$"), list("-0123456789"))


def dump_yaml(value: Any) -> str:
    for allow_unicode in (True, False):  # PyYAML does not keep every line break of Unicode unless it is escaped.
        text: str = yaml.dump(
            value, Dumper=_Dumper, sort_keys=False, allow_unicode=allow_unicode, default_flow_style=None, width=116
        )
        if load_yaml(text, "The YAML that was written") == value:
            return text
    raise RulewrightError("This cannot be written as YAML without a change.", code="yaml.invalid")


def append_case(pack: Pack, case: dict[str, Any]) -> None:
    """The file keeps its comments, its layout and its line ends. It is written only if it then reads as intended."""
    if pack.stored_manifest is not None:
        raise RulewrightError("A case is added to a pack's folder.", code="usage", where=pack.origin)
    path = Path(pack.origin).resolve()
    with locked(path):
        data = read_bytes(path)
        text = decode(data, pack.origin).replace("\r\n", "\n")
        before = load_yaml(text, pack.origin)
        changed = _with_case(text, case)
        if not _reads_as(changed, {**before, "tests": [*before.get("tests", []), case]}):
            hint = "Use --print, and paste it under tests."
            raise RulewrightError("The case cannot be fitted in.", code="pack.case", where=pack.origin, hint=hint)
        written = changed.replace("\n", "\r\n" if b"\r\n" in data else "\n").encode()
        if len(written) > limit("archive_member_bytes"):
            message = over_limit("With the case, its size in bytes", "archive_member_bytes")
            raise RulewrightError(message, code="pack.file", where=pack.origin)
        mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
        write_atomically(path, mark + written, mode=path.stat().st_mode & 0o777)


def _reads_as(text: str, value: Any) -> bool:
    try:
        return bool(load_yaml(text, "pack.yaml") == value)
    except RulewrightError:
        return False


def _with_case(text: str, case: dict[str, Any]) -> str:
    root: Any = yaml.compose(text, yaml.SafeLoader)
    tests = next((value for key, value in root.value if key.value == "tests"), None)
    if tests is None and root.flow_style:
        return _in_brackets(text, root, f'"tests": [{json.dumps(case, ensure_ascii=False)}]')
    if tests is None:
        return text.rstrip("\n") + "\n\n" + dump_yaml({"tests": [case]})
    if tests.flow_style:
        return _in_brackets(text, tests, json.dumps(case, ensure_ascii=False))
    head = text[: tests.end_mark.index]
    # The blank lines and comments before the next key belong to that key.
    end = len(re.sub(r"(?:^(?:#.*|[ ]*)\n)*[ ]*\Z", "", head, flags=re.M))
    indent = " " * tests.start_mark.column
    lines = re.sub(r"^(?=.)", indent, dump_yaml([case]), flags=re.M)
    start = text[:end] if text[:end].endswith("\n") else f"{text[:end]}\n"
    return start + lines + text[end:]


def _in_brackets(text: str, node: yaml.Node, item: str) -> str:
    """`item` as the last one in a list or a mapping that is written as in JSON."""
    head = text[: node.end_mark.index - 1]
    comma = "" if not node.value or head.rstrip().endswith(",") else ", "
    return head + comma + item + text[len(head) :]
