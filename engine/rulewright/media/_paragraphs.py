"""Paragraphs and tables, which Word, slides and drawings all write in nearly the same way.

Text is taken out of the tree as it is read, so that `leftovers` finds exactly what no reader knew about.
"""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from rulewright._core.artifacts import Cell, Table
from rulewright.media._content import Content

# Attributes that the reader of Word documents gives a run, once it has applied the styles.
HIDDEN = "rulewright:hidden"
SUPERSCRIPT = "rulewright:superscript"

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_ASIDES = {"del": "deleted text", "moveFrom": "deleted text", "instrText": "field", "rPh": "reading", "rt": "reading"}
_RAISED = str.maketrans("0123456789()abcdefg,", "⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾ᵃᵇᶜᵈᵉᶠᵍ˒")
_NOTE_MARK = re.compile(r"\(?(?:\d{1,2}(?:,\d{1,2}){0,3}|[a-g])\)?")
_NOT_RUNS = ("pPr", "rPr", "txbxContent", "txBody", "Fallback")


class Flow:
    """Reads the paragraphs and tables under an element into a Content."""

    def __init__(self, content: Content, where: str, *, aside: bool = False) -> None:
        self._content = content
        self._where = where
        self._aside = aside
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
        table = Table(self._next("table"))
        inner: list[tuple[Element, str]] = []
        for row, row_element in enumerate(find(element, "tr"), 1):
            cells: dict[int, Cell] = {}
            column = 1 + _count(row_element, "trPr/gridBefore", 0)
            for cell in find(row_element, "tc"):
                where = table.place(row, column)
                blocks = list(find(cell, "p", "tbl"))
                lines = [take_text(block, where, self._content) for block in blocks if block.tag == "p"]
                if text := "\n".join(lines).strip():
                    cells[column] = text
                inner += [(block, where) for block in blocks]
                column += max(_count(cell, "tcPr/gridSpan", 1), 1)
            table.rows.append(row, cells)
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
        run.text = None
        last = aside
    shown = "".join(pieces.pop(""))
    for aside, stretch in pieces.items():
        content.aside(f"{where}, {aside}", "".join(stretch))
    return shown


def _runs(element: Element, aside: str) -> Iterator[tuple[Element, str]]:
    for child in element:
        if child.tag in ("t", "delText", "instrText") or child.tag in _CHARACTERS:
            yield child, aside or _ASIDES.get(child.tag, "")
        elif child.tag not in _NOT_RUNS:
            if is_raised(child):
                for text in child.iterfind("t"):
                    text.text = raised(text.text or "")
            own = "hidden text" if child.get(HIDDEN) else _ASIDES.get(child.tag, "")
            yield from _runs(child, aside or own)


def is_raised(run: Element) -> bool:
    """Whether a run of Word, of a slide or of a cell is a superscript."""
    if run.get(SUPERSCRIPT):
        return True
    if (properties := run.find("rPr")) is None:
        return False
    alignment = properties.find("vertAlign")
    if alignment is not None:
        return alignment.get("val") == "superscript"
    return properties.get("baseline", "0")[:1] not in "-0"


def raised(text: str) -> str:
    """A superscript that is the mark of a note, in characters that do not join the figure before it."""
    return text.translate(_RAISED) if _NOTE_MARK.fullmatch(text.strip()) else text


def _count(element: Element, path: str, default: int) -> int:
    found = element.find(path)
    return default if found is None else int(found.get("val", default))
