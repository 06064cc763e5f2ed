"""Where a PostgreSQL server is, kept so that its password is never shown."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

from rulewright._core.errors import RulewrightError

_DRIVER_IN_SCHEME = re.compile(r"^(postgres(?:ql)?)\+\w+://")  # As SQLAlchemy writes it.
_SECRETS = ("password", "sslpassword", "oauth_client_secret")
_FORM = "Write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for an @ in the password and %2F for a /."


@dataclass(frozen=True)
class PostgresAddress:
    settings: dict[str, str] = field(repr=False)
    """libpq's connection parameters."""

    def __str__(self) -> str:
        user = f"{self.settings['user']}@" if "user" in self.settings else ""
        port = f":{self.settings['port']}" if "port" in self.settings else ""
        return f"postgresql://{user}{self.settings.get('host', '')}{port}/{self.settings.get('dbname', '')}"

    def without_secrets(self, message: str) -> str:
        for name in _SECRETS:
            if secret := self.settings.get(name):
                message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
        return message


def read_address(url: object) -> PostgresAddress:
    """libpq's message about a bad URL quotes it, so it is not passed on, not even as an exception's context."""
    settings = _settings(url) if isinstance(url, str) else None
    if not settings:
        raise RulewrightError("This is not the URL of a PostgreSQL server.", code="sandbox.setup", hint=_FORM)
    return PostgresAddress(settings)


def _settings(url: str) -> dict[str, str] | None:
    try:
        parsed = conninfo_to_dict(_DRIVER_IN_SCHEME.sub(r"\1://", url.strip()))
    except (ProgrammingError, UnicodeError):
        return None
    settings = {name: str(value) for name, value in parsed.items()}
    # An @ or a / in a password that is not escaped moves a part of it into what is shown.
    if "@" in settings.get("host", "") + settings.get("dbname", ""):
        return None
    if not re.fullmatch(r"[\d,]*", settings.get("port", "")):
        return None
    return settings
