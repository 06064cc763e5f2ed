"""Choosing a registry, and what the client needs from one."""

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit
from urllib.request import url2pathname

from rulewright._core.errors import RulewrightError
from rulewright._core.files import home, nearest
from rulewright._core.limits import limit, over_limit
from rulewright._core.references import is_loopback
from rulewright.packs._settings import read_settings

Location = str | os.PathLike[str] | None
Progress = Callable[[str, int, int], None]
"""Called with a download's name, the bytes so far and the bytes in all."""


class Conflict(Exception):
    """Someone else changed the index first."""


class Transport(Protocol):
    location: str

    def read(self, path: str, most: int, *, progress: Progress | None = None, as_user: bool = False) -> bytes | None:
        """A file of the registry, or None if there is none. `as_user` sends credentials from the start."""

    def publish(self, name: str, index: bytes, previous_serial: int, archive: bytes | None) -> None:
        """Replace a repository's index if its serial is still `previous_serial` (0 for none), or raise `Conflict`."""

    def close(self) -> None: ...


def locate(registry: Location) -> str:
    """The registry to use, in the one spelling that serials and logins use: an absolute folder or a URL."""
    given = os.fspath(registry or os.environ.get("RULEWRIGHT_REGISTRY", ""))
    base = Path.cwd()
    if not given and (configured := read_settings().registry):
        given = configured
        base = (nearest("pyproject.toml") or base).parent
    if not given:
        return str((home() / "registry").resolve())
    if "://" not in given and not given.startswith("file:"):
        return _folder(given, base)
    try:
        url = urlsplit(given)
        host = url.hostname or ""
        port = url.port
    except ValueError as error:
        raise _bad(f"The registry's URL is not valid: {error}.") from None
    if url.scheme == "file" and host in ("", "localhost"):
        return _folder(url2pathname(url.path), base)
    if "@" in url.netloc or url.query or url.fragment:
        raise _bad("A registry's URL has no user name, password or query.", "Use `rulewright login` for a key.")
    if not host or port == 0 or not is_safe(url.scheme, host):
        raise _bad(f'"{given}" cannot be a registry.', "Use a folder, an https: URL, or http: on this machine.")
    return f"{url.scheme}://{url.netloc.lower()}{url.path.rstrip('/')}"


def as_locked(location: str, lockfile: Path) -> str:
    """A folder inside the project is written relative to the lockfile, so that another checkout finds its own."""
    project = lockfile.parent.resolve()
    inside = not is_url(location) and Path(location).is_relative_to(project)
    return f"./{Path(location).relative_to(project).as_posix()}" if inside else location


def from_locked(location: str, lockfile: Path) -> str:
    return _folder(location, lockfile.parent) if location.startswith("./") else location


def _folder(given: str, base: Path) -> str:
    try:
        return str((base / Path(given).expanduser()).resolve())
    except (ValueError, RuntimeError, OSError) as error:
        raise _bad(f"{given!r} cannot be a registry's folder: {str(error).rstrip('.')}.") from None


def is_safe(scheme: str, host: str) -> bool:
    return scheme == "https" or (scheme == "http" and is_loopback(host))


def is_url(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def command_at(location: str, *words: str) -> str:
    """A command for this registry, ready to paste."""
    return shlex.join(["rulewright", *words, "--registry", location])


def read_limited(source: Transport, path: str, name: str, *, as_user: bool = False) -> bytes | None:
    """A file whose size is bounded by the limit of that name."""
    try:
        return source.read(path, limit(name), as_user=as_user)
    except RulewrightError as error:
        if error.code == "download.size":
            error.message = over_limit("Its size in bytes", name)
        raise


def too_large(path: str, most: int) -> RulewrightError:
    return RulewrightError(f"The download is larger than the {most:,} bytes allowed.", code="download.size", where=path)


def _bad(message: str, hint: str | None = None) -> RulewrightError:
    return RulewrightError(message, code="registry.location", hint=hint)
