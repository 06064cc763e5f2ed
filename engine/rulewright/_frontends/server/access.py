"""Who may ask: the two credentials, and the checks that keep web pages out."""

import hmac
import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from rulewright._core.errors import RulewrightError

TOKEN = "RULEWRIGHT_SERVER_TOKEN"
APPROVER_TOKEN = "RULEWRIGHT_APPROVER_TOKEN"

_FIT_TOKEN = re.compile(r"[!-~]{16,}")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d*)?")
_NEW_TOKEN = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe())"'


@dataclass(frozen=True, kw_only=True)
class ServerAccess:
    token: str | None = field(default=None, repr=False)
    approver_token: str | None = field(default=None, repr=False)
    names: frozenset[str] = frozenset()
    """What a request may call the server, beside `localhost` and its address."""
    is_local: bool = True

    def check_source(self, headers: Mapping[str, str]) -> None:
        """Browsers say that a page sent a request, unless the page's own name was pointed at this server."""
        if "origin" in headers or headers.get("sec-fetch-site", "none") != "none":
            hint = "Call it from your own back end."
            raise RulewrightError("Web pages may not call this server.", code="request.origin", hint=hint)
        if not self._answers_to(_name_in(headers.get("host", ""))):
            hint = "To accept a name, start the server with --allow-host NAME."
            raise RulewrightError("The Host header does not name this server.", code="request.host", hint=hint)

    def require_agent(self, headers: Mapping[str, str]) -> None:
        if self.token is not None and not _presents(headers, self.token):
            hint = "Send it as: Authorization: Bearer TOKEN"
            raise RulewrightError("This needs the server's token.", code="auth.token", hint=hint)

    def require_approver(self, headers: Mapping[str, str]) -> None:
        if self.approver_token is None:
            hint = f"Start it with {APPROVER_TOKEN} set, or use `rulewright approvals` on its store."
            raise RulewrightError("This server has no approver's token.", code="auth.approver", hint=hint)
        if not self.is_approver(headers):
            raise RulewrightError("This needs the approver's token.", code="auth.approver")

    def is_approver(self, headers: Mapping[str, str]) -> bool:
        return self.approver_token is not None and _presents(headers, self.approver_token)

    def _answers_to(self, name: str) -> bool:
        if name in self.names or _is_loopback(name):
            return True
        return not self.is_local and _address(name) is not None


def access_for(host: str, names: tuple[str, ...]) -> ServerAccess:
    """The access to a server that listens on `host`, with the tokens that the environment gives."""
    token = _read_token(TOKEN)
    approver_token = _read_token(APPROVER_TOKEN)
    is_local = _is_loopback(host.lower())
    # Another name means a proxy in front, through which other machines reach a loopback address.
    if token is None and (names or not is_local):
        message = f"A server that other machines can reach needs a token in {TOKEN}."
        raise RulewrightError(message, code="server.token", hint=_NEW_TOKEN)
    if token is not None and token == approver_token:
        message = f"{APPROVER_TOKEN} is the same as {TOKEN}, so an agent could approve its own calls."
        raise RulewrightError(message, code="server.token", hint=_NEW_TOKEN)
    for name in names:
        if not _name_in(name):
            hint = "Give a name alone, such as rules.example.com."
            raise RulewrightError(f'"{name}" is not a host name.', code="usage", where="--allow-host", hint=hint)
    known = frozenset(filter(None, map(_name_in, (host, *names))))
    return ServerAccess(token=token, approver_token=approver_token, names=known, is_local=is_local)


def _read_token(variable: str) -> str | None:
    """An empty variable is an error: it is most often a secret that failed to load."""
    given = os.environ.get(variable)
    if given is None:
        return None
    if not _FIT_TOKEN.fullmatch(given.strip()):
        message = "A token is 16 or more ASCII characters, with no spaces."
        raise RulewrightError(message, code="server.token", where=variable, hint=_NEW_TOKEN)
    return given.strip()


def _presents(headers: Mapping[str, str], token: str) -> bool:
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    # LiteLLM sends its `api_key` in the second header.
    given = bearer if scheme.lower() == "bearer" else headers.get("x-api-key", "")
    return hmac.compare_digest(given.strip().encode(), token.encode())


def _name_in(host: str) -> str:
    """A host without its port, or the empty text."""
    found = _HOST.fullmatch(host.lower())
    return (found[1] or found[2]) if found else ""


def _is_loopback(name: str) -> bool:
    if name in ("localhost", "127.0.0.1"):
        return True
    address = _address(name)
    return address is not None and address.is_loopback


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
