"""The zip archive of XML parts that a workbook, a presentation or a Word document is.

These files are parsed here, and not by openpyxl, python-docx or python-pptx, because those drop what they do not
model: text boxes, deleted text, unknown parts. A check has to see all of it, or know that it did not.
"""

import contextlib
import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError
from xml.parsers import expat

from rulewright._core.limits import limit, over_limit
from rulewright.media._content import Content, TooLarge, Unreadable
from rulewright.media._xmltree import Keep, read_tree

_OLE = b"\xd0\xcf\x11\xe0"


class Link(NamedTuple):
    kind: str
    target: str
    external: bool


class OfficePackage:
    def __init__(self, data: bytes, content: Content) -> None:
        if data.startswith(_OLE):
            hint = "Save it without a password, as .xlsx, .docx or .pptx."
            raise Unreadable("It is encrypted, or in the Office format from before 2007.", hint=hint)
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except zipfile.BadZipFile:
            raise Unreadable("It is damaged: an Office file is a zip archive, and this is not a whole one.") from None
        members = [member for member in self._zip.infolist() if not member.is_dir()]
        if sum(member.file_size for member in members) > limit("artifact_unpacked_bytes"):
            raise TooLarge(over_limit("Its unpacked size in bytes", "artifact_unpacked_bytes"))
        self._members = {unquote(member.filename).lower(): member for member in members}
        if len(self._members) < len(members):
            raise Unreadable("It is damaged: two of its parts have the same name.")
        self._content = content
        for remark in (self._zip.comment, *(member.comment for member in members)):
            content.aside("archive comment", remark.decode(errors="replace"))
        self.unread = dict.fromkeys(sorted(self._members, key=lambda name: name.endswith(".rels")))
        """The parts that nothing has opened or claimed yet."""

    def main_part(self) -> str:
        """The part that the file is about."""
        for link in self.links("").values():
            if link.kind == "officeDocument":
                return link.target
        raise Unreadable("It is damaged or misnamed: it is a zip archive, but no Office file.")

    def main(self, root: str) -> tuple[str, Element]:
        """That part and its tree, which must have this root element."""
        part = self.main_part()
        if (tree := self.tree(part)).tag != root:
            raise Unreadable(f"It is damaged or misnamed: there is no {root} in it.")
        return part, tree

    def links(self, part: str) -> dict[str, Link]:
        folder, name = posixpath.split(part)
        if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) not in self._members:
            return {}
        found = {}
        for each in self.tree(listing):
            target = each.get("Target", "")
            external = each.get("TargetMode") == "External"
            if not external:
                target = posixpath.normpath(posixpath.join("/", folder, unquote(target))).lstrip("/").lower()
            found[each.get("Id", "")] = Link(each.get("Type", "").rpartition("/")[2], target, external)
        return found

    def __contains__(self, part: str) -> bool:
        return part in self._members

    def read(self, part: str) -> bytes:
        with self._open(part) as stream:
            return stream.read()

    def tree(self, part: str, keep: Keep | None = None) -> Element:
        with self.xml(part) as stream:
            return read_tree(stream, keep)

    @contextlib.contextmanager
    def xml(self, part: str) -> Iterator[IO[bytes]]:
        with self._open(part) as stream:
            try:
                _refuse_doctype(stream, part)
                stream.seek(0)
                yield stream
            except (ParseError, expat.ExpatError) as error:
                raise Unreadable(f"It is damaged: {part} is not valid XML ({error}).") from error

    def _open(self, part: str) -> IO[bytes]:
        if part not in self._members:
            raise Unreadable(f"It is damaged: {part} is missing.")
        self.unread.pop(part, None)
        self._content.spend(self._members[part].file_size)  # For each opening: a part can be named many times.
        return self._zip.open(self._members[part])


def _refuse_doctype(stream: IO[bytes], part: str) -> None:
    """Office writes none, and its entities could expand far past the size limit."""

    def refuse(*_: object) -> None:
        raise Unreadable(f"It is damaged: {part} has a document type declaration.")

    parser = expat.ParserCreate()
    begun: list[str] = []
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = lambda name, _: begun.append(name)
    size = 1024
    while not begun and (chunk := stream.read(size)):
        parser.Parse(chunk)
        size *= 2
