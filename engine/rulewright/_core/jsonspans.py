"""Where a JSON Pointer leads in the text of a valid JSON document."""

import json
from bisect import bisect_left
from collections.abc import Iterable

from rulewright._core.regexes import lazy_regex

Span = tuple[int, int]

_GAP = lazy_regex(r"[\s,:]*")
_ESCAPE = lazy_regex(r"\\(?:u[dD][89abAB]..\\u....|u....|.)")
_read_value = json.JSONDecoder().raw_decode


def pointer(parts: Iterable[str | int]) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


class JsonSpans:
    """Indexes each container and string on first use, so that many look-ups stay linear."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._children: dict[int, dict[str, Span]] = {}
        self._escapes: dict[int, tuple[list[int], list[int]]] = {}

    def of(self, path: str, inner: Span | None = None) -> Span | None:
        """The span of the value at `path`; for a string, `inner` narrows it to those characters of its value."""
        span: Span | None = (self._skip(0), len(self._text.rstrip()))
        for part in path.split("/")[1:]:
            span = self._members(span[0]).get(part.replace("~1", "/").replace("~0", "~")) if span else None
        if span and inner and self._text[span[0]] == '"':
            return self._in_string(span, inner[0]), self._in_string(span, inner[1])
        return span

    def _skip(self, at: int) -> int:
        gap = _GAP.match(self._text, at)
        return gap.end() if gap else at

    def _members(self, start: int) -> dict[str, Span]:
        if start not in self._children:
            members: dict[str, Span] = {}
            text = self._text
            at = self._skip(start + 1)
            while text[start] in "[{" and text[at] not in "]}":
                key = str(len(members))
                if text[start] == "{":
                    key, at = _read_value(text, at)
                    at = self._skip(at)
                members[key] = at, _read_value(text, at)[1]
                at = self._skip(members[key][1])
            self._children[start] = members
        return self._children[start]

    def _in_string(self, span: Span, offset: int) -> int:
        first = span[0] + 1
        if first not in self._escapes:
            offsets = []
            extra = [0]
            for escape in _ESCAPE.finditer(self._text, first, span[1]):
                offsets.append(escape.start() - first - extra[-1])
                extra.append(extra[-1] + len(escape[0]) - 1)
            self._escapes[first] = offsets, extra
        offsets, extra = self._escapes[first]
        return first + offset + extra[bisect_left(offsets, offset)]
