"""Word documents."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import ClassVar
from xml.etree.ElementTree import Element

from rulewright.core.artifacts import DOCX, Artifact
from rulewright.media.content import Content
from rulewright.media.images import ReadsPictures
from rulewright.media.package import Package
from rulewright.media.paragraphs import Flow, find, leftovers, shown_text
from rulewright.media.parts import Parts

_HEADING = re.compile(r"heading ?\d|title", re.I)
_OUTLINED = "pPr/outlineLvl[@val!='9']"


@dataclass(frozen=True, kw_only=True)
class WordDocument(ReadsPictures):
    version: ClassVar[str] = "1"
    media_types: ClassVar[tuple[str, ...]] = (DOCX,)

    def extract(self, artifact: Artifact, content: Content) -> None:
        package = Package(artifact.data, content)
        parts, (main, document) = Parts(package, content, self), package.main("document")
        links = [link for link in package.links(main).values() if not link.external]
        styles = {id for link in links if link.kind == "styles" for id in _heading_styles(package.tree(link.target))}
        content.outline["headings"] = [shown_text(each) for each in document.iter("p") if _is_heading(each, styles)]
        Flow(content, "").read(document)
        counts: Counter[str] = Counter()
        for kind, target, _ in links:
            if kind not in ("header", "footer", "footnotes", "endnotes", "comments"):
                continue
            root, noun = package.tree(target), kind.removesuffix("s")
            for piece in [root] if noun == kind else (note for note in find(root, noun) if not note.get("type")):
                counts[noun] += 1
                Flow(content, f"{noun} {counts[noun]}").read(piece)
            leftovers(root, kind, content)
            parts.follow(target, kind)
        parts.finish(main, document)


def _value(element: Element, path: str) -> str:
    found = element.find(path)
    return "" if found is None else found.get("val", "")


def _heading_styles(styles: Element) -> set[str]:
    """By name, which is English in every language of Word, or by outline level, or based on such a style."""
    found = set()
    for style in styles.iter("style"):
        named = _HEADING.fullmatch(_value(style, "name"))
        inherits = _value(style, "basedOn") in found and style.find("pPr/outlineLvl") is None
        if named or inherits or style.find(_OUTLINED) is not None:
            found.add(style.get("styleId", "?"))
    return found


def _is_heading(paragraph: Element, styles: set[str]) -> bool:
    return _value(paragraph, "pPr/pStyle") in styles or paragraph.find(_OUTLINED) is not None
