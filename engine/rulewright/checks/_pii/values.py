"""Whether what stands in a secret's place is one, or is code, a reference, a mask, a placeholder or a remark."""

import re

from rulewright.checks._pii.names import Kind

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_UNSPEAKABLE = re.compile(r"[^aeiouy0-9]{6}|[a-z]{24}", re.I)
# Names of standards have digits without being chosen at random.
_STANDARD = re.compile(
    r"(?:base|b|sha|md|aes|rsa?|hs|es|ed|utf|x|oauth|auth|uuid|pbkdf|pkcs|argon|blake|fido|ipv|int|u|i|s|ec|v|tls)-?"
    r"(?:25519|2048|4096|512|509|384|256|128|64|58|32|16|[0-8])(?![0-9])|k8s|2fa",
    re.I,
)
_TIDY_NAME = re.compile(r"[a-z]*[0-9]{0,3}(?:(?:[A-Z][a-z]++|[A-Z]{2,}(?![a-z]))[0-9]{0,3})*+[A-Z]?")
_NAME = r"[$@]?[A-Za-z_]\w*+"
_MEMBER = rf"{_NAME}(?:(?:[?!]?\.|::|->){_NAME})"
_EXPRESSION = re.compile(
    rf"[&*!(\[{{]*+(?:{_MEMBER}++!?|{_MEMBER}*+!?[(\[<](?:[\w.,:=/*+$()\[\]{{}}<>-]|\?\.)*+(?:[\"'`].*)?)[,;)]*", re.A
)
_STRING = re.compile(r"[\"'`].*")
_YEAR_OR_MORE = re.compile(r"[0-9]{3}")

_INTERPOLATED = re.compile(
    r"\$\{\{|[$#]\{(?:[A-Za-z_][\w.:|\- ]*\})|\{\{[\w .$|\"'()\[\]-]+\}\}"
    r"|%\(\w+\)s|\A\$\([a-z]{2,}(?:[ )]|\Z)|\A![a-zA-Z]+\Z|\A(?:[a-z]*+[_:.-]?\{[a-z_]++\d?\})++\Z"
)
_VARIABLE = re.compile(r"[$@:*&]+(?:env:)?(\w+)|%(\w+)%|\$\((\w+)\)|\{([\w.\[\]'\"]*)\}|__(\w+)__|%s|\$\{.*\}", re.A)
_LOCATION = re.compile(r"(?:~|\.{1,2}|\$\w+)?(?:/[\w.-]+){2,}|[A-Z]:\\.*|[\w./-]+\.(?:txt|pem|key|json|ya?ml|env)")
_ELSEWHERE = re.compile(r"[a-z][a-z+]+://|(?:arn|vault|env|file|ref|secret|ssm|kms):|ENC[\[(]|projects/|@Microsoft\.")
_BRACKETED = re.compile(r"<[\w .'/-]*>?|\[[\w .:-]*\]?|\([a-z ]*\)?|\{[a-z_ -]*\}?")
_MASK = re.compile(r"\*{3}|[xX]{4}|#{4}|\.{3}|[•●█∗]|\A(.)\1*\Z")
_LONGEST_MASKED_REST = 16
_INVITATION = re.compile(
    r"your|placeholder|redacted|change.?(?:me|this|it)|replace|insert|example|sample|dummy|fake|todo|here\Z", re.I
)
_OWN_NAME = re.compile(r"pass(?!ion|age|port|eng|iv)|pwd|(?<![a-z])pw|secret|token|(?<![a-z])key|key\Z|cred", re.I)
_WORDS = re.compile(r"[\w .-]+")
_STOCK = re.compile(
    r"admin|root|guest|user|test|demo|postgres|mysql|redis|mongo|foo|bar|foobar|default|value|string|text|str|none|null"
    r"|nil|undefined|true|false|yes|empty|blank|hidden|unknown|optional|invalid|incorrect|correct|wrong|weak|strong"
    r"|secure|unset|reset|include|omit|same-origin|[a-z]{3,}(?:ed|ing|[ai]ble|ory|ive)",
    re.I,
)
_REMARK = re.compile(
    r"\b(?:is|are|was|be|been|must|should|cannot|can|not|no|too|at least|please|enter|the|this|an?|of|to|for|from"
    r"|with|see|required|invalid|characters?|and|or)\b",
    re.I,
)
_MEASURE = re.compile(r"\d+(?:[-+/.:]\d+)*\+?-?(?:char\w*|digits?|bits?|bytes?|days?|hours?|minutes?|words?)(?:-\w+)*")
_DATE_OR_SCORE = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?|\d\d?[./]\d\d?[./]\d{2,4}|\d+/\d+|[\d.]+%")
_SYMBOL_INSIDE = re.compile(r"[!@#$%^&*+=?~|]\w|[@#$%^&]")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_SLUG = re.compile(r"[a-z]+(?:[-_/.][a-z]+)+(?:[-_/.]?(?:\d\d?|20\d\d))?|[A-Z]+(?:_[A-Z]+)+_?\d\d?")


def is_secret(value: str, kind: Kind, *, literal: bool, may_be_code: bool = False) -> bool:
    """Whether a value that was given for a name of this kind is a real one.

    Args:
        value: Without its quotes.
        kind: What the name says that it holds.
        literal: The syntax leaves no doubt that this is the value, so even a plain word is a password.
        may_be_code: It stands where a program could have an expression.
    """
    if is_stand_in(value) or (may_be_code and _is_expression(value)):
        return False
    if kind == "code":
        return value.isdecimal() and 3 <= len(value) <= 8
    if kind == "api_key":
        return _is_key(value)
    if kind == "other_key":
        return len(value) >= 16 and value.isalnum() and is_random(value)
    if _MEASURE.fullmatch(value) or _DATE_OR_SCORE.fullmatch(value) or _STOCK.fullmatch(value):
        return False
    if " " in value:
        return (literal or _is_mixed(value)) and not _REMARK.search(value)
    if literal:
        return len(value) >= 3
    return len(value) >= 6 and _is_mixed(value)


def is_stand_in(value: str) -> bool:
    """A reference to a secret, a mask over one, or a placeholder for one."""
    if _INTERPOLATED.search(value) or _ELSEWHERE.match(value) or is_masked(value):
        return True
    if variable := _VARIABLE.fullmatch(value):
        name = "".join(filter(None, variable.groups()))
        if _is_tidy(name) and (name.isupper() or not _YEAR_OR_MORE.search(name)):
            return True
    if is_random(value):
        return False
    if _BRACKETED.fullmatch(value) or _LOCATION.fullmatch(value) or _INVITATION.search(value):
        return True
    # "mypassword" and "db_password2" say what belongs here, while "Password123!" is what someone chose.
    return bool(_OWN_NAME.search(value) and _WORDS.fullmatch(value) and not _YEAR_OR_MORE.search(_unnumbered(value)))


def is_masked(value: str) -> bool:
    """Most of it is starred out or left off. A few such characters in a long random value are chance."""
    mask = _MASK.search(value)
    if not mask:
        return False
    rest = value.replace(mask[0][0], "")
    return len(rest) <= _LONGEST_MASKED_REST or len(rest) * 2 < len(value) or not is_random(rest)


def is_random(value: str) -> bool:
    """It does not divide into words and numbers: the kind of character changes often, or no one could say it."""
    pieces = _PIECE.findall(_unnumbered(value))
    size = sum(map(len, pieces))
    if size < 8:
        return False
    return size < 3 * len(pieces) or any(_UNSPEAKABLE.search(piece) for piece in pieces)


def _is_key(value: str) -> bool:
    if " " in value or _DATE_OR_SCORE.fullmatch(value) or _MEASURE.fullmatch(value):
        return False
    if value.isdecimal():
        return len(value) >= 16
    if _UUID.fullmatch(value) or (len(value) >= 10 and is_random(value)):
        return True
    return len(value) >= 12 and _is_mixed(value) and not _SLUG.fullmatch(_unnumbered(value))


def _is_mixed(value: str) -> bool:
    """No word of a sentence is written so."""
    return any(map(str.isdigit, _unnumbered(value))) or bool(_SYMBOL_INSIDE.search(value)) or _is_random_word(value)


def _is_random_word(value: str) -> bool:
    # Short words with punctuation between them, as in "up-to-date", are not random.
    return any(is_random(word) for word in re.split(r"[-'/. _]", value))


def _is_expression(value: str) -> bool:
    if not _EXPRESSION.fullmatch(value):
        return False
    code = _STRING.sub("", value)
    is_call = any(bracket in code for bracket in "([")
    if not is_call and _YEAR_OR_MORE.search(_unnumbered(code)):
        return False
    return _is_tidy(code) and (is_call or "<" not in code or ">" in code or code[0].isupper())


def _is_tidy(code: str) -> bool:
    """Each name in it is written as programmers write them."""
    names = re.findall(r"[A-Za-z0-9]+", _unnumbered(code))
    return all(name.isdecimal() or (_TIDY_NAME.fullmatch(name) and not is_random(name)) for name in names)


def _unnumbered(value: str) -> str:
    """The value with the names of standards, such as base64 and SHA-256, as plain words."""

    def plain(standard: re.Match[str]) -> str:
        before = value[standard.start() - 1 : standard.start()]
        begins_word = not before.isalnum() or (before.islower() and standard[0][0].isupper() and len(standard[0]) > 3)
        if not begins_word:
            return standard[0]
        return "Name" if before.islower() else "name"

    return _STANDARD.sub(plain, value)
