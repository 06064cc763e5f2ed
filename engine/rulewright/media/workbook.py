"""Workbooks. Sheets are streamed, and a cell's formula and its stored value are read in the same pass."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar
from xml.etree.ElementTree import Element, iterparse

from rulewright.core.artifacts import XLSX, Artifact, Cell, Table
from rulewright.core.values import counted
from rulewright.media.cells import Show, cell_column, cell_position, number, shown_as
from rulewright.media.content import Content, Unreadable
from rulewright.media.images import ReadsPictures
from rulewright.media.package import Package, without_namespaces
from rulewright.media.paragraphs import leftovers, take_text
from rulewright.media.parts import Parts

RECALCULATE = "Write values in place of formulas, or open the workbook in a spreadsheet program and save it."

_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_PRINT_CODE = re.compile(r'&(?:[LCR]|"[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|[A-Z])')


@dataclass(frozen=True, kw_only=True)
class Workbook(ReadsPictures):
    version: ClassVar[str] = "1"
    media_types: ClassVar[tuple[str, ...]] = (XLSX,)

    def extract(self, artifact: Artifact, content: Content) -> None:
        package = Package(artifact.data, content)
        parts, (main, book) = Parts(package, content, self), package.main("workbook")
        links, reader = package.links(main), _SheetReader(package, content, book)
        for link in links.values():
            if link.kind == "sharedStrings":
                reader.read_strings(link.target)
            elif link.kind == "styles":
                reader.read_formats(link.target)
        sheets = [(each.attrib["name"], links[each.attrib["r:id"]].target) for each in book.iterfind("sheets/sheet")]
        content.outline["sheets"] = [name for name, _ in sheets]
        for name, part in sheets:
            content.aside("sheet names", name)
            parts.sheets[name.lower()] = reader.read_sheet(name, part)
        reader.read_unused_strings()
        for name, part in sheets:
            parts.follow(part, name)
        parts.finish(main, book)


class _SheetReader:
    def __init__(self, package: Package, content: Content, book: Element) -> None:
        self._package, self._content = package, content
        self._from_1904 = _is_set(book, "workbookPr", "date1904")
        # A library that cannot calculate stores 0 for every formula, and asks for a calculation on opening.
        self._zero_is_unknown = _is_set(book, "calcPr", "fullCalcOnLoad")
        self._strings: list[str] = []
        self._used: set[int] = set()
        self._formats: dict[str | None, Show] = {}

    def read_strings(self, part: str) -> None:
        self._strings = [self._text(item) for item in self._stream(part, "si")]

    def read_unused_strings(self) -> None:
        for index, text in enumerate(self._strings):
            if index not in self._used:
                self._content.aside("text left over from deleted cells", text)

    def read_formats(self, part: str) -> None:
        styles = self._package.tree(part)
        codes = {int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in styles.iter("numFmt")}
        for code in codes.values():
            self._content.aside("number formats", " ".join(re.findall(r'"([^"]{2,})"', code)))
        for index, style in enumerate(styles.iterfind("cellXfs/xf")):
            id = int(style.get("numFmtId", 0))
            if show := shown_as(id, codes.get(id), self._from_1904):
                self._formats[str(index)] = show

    def read_sheet(self, name: str, part: str) -> Table:
        table, row, uncalculated = Table(name, {}, is_sheet=True), 0, []
        for element in self._stream(part, "row", f"{name}, settings"):
            row = int(element.get("r") or row + 1)
            cells = self._cells(element, table, row)
            if row in table.rows:
                raise Unreadable(f"It is damaged: {name} has row {row} twice.")
            if cells:
                table.rows[row] = cells
                uncalculated += [(row, column) for column, cell in cells.items() if cell is None]
        self._content.add_table(table)
        if uncalculated:
            more = f", like {counted(len(uncalculated) - 1, 'other')} on this sheet" if uncalculated[1:] else ""
            reason = f"The formula has no stored value{more}. {RECALCULATE}"
            self._content.gap(table.place(*uncalculated[0]), reason, "value")
        for link in self._package.links(part).values():
            if link.kind == "comments" and not link.external:
                self._comments(self._package.tree(link.target), table)
        return table

    def _cells(self, element: Element, table: Table, row: int) -> dict[int, Cell]:
        namespace = element.tag.removesuffix("row")
        value_tag, formula_tag, text_tag = f"{namespace}v", f"{namespace}f", f"{namespace}is"
        cells: dict[int, Cell] = {}
        column = 0
        for cell in element:
            column = cell_column(address) if (address := cell.get("r")) else column + 1
            kind, stored, formula = cell.get("t"), cell.findtext(value_tag), cell.findtext(formula_tag)
            value: Cell
            if formula:
                self._content.aside(f"{table.place(row, column)}, formula", f"={formula}")
            if formula is not None and self._is_uncalculated(kind, stored):
                value = None
            elif (inline := cell.find(text_tag)) is not None:
                value = self._text(inline)
            elif not stored:
                continue
            elif kind == "s":
                self._used.add(index := int(stored))
                value = self._strings[index]
            elif kind is None or kind == "n":
                show = self._formats.get(cell.get("s", "0"))
                value = show(number(stored)) if show else number(stored)
            else:
                value = ("TRUE" if stored == "1" else "FALSE") if kind == "b" else _unescaped(stored)
            if column in cells:
                raise Unreadable(f"It is damaged: it has {table.place(row, column)} twice.")
            if value != "":
                cells[column] = value
        return cells

    def _is_uncalculated(self, kind: str | None, stored: str | None) -> bool:
        if self._zero_is_unknown:
            return not stored or stored == "0"
        return stored is None or (not stored and kind != "str")

    def _comments(self, root: Element, table: Table) -> None:
        for comment in root.iter("comment"):
            where = f"{table.place(*cell_position(comment.attrib['ref'].partition(':')[0]))}, comment"
            self._content.add(where, _unescaped(take_text(comment, where, self._content)))
        leftovers(root, f"{table.name}, comment", self._content)

    def _text(self, item: Element) -> str:
        if len(item) == 1 and not len(item[0]):
            return _unescaped(item[0].text or "")
        return _unescaped(take_text(without_namespaces(item), "cell text", self._content))

    def _stream(self, part: str, tag: str, rest: str = "") -> Iterator[Element]:
        """Each such element, forgotten once it is read. What else the part holds is then put at the place `rest`."""
        with self._package.xml(part) as stream:
            ending = f"}}{tag}"
            for _, element in iterparse(stream):
                if element.tag.endswith(ending) and (tag != "row" or "Drawing}" not in element.tag):
                    yield element
                    element.clear()
        if rest:
            element[:] = [child for child in element if not child.tag.endswith("}sheetData")]
            for line in without_namespaces(element).iterfind("headerFooter/*"):
                line.text = _PRINT_CODE.sub(lambda code: " | " * (code[0][1] in "LCR"), line.text or "")
            leftovers(element, rest, self._content)


def _unescaped(text: str) -> str:
    return (_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text) if "_x" in text else text).strip()


def _is_set(book: Element, tag: str, name: str) -> bool:
    return any(each.get(name) in ("1", "true") for each in book.iterfind(tag))
