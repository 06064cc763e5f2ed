"""The value that follows a secret's name, in code, configuration, a connection string, SQL or a sentence."""

import re
from collections.abc import Iterator

from rulewright.checks._pii.names import STEM, Kind, kind_in_text
from rulewright.checks._pii.values import is_secret
from rulewright.checks._reading import Span

MOST_WORDS = 14
"""A value begins within this many words of its name."""

_LOOK_BACK = 80
_LONGEST_JUDGED = 256
_LONGEST_QUOTED = 512

_NAME_END = re.compile(r"[A-Za-z0-9_]{0,40}+(?:-[A-Za-z]{1,12}+){0,2}+")
_NAME_BACKWARDS = re.compile(r"([A-Za-z0-9_-]*+)(?: ([A-Za-z]++))?")
_GAP = r"[ \t]*+"
_TYPE_NAME = r"(?:[&\w.\[\]<>?']{1,30}+(?: \| \w++)?(?=[ \t])|(?i:str|string))"
_TYPE = rf"(?::{_GAP}{_TYPE_NAME}|[ \t]++(?i:string|text|n?varchar\(\w+\))|\[\d*\])"
_LINK = re.compile(
    rf"""
    (?P<attribute>["']?,?\s++["']?value["']?{_GAP}[:=])                 # name: DB_PASSWORD  value: ...
    | (?P<element>>)(?=[^<>\n]{{1,256}}</)                              # <password>...</password>
    | (?P<argument>["']{_GAP},|\()(?={_GAP}["'])                        # define("DB_PASSWORD", "...")
    | [*`"'\]]{{0,4}}+(?:
        (?P<fallback>\)?{_GAP}(?:[=!]==?|\|\||\?\?|or\b))(?={_GAP}["']) # env.PASSWORD || "..."
        | (?P<equals>{_TYPE}?{_GAP}(?:=>|<-|:-(?=[^\s}}]{{1,256}}+\}})|(?::{{1,2}}|[?+]|\|\||\?\?)?=(?!=)))
        | (?P<colon>(?:\ \([^()\s]++(?:\ [^()\s]++){{0,2}}\))?{_GAP}(?::(?!:)|\||->|→|是|为|は|-(?=\ )))
        | (?P<sentence>
            (?i:(?:\ (?:for|of|on|to)(?:\ [^\s:=]++){{1,4}}?)?
            (?:(?:\ (?:is|was|has\ been|will\ be))?(?:\ now)?(?:\ (?:re)?set|\ changed|\ updated)?\ to\b:?
            |\ (?:is|was|will\ be|ist|lautet|est|es)\b(?:\ now|\ still)?:?|\ ?(?!://)[:=])))
        | (?P<space>(?=[ \t]))
    )""",
    re.X,
)
# Between the operator and the value: the end of a bold label, a YAML block, a code fence, or a wrapper such as b"...".
_LEAD = re.compile(
    r"(?:\*\*(?=\s))?(?:[ \t]++[|>][+-]?(?=\r?\n))?\s*+(?:```\w*+\s++)?(?P<bold>\*\*(?!\*))?"
    r"(?:(?:Bearer|Basic|Token) |\(\s++(?=[\"'])|(?:new )?(?:Secret\w*|String|str|Some|PASSWORD)(?:::\w+)?\((?=[\"'])"
    r"|ConvertTo-SecureString |[bfruNE@](?=[\"'][^\s\"']{3,200}[\"']))?"
)
# A quote closes the value only before a delimiter, so one that is doubled or escaped inside it does not.
_QUOTED = re.compile(
    rf"(?P<quote>\"\"\"|'''|[\"'`]|\$\$)(?P<value>[^\n]{{0,{_LONGEST_QUOTED}}}?)"
    r"(?:(?<!\\)(?P=quote)(?=[,;)\]}>./:*`<!?\"]{0,6}(?:\s|\Z)"
    r"|[,;] ?[\"'A-Za-z]|[)\]}]++[,;.\])}]|\\n|</|[^\x00-\x7f]))"
)
_OPEN_QUOTE = re.compile(rf"(?:[\"'`]|\$\$)[^\n]{{0,{_LONGEST_QUOTED + 12}}}\Z")
_BRACED = re.compile(r"\{((?:[^}\s]|\}\}){1,256}+)\}(?=;|[\"']?(?:\s|\Z))")
_WORD = r"[^\s\u3000-\u9fff]"
_FIRST_PART = re.compile(rf"{_WORD}{{1,{_LONGEST_JUDGED}}}")
_REST = re.compile(rf"{_WORD}*+")
_NEXT_SETTING = re.compile(
    r"[;&,](?=[A-Za-z_-]{3})(?:[A-Z]?[a-z]{2,}+[_-]?){1,4}+=|;(?:User|Initial|Data|[A-Z]{3,}=.*)\Z|</[a-z]+>"
)
_SETTING = re.compile(r"(?:[a-z_]{4,40}|[A-Z_]{4,40})=")
_IN_LIST = re.compile(r"=[^;\n]*; ?[\w ]*\Z")
_IN_QUERY = re.compile(r"[?&][\w-]*\Z")
_IN_SETTINGS = re.compile(r"\b(?:host|user|dbname|port)=\S+ \w*\Z|--[\w-]*\Z")
_IN_SQL = re.compile(r"\b(?:(?:create|alter) (?:user|role|login)|grant)\b|(?-i:\b(?:WITH|ENCRYPTED|LOGIN)\b)", re.I)
_ELEMENT_END = re.compile(r"</")
_OPENERS = {")": "(", "]": "[", "}": "{", ">": "<", '"': '"', "'": "'", "`": "`", "*": "*", "|": "|"}


def assigned_secrets(text: str, lowered: str) -> Iterator[tuple[str, Span]]:
    done = 0
    for end in name_ends(text, lowered):
        link = _LINK.match(text, end)
        if not link or link.end() < done:
            continue
        before = text[max(end - _LOOK_BACK, 0) : end]
        name, previous = _last_name(before)
        kind = kind_in_text(name, previous)
        if kind and (span := _secret_after(link, before, name, kind)):
            done = span[1]
            yield "password" if kind in ("password", "code") else "api_key", span


def name_ends(text: str, lowered: str) -> Iterator[int]:
    """Where each word ends that could be a secret's name."""
    last = -1
    for stem in STEM.finditer(lowered):
        rest = _NAME_END.match(text, stem.end())
        if rest and rest.end() != last:
            last = rest.end()
            yield last


def has_open_quote(text: str, name_end: int) -> bool:
    """A quoted value follows this name, and more text could still close it."""
    link = _LINK.match(text, name_end)
    lead = link and _LEAD.match(text, link.end())
    if not lead or not _OPEN_QUOTE.match(text, lead.end()):
        return False
    return not _QUOTED.match(text, lead.end())


def _last_name(before: str) -> tuple[str, str]:
    """The name with which a text ends, and the word before it."""
    found = _NAME_BACKWARDS.match(before[::-1])
    if not found or not found[1]:
        return before[-6:], ""
    return found[1][::-1], (found[2] or "")[::-1]


def _secret_after(link: re.Match[str], before: str, name: str, kind: Kind) -> Span | None:
    text = link.string
    syntax = link.lastgroup
    lead = _LEAD.match(text, link.end())
    start = lead.end() if lead else link.end()
    on_next_line = "\n" in text[link.end() : start]
    if syntax == "element":
        closing = _ELEMENT_END.search(text, start)
        value = text[start : closing.start()].rstrip() if closing else ""
        return (start, start + len(value)) if is_secret(value, kind, literal=True) else None
    if quoted := _QUOTED.match(text, start):
        literal = syntax in ("equals", "colon", "attribute") or bool(_IN_SQL.search(before))
        # In a sentence, backticks hold the name of a variable or a command as often as a value.
        is_code = quoted["quote"] == "`"
        if is_secret(quoted["value"], kind, literal=literal and not is_code, may_be_code=is_code):
            return quoted.span("value")
        return None
    if syntax == "equals" and on_next_line:
        return None  # An empty setting, and then the next one.
    if syntax in ("equals", "space") and link.end() < start and _SETTING.match(text, start):
        return None
    return _unquoted_secret(link, start, before + text[link.start() : start], name, kind)


def _unquoted_secret(link: re.Match[str], start: int, before: str, name: str, kind: Kind) -> Span | None:
    text = link.string
    syntax = link.lastgroup
    left = before[: len(before) - (start - link.start())]
    is_tight = link[0] == "=" and start == link.end()
    in_list = is_tight and bool(_IN_LIST.search(left))
    in_query = is_tight and bool(_IN_QUERY.search(left))
    if in_list and (braced := _BRACED.match(text, start)):
        return braced.span(1) if is_secret(braced[1], kind, literal=False, may_be_code=True) else None
    separators = ";" * in_list + "&" * in_query
    start, end = unquoted_value(text, start, before, separators)
    value = text[start:end]
    if not value or (value[-1] in ":=" and text[start - 1].isspace() and "\n" in before[len(left) :]):
        return None
    if name in ("PWD", "OLDPWD") and value.startswith("/"):
        return None  # The shell's working directory.
    if kind == "code" and not _is_code(value, name, syntax):
        return None
    is_setting = in_list or in_query or (is_tight and (name.isupper() or bool(_IN_SETTINGS.search(left))))
    if syntax == "space" and not name.startswith("-") and kind != "code" and not _stands_alone(value, kind):
        return None
    if not is_secret(value, kind, literal=is_setting and value.isalpha(), may_be_code=True):
        return None
    return whole_value(text, (start, end), before, separators)


def _is_code(value: str, name: str, syntax: str | None) -> bool:
    """A pin on a chip has a short number, and India's postal code of six digits is also called a PIN."""
    if syntax == "space" and not name.isupper():
        return False
    if "pin" not in name.lower():
        return True
    return len(value) >= 4 and not (len(value) == 6 and syntax in ("colon", "space"))


def _stands_alone(value: str, kind: Kind) -> bool:
    """With only a space after the name, as in "token 12345678 of the list", the value must speak for itself."""
    has_letter_and_digit = any(map(str.isalpha, value)) and any(map(str.isdigit, value))
    return has_letter_and_digit and len(value) >= (8 if kind == "password" else 16)


def unquoted_value(text: str, start: int, before: str, separators: str) -> Span:
    """The word at `start`, without what belongs to its surroundings. Of a long one, only the first part."""
    word = _FIRST_PART.match(text, start)
    if not word:
        return start, start
    value = _cut(word[0], before, separators)
    if len(value) < _LONGEST_JUDGED:
        value = _trimmed(value, before)
    has_opening_quote = len(value) > 1 and value[0] in "\"'`"
    return start + has_opening_quote, start + len(value)


def whole_value(text: str, span: Span, before: str, separators: str) -> Span:
    """With the rest of a long value. It is read only once the first part is a secret, so the time stays linear."""
    start, end = span
    rest = _REST.match(text, start) if end - start >= _LONGEST_JUDGED - 1 else None
    if not rest:
        return span
    before += text[start - 1]
    return start, start + len(_trimmed(_cut(rest[0], before, separators), before))


def _cut(word: str, before: str, separators: str) -> str:
    """Up to the next setting, or to the end of a string in which the whole assignment stands."""
    for separator in separators:
        word = word.partition(separator)[0]
    if setting := _NEXT_SETTING.search(word):
        word = word[: setting.start()]
    for quote in "\"'":
        if quote in before and (closing := re.search(rf"{quote}(?:[,:] ?[\"'{{\[]|[)\]}}>]+[,;.]?\Z|>)", word[1:])):
            word = word[: closing.start() + 1]
    return word


def _trimmed(word: str, before: str) -> str:
    """Without the punctuation of the sentence, or the brackets and quotes that were opened before it."""
    line = before.rpartition("\n")[2]
    if word[-1:] in (".", ",", ";") and not word.endswith(".."):
        word = word[:-1]
    for _ in range(6):
        opener = _OPENERS.get(word[-1:])
        if not opener or opener not in line or word.endswith("***"):
            break
        if opener != word[-1] and word.count(opener) >= word.count(word[-1]):
            break
        word = word[:-1]
    return word
