"""API keys for hosted registries. They live in the environment or the OS keychain, never in a file of ours."""

import hashlib
import os
import re
from pathlib import Path

from rulewright._core.errors import RulewrightError
from rulewright._core.files import home, write_atomically
from rulewright.security import _keychain as keychain

_INSTEAD = "Set RULEWRIGHT_API_KEY instead."


def find_api_key(location: str, *, chosen: bool) -> str | None:
    if chosen and (key := os.environ.get("RULEWRIGHT_API_KEY", "").strip()):
        return checked(key)
    return keychain.get_secret(keychain.SERVICE, location, instead=_INSTEAD) if _marker(location).exists() else None


def save_api_key(location: str, key: str) -> None:
    keychain.set_secret(keychain.SERVICE, location, key, instead=_INSTEAD)
    write_atomically(_marker(location), b"")


def forget_api_key(location: str) -> bool:
    if not _marker(location).exists():
        return False
    keychain.delete_secret(keychain.SERVICE, location, instead=_INSTEAD)
    _marker(location).unlink()
    return True


def checked(key: str) -> str:
    if not re.fullmatch(r"[!-~]+", key):
        raise RulewrightError("An API key is one word of ASCII characters.", code="registry.api-key")
    return key


def _marker(location: str) -> Path:
    """An empty file that says there is a login, so that the keychain is not opened just to find out."""
    return home() / "logins" / hashlib.sha256(location.encode()).hexdigest()
