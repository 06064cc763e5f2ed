"""PDF: the text of each page, with its annotations, form fields and pictures."""

import contextlib
import io
import logging
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from rulewright.core.artifacts import Artifact
from rulewright.core.errors import import_extra
from rulewright.media.content import Content, TooLarge, Unreadable, cause
from rulewright.media.images import ReadsPictures, xmp_words

_UNMAPPED = re.compile("[\x00-\x08\x0e-\x1f\ufffd\ue000-\uefff]")
_BROKEN_WORD = re.compile(r"(?<!\S)((?:\S{1,40} )?\S{0,40}\w)- ?\n(\w\S{0,40}(?: \S{1,40})?)")
_PAINTS = re.compile(rb"(?<!\S)(?:c|Do|BI|Tj|TJ)(?!\S)|[)>\]]T[jJ]")
_WORDED = {
    **dict.fromkeys(("/Alt", "/ActualText", "/E"), "alternative text"),
    **dict.fromkeys(("/TU", "/DV", "/Opt", "/CA"), "form field"),
    **dict.fromkeys(("/Subj", "/RC", "/OverlayText"), "comment"),
    **dict.fromkeys(("/F", "/UF"), "link"),
    "/JS": "script",
}
_GENERATED_PROPERTIES = ("/CreationDate", "/ModDate", "/Producer", "/Trapped")
_HARMLESS = re.compile("wrong pointing object|not zero-indexed|Multiple definitions|fontTools|Superfluous")


@dataclass(frozen=True, kw_only=True)
class Pdf(ReadsPictures):
    version: ClassVar[str] = "1"
    media_types: ClassVar[tuple[str, ...]] = ("application/pdf",)

    def extract(self, artifact: Artifact, content: Content) -> None:
        pypdf = import_extra("pypdf", "media")
        with _repairs_as_gaps(content):
            reader = pypdf.PdfReader(io.BytesIO(artifact.data))
            if reader.is_encrypted and not reader.decrypt(""):
                raise Unreadable("It is encrypted.", hint="Save it without a password.")
            content.outline |= {"pages": [""] * len(reader.pages), "headings": list(_bookmarks(reader.outline))}
            seen: set[object] = set()
            texts = [self._page(page, f"page {number}", content, seen) for number, page in enumerate(reader.pages, 1)]
            if not any(texts):
                content.gap("", "It has no text.", "text")
            _beside_the_pages(reader, content)

    def _page(self, page: Any, where: str, content: Content, seen: set[object]) -> str:
        stream = page.get_contents()
        drawing = b"" if stream is None else stream.get_data()
        content.spend(len(drawing))
        text: str = page.extract_text().strip()
        content.add(where, text)
        for before, after in _BROKEN_WORD.findall(text):
            content.aside(where, f"{before}{after} | {before}-{after}")
        if not text and _PAINTS.search(drawing):
            content.gap(where, "The page has no text: it is scanned, or drawn as shapes.", "text")
        elif len(_UNMAPPED.findall(text)) * 20 > len(text):
            content.gap(where, "A font does not say which letters it draws.", "text")
        for annotation in page.annotations or ():
            _annotation(annotation.get_object(), where, content)
        for number, key in enumerate(page.images.keys(), 1):
            try:
                image = page.images[key]
                if (reference := image.indirect_reference) is None or reference.idnum not in seen:
                    seen.add(reference and reference.idnum)
                    # A JPEG as it is stored, which keeps its metadata.
                    stored = reference.get_object().get_data() if reference else b""
                    data = stored if stored.startswith(b"\xff\xd8") else image.data
                    self.read_picture(data, f"{where}, picture {number}", content)
            except TooLarge:
                raise
            except Exception as error:
                content.gap(f"{where}, picture {number}", cause(error), "picture")
        return text


def _annotation(annotation: Any, where: str, content: Content) -> None:
    if annotation.get("/Subtype") in ("/FileAttachment", "/RichMedia", "/Sound", "/Movie", "/Screen", "/3D"):
        content.gap(where, "An attached file was not read.", "object")
    content.add(f"{where}, comment", _string(annotation, "/Contents") or _string(annotation, "/RC"))
    content.aside(f"{where}, comment", _string(annotation, "/T"))
    if "/A" in annotation:
        content.add_link(f"{where}, link", _string(annotation["/A"], "/URI"))


def _beside_the_pages(reader: Any, content: Content) -> None:
    for field in (reader.get_fields() or {}).values():
        content.add("form field", _string(field, "/V"))
    for title in content.outline["headings"]:
        content.aside("bookmark", title)
    for name in reader.metadata or ():
        if name not in _GENERATED_PROPERTIES:
            content.aside("properties", _string(reader.metadata, name))
    for entry in _dictionaries(reader):
        for key in filter(_WORDED.__contains__, entry):
            content.aside(_WORDED[key], _string(entry, key))
        if "/Metadata" in entry:
            content.spend(len(packet := _string(entry, "/Metadata").encode()))
            for words in xmp_words(packet):
                content.aside("properties", words)
    if reader.attachments:
        content.gap("", "An attached file was not read.", "object")
    if reader.xfa:
        content.gap("", "Its XFA form was not read.", "text")
    if "/Names" in reader.root_object and "/JavaScript" in reader.root_object["/Names"]:
        content.gap("", "Its scripts are neither run nor read.", "text")


def _dictionaries(reader: Any) -> Iterator[Any]:
    """Each dictionary that the catalogue leads to, once. Attached files are left out: they are a gap."""
    from pypdf.generic import IndirectObject

    # A reference to an object that is not there is legal, and pypdf would log it as damage.
    waiting, unseen = [reader.root_object], set(reader.xref_objStm).union(*reader.xref.values())
    while waiting:
        item = waiting.pop()
        if isinstance(item, IndirectObject):
            if item.idnum in unseen:
                unseen.remove(item.idnum)
                waiting.append(item.get_object())
        elif isinstance(item, dict):
            yield item
            waiting += (value for key, value in dict.items(item) if key != "/EF")
        elif isinstance(item, list):
            waiting += item


def _string(dictionary: Any, key: str) -> str:
    value = dictionary[key] if key in dictionary else ""  # noqa: SIM401 (only indexing resolves a reference)
    if hasattr(value, "get_data"):
        value = value.get_data()
    if isinstance(value, list):
        return " | ".join(map(str, value))
    return value.decode(errors="replace") if isinstance(value, bytes) else value if isinstance(value, str) else ""


def _bookmarks(outline: list[Any]) -> Iterator[str]:
    for item in outline:
        yield from _bookmarks(item) if isinstance(item, list) else [str(item.title)]


@contextlib.contextmanager
def _repairs_as_gaps(content: Content) -> Iterator[None]:
    """pypdf reads past damage, dropping what it cannot decode, and only logs that it did."""
    thread = threading.get_ident()

    class Listener(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if threading.get_ident() == thread and not _HARMLESS.search(message := record.getMessage()):
                content.gap("", f"It is damaged ({message[:200]}).")

    logger, listener = logging.getLogger("pypdf"), Listener(logging.WARNING)
    logger.addHandler(listener)
    try:
        yield
    finally:
        logger.removeHandler(listener)
