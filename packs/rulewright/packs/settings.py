"""The project's settings, in `[tool.rulewright]` of the nearest pyproject.toml."""

import functools
import tomllib
from pathlib import Path
from typing import Any

from rulewright.core.errors import RulewrightError
from rulewright.core.files import nearest, read_text
from rulewright.packs.records import Record, describe_place, read_record


class Settings(Record, frozen=True, kw_only=True):
    registry: str | None = None
    params: dict[str, Any] = {}
    """For every pack that has a parameter of that name."""
    packs: dict[str, dict[str, Any]] = {}
    """Parameters by pack name."""


def read_settings() -> Settings:
    path = nearest("pyproject.toml")
    return _read(path, read_text(path)) if path else Settings()


@functools.lru_cache(maxsize=8)
def _read(path: Path, text: str) -> Settings:
    if "rulewright" not in text:
        return Settings()
    try:
        table = tomllib.loads(text).get("tool", {}).get("rulewright", {})
    except tomllib.TOMLDecodeError as error:
        raise RulewrightError(f"This is not valid TOML: {error}.", code="settings", where=str(path)) from None
    return read_record(
        table, Settings, lambda place: describe_place(str(path), ("tool", "rulewright", *place)), "settings"
    )
