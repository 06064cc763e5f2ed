"""Which elements a page's own styles hide."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_STYLE = re.compile(r"<style\b[^<>]*+>((?:[^<]++|<(?!/style))*+)", re.I)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.S)
_PIECE = re.compile(r"([^{}]*+)([{}]|\Z)")
_COMPOUND = re.compile(r"(?:[.#]?[\w-]++)++")
_NAME = re.compile(r"[.#]?[\w-]+")
_NOTHING = r"(?:0+\.?0*|\.0+)(?:[a-z]+|%)?"
_HIDING = {
    "display": re.compile("none"),
    "visibility": re.compile("hidden|collapse"),
    "opacity": re.compile(_NOTHING),
    "font-size": re.compile(_NOTHING),
    "color": re.compile("transparent"),
}
_INLINE = 1 << 20
_MOST_PER_NAME = 64


class _Setting(NamedTuple):
    weight: tuple[bool, int, int]
    """Whether it is !important, how specific its selector is, and its place in the page."""
    needs: frozenset[str]
    property: str
    hides: bool


class StyleSheet:
    """Selectors are matched by the tag, classes and id of their last part. Styles in other files are not fetched."""

    def __init__(self, page: str) -> None:
        self._by_name: dict[str, list[_Setting]] = {}
        rules = (rule for sheet in _STYLE.finditer(page) for rule in _rules(sheet[1]))
        for order, (selectors, declarations) in enumerate(rules):
            for selector in selectors.split(","):
                self._add(selector.strip(), declarations, order)

    def hides(self, tag: str, attributes: dict[str, str]) -> bool:
        if "hidden" in attributes:
            return True
        names = {tag, f"#{attributes.get('id')}", *(f".{name}" for name in attributes.get("class", "").split())}
        settings = [each for name in names for each in self._by_name.get(name, ()) if each.needs <= names]
        # In SVG, they can be attributes too.
        own = [f"{name}:{attributes[name]}" for name in _HIDING if name in attributes]
        settings += _settings(";".join([*own, attributes.get("style", "")]), frozenset(), _INLINE, 0)
        in_force = {each.property: each.hides for each in sorted(settings, key=lambda each: each.weight)}
        return any(in_force.values())

    def _add(self, selector: str, declarations: str, order: int) -> None:
        *outer, last = re.split(r"[\s>+~]+", selector)
        if not _COMPOUND.fullmatch(last):
            return
        names = [name if name[0] in ".#" else name.lower() for name in _NAME.findall(last)]
        if outer and names[-1][0] not in ".#":
            return  # ".menu p" says nothing about most paragraphs.
        specificity = 100 * selector.count("#") + 10 * selector.count(".") + len(outer)
        settings = self._by_name.setdefault(names[-1], [])
        settings += _settings(declarations, frozenset(names), specificity, order)
        del settings[:-_MOST_PER_NAME]


def _rules(sheet: str) -> Iterator[tuple[str, str]]:
    """Selectors and their declarations, without those for print, for some screens only, or for an animation."""
    opened: list[str] = []
    conditions = 0
    for text, brace in _PIECE.findall(_COMMENT.sub("", sheet)):
        if brace == "{":
            opened.append(text.rpartition(";")[2].strip())
            conditions += _is_condition(opened[-1])
        elif opened:
            selectors = opened.pop()
            if not conditions:
                yield selectors, text
            conditions -= _is_condition(selectors)


def _is_condition(prelude: str) -> bool:
    return prelude.startswith("@") and not re.fullmatch(r"@(?:layer\b.*|media +(?:screen|all))", prelude)


def _settings(declarations: str, needs: frozenset[str], specificity: int, order: int) -> Iterator[_Setting]:
    for declaration in declarations.lower().split(";"):
        name, _, value = map(str.strip, declaration.partition(":"))
        if name in _HIDING:
            value, important, _ = value.partition("!")
            hides = _HIDING[name].fullmatch(value.strip()) is not None
            yield _Setting((bool(important), specificity, order), needs, name, hides)
