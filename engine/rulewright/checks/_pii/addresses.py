"""Email addresses, IBANs and IP addresses. Each search begins with a test that most texts fail at once."""

import functools
import re
from collections.abc import Iterator

from rulewright._core.regexes import lazy_regex
from rulewright.checks._reading import ALPHABET, DIGITS, Span

_UNSPACED = r"\u0e00-\u0eff\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])"
# These take milliseconds to compile, so that waits for the first "@".
_compiled = functools.cache(re.compile)
_MAILBOX_BACKWARDS = rf'(?:{_LETTER}|[.%+-]|\'(?=\w)){{1,64}}|[{_UNSPACED}]{{1,16}}|"[^"\n]{{1,62}}"'
_LABEL = rf"(?:{_LETTER}|-){{1,63}}+"
_DOMAIN = rf"(?:{_LABEL}\.){{1,8}}(?P<ending>(?:(?![\d_]){_LETTER}){{2,24}}+)|[{_UNSPACED}]{{1,16}}\.\w{{2,6}}"
_FILE_ENDING = lazy_regex(r"png|jpe?g|gif|svg|webp|avif|ico|pdf|js|css|json|txt|html|service", re.I)
_LONGEST_LOGIN = 400
_REMOTE_PATH = r":(?:~|/\w|[\w.-]+/[\w./-]*\.git\b)"
_REMOTE_COPY = r"(?<![\w-])(?:scp|rsync) [^\n]*\Z"
_REMOTE_COMMAND = r"(?<![\w-])(?:ssh|sftp|mosh|ssh-copy-id)(?: -[A-Za-z]+(?: ?[^\s-]\S*)?){0,6} \Z"

_SHAPE = bytes.maketrans(ALPHABET + ALPHABET.upper() + DIGITS, b"a" * 26 + b"A" * 26 + b"0" * 10)
_CHECK_DIGITS = lazy_regex(rb"0(?:(?<=[aA][aA]0)0|(?<=AA 0)0 )")
_IBAN = lazy_regex(r"(?<![0-9])[A-Za-z]{2} ?\d\d(?:[\s.-]{0,2}[A-Za-z0-9]){11,30}")

_IP = lazy_regex(
    r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\w|\.\d)|(?<![\w:])[0-9a-fA-F]{0,4}(?::[0-9a-fA-F]{0,4}){2,7}(?![\w:])"
)
_VERSION = lazy_regex(r"\b(?:version|build|release|firmware|v|section)[ :.]*\Z", re.I)


def emails(text: str) -> Iterator[Span]:
    at = -1
    while (at := text.find("@", at + 1)) >= 0:
        domain = _compiled(_DOMAIN).match(text, at + 1)
        if not domain or _FILE_ENDING.fullmatch(domain["ending"] or ""):
            continue
        mailbox = _compiled(_MAILBOX_BACKWARDS).match(text[max(at - 65, 0) : at][::-1])
        name = mailbox[0][::-1].lstrip("._-") if mailbox else ""
        if name and not _is_login(text, at - len(name), at, domain.end()):
            yield at - len(name), domain.end()


def _is_login(text: str, start: int, at: int, end: int) -> bool:
    """What looks like an address is a user at a host: in a URL, a remote path or an ssh command."""
    from rulewright.checks._pii.userinfo import USERINFO

    scheme_end = text.rfind("://", max(at - _LONGEST_LOGIN, 0), at)
    login = USERINFO.match(text, scheme_end) if scheme_end >= 0 else None
    if login and at < login.end() and not text.endswith("mailto", 0, scheme_end):
        return at >= login.end("user")  # The user itself may be a mailbox, as for a mail server.
    if text.startswith(":", end) and (text[start:at] == "git" or _compiled(_REMOTE_PATH).match(text, end)):
        return True
    command = _REMOTE_COPY if text.startswith(":", end) else _REMOTE_COMMAND
    return _compiled(command).search(text[max(start - 80, 0) : start]) is not None


def ibans(text: str) -> Iterator[Span]:
    # Searching from the check digits is quick, since digits are rare and letters are not.
    for digits in _CHECK_DIGITS.finditer(text.encode("ascii", "replace").translate(_SHAPE)):
        start = digits.start() - (3 if text[digits.start() - 1] == " " else 2)
        if (match := _IBAN.match(text, start)) and (length := _iban_length(match[0])):
            yield match.start(), match.start() + length


def _iban_length(candidate: str) -> int | None:
    """Words may follow an IBAN in groups of the same shape, so every place where it could end is tried."""
    from stdnum import iban

    for group in re.finditer(r"[A-Za-z0-9]+", candidate):
        compact = re.sub(r"[\s.-]", "", candidate[: group.end()])
        if len(compact) >= 15 and iban.is_valid(compact, check_country=False):
            return group.end()
    return None


def ip_addresses(text: str) -> Iterator[Span]:
    import ipaddress

    for match in _IP.finditer(text):
        try:
            address = ipaddress.ip_address(match[0])
        except ValueError:
            continue
        is_nobody = address.is_loopback or address.is_unspecified or not any(map(str.isdigit, match[0]))
        if not is_nobody and not _VERSION.search(text, max(match.start() - 12, 0), match.start()):
            yield match.span()
