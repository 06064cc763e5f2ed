"""Which names of variables, keys and arguments say that their value is a secret."""

import functools
import re
from typing import Literal

from rulewright.checks._word_lists import word_list

Kind = Literal["password", "api_key", "other_key", "code"]
"""A password is chosen by a person, a key is generated, and a code is a few digits, such as a PIN.

Any other name that ends in "key" may hold a secret or not, so its value alone decides.
"""

# Each word, with the pattern of what must follow it.
_STEMS = {
    **dict.fromkeys(word_list("pass pw psk secret token key cred auth jwt cookie cvv cvc phrase mnemonic"), ""),
    **dict.fromkeys(word_list("kennwort wachtwoord senha пароль 密码"), ""),
    "pin": "(?![a-z])",
}
_INTRODUCTIONS = {
    **dict.fromkeys(word_list("bearer basic identified curl mysql sshpass docker redis-cli sqlcmd sqlplus"), ""),
    **dict.fromkeys(word_list("thin: mongo"), ""),
    **dict.fromkeys(word_list("auth authenticate login credential credentials getconnection"), "(?= ?[(=:])"),
    "sig": "(?==|nature=)",
    "echo": r"(?= \S{1,66}:)",
    "insert": "(?= into)",
}
STEM = re.compile("|".join(word + following for word, following in _STEMS.items()))
"""In lower case, each name that a text is searched for has one of these in it."""
INTRODUCTION = re.compile("|".join(word + following for word, following in _INTRODUCTIONS.items()))
"""In lower case, the words that begin a header, command or statement in which a secret has no name."""
CUES = [*_STEMS, *_INTRODUCTIONS]
"""A text with none of these matches neither pattern."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
_PASSWORD = re.compile(
    r"\w*(?:passw(?:or)?d|passphrase|passwort|kennwort|wachtwoord)s?|(?:db|user|admin|root|ssh|store|key|require)?(?:pass|pwd|pw)"
    r"|senha|psk|пароль|\w*密码"
)
_KEY = re.compile(
    r"\w*secrets?|\w*token|credentials?|creds|auth|authorization|cookie|jwt|bearer|mnemonic"
    r"|\w*(?:api|access|secret|private|account|master|signing|encryption|auth|app)keys?"
)
_CODE = re.compile(r"pin|pincode|passcode|cvv|cvc|otp|totp")
_PAIRS: dict[str, tuple[Kind, str]] = {
    "key": (
        "api_key",
        "api access secret private priv account master signing encryption crypto auth app application client consumer "
        "license licence service session shared subscription admin hmac aes jwt ssh storage webhook deploy role",
    ),
    "code": ("code", "pin pass security otp totp mfa verification recovery backup cvv cvc"),
    "phrase": ("password", "pass seed recovery secret"),
    "word": ("password", "pass"),
    "answer": ("password", "security secret"),
}
# These say how the value is written or which one it is, and leave it what it was: `password_confirmation`.
_NEUTRAL_ENDING = re.compile(
    r"value|val|string|str|text|raw|plain|plaintext|data|base|b|hex|confirm|confirmation|again|repeat|new|old|current"
    r"|prod|production|dev|staging|live|test|primary|secondary|v"
)
# A name that begins so holds an answer or a setting: `has_password`.
_NOT_THE_VALUE = re.compile(r"is|has|have|uses?|needs?|requires?|show|hide|allow|enable|max|min|num")
_HARMLESS_BEFORE = {
    "token": "page next continuation pagination sync cursor cancellation cancel idempotency request eos bos pad unk "
    "sep cls mask stop start end first last per",
    "pass": "first second last single boarding day season render forward backward must should will did all",
    "key": "public pub publishable site sort primary foreign partition cache idempotency object row range hash host "
    "routing lookup unique index dedup message",
    "pin": "map gpio led input output location",
}


def is_secret_name(name: str) -> bool:
    """Whether an argument or key of this name holds a secret: `accessToken` and `cvv` do, `max_tokens` does not."""
    return secret_kind(name) not in (None, "other_key")


def kind_in_text(name: str, previous: str) -> Kind | None:
    """What a name holds, where the word before it may be part of it, as in "API key"."""
    if name.isalpha() and name.isascii() and not _NOT_THE_VALUE.fullmatch(previous.lower()):
        return secret_kind(f"{previous} {name}")
    return secret_kind(name)


@functools.lru_cache(maxsize=4096)
def secret_kind(name: str) -> Kind | None:
    """What a name holds. Its last word decides, as in English: `token_count` is a count, `access_token` a token."""
    words = [word.lower() for word in _WORD.findall(name[-100:])]
    while words and _NEUTRAL_ENDING.fullmatch(words[-1]):
        words.pop()
    if not words:
        return None
    last = words[-1]
    before = words[-2] if len(words) > 1 else ""
    if before and _NOT_THE_VALUE.fullmatch(words[0]):
        return None
    if before in _HARMLESS_BEFORE.get(last, "").split():
        return None
    if last == "number" and before in ("pin", "cvv", "cvc"):
        return "code"
    kind, firsts = _PAIRS.get(last.removesuffix("s"), (None, ""))
    if before in firsts.split():
        return kind
    if _PASSWORD.fullmatch(last):
        return "password"
    if _KEY.fullmatch(last):
        return "api_key"
    if _CODE.fullmatch(last):
        return "code"
    return "other_key" if last == "key" else None
