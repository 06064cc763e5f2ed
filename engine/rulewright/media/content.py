"""What an extractor is, and what it writes to."""

import io
from collections.abc import Iterable
from decimal import Decimal
from typing import ClassVar, Protocol
from urllib.parse import unquote

from rulewright.core.artifacts import Artifact, Cell, Chart, Extraction, Gap, Hidden, Picture, Regions, Table
from rulewright.core.errors import RulewrightError
from rulewright.core.limits import limit, over_limit


class Extractor(Protocol):
    """Reads one kind of file. If the class is a dataclass, its fields are the options of an `ExtractSpec`."""

    version: ClassVar[str]
    """Change it whenever the same bytes would give other content."""
    media_types: ClassVar[tuple[str, ...]]

    def extract(self, artifact: Artifact, content: "Content") -> None:
        """Put what `artifact.data` holds into `content`. An exception becomes a gap."""


class Unreadable(RulewrightError):
    """The file cannot be read, for a reason that its author can act on."""


class TooLarge(Unreadable):
    """A limit was reached. That ends the reading of the whole artifact."""


class Content:
    """Collects an artifact's text, tables and gaps. `where` is a place in the file, such as "page 2"."""

    def __init__(self, artifact: Artifact, outer: "Content | None" = None) -> None:
        self.artifact, self.outer = artifact, outer
        self.tables: list[Table] = []
        self.charts: list[Chart] = []
        self.pictures: list[Picture] = []
        self.outline: dict[str, list[str]] = {}
        self._text, self._regions = io.StringIO(newline=""), Regions()
        self._asides: dict[tuple[str, str], None] = {}
        self._unread: dict[Gap, None] = {}
        self._room = dict.fromkeys(("unpacked", "text"), limit("artifact_unpacked_bytes"))
        if outer:
            self._room = outer._room

    def add(self, where: str, text: str) -> None:
        """Add a paragraph, or any longer text that reads as one piece."""
        if text.strip():
            self.spend(len(text), "text")
            self._write(where, text)

    def aside(self, where: str, text: str) -> None:
        """Add text that the file holds beside its content, such as a link's target. It must not leak either."""
        if text.strip() and (where, text) not in self._asides:
            self.spend(len(text), "text")
            self._asides[where, text] = None

    def add_link(self, where: str, address: str) -> None:
        """An aside as it is written, and as a browser shows it: "Project%20X" names Project X."""
        self.aside(where, address)
        self.aside(where, unquote(address))

    def table(self, name: str, rows: Iterable[Iterable[Cell]]) -> None:
        """Add a table, and its cells as text."""
        self.add_table(Table(name, {row: cells for row, cells in enumerate(map(_filled, rows), 1) if cells}))

    def gap(self, where: str, reason: str, hides: Hidden = "file") -> None:
        """Say what was not read. Rules that find nothing in the rest then abstain."""
        place = f"{self.artifact.name}, {where}" if where else self.artifact.name
        self._unread[Gap(f"{place}: {reason}", hides)] = None

    def add_lines(self, text: str) -> None:
        for number, line in enumerate(io.StringIO(text, newline=""), 1):
            self._write(f"line {number}", line, "")

    def add_table(self, table: Table) -> None:
        self.tables.append(table)
        # Bars, because rules read across white space, and neighbouring cells must not make a term or a number.
        write, note = self._text.write, self._regions.add
        at = self._text.tell()
        at += write("\n" if at else "")
        for row, cells in table.rows.items():
            texts = {column: cell_text(cell) for column, cell in cells.items()}
            self.spend(sum(map(len, texts.values())), "text")
            write(("\n| " if at else "| ") + " | ".join(texts.values()) + " |")
            at += 3 if at else 2
            for column, text in texts.items():
                note(at, at + len(text), table, row, column)
                at += len(text) + 3
            at -= 1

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
        body_length = self._text.tell()
        for where, text in self._asides:
            self._write(where, text, "\n|\n")
        self._asides.clear()
        return Extraction(
            artifact=self.artifact,
            extractor=extractor,
            version=version,
            text=self._text.getvalue().encode(errors="replace").decode(),  # A file can spell half a surrogate pair.
            body_length=body_length,
            regions=self._regions,
            tables=tuple(self.tables),
            charts=tuple(self.charts),
            pictures=tuple(self.pictures),
            outline=self.outline,
            unread=tuple(sorted(self._unread, key=lambda gap: gap.hides != "file")),
        )

    def _write(self, where: str, text: str, separator: str = "\n\n") -> None:
        if self._text.tell():
            self._text.write(separator)
        start = self._text.tell()
        self._regions.add(start, start + self._text.write(text), where)


def cell_text(cell: Cell) -> str:
    return f"{cell:f}" if isinstance(cell, Decimal) else cell or ""


def _filled(cells: Iterable[Cell]) -> dict[int, Cell]:
    kept = (cell.strip() if isinstance(cell, str) else None if cell is None else Decimal(str(cell)) for cell in cells)
    return {column: cell for column, cell in enumerate(kept, 1) if cell != ""}


def cause(error: BaseException) -> str:
    """An exception as the reason for a gap."""
    if isinstance(error, RulewrightError):
        return f"{error.message} {error.hint}" if error.hint else error.message
    return f"It is damaged, or its extractor broke ({type(error).__name__}: {str(error)[:200]})."
