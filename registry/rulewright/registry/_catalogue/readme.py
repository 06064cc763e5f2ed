"""A publisher's README as HTML that runs nothing, loads nothing, and has no link that leads nowhere."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

_LONGEST = 100_000
_ADDRESS = re.compile(r"(https?://[^\s<>\"]*[^\s<>\".,;:!?)'])")
_IS_EXTERNAL = re.compile(r"https?://|mailto:", re.IGNORECASE)


def readme_html(text: str, anchors: Mapping[str, str]) -> Markup:
    """`anchors` has the id of the element that shows each of the pack's files."""
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    tokens = markdown.parse(text[:_LONGEST])
    headings = _name_headings(tokens)
    for token in tokens:
        if token.type in ("th_open", "td_open"):
            token.attrs.clear()  # The page's policy forbids inline styles.
        if token.children:
            token.children = list(_linked(token.children, anchors, headings))
    return Markup(markdown.renderer.render(tokens, markdown.options, {}))


def _name_headings(tokens: list[Token]) -> set[str]:
    """Name each as code hosts do. The prefix keeps a README from taking an id that the page uses."""
    seen = Counter[str]()
    names = set()
    for position, token in enumerate(tokens):
        if token.type == "heading_open":
            words = "".join(child.content for child in tokens[position + 1].children or ())
            slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            name = f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1
            names.add(name)
            token.attrSet("id", f"readme-{name}")
    return names


def _linked(tokens: list[Token], anchors: Mapping[str, str], headings: set[str]) -> Iterator[Token]:
    target = None
    is_in_link = False
    for token in tokens:
        if token.type == "link_open":
            is_in_link = True
            target = _target(str(token.attrs["href"]), anchors, headings)
            if target:
                yield _opening(target)
        elif token.type == "link_close":
            is_in_link = False
            if target:
                yield token
        elif token.type == "image":  # Loading it would tell a stranger who is reading.
            source = None if is_in_link else _target(str(token.attrs["src"]), anchors, headings)
            yield from _link(token.content or "image", source)
        elif token.type == "text" and not is_in_link:
            for position, piece in enumerate(_ADDRESS.split(token.content)):
                yield from _link(piece, piece if position % 2 else None)
        else:
            yield token


def _target(href: str, anchors: Mapping[str, str], headings: set[str]) -> str | None:
    """Where a link leads. None for a file that the pack does not carry, and for any other scheme."""
    if _IS_EXTERNAL.match(href):
        return href
    path, _, fragment = unquote(href).partition("#")
    path = posixpath.normpath(path or "README.md")
    if path == "README.md" and fragment.lower() in headings:
        return f"#readme-{fragment.lower()}"
    return f"#{anchors[path]}" if path in anchors else None


def _opening(target: str) -> Token:
    return Token("link_open", "a", 1, attrs={"href": target, "rel": "nofollow ugc"})


def _link(words: str, target: str | None) -> list[Token]:
    text = Token("text", "", 0, content=words)
    return [_opening(target), text, Token("link_close", "a", -1)] if target else [text]
