"""The zip archive of XML parts that a workbook, a presentation or a Word document is."""

import contextlib
import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, parse
from xml.parsers import expat

from rulewright.core.limits import limit, over_limit
from rulewright.media.content import Content, TooLarge, Unreadable

_OLE = b"\xd0\xcf\x11\xe0"


class Link(NamedTuple):
    kind: str
    target: str
    external: bool


class Package:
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
        self.unread = dict.fromkeys(name for name in self._members if not name.endswith(".rels"))
        """The parts that nothing has opened or claimed yet."""

    def main(self, root: str) -> tuple[str, Element]:
        """The part that the file is about, which must have this root element."""
        for link in self.links("").values():
            if link.kind == "officeDocument" and (tree := self.tree(link.target)).tag == root:
                return link.target, tree
        raise Unreadable(f"It is damaged or misnamed: there is no {root} in it.")

    def links(self, part: str) -> dict[str, Link]:
        folder, name = posixpath.split(part)
        if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) not in self._members:
            return {}
        found = {}
        for each in self.tree(listing):
            target, external = each.get("Target", ""), each.get("TargetMode") == "External"
            if not external:
                target = posixpath.normpath(posixpath.join("/", folder, unquote(target))).lstrip("/").lower()
            found[each.get("Id", "")] = Link(each.get("Type", "").rpartition("/")[2], target, external)
        return found

    def __contains__(self, part: str) -> bool:
        return part in self._members

    def read(self, part: str) -> bytes:
        with self._open(part) as stream:
            return stream.read()

    def tree(self, part: str) -> Element:
        with self.xml(part) as stream:
            return without_namespaces(parse(stream).getroot())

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


def without_namespaces(root: Element) -> Element:
    """Local names are the same in the strict and transitional formats, and in Word's and drawings' paragraphs."""
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {
            ("r:" if "relationships}" in name else "") + name.rpartition("}")[2]: value
            for name, value in element.attrib.items()
        }
    return root


def _refuse_doctype(stream: IO[bytes], part: str) -> None:
    """Office writes none, and its entities could expand far past the size limit."""

    def refuse(*_: object) -> None:
        raise Unreadable(f"It is damaged: {part} has a document type declaration.")

    parser, begun = expat.ParserCreate(), list[str]()
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = lambda name, _: begun.append(name)
    size = 1024
    while not begun and (chunk := stream.read(size)):
        parser.Parse(chunk)
        size *= 2
