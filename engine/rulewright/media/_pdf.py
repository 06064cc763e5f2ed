"""PDF: the text of each page, with its annotations, form fields and pictures."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from rulewright._core.artifacts import Artifact
from rulewright._core.errors import import_extra
from rulewright.media._content import Content, TooLarge, Unreadable, cause
from rulewright.media._images import ReadsPictures, xmp_words
from rulewright.media._pdfcells import layout_of, with_cells_apart
from rulewright.media._pdfdamage import damage_as_gaps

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
# Strings under these keys name fonts, colours, dates and objects, or were read with their page. All others are read.
_NOT_WORDS = {
    *("/Registry", "/Ordering", "/FontFamily", "/FontName", "/CharSet", "/Panose", "/Lang", "/DA", "/DS", "/ID", "/NM"),
    *("/M", "/CreationDate", "/ModDate", "/LastModified", "/Producer", "/OutputCondition", "/RegistryName", "/Info"),
    *("/OutputConditionIdentifier", "/ColorSpace", "/CS", "/Contents", "/Cert", "/CheckSum", "/NS"),
}
_KNOWN_ANNOTATIONS = {
    *("/Text", "/Link", "/FreeText", "/Line", "/Square", "/Circle", "/Polygon", "/PolyLine", "/Highlight", "/Ink"),
    *("/Underline", "/Squiggly", "/StrikeOut", "/Stamp", "/Caret", "/Popup", "/Widget", "/Watermark", "/Redact"),
}
_SHOWS_TEXT = re.compile(rb"[)>\]]\s*(?:T[jJ]|['\"])")


@dataclass(frozen=True, kw_only=True)
class Pdf(ReadsPictures):
    version: ClassVar[str] = "2"
    media_types: ClassVar[tuple[str, ...]] = ("application/pdf",)

    def extract(self, artifact: Artifact, content: Content) -> None:
        pypdf = import_extra("pypdf", "media")
        with damage_as_gaps(content):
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
        layout = layout_of(text, page)
        content.layouts.append(layout)
        content.add(where, with_cells_apart(text, layout))
        for before, after in _BROKEN_WORD.findall(text):
            content.aside(where, f"{before}{after} | {before}-{after}")
        if not text and _PAINTS.search(drawing):
            content.gap(where, "The page has no text: it is scanned, or drawn as shapes.", "text")
        elif len(_UNMAPPED.findall(text)) * 20 > len(text):
            content.gap(where, "A font does not say which letters it draws.", "text")
        for annotation in page.annotations or ():
            _annotation(annotation.get_object(), page, where, content)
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


def _annotation(annotation: Any, page: Any, where: str, content: Content) -> None:
    if (kind := annotation.get("/Subtype")) not in _KNOWN_ANNOTATIONS:
        content.gap(where, f"An attached file or object ({str(kind)[:40]}) was not read.", "object")
    for drawing in _appearances(annotation):
        content.spend(len(drawing.get_data()))
        if _SHOWS_TEXT.search(drawing.get_data()) or b" Do" in drawing.get_data():
            text = page.extract_xform_text(drawing)
            content.aside(f"{where}, stamp", text)
            if not text.strip() and not _string(annotation, "/Contents") and kind != "/Widget":
                content.gap(where, "What a stamp or comment draws was not read.", "text")
    content.add(f"{where}, comment", _string(annotation, "/Contents") or _string(annotation, "/RC"))
    content.aside(f"{where}, comment", _string(annotation, "/T"))
    if "/A" in annotation:
        content.add_link(f"{where}, link", _string(annotation["/A"], "/URI"))


def _appearances(annotation: Any) -> Iterator[Any]:
    """What the annotation draws on the page, in each of its states."""
    if "/AP" in annotation and "/N" in annotation["/AP"]:
        normal = annotation["/AP"]["/N"]
        states = [normal] if hasattr(normal, "get_data") else [normal[state] for state in normal]
        yield from (state for state in states if hasattr(state, "get_data"))


def _beside_the_pages(reader: Any, content: Content) -> None:
    for field in (reader.get_fields() or {}).values():
        content.add("form field", _string(field, "/V"))
    for title in content.outline["headings"]:
        content.aside("bookmark", title)
    for name in reader.metadata or ():
        if name not in _GENERATED_PROPERTIES:
            content.aside("properties", _string(reader.metadata, name))
    for entry in _dictionaries(reader):
        for key, value in dict.items(entry):
            if key in _WORDED:
                content.aside(_WORDED[key], _string(entry, key))
            elif key not in _NOT_WORDS:
                content.aside("markup", _text_strings(value))
        if "/EF" in entry:
            content.gap("", "An attached file was not read.", "object")
        if "/PatternType" in entry and hasattr(entry, "get_data") and _SHOWS_TEXT.search(entry.get_data()):
            content.gap("", "Text that is drawn as a pattern was not read.", "text")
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
    waiting = [reader.root_object]
    unseen = set(reader.xref_objStm).union(*reader.xref.values())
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


def _text_strings(value: Any) -> str:
    from pypdf.generic import TextStringObject

    items = value if isinstance(value, list) else [value]
    return " | ".join(item for item in items if isinstance(item, TextStringObject))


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
