"""Everything around an Office file's main text. Each part is read, known to hold no text, or named as a gap."""

import pkgutil
import posixpath
import re
from collections import Counter
from dataclasses import asdict
from xml.etree.ElementTree import Element

from rulewright._core.artifacts import Artifact, Table
from rulewright.media._charts import read_chart
from rulewright.media._content import Content, TooLarge, cause
from rulewright.media._images import ReadsPictures
from rulewright.media._leftovers import leftovers
from rulewright.media._package import OfficePackage
from rulewright.media._paragraphs import Flow, find, shown_text
from rulewright.media._provides import rulewright_extractors
from rulewright.media._xmltree import FOREIGN

_WITHOUT_TEXT = re.compile(
    r"\[content_types\]\.xml|docprops/thumbnail\.(?:jpe?g|png|[ew]mf)|.*/printersettings\d*\.bin|.*\.(?:odttf|fntdata)"
)
# Parts in which the program describes looks and settings, by their root element. A part's name proves nothing.
_SETTINGS = {
    *("theme", "themeOverride", "styles", "styleSheet", "tblStyleLst", "chartStyle", "colorStyle", "colorsDef"),
    *("layoutDef", "styleDef", "fonts", "webSettings", "presentationPr", "viewPr", "datastoreItem"),
}
_PICTURE = re.compile(r".*\.(?:png|jpe?g|gif|tiff?|bmp|webp|emf|wmf|wdp|heic)")
_PLACES = {"notesSlide": "notes", "comments": "comment", "diagramData": "diagram", "drawing": "text box"}
_TEMPLATES = {"slideLayout": "slide layout", "slideMaster": "slide master", "notesMaster": "notes master"}
_STOCK_PROMPT = re.compile(r"Click (?:to|icon to) .*|Edit Master .*|\w+ (?:outline )?level|<[\w/]+>|‹#›", re.I)
# In these properties, the program describes itself and counts what it wrote.
_GENERATED_PROPERTIES = {
    *("Application", "AppVersion", "Template", "PresentationFormat", "HeadingPairs", "TitlesOfParts", "TotalTime"),
    *("Pages", "Words", "Characters", "CharactersWithSpaces", "Lines", "Paragraphs"),
}


_EMBEDDABLE = ("workbook", "presentation", "word", "html")


class Parts:
    def __init__(self, package: OfficePackage, content: Content, options: ReadsPictures) -> None:
        self._package = package
        self._content = content
        self._options = options
        self._counts: Counter[str] = Counter()
        self.sheets: dict[str, Table] = {}
        """In a workbook, the cells that its charts draw, by the sheet's name in lower case."""

    def follow(self, part: str, where: str) -> None:
        """Read what `part` links to. A link out of the file is only ever text."""
        for kind, target, external in self._package.links(part).values():
            if external:
                self._content.add_link(_within(where, "link"), target)
            elif target in self._package.unread:
                self._read(target, kind, where)
            elif target not in self._package and kind != "hyperlink" and not target.endswith("null"):
                self._content.gap(where, f"It is damaged: {target} is missing.")

    def finish(self, main: str, root: Element) -> None:
        leftovers(root, "markup", self._content)
        self.follow(main, "")
        for part in list(self._package.unread):
            if part in self._package.unread:
                self._read(part, "", "")

    def _read(self, part: str, kind: str, owner: str) -> None:
        del self._package.unread[part]
        name = posixpath.basename(part)
        content = self._content
        if _WITHOUT_TEXT.fullmatch(part):
            self.follow(part, owner)
        elif _PICTURE.fullmatch(name):
            self._options.read_picture(self._package.read(part), self._next(owner, "picture"), content)
        elif name.endswith((".xml", ".vml", ".rels")):
            self._xml(part, kind, owner)
        elif name.startswith("vbaproject"):
            content.gap("", "Its macros are neither run nor read.", "text")
        else:
            self._embedded(Artifact.from_bytes(self._package.read(part), name=name), _within(owner, f"embedded {name}"))

    def _xml(self, part: str, kind: str, owner: str) -> None:
        content = self._content
        root = self._package.tree(part, _is_not_a_calculation_step if kind == "calcChain" else None)
        where = _within(owner, _PLACES.get(kind, part))
        if root.tag in _SETTINGS and not root.get(FOREIGN):
            leftovers(root, where, content, attributes="foreign")
            self.follow(part, owner)
            return
        if root.tag == "chartSpace":
            owner = where = self._next(owner, "chart")
            read_chart(root, where, content, self.sheets)
        elif kind in _TEMPLATES or kind == "handoutMaster":
            owner = where = _TEMPLATES.get(kind, "handout master")
            _drop_prompts(root)
        elif kind in _PLACES:
            Flow(content, where).read(root)
        elif part.startswith("docprops/"):
            where = "properties"
            for generated in root:
                if generated.tag in _GENERATED_PROPERTIES:
                    _drop_text(generated)
        leftovers(root, where, content, attributes="all" if part.startswith("customxml/") else "worded")
        self.follow(part, owner)

    def _embedded(self, artifact: Artifact, where: str) -> None:
        # By name, because the readers of Office files are themselves built on this class.
        readers = (pkgutil.resolve_name(rulewright_extractors()[name]) for name in _EMBEDDABLE)
        reader = next((each for each in readers if artifact.media_type in each.media_types), None)
        if reader is None or (self._content.outer and self._content.outer.outer):
            self._content.gap(where, "The embedded object was not read.", "object")
            return
        inner = Content(artifact, self._content)
        try:
            reader(**asdict(self._options)).extract(artifact, inner)
        except TooLarge:
            raise
        except Exception as error:
            inner.gap("", cause(error))
        self._content.absorb(where, inner)

    def _next(self, owner: str, noun: str) -> str:
        place = _within(owner, noun)
        self._counts[place] += 1
        return f"{place} {self._counts[place]}"


def _is_not_a_calculation_step(element: Element, ancestors: list[Element]) -> bool:
    return element.tag != "c"


def _drop_text(generated: Element) -> None:
    for element in generated.iter():
        if not element.get(FOREIGN):
            element.text = None


def _within(owner: str, place: str) -> str:
    return f"{owner}, {place}" if owner else place


def _drop_prompts(template: Element) -> None:
    """Leave out the stock "Click to edit Master title style", which is the program's text and not the author's."""
    for shape in find(template, "sp"):
        for paragraph in find(shape, "p") if shape.find("nvSpPr/nvPr/ph") is not None else ():
            if _STOCK_PROMPT.fullmatch(shown_text(paragraph)):
                paragraph.clear()
