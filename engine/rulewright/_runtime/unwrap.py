"""Taking JSON or SQL out of a code fence, a lead-in sentence or a reasoning block. Nothing is ever repaired."""

import re
from collections.abc import Iterator
from typing import Literal

from rulewright._core import strictjson
from rulewright._core.finding import Finding, Reject
from rulewright.llm._reasoning import after_reasoning

_OPENS_FENCE = re.compile(r"(?<![`~])(`{3,}+|~{3,}+)[ \t]*+([\w+-]*+)[ \t\r]*+\n")

_BRACKET = re.compile(r"[\[\]{}]")
_JSON_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[\[\]{}]')
_JSON_START = re.compile(r'[\[{"\d-]|(?:true|false|null)\Z')
_STRAY_JSON = re.compile(r'[\]}]|"\s*:\s*\Z|\A\s*,\s*"')
_YAML_KEY = re.compile(r"^[ \t-]*+[a-z_]\w*+: ", re.M)

_VERBS = (
    "select|with|values|insert|update|delete|drop|create|alter|replace|merge|truncate|attach|detach|pragma|vacuum"
    "|explain|grant|revoke|begin|commit|rollback|copy|call|exec|execute|set|install|load|analyze|reindex"
)
_SQL_START = re.compile(rf"\s*+(?:--|/\*|[(\s]*+(?:{_VERBS})\b)", re.I)
_SQL_IN_PROSE = re.compile(rf"(?:^|:)[ \t]*+(?:{_VERBS.upper()})\s", re.M)
_SQL_IN_BACKTICKS = re.compile(r"`(?:sql\s++)?((?:select|with)\s[^`]++)`", re.I)
_AFTER_LEAD_IN = re.compile(r"[:\n][ \t]*+(?=select\s|with\s++(?:recursive\s++)?\w++\s*+(?:\(|as\b))", re.I)
_SQL_LANGUAGE = re.compile(r".*sql.*|postgres|bigquery|snowflake|duckdb")


def unwrap(text: str, expects: Literal["json", "sql"]) -> str:
    """The one payload in `text`, or `text` itself if there is none. Two different ones raise `Reject`."""
    body = after_reasoning(text.removeprefix("\ufeff"), expects)
    found = list(dict.fromkeys(_json_payloads(body) if expects == "json" else _sql_payloads(body)))
    if len(found) > 1:
        message = f"The reply holds {len(found)} different pieces of {expects.upper()}."
        raise Reject(Finding(message, "Send exactly one.", label="ambiguous"))
    return found[0] if found else text


def _split_fences(text: str) -> tuple[list[tuple[str, str]], list[str]]:
    """The fenced blocks, each with its language, and the prose around them."""
    blocks = []
    prose = []
    at = 0
    while opening := _OPENS_FENCE.search(text, at):
        mark = opening[1][0]
        closing = re.compile(rf"^[ \t]*+{mark}{{3,}}+|(?<!{mark}){mark}{{3,}}+[ \t\r]*+$", re.M).search(
            text, opening.end()
        )
        prose.append(text[at : opening.start()])
        blocks.append((opening[2].lower(), text[opening.end() : closing.start() if closing else None].strip()))
        at = closing.end() if closing else len(text)
    return [block for block in blocks if block[1]], [*prose, text[at:]]


def _is_json(text: str) -> bool:
    try:
        strictjson.parse(text)
    except Reject:
        return False
    return True


def _json_payloads(text: str) -> list[str]:
    if _is_json(text):
        return [text.strip()]
    blocks, prose = _split_fences(text)
    found = [code for language, code in blocks if language.startswith("json") or _JSON_START.match(code)]
    for passage in prose:
        regions = list(_bracketed(passage))
        edges = [0, *(edge for region in regions for edge in region), len(passage)]
        if any(_STRAY_JSON.search(passage[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)):
            return []  # These are the insides of a broken document, not a payload.
        payloads = [passage[start:end] for start, end in regions if _is_payload(passage, start, end)]
        if payloads and len(_YAML_KEY.findall(passage)) > 1 and len(_YAML_KEY.findall("".join(payloads))) == 0:
            return []  # One value of a YAML document.
        found += payloads
    return found


def _bracketed(text: str) -> Iterator[tuple[int, int]]:
    """The outermost bracketed regions. One that never closes runs to the end, so nothing inside it is taken."""
    at = 0
    while opening := _BRACKET.search(text, at):
        at = opening.end()
        if opening[0] in "]}":
            continue
        depth = 0
        at = len(text)
        for token in _JSON_TOKEN.finditer(text, opening.start()):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth == 0:
                at = token.end()
                break
        yield opening.start(), at


def _is_payload(text: str, start: int, end: int) -> bool:
    """Tell data from a citation such as [1], a Markdown link, code such as row["id"], or a {placeholder}."""
    region = text[start:end]
    if region[-1] not in "]}" and end == len(text) and not region[1:].lstrip()[:1].isalpha():
        return True  # It was cut off, and may have been the real one.
    if text.startswith("(", end) or (region[0] == "[" and text[start - 1 : start].isalnum()):
        return False
    if re.fullmatch(r"\[\d{1,3}\]", region) and _mark_before(text, start) not in ("", ":"):
        return False
    if '"' in region or "{" in region[1:] or (region[0] == "{" and ":" in region):
        return True
    before = text[max(start - 20, 0) : start].rstrip(" `")
    after = text[end : end + 20].lstrip(" `")
    stands_alone = before[-1:] in ("", ":", "\n") and after[:1] in ("", ".", "\r", "\n")
    return stands_alone and _is_json(region)


def _mark_before(text: str, at: int) -> str:
    """The last character before `at` that is not white space. Slicing for it would copy the text for each citation."""
    return next((text[index] for index in reversed(range(at)) if not text[index].isspace()), "")


def _sql_payloads(text: str) -> list[str]:
    blocks, prose = _split_fences(text)
    found = [code for language, code in blocks if _SQL_LANGUAGE.fullmatch(language) or _SQL_START.match(code)]
    if found:
        return found + [passage.strip() for passage in prose if _SQL_IN_PROSE.search(passage)]
    if _SQL_START.match(text):
        return [text.strip()]
    lead_in = _AFTER_LEAD_IN.search(text)
    before = text[: lead_in.start()] if lead_in else text
    if (
        ";" in before.partition("`")[0]
        or _SQL_IN_PROSE.search(before)
        or any(map(_SQL_START.match, before.split("\n")))
    ):
        return []  # Dropping another statement would hide it.
    quoted = [code.strip() for code in _SQL_IN_BACKTICKS.findall(before)]
    return [*quoted, text[lead_in.end() :].strip()] if lead_in else quoted
