"""HTML and SVG. Nothing is fetched and no script runs."""

import base64
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import ClassVar
from urllib.parse import unquote

from rulewright._core.artifacts import Artifact, Cell, Table
from rulewright._core.rows import PackedRows
from rulewright.media._content import Content
from rulewright.media._images import ReadsPictures
from rulewright.media._paragraphs import raised
from rulewright.media._plain import text_of
from rulewright.media._stylesheet import StyleSheet

_HEADINGS = {f"h{level}" for level in range(1, 7)}
_BLOCKS = _HEADINGS | {
    *("address", "article", "aside", "blockquote", "body", "button", "caption", "dd", "desc", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "nav", "ol"),
    *("option", "p", "pre", "section", "summary", "table", "td", "text", "textarea", "th", "title", "tr", "ul"),
}
_UNSHOWN = ("script", "style", "template")
# Attributes that only lay out or draw. Every other one is read, whatever its name.
_LAYOUT = {
    *("class", "style", "lang", "xml:lang", "dir", "type", "rel", "charset", "http-equiv", "role", "scope", "target"),
    *("width", "height", "colspan", "rowspan", "align", "valign", "border", "cellpadding", "cellspacing", "bgcolor"),
    *("color", "face", "size", "d", "points", "viewbox", "transform", "fill", "stroke", "version", "font-family"),
    *("x", "y", "x1", "x2", "y1", "y2", "cx", "cy", "dx", "dy", "r", "rx", "ry", "clip-path", "integrity", "sdnum"),
}
_INLINE_FILE = re.compile(r"\bdata:([\w.+-]+/[\w.+-]+)?(?:; ?[\w=.-]+){0,4}?(?:;base64,([\w+/=%\r\n]*)|,)", re.I)
_FONT = re.compile("font|woff", re.I)
_VOID = ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr")
_WIDEST = 1000


@dataclass(frozen=True, kw_only=True)
class WebPage(ReadsPictures):
    version: ClassVar[str] = "2"
    media_types: ClassVar[tuple[str, ...]] = ("text/html", "application/xhtml+xml", "image/svg+xml")

    def extract(self, artifact: Artifact, content: Content) -> None:
        text = text_of(artifact)
        _Parser(self, content, StyleSheet(text)).read(text)


@dataclass
class _Grid:
    name: str
    is_hidden: bool
    rows: dict[int, dict[int, Cell]] = field(default_factory=dict)
    row: int = 0
    column: int = 0
    width: int = 1
    taken_until: dict[int, int] = field(default_factory=dict)
    """For each column, the last row that a cell from above covers."""
    cell: list[str] | None = None

    def open_cell(self, attributes: dict[str, str]) -> None:
        self.close_cell()
        self.column += self.width
        while self.taken_until.get(self.column, -1) >= self.row:
            self.column += 1
        self.width, height = (_span(attributes.get(name, "")) for name in ("colspan", "rowspan"))
        if height > 1:
            self.taken_until |= dict.fromkeys(range(self.column, self.column + self.width), self.row + height - 1)
        self.cell = []

    def close_cell(self) -> None:
        if self.cell:
            cells = self.rows.setdefault(max(self.row, 1), {})
            cells[self.column] = "\n".join(self.cell)
        self.cell = None


class _Parser(HTMLParser):
    def __init__(self, options: ReadsPictures, content: Content, styles: StyleSheet) -> None:
        super().__init__()
        self._options = options
        self._content = content
        self._styles = styles
        self._headings = content.outline.setdefault("headings", [])
        self._pieces: list[str] = []
        self._hidden: list[str] = []
        self._line = 1
        self._tables = 0
        self._in_heading = False
        self._in_superscript = False
        self._grids: list[_Grid] = []
        self._unshown: list[str] = []
        """The element that hides what is being read, once for each of its kind that is open."""

    def read(self, text: str) -> None:
        self.feed(f"{text}\n")
        # What an unclosed tag or comment swallowed. `close()` would parse it again from every "<", in quadratic time.
        self._content.aside(f"line {self.getpos()[0]}", self.rawdata)
        self._flush()
        while self._grids:
            self._close_table()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        self._attributes(tag, attrs)
        if tag in _BLOCKS:
            self._flush()
        elif tag == "br":
            self._pieces.append(" ")
        self._in_superscript |= tag == "sup"
        hides = tag in _UNSHOWN or self._styles.hides(tag, attributes)
        if tag in self._unshown[:1] or (hides and not self._unshown and tag not in _VOID):
            self._unshown.append(tag)
        self._in_heading |= tag in _HEADINGS
        if tag == "table":
            self._tables += 1
            self._grids.append(_Grid(f"table {self._tables}", bool(self._unshown)))
        elif self._grids and tag == "tr":
            grid = self._grids[-1]
            grid.close_cell()
            grid.row += 1
            grid.column = 0
            grid.width = 1
        elif self._grids and tag in ("td", "th"):
            self._grids[-1].open_cell(attributes)

    def handle_endtag(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._flush()
        if tag in self._unshown[:1]:
            self._unshown.pop()
            self._flush_hidden()
        self._in_superscript &= tag != "sup"
        self._in_heading &= tag not in _HEADINGS
        if self._grids and tag in ("td", "th"):
            self._grids[-1].close_cell()
        elif self._grids and tag == "table":
            self._close_table()

    def handle_data(self, data: str) -> None:
        if self._unshown:
            self._hidden.append(data)
            if self._grids and self._grids[-1].is_hidden and self._grids[-1].cell is not None and data.strip():
                self._grids[-1].cell.append(data.strip())
            return
        if not self._pieces:
            if data.isspace():
                return
            self._line = self.getpos()[0] + data[: -len(data.lstrip()) or None].count("\n")
        self._pieces.append(raised(data) if self._in_superscript else data)

    def handle_comment(self, data: str) -> None:
        self._content.aside(f"line {self.getpos()[0]}, comment", data)

    def handle_decl(self, decl: str) -> None:
        if "[" in decl:  # Entities that an SVG defines for itself are not expanded.
            self.handle_comment(decl)

    def handle_pi(self, data: str) -> None:
        self.handle_comment(data)

    def unknown_decl(self, data: str) -> None:
        self.handle_comment(data.removeprefix("CDATA["))

    def _attributes(self, tag: str, attributes: list[tuple[str, str | None]]) -> None:
        where = f"line {self.getpos()[0]}"
        if tag in ("iframe", "frame", "object", "embed"):
            self._content.gap(where, f"What the <{tag}> shows was not read.", "object")
        for name, value in attributes:
            if not value:
                continue
            value = self._without_files(value, where)
            if name not in _LAYOUT and not name.startswith(("xmlns", "stroke-")):
                self._content.add_link(f"{where}, {name}", value)

    def _without_files(self, text: str, where: str) -> str:
        """Read the files in data: addresses, which an attribute, a style or a script can hold, and give the rest."""

        def read(address: re.Match[str]) -> str:
            media_type = (address[1] or "").lower()
            encoded = address[2]
            if encoded and media_type.startswith("image/") and "svg" not in media_type:
                data = base64.b64decode(unquote(encoded) + "==")
                self._options.read_picture(data, f"{where}, picture", self._content)
            elif not _FONT.search(media_type) and (media_type or encoded or (not address.start() and text != "data:,")):
                self._content.gap(where, "A file inside a data: address was not read.", "object")
            return " "

        return _INLINE_FILE.sub(read, text)

    def _flush_hidden(self) -> None:
        where = f"line {self.getpos()[0]}"
        self._content.aside(f"{where}, hidden", self._without_files("".join(self._hidden), where))
        self._hidden.clear()

    def _flush(self) -> None:
        self._flush_hidden()
        text = " ".join("".join(self._pieces).split())
        self._pieces.clear()
        if text and self._in_heading:
            self._headings.append(text)
        if text and self._grids and (cell := self._grids[-1].cell) is not None:
            cell.append(text)
        else:
            self._content.add(f"line {self._line}", text)

    def _close_table(self) -> None:
        grid = self._grids.pop()
        grid.close_cell()
        table = Table(grid.name, PackedRows(grid.rows.items()))
        if grid.is_hidden:  # Such as a tab that is not in front. Its text is an aside, and its totals still count.
            self._content.tables.append(table)
        else:
            self._content.add_table(table)


def _span(written: str) -> int:
    return min(max(int(written[:9]), 1), _WIDEST) if written.isdecimal() else 1
