"""An Office part as a tree with local names, which are the same in the strict and transitional formats."""

import functools
from collections.abc import Callable
from typing import IO
from xml.etree.ElementTree import Element
from xml.parsers import expat

from rulewright._core.limits import limit, over_limit
from rulewright.media._content import TooLarge, Unreadable

FOREIGN = "rulewright:foreign"
"""An attribute given to each element that is not of Office's own vocabularies, or has an attribute that is not."""

Keep = Callable[[Element, list[Element]], bool]
"""Sees each element as it closes, with its ancestors. It may read or change it, and returns False to drop it."""

_OFFICE = (
    *("http://schemas.openxmlformats.org/", "http://purl.oclc.org/ooxml/", "http://schemas.microsoft.com/office/"),
    *("urn:schemas-microsoft-com:", "http://www.w3.org/XML/", "http://www.w3.org/2001/", "http://purl.org/dc/"),
)
_DEEPEST = 200


def read_tree(stream: IO[bytes], keep: Keep | None = None) -> Element:
    """What `keep` drops is freed at once, so a long document never stands in memory whole."""
    builder = _Builder(keep)
    parser = expat.ParserCreate(namespace_separator="}")
    parser.buffer_text = True
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.pieces.append
    parser.CommentHandler = parser.ProcessingInstructionHandler = builder.remark
    while chunk := stream.read(1 << 20):
        parser.Parse(chunk)
    parser.Parse(b"", True)
    builder.root.tail = " | ".join(builder.remarks)
    return builder.root


class _Builder:
    def __init__(self, keep: Keep | None) -> None:
        self.root = Element("")
        self.pieces: list[str] = []
        self.remarks: list[str] = []
        self._keep = keep
        self._open: list[Element] = []
        self._room = limit("artifact_elements")
        self._room_before: list[int] = []

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if self.pieces:
            self._place_text(is_whole=False)
        tag, is_foreign = _local(name)
        element = Element(tag, _local_attributes(attributes, is_foreign)) if attributes or is_foreign else Element(tag)
        self._open.append(element)
        self._room_before.append(self._room)
        self._room -= 1 + len(attributes)
        if self._room < 0:
            raise TooLarge(over_limit("The number of XML elements in one table or part", "artifact_elements"))
        if len(self._open) > _DEEPEST:
            raise Unreadable(f"It is damaged: its elements are nested more than {_DEEPEST} deep.")

    def end(self, name: str) -> None:
        if self.pieces:
            self._place_text(is_whole=not len(self._open[-1]))
        element = self._open.pop()
        room_before = self._room_before.pop()
        if not self._open:
            self.root = element
        elif self._keep is None or self._keep(element, self._open):
            self._open[-1].append(element)
        else:
            self._room = room_before

    def remark(self, *words: str) -> None:
        self.remarks.append(" ".join(words))

    def _place_text(self, is_whole: bool) -> None:
        """Text between elements has no meaning in Office's formats, so it is kept with the remarks."""
        text = "".join(self.pieces)
        self.pieces.clear()
        if is_whole:
            self._open[-1].text = text
        elif not text.isspace():
            self.remarks.append(text)


def without_namespaces(root: Element) -> Element:
    """The same names for a tree that another parser built."""
    for element in root.iter():
        element.tag, is_foreign = _local(element.tag)
        element.attrib = _local_attributes(element.attrib, is_foreign)
    return root


def _local_attributes(attributes: dict[str, str], is_foreign: bool) -> dict[str, str]:
    local = {}
    for name, value in attributes.items():
        key, has_foreign_name = _local(name) if "}" in name else (name, False)
        local[f"r:{key}" if "relationships}" in name else key] = value
        is_foreign |= has_foreign_name
    if is_foreign:
        local[FOREIGN] = "1"
    return local


@functools.lru_cache(maxsize=4096)
def _local(name: str) -> tuple[str, bool]:
    namespace, _, local = name.removeprefix("{").rpartition("}")
    return local, not namespace.startswith(_OFFICE)
