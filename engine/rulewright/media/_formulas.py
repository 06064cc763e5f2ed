"""A sheet's formulas, restated with plain references so that the engine needs to know nothing else of the workbook."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from rulewright.media._cells import cell_column, column_letters

_CORNER = r"\$?[A-Za-z]{1,3}\$?\d{1,7}"
_AREA = rf"{_CORNER}(?::{_CORNER})?|\$?[A-Za-z]{{1,3}}:\$?[A-Za-z]{{1,3}}|\$?\d{{1,7}}:\$?\d{{1,7}}"
_TOKEN = re.compile(
    rf"""(?P<literal>"(?:[^"]|"")*+"|\#[A-Z/0]++[!?]?)
    |(?P<sheet>(?:'(?:[^']|'')++'|[\w.]++)!)?(?P<area>{_AREA})(?![\w.(\[!])
    |(?P<function>[A-Za-z_][\w.]*+)\(
    |(?P<table>[\w.]*+)\[(?P<selector>(?:'.|[^\[\]']|\[(?:'.|[^\[\]'])*+\])*+)\]
    |(?P<number>\d[\d.]*+(?:[Ee][+-]?\d+)?)
    |(?P<name>[\w.\\]++)""",
    re.X,
)
_QUOTED = re.compile(r"\"[^\"]*+\"|'[^']*+'")
_COORDINATE = re.compile(r"(\$?)([A-Za-z]+|\d+)")
_SELECTOR_ITEM = re.compile(r"\[((?:'.|[^\[\]'])*)\]")
# Their results differ at each opening, or depend on cells that the formula does not name.
_UNPREDICTABLE = {"RAND", "RANDBETWEEN", "RANDARRAY", "INDIRECT", "OFFSET", "CELL", "INFO"}
_DEEPEST_NAME = 4
_LONGEST = 32_768


class Unsupported(Exception):
    """The formula needs something that cannot be given to the engine."""


class NamedTable(NamedTuple):
    """A range that formulas can address by its columns' names. `top` and `bottom` are its first and last data rows."""

    sheet: str
    top: int
    bottom: int
    left: int
    columns: list[str]


class Restated(NamedTuple):
    text: str
    functions: list[str]
    references: list[str]


@dataclass
class DefinedNames:
    """What a workbook's formulas can name. Keys are in lower case."""

    defined: dict[tuple[str, str], str] = field(default_factory=dict)
    """By the sheet that the name belongs to, or "" for the whole workbook, and the name."""
    tables: dict[str, NamedTable] = field(default_factory=dict)

    def restate(self, formula: str, sheet: str, row: int, column: int, depth: int = 0) -> Restated:
        functions: list[str] = []
        references: list[str] = []

        def plain(token: re.Match[str]) -> str:
            if token["area"]:
                references.append(token[0])
            elif token["function"]:
                function = token["function"].upper().rpartition("_XLFN.")[2].removeprefix("_XLWS.")
                if function in _UNPREDICTABLE:
                    raise Unsupported
                functions.append(function)
                return f"{function}("
            elif token["selector"] is not None:
                references.append(self._table_range(token["table"], token["selector"], sheet, row, column))
                return references[-1]
            elif token["name"] and (name := token["name"].lower()) not in ("true", "false"):
                meaning = self.defined.get((sheet.lower(), name)) or self.defined.get(("", name))
                if name in self.tables:
                    meaning = f"{name}[]"
                if not meaning or depth > _DEEPEST_NAME or _has_relative_reference(meaning):
                    raise Unsupported
                inner = self.restate(meaning, sheet, row, column, depth + 1)
                functions.extend(inner.functions)
                references.extend(inner.references)
                if len(references) + len(inner.text) > _LONGEST:
                    raise Unsupported
                return inner.text if [inner.text] == inner.references else f"({inner.text})"
            return token[0]

        bare = _QUOTED.sub("", formula)
        if bare.count("(") != bare.count(")"):  # The engine would close them, and a spreadsheet would not.
            raise Unsupported
        return Restated(_TOKEN.sub(plain, formula), functions, references)

    def _table_range(self, name: str, selector: str, sheet: str, row: int, column: int) -> str:
        table = self.tables.get(name.lower()) if name else self._table_at(sheet, row, column)
        if table is None:
            raise Unsupported
        top = table.top
        bottom = table.bottom
        # XlsxWriter leaves the column without brackets of its own: [[#This Row],Qty].
        items = [*_SELECTOR_ITEM.findall(selector), _SELECTOR_ITEM.sub("", selector).strip("@,: ")]
        if selector.startswith("@"):
            items.append("#this row")
        chosen = []
        for item in filter(None, map(str.lower, items)):
            heading = re.sub("'(.)", r"\1", item)
            if item == "#this row":
                top = bottom = row
            elif item == "#totals" and len(items) <= 2:
                top = bottom = table.bottom + 1
            elif heading in table.columns:
                chosen.append(table.columns.index(heading))
            elif item != "#data":
                raise Unsupported
        first = f"{column_letters(table.left + min(chosen, default=0))}{top}"
        last = f"{column_letters(table.left + max(chosen, default=len(table.columns) - 1))}{bottom}"
        quoted = table.sheet.replace("'", "''")
        return f"'{quoted}'!{first}" if first == last else f"'{quoted}'!{first}:{last}"

    def _table_at(self, sheet: str, row: int, column: int) -> NamedTable | None:
        for table in self.tables.values():
            is_within = table.top <= row <= table.bottom + 1 and 0 <= column - table.left < len(table.columns)
            if table.sheet == sheet and is_within:
                return table
        return None


def shifted(formula: str, down: int, across: int) -> str:
    """The formula as it reads when it is copied to another cell."""

    def move(coordinate: re.Match[str]) -> str:
        if coordinate[1]:
            return coordinate[0]
        if coordinate[2].isdecimal():
            return str(int(coordinate[2]) + down)
        return column_letters(max(cell_column(coordinate[2]) + across, 0))

    def moved(token: re.Match[str]) -> str:
        return (token["sheet"] or "") + _COORDINATE.sub(move, token["area"]) if token["area"] else token[0]

    return _TOKEN.sub(moved, formula)


def _has_relative_reference(formula: str) -> bool:
    return shifted(formula, 1, 1) != formula
