"""Tables in a PDF. It has no cells, so they are told from lines with room between their words."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rulewright._core.artifacts import Cell, Extraction, Table
from rulewright._core.rows import PackedRows
from rulewright.checks._media.figures import figure
from rulewright.checks._media.labels import total_role

_CELL = re.compile(r"(?:[$€£¥] ++(?=[\d(]))?\S++(?: \S++)*+")
_LABELLED_FIGURE = re.compile(r"^[^\w\n]{0,3}([^\W\d][^\n\d]{1,40})\s*\d", re.M)
_IN_A_SENTENCE = re.compile(r"\b(?:is|are|was|were|of|by|reached|(?:came|rose|fell|grew)(?: to)?)\W*\Z")
_YEAR = re.compile(r"(?:19|20)\d\d")
_WORD = re.compile(r"[^\W\d]+")


class _Block(NamedTuple):
    """Lines of several cells that follow each other."""

    pages: list[int]
    rows: list[list[str]]

    @property
    def width(self) -> int:
        return max(map(len, self.rows))


def drawn_tables(layouts: Sequence[str]) -> Iterator[tuple[Table, bool]]:
    """Each table, and whether it surely is as it was read. One that is not can confirm a total, and cannot fail it."""
    blocks = [block for block in _blocks(layouts) if not all(map(_is_header, block.rows))]
    # A label that wraps, or a heading, breaks a table into a part with the header and parts without.
    broken = {block.width for block in blocks if not _is_header(block.rows[0])}
    headers = Counter(tuple(block.rows[0]) for block in blocks)
    for block in blocks:
        width = block.width
        is_whole = len(block.pages) == 1 and width not in broken and headers[tuple(block.rows[0])] == 1
        is_sure = is_whole and len(block.rows) > 2 and all(len(row) == width for row in block.rows)
        rows = PackedRows(enumerate((_cells(row, width) for row in block.rows), 1))
        yield Table(f"page {block.pages[0]}, table", rows), is_sure


def _blocks(layouts: Sequence[str]) -> list[_Block]:
    blocks: list[_Block] = []
    for page, layout in enumerate(layouts, 1):
        is_open = False
        for line in filter(str.strip, layout.splitlines()):
            row = [" ".join(cell.split()) for cell in _CELL.findall(line)]
            if len(row) < 2:
                is_open = False
                continue
            last = blocks[-1] if blocks else None
            if last and last.pages[-1] == page - 1 and _carries_on(last, row):
                last.pages.append(page)
            elif not last or not is_open or (_is_header(row) and len(row) != len(last.rows[-1])):
                blocks.append(_Block([page], []))
            blocks[-1].rows.append(row)
            is_open = True
    return blocks


def _carries_on(block: _Block, row: list[str]) -> bool:
    """Whether the first row of a page belongs to the last table of the page before."""
    return row == block.rows[0] or (len(row) == len(block.rows[-1]) and not _is_header(row))


def _is_header(row: list[str]) -> bool:
    return all(figure(cell) is None or _YEAR.fullmatch(cell) for cell in row)


def _cells(row: list[str], width: int) -> dict[int, Cell]:
    """A short row, such as a subtotal, has its label on the left and its figures on the right."""
    return {1: row[0], **dict(enumerate(row[1:], width - len(row) + 2))}


def stated_totals(file: Extraction) -> Counter[str]:
    """The labels of the lines of a PDF or picture that give a total."""
    if file.extractor not in ("pdf", "image"):
        return Counter()
    labels = (line[1].strip(" |\n") for line in _LABELLED_FIGURE.finditer(file.body))
    return Counter(_letters(each) for each in labels if total_role(each) != "data" and not _IN_A_SENTENCE.search(each))


def total_labels(table: Table) -> Counter[str]:
    cells = (cell for row, cells in table.rows.items() if row > 1 for cell in cells.values() if isinstance(cell, str))
    return Counter(_letters(cell) for cell in cells if total_role(cell) != "data")


def _letters(label: str) -> str:
    """Those before the first digit."""
    return "".join(_WORD.findall(re.split(r"\d", label)[0]))
