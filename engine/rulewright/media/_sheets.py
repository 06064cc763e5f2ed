"""A workbook's sheets as they are stored. They are streamed, and formulas and values are read in the same pass."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, iterparse

from rulewright._core.artifacts import Cell, Table
from rulewright._core.limits import limit, over_limit
from rulewright._core.rows import PackedRows
from rulewright.media._cells import cell_column, cell_position, cell_range, number
from rulewright.media._content import Content, TooLarge, Unreadable
from rulewright.media._formulas import shifted
from rulewright.media._leftovers import leftovers
from rulewright.media._package import OfficePackage
from rulewright.media._paragraphs import take_text
from rulewright.media._xmltree import without_namespaces

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_PRINT_CODE = re.compile(r'&(?:[LCR]|"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|[A-Z])')
_CELL_ATTRIBUTES = {"r", "s", "t", "cm", "vm", "ph"}
_POSITION_BYTES = 128


@dataclass
class Sheet:
    name: str
    stored: PackedRows = field(default_factory=PackedRows)
    """Values before their formats. A formula with no stored value is None."""
    styles: "array[int]" = field(default_factory=lambda: array("I"))
    """The style of each of the stored cells."""
    formulas: PackedRows = field(default_factory=PackedRows)
    """Each begins with "=", or stands in braces if it fills a range."""
    hidden_rows: set[int] = field(default_factory=set)

    def place(self, row: int, column: int) -> str:
        return Table(self.name, self.stored, True, self.formulas).place(row, column)


class SheetReader:
    def __init__(self, package: OfficePackage, content: Content) -> None:
        self._package = package
        self._content = content
        self._strings: list[str] = []
        self._is_used = bytearray()
        self._shared_formulas: dict[str | None, tuple[str, int, int]] = {}
        self._filled_by_a_range: set[tuple[int, int]] = set()

    def read_strings(self, part: str) -> None:
        self._strings = [self._text(item) for item in self._stream(part, "si", "shared strings")]
        self._is_used = bytearray(len(self._strings))

    def read_unused_strings(self) -> None:
        for text, is_used in zip(self._strings, self._is_used, strict=True):
            if not is_used:
                self._content.aside("text left over from deleted cells", text)

    def read_sheet(self, name: str, part: str) -> Sheet:
        sheet = Sheet(name)
        self._shared_formulas.clear()
        self._filled_by_a_range.clear()
        row = 0
        for element in self._stream(part, "row", f"{name}, settings"):
            previous = row
            row = int(element.get("r") or row + 1)
            if row <= previous:
                raise Unreadable(f"It is damaged: {name} has row {row} twice, or out of order.")
            if element.get("hidden") in ("1", "true"):
                sheet.hidden_rows.add(row)
            self._read_row(element, sheet, row)
        for link in self._package.links(part).values():
            if link.kind == "comments" and not link.external:
                self._comments(self._package.tree(link.target), sheet)
        return sheet

    def _read_row(self, element: Element, sheet: Sheet, row: int) -> None:
        namespace = element.tag.removesuffix("row")
        cell_tag, value_tag, formula_tag, text_tag = (namespace + tag for tag in ("c", "v", "f", "is"))
        cells: dict[int, Cell] = {}
        formulas: dict[int, Cell] = {}
        column = 0
        for cell in element:
            if cell.tag != cell_tag:
                leftovers(without_namespaces(cell), f"{sheet.name}, markup", self._content)
                continue
            previous = column
            column = cell_column(address) if (address := cell.get("r")) else column + 1
            if column <= previous:
                raise Unreadable(f"It is damaged: it has {sheet.place(row, column)} twice, or out of order.")
            value: Cell = None
            for child in cell:
                if child.tag == value_tag and value is None and not len(child):
                    value = self._value(cell.get("t"), child.text or "")
                elif child.tag == formula_tag:
                    formulas[column] = self._formula(child, row, column)
                elif child.tag == text_tag and not value:
                    value = self._text(child)
                else:
                    leftovers(without_namespaces(child), f"{sheet.place(row, column)}, markup", self._content)
            if not _CELL_ATTRIBUTES.issuperset(cell.keys()):
                unknown = (text for name, text in cell.items() if name not in _CELL_ATTRIBUTES)
                self._content.aside(f"{sheet.place(row, column)}, markup", " | ".join(unknown))
            if self._filled_by_a_range and (row, column) in self._filled_by_a_range:
                formulas.setdefault(column, "{}")
            if column in formulas or value not in (None, ""):
                cells[column] = value
                sheet.styles.append(int(cell.get("s", 0)))
        sheet.stored.append(row, cells)
        sheet.formulas.append(row, formulas)

    def _value(self, kind: str | None, stored: str) -> Cell:
        if not stored:
            return "" if kind == "str" else None
        if kind is None or kind == "n":
            return number(stored)
        if kind == "s":
            self._is_used[int(stored)] = True
            return self._strings[int(stored)]
        if kind == "b":
            return "TRUE" if stored == "1" else "FALSE"
        return _unescaped(stored)

    def _formula(self, element: Element, row: int, column: int) -> str:
        text = element.text or ""
        kind = element.get("t")
        if kind == "shared" and text:
            self._shared_formulas[element.get("si")] = (text, row, column)
        elif kind == "shared" and element.get("si") in self._shared_formulas:
            first, top, left = self._shared_formulas[element.get("si")]
            self._content.spend(len(first), "text")
            text = shifted(first, row - top, column - left)
        elif kind in ("array", "dataTable") and ":" in element.get("ref", ""):
            top, left, bottom, right = cell_range(element.attrib["ref"])
            if (size := (bottom - top + 1) * (right - left + 1)) > 1:
                self._content.spend(size * _POSITION_BYTES)
                self._filled_by_a_range.update((y, x) for y in range(top, bottom + 1) for x in range(left, right + 1))
                return f"{{={text}}}"
        return f"={text}"

    def _comments(self, root: Element, sheet: Sheet) -> None:
        for comment in root.iter("comment"):
            where = f"{sheet.place(*cell_position(comment.attrib['ref'].partition(':')[0]))}, comment"
            self._content.add(where, _unescaped(take_text(comment, where, self._content)))
        leftovers(root, f"{sheet.name}, comment", self._content)

    def _text(self, item: Element) -> str:
        if len(item) == 1 and not len(item[0]):
            return _unescaped(item[0].text or "")
        text = take_text(without_namespaces(item), "cell text", self._content)
        leftovers(item, "cell text, markup", self._content)
        return _unescaped(text)

    def _stream(self, part: str, tag: str, rest: str) -> Iterator[Element]:
        """Each such element, forgotten once it is read. What else the part holds is then put at the place `rest`."""
        ending = f"}}{tag}"
        room = limit("artifact_elements")
        open_elements: list[Element] = []
        with self._package.xml(part) as stream:
            for event, element in iterparse(stream, ("start", "end")):
                if event == "start":
                    open_elements.append(element)
                    room -= 1
                    if room < 0:
                        raise TooLarge(over_limit("The number of XML elements in one row or part", "artifact_elements"))
                    continue
                open_elements.pop()
                if element.tag.endswith(ending) and 0 < len(open_elements) <= 2:
                    room += sum(1 for _ in element.iter())
                    yield element
                    open_elements[-1].remove(element)
        for line in without_namespaces(element).iterfind("headerFooter/*"):
            line.text = _PRINT_CODE.sub(lambda code: " | " if code[0][1] in "LCR" else "", line.text or "")
        leftovers(element, rest, self._content)


def _unescaped(text: str) -> str:
    return (_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text) if "_x" in text else text).strip()
