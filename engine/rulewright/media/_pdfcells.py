"""Keeping the cells of a PDF's tables apart. A PDF has no cells, only words with room between them."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from rulewright.media._pdfdamage import listening

# Justified prose stretches its spaces too, so words need more room between them than figures do.
_BORDER = re.compile(r"(?<=\S) {6,}+(?=\S)|(?<=\d) {3,}+(?=\d)")
_FIGURE = re.compile(r"[\W\d]+")
_LONGEST_PAGE = 200_000


def layout_of(text: str, page: Any) -> str:
    """The page's lines as they are drawn. Without them the cells stay joined, which hides nothing."""
    if text and len(text) <= _LONGEST_PAGE:
        with contextlib.suppress(Exception), listening():
            return str(page.extract_text(extraction_mode="layout", layout_mode_space_vertically=False))
    return ""


def with_cells_apart(text: str, layout: str) -> str:
    """The page's text, with a bar wherever its layout shows that one cell ends and the next begins."""
    if not layout:
        return text
    places = [at for at, character in enumerate(text) if not character.isspace()]
    letters = "".join(text.split())
    borders: set[int] = set()
    end = 0
    for cells in _rows(layout):
        row = "".join(cells)
        if (start := letters.find(row, end)) < 0 and (start := letters.find(row)) < 0:
            continue  # Columns of prose, which the text gives one after the other.
        end = start
        for cell in cells:
            end += len(cell)
            borders.add(places[end - 1])
        if not _FIGURE.fullmatch(cells[-1]):  # Its words may go on in the next line.
            borders.discard(places[end - 1])
    return "".join(f"{character} | " if at in borders else character for at, character in enumerate(text))


def _rows(layout: str) -> Iterator[list[str]]:
    """Each line of several cells, without its spaces."""
    for line in layout.splitlines():
        cells = list(filter(None, ("".join(cell.split()) for cell in _BORDER.split(line))))
        if len(cells) > 1:
            yield cells
