"""What an extractor is, and what it writes to."""

import functools
import io
from collections.abc import Iterable
from decimal import Decimal
from typing import ClassVar, Protocol
from urllib.parse import unquote

from rulewright._core.artifacts import (
    Artifact,
    Cell,
    CellPlaces,
    Chart,
    Extraction,
    Gap,
    Hidden,
    LinePlaces,
    Picture,
    Regions,
    Table,
)
from rulewright._core.errors import RulewrightError
from rulewright._core.limits import limit, over_limit
from rulewright._core.rows import PackedRows

_SHORT = 4


class Extractor(Protocol):
    """Reads one kind of file. If the class is a dataclass, its fields are the options of an `ExtractSpec`."""

    version: ClassVar[str]
    """Change it whenever the same bytes would give other content."""
    media_types: ClassVar[tuple[str, ...]]

    def extract(self, artifact: Artifact, content: "Content") -> None:
        """Put what `artifact.data` holds into `content`. An exception becomes a gap.

        Args:
            artifact: The file.
            content: What collects its text, tables and gaps.
        """


class Unreadable(RulewrightError):
    """The file cannot be read, for a reason that its author can act on."""


class TooLarge(Unreadable):
    """A limit was reached. That ends the reading of the whole artifact."""


class Content:
    """Collects an artifact's text, tables and gaps. `where` is a place in the file, such as "page 2"."""

    def __init__(self, artifact: Artifact, outer: "Content | None" = None) -> None:
        self.artifact = artifact
        self.outer = outer
        self.tables: list[Table] = []
        self.layouts: list[str] = []
        self.charts: list[Chart] = []
        self.pictures: list[Picture] = []
        self.outline: dict[str, list[str]] = {}
        self._text = bytearray()
        self._length = 0
        self._regions = Regions()
        self._asides: dict[tuple[str, str], None] = {}
        self._unread: dict[Gap, None] = {}
        self._room = dict.fromkeys(("unpacked", "text"), limit("artifact_unpacked_bytes"))
        if outer:
            self._room = outer._room

    def add(self, where: str, text: str) -> None:
        """Add a paragraph, or any longer text that reads as one piece.

        Args:
            where: The place in the file, such as `page 2`.
            text: The text. Blank text is left out.
        """
        if text.strip():
            self.spend(len(text), "text")
            self._write(where, text, "\n\n")

    def aside(self, where: str, text: str) -> None:
        """Add text that the file holds beside its content, such as a link's target. It must not leak either.

        Args:
            where: The place in the file, such as `page 2`.
            text: The text. Blank text is left out.
        """
        if text.strip() and (where, text) not in self._asides:
            self.spend(len(text), "text")
            self._asides[where, text] = None

    def add_link(self, where: str, address: str) -> None:
        """An aside as it is written, and as a browser shows it: "Project%20X" names Project X.

        Args:
            where: The place in the file, such as `page 2`.
            address: The link's target.
        """
        self.aside(where, address)
        self.aside(where, unquote(address))

    def table(self, name: str, rows: Iterable[Iterable[Cell]]) -> None:
        """Add a table, and its cells as text.

        Args:
            name: The table's name in findings.
            rows: The cells, row by row.
        """
        self.add_table(Table(name, PackedRows(enumerate(map(_filled, rows), 1))))

    def gap(self, where: str, reason: str, hides: Hidden = "file") -> None:
        """Say what was not read. Rules that find nothing in the rest then abstain.

        Args:
            where: The place in the file, such as `page 2`.
            reason: What was not read, and why.
            hides: What the unread part could have held.
        """
        place = f"{self.artifact.name}, {where}" if where else self.artifact.name
        self._unread[Gap(f"{place}: {reason}", hides)] = None

    def add_lines(self, text: str) -> None:
        """Add plain text, in which findings are placed by line.

        Args:
            text: The text, with its line ends.
        """
        self._regions.begin(LinePlaces())
        for line in io.StringIO(text, newline=""):
            self._regions.add(self._length, self._length + len(line))
            self._append(line)

    def add_table(self, table: Table) -> None:
        """Add a table that is already built, and its cells as text.

        Args:
            table: The table.
        """
        self.tables.append(table)
        self._write_cells(table.rows, CellPlaces(table))

    def spend(self, size: int, of: str = "unpacked") -> None:
        self._room[of] -= size
        if self._room[of] < 0:
            raise TooLarge(over_limit("Its unpacked size in bytes", "artifact_unpacked_bytes"))

    def absorb(self, where: str, inner: "Content") -> None:
        """Take in what was read from a file inside this one."""
        read = inner.finish(None, None)
        for region in read.regions:
            self._asides[f"{where}, {region.where}".removesuffix(", "), read.text[region.start : region.end]] = None
        self.pictures += [picture._replace(where=f"{where}, {picture.where}") for picture in read.pictures]
        for reason, hides in read.unread:
            self.gap("", reason, "object" if hides == "file" else hides)

    def finish(self, extractor: str | None, version: str | None) -> Extraction:
        body_length = self._length
        for table in self.tables:
            if table.formulas:
                self._write_cells(table.formulas, CellPlaces(table, of_formulas=True))
        for where, text in self._asides:
            self._write(where, text, "\n|\n")
        self._asides.clear()
        return Extraction(
            artifact=self.artifact,
            extractor=extractor,
            version=version,
            text=self._text.decode(),
            body_length=body_length,
            regions=self._regions,
            tables=tuple(self.tables),
            layouts=tuple(self.layouts),
            charts=tuple(self.charts),
            pictures=tuple(self.pictures),
            outline=self.outline,
            unread=tuple(sorted(self._unread, key=lambda gap: gap.hides != "file")),
        )

    def _write(self, where: str, text: str, separator: str) -> None:
        if self._length:
            self._append(separator)
        self._regions.begin(where)
        self._regions.add(self._length, self._length + len(text))
        self._append(text)

    def _write_cells(self, rows: PackedRows, places: CellPlaces) -> None:
        # Bars, because rules read across white space, and neighbouring cells must not make a term or a number.
        self._regions.begin(places)
        if self._length:
            self._append("\n")
        note = self._regions.add
        for cells in rows.values():
            texts = [cell if isinstance(cell, str) else cell_text(cell) for cell in cells.values()]
            if not places.of_formulas:  # They were counted as part of the sheet, and `finish` must not fail.
                self.spend(sum(map(len, texts)), "text")
            opening = "\n| " if self._length else "| "
            start = self._length + len(opening)
            for text in texts:
                note(start, start + len(text))
                start += len(text) + 3
            self._append(f"{opening}{' | '.join(texts)} |")

    def _append(self, text: str) -> None:
        self._text += text.encode(errors="replace")  # A file can spell half a surrogate pair.
        self._length += len(text)


def cell_text(cell: Cell) -> str:
    return f"{cell:f}" if isinstance(cell, Decimal) else cell or ""


def _filled(cells: Iterable[Cell]) -> dict[int, Cell]:
    filled: dict[int, Cell] = {}
    for column, cell in enumerate(cells, 1):
        if not isinstance(cell, str):
            filled[column] = None if cell is None else Decimal(str(cell))
        elif text := cell.strip():
            filled[column] = _shared(text) if len(text) < _SHORT else text
    return filled


@functools.lru_cache(maxsize=1 << 14)
def _shared(text: str) -> str:
    """Short cells that are alike share one object, which would otherwise be many times their size."""
    return text


def cause(error: BaseException) -> str:
    """An exception as the reason for a gap."""
    if isinstance(error, RulewrightError):
        return f"{error.message} {error.hint}" if error.hint else error.message
    return f"It is damaged, or its extractor broke ({type(error).__name__}: {str(error)[:200]})."
