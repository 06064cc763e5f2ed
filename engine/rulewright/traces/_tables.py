"""Cases in a CSV file or a workbook, one a row, as records of `{id, input, output, context}`."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from rulewright._core.artifacts import Artifact, Cell, ExtractSpec, Table
from rulewright._core.errors import RulewrightError
from rulewright.media._content import cell_text
from rulewright.media._extract import extract_all
from rulewright.traces._fields import decoded
from rulewright.traces._literals import read_literal
from rulewright.traces._messages import is_about_calls

_HEADER_WITHIN = 50
"""Rows. People put a title and notes above the header."""
_OTHER_NAMES = {
    "id": ("case_id", "case"),
    "input": ("prompt", "question", "query", "user_input"),
    "output": ("actual_output", "model_output", "response", "reply", "completion", "answer"),
    "context": ("contexts", "retrieved_contexts", "retrieval_context"),
    "messages": (),
}
_FIELDS = {name: field for field, others in _OTHER_NAMES.items() for name in (field, *others)}
_LIKE_AN_OUTPUT = re.compile(r"(?!expected|reference|gold|ideal).*(output|response|reply|completion|answer|prediction)")
_HINT = 'Give it a header row with "output" or "messages", and optionally "id", "input", "context" and "tool_calls".'


def table_records(path: Path) -> Iterator[tuple[str, dict[str, Any] | RulewrightError]]:
    """Each row's place, and its record or what is wrong with it. A fault of the whole file is raised."""
    tables = _tables(path)
    headers = [_header(table) for table in tables]
    if not any(_has_cases(names) for _, names in headers):
        found = next((names for _, names in headers if names), None)
        columns = f"Its columns are {', '.join(islice(found.values(), 8))}." if found else ""
        message = f'It has no column "output". {columns}'.strip()
        raise RulewrightError(message, code="log.columns", where=str(path), hint=_HINT)
    count = 0
    for table, (number, names) in zip(tables, headers, strict=True):
        sheet = f"{path}, {table.name}" if table.is_sheet else str(path)
        if _has_cases(names):
            for record in _records(table, number, _fields(names, sheet), sheet):
                count += 1
                yield record
        elif "input" in map(_FIELDS.get, names.values()):  # Any other sheet holds notes.
            yield sheet, RulewrightError('It has no column "output".', code="log.columns", where=sheet, hint=_HINT)
    if not count:
        raise RulewrightError("There are no cases under its header.", code="log.empty", where=str(path))


def may_hold_cases(path: Path) -> bool:
    """False only for a table that can be read, and that has neither an input nor an output column."""
    try:
        headers = [_header(table)[1] for table in _tables(path)]
    except RulewrightError:
        return True
    return any(_FIELDS.get(name) in ("input", "output", "messages") for names in headers for name in names.values())


def _tables(path: Path) -> tuple[Table, ...]:
    artifact = Artifact.from_path(path)
    specs = []
    if artifact.media_type == "text/csv" and (separator := _separator(artifact.data)):
        specs.append(ExtractSpec("csv", options={"separator": separator}))
    (read,) = extract_all([artifact], specs)
    if reasons := [gap.reason for gap in read.unread if gap.hides == "file"]:
        raise RulewrightError(reasons[0].removeprefix(f"{artifact.name}: "), code="file.unreadable", where=str(path))
    return read.tables


def _separator(data: bytes) -> str | None:
    """That of the header. The rows are prose, whose commas and semicolons would mislead."""
    lines = data[:100_000].decode(errors="replace").splitlines()[:_HEADER_WITHIN]
    splits = [(dict(enumerate(map(_name, line.split(each)))), each) for line in lines for each in "\t,;|"]
    names, separator = max(splits, key=lambda split: _fit_as_header(split[0]), default=({}, ""))
    return separator if _has_cases(names) else None


def _header(table: Table) -> tuple[int, dict[int, str]]:
    """The header's row, and its names by column. It is the first of the rows that name the most fields."""
    rows = [
        (number, {column: _name(cell_text(cell)) for column, cell in cells.items()})
        for number, cells in islice(table.rows.items(), _HEADER_WITHIN)
    ]
    return max(rows, key=lambda row: _fit_as_header(row[1]), default=(0, {}))


def _fit_as_header(names: dict[int, str]) -> tuple[bool, int, int]:
    fields = {_FIELDS[name] for name in names.values() if name in _FIELDS}
    return _has_cases(names), len(fields), 0 if fields else len(names)


def _name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip('\ufeff" \t\xa0:').lower())


def _has_cases(names: dict[int, str]) -> bool:
    return any(_FIELDS.get(name) in ("output", "messages") for name in names.values())


def _fields(names: dict[int, str], where: str) -> dict[int, str]:
    """Each column's field. Another name stands for a field only if no column has the field's own."""
    own = set(names.values())
    fields = {column: name if _FIELDS.get(name) in own else _FIELDS.get(name, name) for column, name in names.items()}
    for field in (*_OTHER_NAMES, "tool_calls"):
        rivals = [names[column] for column in fields if fields[column] == field]
        if field == "output" and rivals and field not in own:
            rivals = [name for name in names.values() if _LIKE_AN_OUTPUT.fullmatch(name)]
        if len(rivals) > 1:
            message = f'The columns "{rivals[0]}" and "{rivals[1]}" could each be the {field}.'
            raise RulewrightError(message, code="log.columns", where=where, hint=f'Name exactly one column "{field}".')
    return fields


def _records(
    table: Table, header: int, fields: dict[int, str], sheet: str
) -> Iterator[tuple[str, dict[str, Any] | RulewrightError]]:
    heading = table.rows[header]
    for number, cells in table.rows.items():
        if number <= header or cells == heading:
            continue
        where = f"{sheet}, row {number}"
        if not table.is_sheet and max(cells) > max(fields):
            hint = "Put quotes around a text that holds the separator, or give each column a heading."
            yield where, RulewrightError("It has more cells than the header.", code="log.row", where=where, hint=hint)
        elif any(cell is None and column in fields for column, cell in cells.items()):
            hint = "Write its value in its place."
            yield where, RulewrightError("It has a formula with no value.", code="log.row", where=where, hint=hint)
        elif not any(fields.get(column) in ("input", "output", "messages") for column in cells):
            hint = "Fill it in, or remove it."
            yield where, RulewrightError("It has no input and no output.", code="log.row", where=where, hint=hint)
        else:
            yield where, _record(cells, fields)


def _record(cells: Mapping[int, Cell], fields: dict[int, str]) -> dict[str, Any]:
    row: dict[str, Any] = {fields[column]: cell_text(cell) for column, cell in cells.items() if column in fields}
    # Other columns are left out, since a name such as "role" or "response" would change which reader takes the row.
    record = {key: value for key, value in row.items() if key in _OTHER_NAMES or is_about_calls(key) or key == "usage"}
    for key in record.keys() & {"context", "messages", "tool_calls"}:
        record[key] = _data(record[key])
    return record if "messages" in record else {"output": None, **record}


def _data(text: str) -> Any:
    """The list or object in a cell: JSON, or the `str()` that pandas writes. Other text stays as it is."""
    value = decoded(text)
    if isinstance(value, str) and value.startswith(("[", "{")):
        value = read_literal(value)
    return value if isinstance(value, dict | list) else text
