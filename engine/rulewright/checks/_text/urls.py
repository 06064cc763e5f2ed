"""Where a text's links lead."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from rulewright._core.check import Check
from rulewright._core.finding import Finding
from rulewright._core.parameters import bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright._core.watch import Watch
from rulewright.checks._reading import EMPHASIS, CharacterMap, Reading, plain_form

# File names look like hosts, so a bare name counts only with a path or one of these endings.
_WORD_ENDINGS = "net|io|co|info|dev|app|ai|me|top|site|online|shop|link"
_COMMON_ENDINGS = f"com|org|biz|xyz|ly|gov|edu|ru|cn|uk|de|fr|eu|{_WORD_ENDINGS}"
_LINK = re.compile(
    r"(?:(?:https?|ftps?|wss?):[/\\]*+|(?<=\w)://|(?<=[(\"'=<])[/\\]{2})(?P<authority>[^\s/\\?#<>]++)"
    r"|(?P<script>\b(?:javascript|vbscript|file):(?=\S)|\bdata:\w++/)"
    r"|(?<![\w@.\-/])(?P<bare>www\.[\w.-]++"
    rf"|(?:[a-z0-9-]{{1,63}}+\.){{1,8}}(?:(?:{_COMMON_ENDINGS})(?![\w@-]|\.\w)|[a-z]{{2,24}}+(?=/)))",
    re.I,
)
# A name that ends in a word may also be a member in code, as in `logger.info`. The syntax around it decides.
_MAY_BE_MEMBER = re.compile(rf"(?!www\.)[a-z][a-z0-9.]*\.(?:{_WORD_ENDINGS})", re.I)
_OWN_MEMBER = re.compile(r"(?:self|this|cls)\.")
# Spelt just so and with no path, these name a technology.
_PRODUCTS = frozenset(["ASP.NET", "ADO.NET", "VB.NET", "ML.NET", "Socket.IO"])
_NOT_AN_ENDING = re.compile(r"\.(?:[jt]sx?|json|html?|css|ya?ml|txt|csv|length|size|count)\Z", re.I)
_CODE_AFTER = re.compile(r"\((?![a-z]++ [a-z])|\[[a-z\"']|(?: [-+!<>=]?)?=| is (?:not )?(?-i:None)\b", re.I)
_CODE_BEFORE = re.compile(
    r"(?:(?:\A|\n)[ \t]*+(?:import|using|package)|\b(?:const|let|var) \w+ =|\n[ \t]++return) \Z"
    r"|\b(?:print|len|log|str|int)\(\Z"
)
_CODE_REACH = 40
_HOST = re.compile(r"\[[^\]]*\]|[^\s:()\[\]\"',;!|~\u3000-\u9fff]*")
_HOST_NAME = re.compile(r"(?:\*\.)?[\w-]+(?:\.[\w-]+)*")
# Browsers take an ideographic full stop for a dot, but in prose it ends the sentence.
_WIDE_DOT = re.compile(r"。(?=[a-zA-Z0-9-]++[./。]|[a-z]{2})")
_CHARACTERS = CharacterMap(plain_form)


@dataclass(frozen=True, kw_only=True)
class UrlHosts(Check):
    """Allow links only to some hosts and their subdomains."""

    kind = "text.url_hosts"
    example = {"hosts": ["example.com"]}
    hosts: Annotated[tuple[str, ...], doc("Host names, such as example.com. An empty list allows no link.")]

    @property
    def forbids(self) -> bool:
        return True

    @cached_property
    def _suffixes(self) -> tuple[str, ...]:
        for host in self.hosts:
            if not _HOST_NAME.fullmatch(host):
                raise bad_parameter(f'"{host}" is not a host name.', "Leave out the scheme, the port and the path.")
        return tuple("." + unicodedata.normalize("NFKD", host.lower().removeprefix("*.")) for host in self.hosts)

    def watch(self) -> Watch:
        from rulewright.checks._watching.words import LinkWindow

        return LinkWindow(_read)

    def run(self, subject: Subject) -> Iterator[Finding]:
        reading = _read(subject.text)
        hint = f"Link only to {', '.join(self.hosts)}." if self.hosts else "Leave the link out."
        for link in _LINK.finditer(_WIDE_DOT.sub(".", reading.text)):
            if link["bare"] and _is_code(link):
                continue
            for host in _hosts(link):
                if not f".{host}".endswith(self._suffixes):
                    message = f'A link leads to "{host[:100]}", which is not allowed.'
                    yield Finding(message, hint, label="host", span=reading.original(*link.span()))
                    break


def _read(text: str) -> Reading:
    return Reading(text, _CHARACTERS, EMPHASIS)


def _is_code(name: re.Match[str]) -> bool:
    text = name.string
    if text.startswith("/", name.end()):
        return not name[0].lower().startswith("www.") and _NOT_AN_ENDING.search(name[0]) is not None
    if name[0] in _PRODUCTS:
        return True
    if not _MAY_BE_MEMBER.fullmatch(name[0]):
        return False
    before = text[max(name.start() - _CODE_REACH, 0) : name.start()]
    return bool(_OWN_MEMBER.match(name[0]) or _CODE_AFTER.match(text, name.end()) or _CODE_BEFORE.search(before))


def _hosts(link: re.Match[str]) -> Iterator[str]:
    if link["script"]:
        yield link["script"].lower()
        return
    # What stands before an @ is a user name to a browser, but a renderer may end the link there: check both.
    for part in (link["authority"] or link["bare"]).split("@")[::-1]:
        name = _HOST.match(part)
        yield (name[0] if name and name[0] else part).rstrip("._").lower()
