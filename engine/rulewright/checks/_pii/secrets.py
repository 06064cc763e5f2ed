"""Private keys, API keys, tokens and passwords: known by their own form, or by the syntax around them."""

import re
from collections.abc import Iterator

from ahocorasick_rs import AhoCorasick

from rulewright.checks._pii.assignments import assigned_secrets, unquoted_value, whole_value
from rulewright.checks._pii.names import CUES, INTRODUCTION, Kind, secret_kind
from rulewright.checks._pii.userinfo import USERINFO
from rulewright.checks._pii.values import is_masked, is_random, is_secret
from rulewright.checks._reading import Span

_PRIVATE_KEY = re.compile(r"-----BEGIN (?=[A-Z ]{0,40}?PRIVATE KEY)[A-Z ]*+-----.*?(?:-----END [A-Z ]*+-----|\Z)", re.S)
_PREFIXED = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    r"(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|gsk_|r8_|dop_v1_|shp(?:at|ss|ca)_|pypi-|xai-|pplx-|whsec_)[\w-]{20,}",
    r"[sr]k_(?:live|test)_\w{16,}",
    r"sk-[\w-]{20,}",
    r"(?:xox[abeprs]|xapp)-[\w-]{10,}",
    r"AIza[\w-]{35,}",
    r"(?:ya29\.|GOCSPX-)[\w-]{20,}(?:\.[\w-]+)*",
    r"SG\.[\w-]{16,}+\.[\w-]{16,}",
    r"(?<!_)eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",
    r"hooks\.slack\.com/services/[\w/]{20,}",
)
_KNOWN_KEY = re.compile(rf"(?<![A-Za-z0-9-])(?:{'|'.join(_PREFIXED)})", re.A)
_UNMISTAKABLE = ("AKIA", "ASIA", "ghp_", "AIza", "sk_", "xox")
_NOT_ISSUED = re.compile(r"your|redacted|placeholder|changeme", re.I)
_KEY_CHARACTERS = bytes(code if chr(code).isalnum() or chr(code) in "_-./" else 32 for code in range(256))
_SHORTEST_KNOWN_KEY = 15
# Most replies have no cue, which this finds out far faster than the patterns. It needs eight bytes for each byte.
_CUES = AhoCorasick(CUES)
_LONGEST_SIEVED = 1 << 18

_OPTIONS = r"(?: (?![|;&])[^\s]{1,80}+){0,10}?"
# Syntax that introduces a secret without naming it. Each pattern ends where the value begins.
_INTRODUCTIONS: dict[str, tuple[Kind, str]] = {
    "bearer": ("api_key", r"Bearer "),
    "basic": ("api_key", r"Basic (?=[\w+/]{16})"),
    "sig": ("api_key", r"(?<=[?&-])(?i:sig|signature)=(?=[\w%+/]{20})"),
    "identified": ("password", r"(?i:identified(?:\s++with\s++\w++)?\s++by\s++(?!password\b))"),
    "curl": ("password", rf"curl{_OPTIONS} (?:-u ?|--user[ =])[\"']?[^\s:]{{1,80}}+:"),
    "mysql": ("password", rf"mysql\w{{0,5}}{_OPTIONS} -p(?=\S)"),
    "sshpass": ("password", r"sshpass -p ?"),
    "docker": ("password", rf"docker login{_OPTIONS} -p "),
    "redis-cli": ("password", rf"redis-cli{_OPTIONS} -a "),
    "sqlcmd": ("password", rf"sqlcmd{_OPTIONS} -P ?"),
    "sqlplus": ("password", r"sqlplus \w++/"),
    "thin:": ("password", r"thin:\w++/"),
    "mongo": ("password", rf"mongo(?:sh|dump|restore|export|import)?{_OPTIONS} -p "),
    "echo": ("password", r"echo [\"']?\w{1,64}+:(?=\S{1,200} ?\| ?(?:sudo )?chpasswd)"),
}
# A login takes the password as its last argument, after the user: login("ada", "...") or auth=("ada", "...").
_ARGUMENT = r"""(?:[\w.]{1,60}+|"[^"\s]{1,200}+"|'[^'\s]{1,200}+'),\s{0,20}+"""
_LOGIN = re.compile(rf"""(?: ?[=:] ?)?[(\[]\s{{0,20}}+(?:{_ARGUMENT}){{1,2}}(["'])(?P<value>\S{{1,200}}?)\1\s?[)\]]""")
_NO_PASSWORD = re.compile(r"[a-z]+\d{0,2}(?:[-_.:/]+[a-z]*\d{0,4})+|[\w.+-]+@[\w-]+(?:\.[a-z]+)+|[\d.:-]+")
_INSERT = re.compile(r"(?i) into [^\s(]{1,130}+ ?\((?P<columns>[^()]{1,400}+)\)\s{0,20}+values\s{0,20}+\(")
_OPEN_INSERT = re.compile(r"(?i) into [^\s(]{1,130}+ ?\((?:'[^']*+'?|[^;'])*+\Z")
_LONGEST_INSERT = 2000
_SQL_VALUE = re.compile(r"\s{0,20}+(?:N?'(?P<text>(?:[^'\n]|''){0,200}+)'|[^,()'\n]{1,80}+(?:\(\))?)\s{0,20}+[,)]")
_SEPARATORS = {"sig": "&", "sqlplus": "@", "thin:": "@"}
_QUOTED_WORD = re.compile(r"([\"'])([^\n]{1,200}?)\1(?![\w\"'$])")
_IN_SQL = re.compile(r"\b(?:(?:create|alter)\s+(?:user|role)|grant)\b", re.I)
_GO_ADDRESS = re.compile(r"(?<![\w:])\w{1,64}+:(\S{3,200}?)@(?:tcp|unix)\(")


def secrets(text: str) -> Iterator[tuple[str, Span]]:
    """The label and span of each secret. One may be found twice, or inside another."""
    lowered = lower_case(text)
    if "-----BEGIN " in text:
        yield from (("private_key", key.span()) for key in _PRIVATE_KEY.finditer(text))
    yield from _known_keys(text)
    if "@" in text:
        yield from _in_addresses(text)
    if len(lowered) > _LONGEST_SIEVED or _CUES.find_matches_as_indexes(lowered):
        yield from _introduced(text, lowered)
        yield from assigned_secrets(text, lowered)


def is_open_insert(text: str, start: int) -> bool:
    """The rest of an INSERT follows `start`, and more text could still bring one of its values."""
    return len(text) - start < _LONGEST_INSERT and _OPEN_INSERT.match(text, start) is not None


def lower_case(text: str) -> str:
    """The text in lower case, with each character in its place."""
    return text.replace("İ", "I").lower()


def _known_keys(text: str) -> Iterator[tuple[str, Span]]:
    words = text.encode("ascii", "replace").translate(_KEY_CHARACTERS).split()
    if max(map(len, words), default=0) < _SHORTEST_KNOWN_KEY:
        return
    for key in _KNOWN_KEY.finditer(text):
        value = key[0][:256]
        digits = sum(map(str.isdigit, value))
        if is_masked(value) or (_NOT_ISSUED.search(value) and digits < 3):
            continue
        if digits or is_random(value) or value.startswith(_UNMISTAKABLE):
            yield "api_key", key.span()


def _in_addresses(text: str) -> Iterator[tuple[str, Span]]:
    for login in USERINFO.finditer(text):
        if login["password"] and is_secret(login["password"], "password", literal=True):
            yield "password", login.span("password")
        elif len(login["user"]) >= 20 and is_secret(login["user"], "other_key", literal=True):
            yield "api_key", login.span("user")
    if "@tcp(" in text or "@unix(" in text:
        for login in _GO_ADDRESS.finditer(text):
            if not login[1].startswith("//") and is_secret(login[1], "password", literal=True):
                yield "password", login.span(1)


def _introduced(text: str, lowered: str) -> Iterator[tuple[str, Span]]:
    done = 0
    for word in INTRODUCTION.finditer(lowered):
        if word[0] not in _INTRODUCTIONS:
            yield from _inserted(text, word.end()) if word[0] == "insert" else _in_login(text, word.end())
            continue
        kind, pattern = _INTRODUCTIONS[word[0]]
        lead = re.compile(pattern).match(text, word.start())
        if not lead or lead.end() < done:
            continue
        before = text[max(lead.start() - 80, 0) : lead.end()]
        if word[0] == "identified" and not (lead[0].startswith("IDENTIFIED") or _IN_SQL.search(before)):
            continue
        quoted = _QUOTED_WORD.match(text, lead.end())
        separators = _SEPARATORS.get(word[0], "")
        span = quoted.span(2) if quoted else unquoted_value(text, lead.end(), before, separators)
        if is_secret(text[slice(*span)], kind, literal=True, may_be_code=kind == "api_key"):
            span = whole_value(text, span, before, separators)
            done = span[1]
            yield kind, span


def _in_login(text: str, start: int) -> Iterator[tuple[str, Span]]:
    login = _LOGIN.match(text, start)
    # The last argument may as well be a setting such as "oauth2-v3", or an address.
    if login and is_secret(login["value"], "password", literal=False) and not _NO_PASSWORD.fullmatch(login["value"]):
        yield "password", login.span("value")


def _inserted(text: str, start: int) -> Iterator[tuple[str, Span]]:
    """The values that the first row of an INSERT gives for columns such as `password`."""
    insert = _INSERT.match(text, start)
    if not insert:
        return
    at = insert.end()
    for column in insert["columns"].split(","):
        value = _SQL_VALUE.match(text, at, start + _LONGEST_INSERT)
        if not value:
            return
        at = value.end()
        kind = secret_kind(column)
        if kind in ("password", "api_key") and value["text"] and is_secret(value["text"], kind, literal=False):
            yield kind, value.span("text")
