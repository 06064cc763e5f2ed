"""Files that an agent hands over, and what was read from them."""

import hashlib
import itertools
import os
import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Any, Literal, NamedTuple

from rulewright._core.errors import RulewrightError
from rulewright._core.files import read_bytes
from rulewright._core.limits import limit
from rulewright._core.parameters import convert, parameter_types
from rulewright._core.rows import Cell as Cell
from rulewright._core.rows import PackedRows

_OFFICE = "application/vnd.openxmlformats-officedocument."
XLSX = f"{_OFFICE}spreadsheetml.sheet"
PPTX = f"{_OFFICE}presentationml.presentation"
DOCX = f"{_OFFICE}wordprocessingml.document"
UNKNOWN = "application/octet-stream"

# Not `mimetypes`: its answers depend on the machine.
_SUFFIXES = {
    XLSX: "xlsx xlsm xltx xltm",
    PPTX: "pptx pptm ppsx potx",
    DOCX: "docx docm dotx",
    "application/pdf": "pdf",
    "application/rtf": "rtf",
    "application/json": "json jsonl",
    "text/csv": "csv tsv",
    "text/html": "html htm xhtml",
    "text/plain": "txt md markdown log sql yaml yml",
    "image/svg+xml": "svg",
    "image/jpeg": "jpg jpeg",
    "image/tiff": "tif tiff",
    **{f"image/{name}": name for name in ("png", "gif", "webp", "bmp", "heic", "avif", "emf", "wmf")},
}
_BY_SUFFIX = {f".{suffix}": media_type for media_type, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_SIGNATURES = {
    b"%PDF-": "application/pdf",
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"{\\rtf": "application/rtf",
}
_CONTAINERS = {b"PK\x03\x04": "application/zip", b"\xd0\xcf\x11\xe0": "application/x-ole-storage"}
_MAIN_PARTS = {b"xl/workbook.xml": XLSX, b"ppt/presentation.xml": PPTX, b"word/document.xml": DOCX}
_GAPS_SHOWN = 5


def media_type_of(name: str, data: bytes) -> str:
    """The bytes decide where they can, and otherwise the name does."""
    named = _BY_SUFFIX.get(PurePath(name).suffix.lower())
    if container := _CONTAINERS.get(data[:4]):
        directory = data[-(1 << 16) :]
        inner = next((kind for part, kind in _MAIN_PARTS.items() if part in directory), container)
        return named if named in (XLSX, PPTX, DOCX) else inner
    return next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), named or UNKNOWN)


@dataclass(frozen=True, kw_only=True)
class Artifact:
    """A file's bytes, fixed when it was read. Make one with `from_path` or `from_bytes`."""

    name: str
    media_type: str
    size: int
    sha256: str
    """In hexadecimal. Empty for a file on disk that is over the size limit, and so was not read."""
    data: bytes = field(repr=False, compare=False)

    @classmethod
    def from_path(
        cls, path: str | os.PathLike[str], *, name: str | None = None, media_type: str | None = None
    ) -> "Artifact":
        """Read the file now. Later changes to it do not reach the rules.

        Args:
            path: The file.
            name: What rules and findings call it. By default, the file's name.
            media_type: What kind of file it is. By default, its name and bytes decide.
        """
        most = limit("artifact_bytes")
        name = name or Path(path).name
        data = read_bytes(path, most)
        if len(data) <= most:
            return cls.from_bytes(data, name=name, media_type=media_type)
        size = max(Path(path).stat().st_size, len(data))
        return cls(name=name, media_type=media_type or media_type_of(name, data), size=size, sha256="", data=b"")

    @classmethod
    def from_bytes(cls, data: bytes, *, name: str = "artifact", media_type: str | None = None) -> "Artifact":
        """An artifact from a file that is held in memory.

        Args:
            data: The file's bytes.
            name: What rules and findings call it.
            media_type: What kind of file it is. By default, its name and bytes decide.
        """
        if not isinstance(data, bytes | bytearray | memoryview):
            hint = "Encode text first, or give a path to Artifact.from_path."
            raise RulewrightError(f"An artifact is bytes, not {type(data).__name__}.", code="artifact.type", hint=hint)
        data = bytes(data)
        media_type = media_type.partition(";")[0].strip().lower() if media_type else media_type_of(name, data)
        return cls(name=name, media_type=media_type, size=len(data), sha256=hashlib.sha256(data).hexdigest(), data=data)

    def matches(self, pattern: str | None) -> bool:
        """True for its own name, a pattern such as `*.xlsx` in any letter case, or None."""
        return pattern is None or pattern == self.name or fnmatchcase(self.name.lower(), pattern.lower())

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "media_type": self.media_type, "size": self.size, "sha256": self.sha256}


@dataclass(frozen=True)
class ExtractSpec:
    """Which extractor reads which artifacts, and with what options. The first spec that applies is used.

    Attributes:
        extractor: The extractor's name.
        artifact: A name, or a pattern such as `*.dat`. By default, every artifact of a media type that the extractor
            reads.
        options: The extractor's own options.

    Example:
        from rulewright import ExtractSpec

        spec = ExtractSpec("text", artifact="*.dat")
    """

    extractor: str
    _: KW_ONLY
    artifact: str | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, annotation in parameter_types(ExtractSpec).items():
            object.__setattr__(self, name, convert(getattr(self, name), annotation, f'The "{name}" of an ExtractSpec'))


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    rows: PackedRows = field(default_factory=PackedRows, repr=False)
    is_sheet: bool = False
    formulas: PackedRows = field(default_factory=PackedRows, repr=False)
    """In a sheet, the formulas behind its cells."""

    def place(self, row: int, column: int) -> str:
        if not self.is_sheet:
            return f"{self.name}, row {row}, column {column}".removeprefix(", ")
        letters = ""
        while column:
            column, letter = divmod(column - 1, 26)
            letters = chr(ord("A") + letter) + letters
        sheet = self.name if re.fullmatch(r"\w+", self.name) else "'" + self.name.replace("'", "''") + "'"
        return f"{sheet}!{letters}{row}"


class Chart(NamedTuple):
    where: str
    title: str
    series: list[tuple[str, list[tuple[str, Cell]]]]
    """Each series' name, with its categories and their values. A point that is not drawn has the value ""."""


class Picture(NamedTuple):
    where: str
    """Empty if the picture is the artifact itself."""
    format: str
    width: int
    height: int
    sharpness: float
    contrast: float
    has_location: bool
    exif: Mapping[str, str]


Hidden = Literal["file", "object", "picture", "text", "value"]


class Gap(NamedTuple):
    reason: str
    hides: Hidden
    """What is unknown: anything in the file, an embedded object, a picture, some text, or a formula's value."""


class Region(NamedTuple):
    where: str
    start: int
    end: int


class CellPlaces(NamedTuple):
    """Names a run of regions after a table's cells, or after the formulas behind them."""

    table: Table
    of_formulas: bool = False

    def name(self, index: int) -> str:
        if self.of_formulas:
            return f"{self.table.place(*self.table.formulas.position(index))}, formula"
        return self.table.place(*self.table.rows.position(index))


class LinePlaces:
    """Names a run of regions as the lines of a text."""

    def name(self, index: int) -> str:
        return f"line {index + 1}"


Places = str | CellPlaces | LinePlaces


class Regions:
    """Where each stretch of a text stands in its file. A workbook has millions, so cells are named only on demand."""

    def __init__(self) -> None:
        self._starts = array("I")
        self._ends = array("I")
        self._places: list[Places] = []
        self._firsts = array("I")

    def begin(self, places: Places) -> None:
        """Say how the regions that are added from now on are named."""
        self._places.append(places)
        self._firsts.append(len(self._starts))

    def add(self, start: int, end: int) -> None:
        self._starts.append(start)
        self._ends.append(end)

    def at(self, offset: int) -> Region:
        return self[max(bisect_right(self._starts, offset) - 1, 0)]

    def column_at(self, offset: int) -> tuple[Table, int] | None:
        """The table and the column of the cell at an offset, if a cell is there."""
        index = bisect_right(self._starts, offset) - 1
        if index < 0 or offset >= self._ends[index]:
            return None
        run = bisect_right(self._firsts, index) - 1
        places = self._places[run]
        if not isinstance(places, CellPlaces) or places.of_formulas:
            return None
        return places.table, places.table.rows.columns[index - self._firsts[run]]

    def outside_tables(self) -> Iterator[Region]:
        bounds = itertools.pairwise([*self._firsts, len(self)])
        for places, (first, end) in zip(self._places, bounds, strict=False):
            if not isinstance(places, CellPlaces):
                yield from map(self.__getitem__, range(first, end))

    def __getitem__(self, index: int) -> Region:
        run = bisect_right(self._firsts, index) - 1
        places = self._places[run]
        where = places if isinstance(places, str) else places.name(index - self._firsts[run])
        return Region(where, self._starts[index], self._ends[index])

    def __len__(self) -> int:
        return len(self._starts)

    def __iter__(self) -> Iterator[Region]:
        return map(self.__getitem__, range(len(self)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Extraction:
    """What one extractor read from one artifact, and what it could not read."""

    artifact: Artifact
    extractor: str | None
    version: str | None
    text: str = field(repr=False)
    """The body, and after it the asides: what the file holds beside its content, such as formulas and deleted text."""
    body_length: int = field(repr=False)
    regions: Regions = field(repr=False)
    tables: tuple[Table, ...] = field(repr=False)
    layouts: tuple[str, ...] = field(repr=False)
    """Each page of a PDF, with its words where they are drawn."""
    charts: tuple[Chart, ...] = field(repr=False)
    pictures: tuple[Picture, ...] = field(repr=False)
    outline: Mapping[str, list[str]] = field(repr=False)
    """The names of its "sheets", "slides", "pages" and "headings", for those that its format has."""
    unread: tuple[Gap, ...]

    @property
    def body(self) -> str:
        return self.text[: self.body_length]

    @property
    def gaps(self) -> tuple[str, ...]:
        """Why some of the file could not be read. A rule that finds nothing in the rest has not decided."""
        reasons = [gap.reason for gap in self.unread]
        more = len(reasons) - _GAPS_SHOWN
        return (*reasons[:_GAPS_SHOWN], f"{more:,} more parts were not read.") if more > 1 else tuple(reasons)

    def locate(self, span: tuple[int, int] | None) -> str:
        """The place of a span of `text`, such as `report.xlsx, Sheet2!C40`.

        Args:
            span: Start and end in code points, or None for the whole file.
        """
        return self.place(self.regions.at(span[0]).where if span and self.regions else "")

    def place(self, where: str) -> str:
        return f"{self.artifact.name}, {where}" if where else self.artifact.name

    def to_dict(self) -> dict[str, Any]:
        return {
            "artifact": self.artifact.name,
            "sha256": self.artifact.sha256,
            "extractor": self.extractor,
            "version": self.version,
            "text_sha256": hashlib.sha256(self.text.encode()).hexdigest(),
            "gaps": list(self.gaps),
        }
