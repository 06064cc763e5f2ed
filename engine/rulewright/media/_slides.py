"""Presentations."""

from dataclasses import dataclass
from typing import ClassVar
from xml.etree.ElementTree import Element

from rulewright._core.artifacts import PPTX, Artifact
from rulewright.media._content import Content
from rulewright.media._images import ReadsPictures
from rulewright.media._leftovers import leftovers
from rulewright.media._package import OfficePackage
from rulewright.media._paragraphs import Flow, find, shown_text
from rulewright.media._parts import Parts


@dataclass(frozen=True, kw_only=True)
class Presentation(ReadsPictures):
    version: ClassVar[str] = "2"
    media_types: ClassVar[tuple[str, ...]] = (PPTX,)

    def extract(self, artifact: Artifact, content: Content) -> None:
        package = OfficePackage(artifact.data, content)
        parts = Parts(package, content, self)
        main, presentation = package.main("presentation")
        links = package.links(main)
        slides = [links[each.attrib["r:id"]].target for each in presentation.iterfind("sldIdLst/sldId")]
        for part in slides:  # Or a link from one slide to a later one would take that for part of the first.
            package.unread.pop(part, None)
        titles = content.outline["slides"] = content.outline["headings"] = []
        for number, part in enumerate(slides, 1):
            slide = package.tree(part)
            where = f"slide {number}"
            titles.append(_title(slide))
            Flow(content, where).read(slide)
            leftovers(slide, f"{where}, markup", content)
            parts.follow(part, where)
        parts.finish(main, presentation)


def _title(slide: Element) -> str:
    """The title placeholder or, on a slide built from plain text boxes, the first paragraph."""
    for shape in find(slide, "sp"):
        if any(holder.get("type") in ("title", "ctrTitle") for holder in shape.iter("ph")):
            return shown_text(shape)
    return next(filter(None, map(shown_text, find(slide, "p"))), "")
