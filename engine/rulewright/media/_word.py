"""Word documents. The body is read block by block as it is parsed, and neighbouring runs that look alike are merged."""

from collections import Counter
from dataclasses import dataclass
from typing import ClassVar
from xml.etree.ElementTree import Element

from rulewright._core.artifacts import DOCX, Artifact
from rulewright.media._content import Content, Unreadable
from rulewright.media._images import ReadsPictures
from rulewright.media._leftovers import leftovers
from rulewright.media._package import OfficePackage
from rulewright.media._paragraphs import HIDDEN, SUPERSCRIPT, Flow, find, shown_text
from rulewright.media._parts import Parts
from rulewright.media._wordstyles import PLAIN, Styles
from rulewright.media._xmltree import FOREIGN

_STORIES = ("header", "footer", "footnotes", "endnotes", "comments")
# Formatting that cannot change what a text says. It is most of a document's elements.
_DECORATION = {
    *("b", "bCs", "i", "iCs", "u", "sz", "szCs", "rFonts", "color", "lang", "noProof", "spacing", "jc", "ind", "shd"),
    *("tcW", "tcBorders", "tcMar", "vAlign", "cnfStyle", "trHeight", "proofErr", "lastRenderedPageBreak"),
}
_LONGEST_MERGE = 2000


@dataclass(frozen=True, kw_only=True)
class WordDocument(ReadsPictures):
    version: ClassVar[str] = "2"
    media_types: ClassVar[tuple[str, ...]] = (DOCX,)

    def extract(self, artifact: Artifact, content: Content) -> None:
        package = OfficePackage(artifact.data, content)
        parts = Parts(package, content, self)
        main = package.main_part()
        links = [link for link in package.links(main).values() if not link.external]
        styles = next((package.tree(link.target) for link in links if link.kind == "styles"), Element("styles"))
        reader = _Reader(content, Styles(styles))
        document = package.tree(main, reader.keep)
        if document.tag != "document":
            raise Unreadable("It is damaged or misnamed: there is no document in it.")
        counts: Counter[str] = Counter()
        for kind, target, _ in links:
            if kind not in _STORIES:
                continue
            root = package.tree(target, reader.keep)
            noun = kind.removesuffix("s")
            pieces = [root] if noun == kind else [note for note in find(root, noun) if not note.get("type")]
            for piece in pieces:
                counts[noun] += 1
                Flow(content, f"{noun} {counts[noun]}").read(piece)
            leftovers(root, kind, content)
            parts.follow(target, kind)
        leftovers(styles, "styles", content, attributes="foreign")
        parts.finish(main, document)


class _Reader:
    def __init__(self, content: Content, styles: Styles) -> None:
        self._content = content
        self._styles = styles
        self._body = Flow(content, "")
        self._headings = content.outline["headings"] = []
        self._paragraph: Element | None = None
        self._paragraph_look = PLAIN

    def keep(self, element: Element, ancestors: list[Element]) -> bool:
        if element.tag == "r":
            return self._keep_run(element, ancestors)
        if element.tag in _DECORATION and not element.text and not element.get(FOREIGN):
            return any(map(_says_something, element.iter()))
        if ancestors[0].tag != "document":
            return True
        if element.tag == "p" and self._styles.of_paragraph(element, None).heading:
            self._headings.append(shown_text(element))
        if ancestors[-1].tag != "body":
            return True
        holder = Element("body")
        holder.append(element)
        self._body.read(holder)
        leftovers(element, "markup", self._content)
        return False

    def _keep_run(self, run: Element, ancestors: list[Element]) -> bool:
        if ancestors[-1] is not self._paragraph:
            self._paragraph = _innermost(ancestors, "p")
            paragraph = run if self._paragraph is None else self._paragraph
            self._paragraph_look = self._styles.of_paragraph(paragraph, _innermost(ancestors, "tbl"))
        look = self._styles.of_run(run, self._paragraph_look)
        if look.hidden:
            run.set(HIDDEN, "1")
        if look.raised:
            run.set(SUPERSCRIPT, "1")
        siblings = ancestors[-1]
        if not len(siblings) or _marks(siblings[-1]) != _marks(run):
            return True
        earlier = _only_text(siblings[-1])
        text = _only_text(run)
        if earlier is None or text is None or len(earlier.text or "") > _LONGEST_MERGE:
            return True
        earlier.text = (earlier.text or "") + (text.text or "")
        return False


def _says_something(element: Element) -> bool:
    return bool(element.text or element.get(FOREIGN))


def _innermost(ancestors: list[Element], tag: str) -> Element | None:
    return next((each for each in reversed(ancestors) if each.tag == tag), None)


def _marks(run: Element) -> tuple[str | None, ...]:
    return run.tag, run.get(HIDDEN), run.get(SUPERSCRIPT), run.get(FOREIGN)


def _only_text(run: Element) -> Element | None:
    """The run's text element, if nothing else in the run has to be read."""
    if run.get(FOREIGN) or not len(run) or run[-1].tag != "t" or len(run[-1]) or run[-1].get(FOREIGN):
        return None
    if len(run) == 1:
        return run[0]
    is_plain = len(run) == 2 and run[0].tag == "rPr" and not _says_something(run[0])
    if is_plain and all(setting.tag in ("vanish", "vertAlign", "rStyle") for setting in run[0]):
        return run[1]
    return None
