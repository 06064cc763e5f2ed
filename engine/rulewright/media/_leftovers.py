"""What is left in an Office part once its readers have taken their text. It is read unless it is known to be none."""

import re
from typing import Literal
from xml.etree.ElementTree import Element

from rulewright.media._content import Content
from rulewright.media._paragraphs import take_text
from rulewright.media._xmltree import FOREIGN

# Attributes that hold the author's words, even when those look like one of the format's keywords.
_WORDED = {
    *("descr", "title", "tooltip", "alt", "author", "instr", "string", "display", "displayName", "displayText"),
    *("userId", "prompt", "promptTitle", "error", "errorTitle", "v", "caption", "connection", "command", "userName"),
}
_NAMED = {"author", "cmAuthor", "definedName", "section", "cacheField", "property", "scenario"}
_VALUED = {
    *("lvlText", "docVar", "alias", "default", "listEntry", "tag", "tblCaption", "tblDescription", "filter"),
    "inputCells",
}
# Names of fonts, styles, layouts and programs, and geometry.
_PROGRAMS_ATTRIBUTES = {
    *("typeface", "panose", "ascii", "hAnsi", "eastAsia", "cs", "font", "style", "path", "eqn", "fmla", "formula"),
    *("Ignorable", "Requires", "uri", "type", "id", "spid", "gfxdata", "appName", "codeName", "formatCode", "ref"),
    *("sqref", "ObjectType", "textboxrect", "connectlocs", "connectangles", "fillcolor", "strokecolor", "color"),
    *("color2", "styleName", "StyleName", "SelectedStyle", "script", "char", "Type", "loTypeId", "qsTypeId"),
    *("csTypeId", "presName", "presStyleLbl", "presId", "filter", "wrapcoords", "inset", "syntax", "refMode"),
}
_PROGRAMS_ELEMENTS = {
    *("pStyle", "rStyle", "tblStyle", "numStyleLink", "styleLink", "rFont", "rFonts", "mathFont", "compatSetting"),
    *("cSld", "tableStyleInfo", "docPartGallery", "feature", "clrSchemeMapping", "activeWritingStyle", "font"),
}
_LABELLED = {"cNvPr", "docPr", "bookmarkStart"}
_GENERATED_NAME = re.compile(r"_.*|.*(?:\d|Placeholder)|Title|Subtitle", re.I)
_KEYWORD = re.compile(r"[a-z][A-Za-z\d-]{0,30}|[^a-z@]*|#?[\dA-Fa-f-]+|.{1,2}")
_NOT_WORDS = re.compile(r"-?\d{0,3}|true|false|\{[\dA-F-]{36}\}|\d{4}-\d\d-\d\dT[\d:.]+Z?", re.I)
_SHOUTED = re.compile(r"\b(?![A-F]+\b)[A-Z]{4,}\b|\d{3}[ -]\d{2,4}[ -]\d{4}\b(?![-}])|[^\W\x00-\x7f]{2}")
# Their text is a position or a setting.
_GEOMETRY = {
    *("align", "attrName", "formatCode", "revision", "posOffset", "pctWidth", "pctHeight", "sqref", "col", "colOff"),
    *("row", "rowOff", "x", "y", "Anchor", "AutoFill", "Row", "Column"),
}
_SETTING = re.compile(r"[\d\s,.:$A-Z+-]*|False|True|General|left|right|center|top|bottom|inside|outside|\w+[._]\w+")


def leftovers(
    element: Element, where: str, content: Content, attributes: Literal["all", "worded", "foreign"] = "worded"
) -> None:
    """Add as asides: alternative text, authors, prompts, and every element and attribute that no reader knows."""
    is_foreign = attributes == "all" or bool(element.get(FOREIGN))
    if element.tag == "p":
        content.aside(where, take_text(element, where, content))
    texts = [element.tail]
    if element.text and (is_foreign or not _is_geometry(element.tag, element.text)):
        texts.append(element.text)
    for name, value in element.items():
        if is_foreign or (attributes == "worded" and _holds_words(element.tag, name, value)):
            texts.append(value)
    for text in texts:
        if text and not _NOT_WORDS.fullmatch(text.strip()):
            content.aside(where, text)
    for child in element:
        leftovers(child, where, content, attributes)


def _is_geometry(tag: str, text: str) -> bool:
    return tag == "formatCode" or (tag in _GEOMETRY and _SETTING.fullmatch(text) is not None)


def _holds_words(tag: str, name: str, value: str) -> bool:
    if name in _WORDED or (name == "name" and tag in _NAMED) or (name == "val" and tag in _VALUED):
        return True
    if name in _PROGRAMS_ATTRIBUTES or tag in _PROGRAMS_ELEMENTS:
        return False
    if name == "name" and tag in _LABELLED:
        return not _GENERATED_NAME.fullmatch(value)
    return not _KEYWORD.fullmatch(value) or _SHOUTED.search(value) is not None
