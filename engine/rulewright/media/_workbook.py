"""Workbooks, as a person sees them on opening: with formulas calculated, and numbers in their formats."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar
from xml.etree.ElementTree import Element

from rulewright._core.artifacts import XLSX, Artifact, Cell, Table
from rulewright._core.values import counted
from rulewright.media._calculation import Values, calculate
from rulewright.media._cells import Show, cell_range, shown_as
from rulewright.media._content import Content, Unreadable, cell_text
from rulewright.media._formulas import DefinedNames, NamedTable
from rulewright.media._images import ReadsPictures
from rulewright.media._leftovers import leftovers
from rulewright.media._package import OfficePackage
from rulewright.media._parts import Parts
from rulewright.media._sheets import Sheet, SheetReader

RECALCULATE = "Write its value in its place, or open the workbook in a spreadsheet program, recalculate and save it."


@dataclass(frozen=True, kw_only=True)
class Workbook(ReadsPictures):
    version: ClassVar[str] = "2"
    media_types: ClassVar[tuple[str, ...]] = (XLSX,)

    def extract(self, artifact: Artifact, content: Content) -> None:
        package = OfficePackage(artifact.data, content)
        parts = Parts(package, content, self)
        main, book = package.main("workbook")
        links = package.links(main)
        reader = SheetReader(package, content)
        formats: dict[int, Show] = {}
        for link in links.values():
            if link.kind == "sharedStrings":
                reader.read_strings(link.target)
            elif link.kind == "styles":
                formats = _formats(package.tree(link.target), _is_set(book, "workbookPr", "date1904"), content)
        named = [(each.attrib["name"], links[each.attrib["r:id"]].target) for each in book.iterfind("sheets/sheet")]
        content.outline["sheets"] = [name for name, _ in named]
        sheets = [reader.read_sheet(name, part) for name, part in named]
        results = _Results(sheets, book, _names(book, named, package, content))
        for index, sheet in enumerate(sheets):
            content.aside("sheet names", sheet.name)
            parts.sheets[sheet.name.lower()] = _show(sheet, index, results, formats, content)
        reader.read_unused_strings()
        for name, part in named:
            parts.follow(part, name)
        parts.finish(main, book)


class _Results:
    """The value of each formula: the stored one if it can be trusted, and otherwise the calculated one."""

    def __init__(self, sheets: list[Sheet], book: Element, names: DefinedNames) -> None:
        # A library that cannot calculate stores nothing or 0, and asks for a calculation on opening. A converter may
        # keep the zeros and drop the request.
        asks = _is_set(book, "calcPr", "fullCalcOnLoad")
        self._has_placeholders = asks or not any(_stored_results(sheets))
        self._may_be_stale = asks or book.find("calcPr[@calcMode='manual']") is not None
        self._calculated: Values = {}
        self.obstacle = "It could not be calculated here."
        if any(map(self._is_doubtful, _stored_results(sheets))):
            try:
                self._calculated = calculate(sheets, names, self._is_doubtful)
            except Unreadable as error:
                self.obstacle = error.message

    def value(self, position: tuple[int, int, int], stored: Cell) -> Cell:
        if position in self._calculated:
            return self._calculated[position]
        return None if self._is_missing(stored) else stored

    def _is_missing(self, stored: Cell) -> bool:
        return stored is None or (self._has_placeholders and not stored)

    def _is_doubtful(self, stored: Cell) -> bool:
        return self._may_be_stale or self._is_missing(stored)


def _stored_results(sheets: list[Sheet]) -> Iterator[Cell]:
    for sheet in sheets:
        for row, formulas in sheet.formulas.items():
            yield from (sheet.stored.cell(row, column) for column in formulas)


def _show(sheet: Sheet, index: int, results: _Results, formats: dict[int, Show], content: Content) -> Table:
    table = Table(sheet.name, is_sheet=True, formulas=sheet.formulas)
    styles = iter(sheet.styles)
    unknown = 0
    first_unknown = ""
    for row, stored in sheet.stored.items():
        formulas = sheet.formulas[row]
        cells: dict[int, Cell] = {}
        for (column, cell), style in zip(stored.items(), styles, strict=False):
            value = results.value((index, row, column), cell) if column in formulas else cell
            if cell and cell != value:  # A preview shows the stored value.
                content.aside(f"{table.place(row, column)}, stored value", cell_text(cell))
            if value is None:
                unknown += 1
                first_unknown = first_unknown or table.place(row, column)
            if style in formats and isinstance(value, Decimal):
                value = formats[style](value)
            if value != "":
                cells[column] = value
        table.rows.append(row, cells)
    content.add_table(table)
    if unknown:
        more = f", like {counted(unknown - 1, 'other')} on this sheet" if unknown > 1 else ""
        content.gap(first_unknown, f"The formula has no stored value{more}. {results.obstacle} {RECALCULATE}", "value")
    return table


def _formats(styles: Element, from_1904: bool, content: Content) -> dict[int, Show]:
    for each in styles.iter("numFmt"):
        code = re.sub(r"(?:\\.)+", lambda escaped: f'"{escaped[0][1::2]}"', each.get("formatCode", ""))
        content.aside("number formats", " ".join(re.findall(r'"([^"]{2,})"', code.replace('""', ""))))
    leftovers(styles, "styles", content, attributes="foreign")
    # A conditional format has its own codes, whose ids may repeat these.
    codes = {int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in styles.iterfind("numFmts/numFmt")}
    formats = {}
    for index, style in enumerate(styles.iterfind("cellXfs/xf")):
        format_id = int(style.get("numFmtId", 0))
        if show := shown_as(format_id, codes.get(format_id), from_1904):
            formats[index] = show
    return formats


def _names(book: Element, sheets: list[tuple[str, str]], package: OfficePackage, content: Content) -> DefinedNames:
    names = DefinedNames()
    owners = {str(index): name.lower() for index, (name, _) in enumerate(sheets)}
    for each in book.iterfind("definedNames/definedName"):
        names.defined[owners.get(each.get("localSheetId", ""), ""), each.get("name", "").lower()] = each.text or ""
    for sheet, part in sheets:
        for link in package.links(part).values():
            if link.kind != "table" or link.external:
                continue
            table = package.tree(link.target)
            top, left, bottom, _ = cell_range(table.attrib["ref"])
            top += int(table.get("headerRowCount", 1))
            bottom -= int(table.get("totalsRowCount", 0))
            columns = [column.get("name", "").lower() for column in table.iter("tableColumn")]
            names.tables[table.get("displayName", "").lower()] = NamedTable(sheet, top, bottom, left, columns)
            leftovers(table, f"{sheet}, table", content)
    return names


def _is_set(book: Element, tag: str, name: str) -> bool:
    return any(each.get(name) in ("1", "true") for each in book.iterfind(tag))
