"""Plain text, and the headings and tables of Markdown."""

import io
import re
from collections.abc import Iterator

from rulewright._core.artifacts import Artifact, Cell, Table
from rulewright._core.files import decode
from rulewright._core.rows import PackedRows
from rulewright.media._content import Content, Unreadable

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
    count = 0
    previous: dict[int, Cell] = {}
    table: Table | None = None
    number = 0
    for line in io.StringIO(text, newline=None):
        texts = _BAR.split(line.strip().removeprefix("|")) if "|" in line else []
        cells: dict[int, Cell] = {at: cell for at, each in enumerate(texts, 1) if (cell := each.strip(" \t*_`"))}
        if cells and all(_RULE.fullmatch(str(cell)) for cell in cells.values()):
            if table is None:
                count += 1
                number = 1
                table = Table(f"table {count}", PackedRows([(number, previous)]))
        elif table and texts:
            number += 1
            table.rows.append(number, cells)
        elif table:
            yield table
            table = None
        previous = cells
    if table:
        yield table


def text_of(artifact: Artifact) -> str:
    if b"\0" in artifact.data:
        raise Unreadable("This is not UTF-8 text.", hint="Save the file as UTF-8.")
    return decode(artifact.data, artifact.name)
