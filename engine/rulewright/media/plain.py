"""Plain text, and the headings and tables of Markdown."""

import re
from collections.abc import Iterator

from rulewright.core.artifacts import Artifact, Cell, Table
from rulewright.core.files import decode
from rulewright.media.content import Content, Unreadable

_HEADING = re.compile(r"^#{1,6} +(.*)", re.M)
_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r":?-+:?")


class PlainText:
    version = "1"
    media_types = ("text/plain", "text/markdown", "application/json")

    def extract(self, artifact: Artifact, content: Content) -> None:
        text = text_of(artifact)
        content.outline["headings"] = [heading.strip("# \r") for heading in _HEADING.findall(text)]
        content.add_lines(text)
        content.tables += _tables(text)


def _tables(text: str) -> Iterator[Table]:
    """A table is a run of lines with bars, from the one above its rule of dashes."""
    count, previous = 0, list[str]()
    rows: list[list[str]] = []
    for line in [*text.splitlines(), ""]:
        cells = [cell.strip(" \t*_`") for cell in _BAR.split(line.strip().removeprefix("|"))] if "|" in line else []
        if any(cells) and all(_RULE.fullmatch(cell) for cell in cells if cell) and (rows or previous):
            rows = rows or [previous]
        elif rows and cells:
            rows.append(cells)
        elif rows:
            count += 1
            filled: list[dict[int, Cell]] = [{at: cell for at, cell in enumerate(row, 1) if cell} for row in rows]
            yield Table(f"table {count}", {number: row for number, row in enumerate(filled, 1) if row})
            rows = []
        previous = cells


def text_of(artifact: Artifact) -> str:
    if b"\0" in artifact.data:
        raise Unreadable("This is not UTF-8 text.", hint="Save the file as UTF-8.")
    return decode(artifact.data, artifact.name)
