"""What the styles of a Word document do to its text: make it a heading, hide it, or raise it."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import Element

_HEADING = re.compile(r"heading ?\d|title", re.I)
_OFF = ("0", "false", "off")


class Look(NamedTuple):
    """None leaves the matter to the style beneath."""

    hidden: bool | None = None
    raised: bool | None = None
    heading: bool | None = None

    def over(self, beneath: "Look") -> "Look":
        return Look(*(lower if own is None else own for own, lower in zip(self, beneath, strict=True)))


PLAIN = Look()


class Styles:
    def __init__(self, root: Element) -> None:
        self._elements = {style.get("styleId", ""): style for style in root.iter("style")}
        self._looks: dict[str, Look] = {}
        defaults = root.find("docDefaults/rPrDefault")
        self._document = PLAIN if defaults is None else _own_look(defaults)
        self._default_paragraph = ""
        for name, style in self._elements.items():
            if style.get("type") == "paragraph" and style.get("default", "0") not in _OFF:
                self._default_paragraph = name

    def of_paragraph(self, paragraph: Element, table: Element | None) -> Look:
        look = self._named(_value(paragraph, "pPr", "pStyle") or self._default_paragraph)
        if table is not None:
            look = look.over(self._named(_value(table, "tblPr", "tblStyle")))
        # The paragraph's own run properties are those of its closing mark, so only its outline level counts.
        return Look(heading=_own_look(paragraph).heading).over(look).over(self._document)

    def of_run(self, run: Element, paragraph: Look) -> Look:
        if run.find("rPr") is None:
            return paragraph
        look = _own_look(run)
        if name := _value(run, "rPr", "rStyle"):
            look = look.over(self._named(name))
        return paragraph if look == PLAIN else look.over(paragraph)

    def _named(self, name: str) -> Look:
        if name not in self._looks:
            self._looks[name] = PLAIN  # Styles can be based on each other in a circle.
            if (style := self._elements.get(name)) is not None:
                look = _own_look(style)
                # A style's name is English in every language of Word.
                if _HEADING.fullmatch(_value(style, "name")):
                    look = look._replace(heading=True)
                self._looks[name] = look.over(self._named(_value(style, "basedOn")))
        return self._looks[name]


def _own_look(element: Element) -> Look:
    hidden = raised = None
    if (setting := element.find("rPr")) is not None:
        if (vanish := setting.find("vanish")) is not None:
            hidden = vanish.get("val") not in _OFF
        if alignment := _value(setting, "vertAlign"):
            raised = alignment == "superscript"
    level = _value(element, "pPr", "outlineLvl")
    return Look(hidden, raised, level != "9" if level else None)


def _value(element: Element, *path: str) -> str:
    for tag in path:
        if (child := element.find(tag)) is None:
            return ""
        element = child
    return element.get("val", "")
