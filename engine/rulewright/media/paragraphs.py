"""Paragraphs and tables, which Word, slides and drawings all write in nearly the same way.

Text is taken out of the tree as it is read, so that `leftovers` finds exactly what no reader knew about.
"""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from rulewright.core.artifacts import Cell, Table
from rulewright.media.content import Content

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_ASIDES = {"del": "deleted text", "moveFrom": "deleted text", "instrText": "field", "rPh": "reading", "rt": "reading"}
_WORDED = {
    *("descr", "title", "tooltip", "alt", "author", "instr", "string", "display", "displayName", "displayText"),
    *("userId", "prompt", "promptTitle", "error", "errorTitle", "v", "caption", "connection", "command", "userName"),
}
_NAMED = {"author", "cmAuthor", "definedName", "section", "cacheField", "property", "scenario"}
_LABELLED = {"cNvPr", "docPr", "bookmarkStart"}
_GENERATED_NAME = re.compile(r"_.*|.*(?:\d|Placeholder)|Title|Subtitle", re.I)
_VALUED = {
    "lvlText",
    "docVar",
    "alias",
    "default",
    "listEntry",
    "tag",
    "tblCaption",
    "tblDescription",
    "filter",
    "inputCells",
}
_NOT_WORDS = re.compile(r"-?\d{0,3}|true|false|\{[\dA-F-]{36}\}|\d{4}-\d\d-\d\dT[\d:.]+Z?", re.I)
_GEOMETRY_AND_SETTINGS = {
    "align",
    "attrName",
    "formatCode",
    "ClientData",
    "revision",
    "posOffset",
    "from",
    "to",
    "pctWidth",
    "pctHeight",
    "sqref",
}


class Flow:
    """Reads the paragraphs and tables under an element into a Content."""

    def __init__(self, content: Content, where: str, *, aside: bool = False) -> None:
        self._content, self._where, self._aside = content, where, aside
        self._counts: Counter[str] = Counter()

    def read(self, element: Element) -> None:
        for block in find(element, "p", "tbl"):
            if block.tag == "tbl" and not self._aside:
                self._table(block)
                continue
            for paragraph in find(block, "p") if block.tag == "tbl" else [block]:
                where = self._where or self._next("paragraph")
                add = self._content.aside if self._aside else self._content.add
                add(where, take_text(paragraph, where, self._content))
                self._boxes(paragraph, where)

    def _next(self, noun: str) -> str:
        self._counts[noun] += 1
        return f"{self._where}, {noun} {self._counts[noun]}".removeprefix(", ")

    def _boxes(self, paragraph: Element, where: str) -> None:
        for box in find(paragraph, "txbxContent", "txBody"):
            Flow(self._content, f"{where}, text box", aside=self._aside).read(box)

    def _table(self, element: Element) -> None:
        table, inner = Table(self._next("table"), {}), []
        for row, row_element in enumerate(find(element, "tr"), 1):
            cells: dict[int, Cell] = {}
            column = 1 + _count(row_element, "trPr/gridBefore", 0)
            for cell in find(row_element, "tc"):
                where, blocks = table.place(row, column), list(find(cell, "p", "tbl"))
                lines = [take_text(block, where, self._content) for block in blocks if block.tag == "p"]
                if text := "\n".join(lines).strip():
                    cells[column] = text
                inner += [(block, where) for block in blocks]
                column += max(_count(cell, "tcPr/gridSpan", 1), 1)
            if cells:
                table.rows[row] = cells
        self._content.add_table(table)
        for block, where in inner:
            if block.tag == "tbl":
                self._table(block)
            else:
                self._boxes(block, where)


def find(element: Element, *tags: str) -> Iterator[Element]:
    """The outermost descendants with these tags. What is there only for older programs repeats the rest."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag != "Fallback":
            yield from find(child, *tags)


def shown_text(element: Element) -> str:
    """The element's paragraphs on one line, left in the tree."""
    paragraphs = [element] if element.tag == "p" else find(element, "p")
    runs = ([*(run for run, aside in _runs(each, "") if not aside), Element("br")] for each in paragraphs)
    return " ".join("".join(_CHARACTERS.get(run.tag) or run.text or "" for each in runs for run in each).split())


def take_text(paragraph: Element, where: str, content: Content) -> str:
    """The text that a reader sees, with its runs joined. Deleted and hidden text go to the asides."""
    pieces: dict[str, list[str]] = {"": []}
    last = ""
    for run, aside in _runs(paragraph, ""):
        stretch = pieces.setdefault(aside, [])
        if aside and aside != last and stretch:
            stretch.append(" | ")
        stretch.append(_CHARACTERS.get(run.tag) or run.text or "")
        run.text, last = None, aside
    shown = "".join(pieces.pop(""))
    for aside, stretch in pieces.items():
        content.aside(f"{where}, {aside}", "".join(stretch))
    return shown


def _runs(element: Element, aside: str) -> Iterator[tuple[Element, str]]:
    for child in element:
        if child.tag in ("t", "delText", "instrText") or child.tag in _CHARACTERS:
            yield child, aside or _ASIDES.get(child.tag, "")
        elif child.tag not in ("pPr", "rPr", "txbxContent", "txBody", "Fallback"):
            hidden = any(mark.get("val") not in ("0", "false", "off") for mark in child.iterfind("rPr/vanish"))
            yield from _runs(child, aside or _ASIDES.get(child.tag) or ("hidden text" if hidden else ""))


def _count(element: Element, path: str, default: int) -> int:
    found = element.find(path)
    return default if found is None else int(found.get("val", default))


def leftovers(element: Element, where: str, content: Content, *, every_attribute: bool = False) -> None:
    """Whatever else reads as words: alternative text, authors, prompts, and elements that no reader took."""
    if element.tag in _GEOMETRY_AND_SETTINGS:
        return
    if element.tag == "p":
        content.aside(where, take_text(element, where, content))
    texts = [element.text or "", element.tail or ""]
    for name, value in element.attrib.items():
        own = (name == "name" and element.tag in _NAMED) or (name == "val" and element.tag in _VALUED)
        own |= name == "name" and element.tag in _LABELLED and not _GENERATED_NAME.fullmatch(value)
        if every_attribute or own or name in _WORDED:
            texts.append(value)
    for text in texts:
        if text and not _NOT_WORDS.fullmatch(text.strip()):
            content.aside(where, text)
    for child in element:
        leftovers(child, where, content, every_attribute=every_attribute)
