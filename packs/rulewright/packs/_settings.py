"""The project's settings, in `[tool.rulewright]` of the nearest pyproject.toml."""

import functools
from collections.abc import Collection
from pathlib import Path
from typing import Any

from rulewright._core.errors import RulewrightError
from rulewright._core.files import nearest, read_text
from rulewright.packs._records import Record, describe_place, read_record


class Settings(Record, frozen=True, kw_only=True):
    registry: str | None = None
    params: dict[str, Any] = {}
    """For every pack that has a parameter of that name."""
    packs: dict[str, dict[str, Any]] = {}
    """Parameters by pack name."""

    def refuse_near_misses(self, pack: str, params: Collection[str]) -> None:
        """A name may be meant for another pack, so only one that is all but this pack's is taken for a typo."""
        for given, known in ((self.packs, [pack]), (self.params, params)):
            for name in given.keys() - known:
                import difflib

                if meant := difflib.get_close_matches(name, set(known) - given.keys(), 1, cutoff=0.93):
                    hint = f'Did you mean "{meant[0]}"?'
                    raise RulewrightError(
                        f'"{name}" is not known.', code="settings", where="[tool.rulewright]", hint=hint
                    )


def read_settings() -> Settings:
    path = nearest("pyproject.toml")
    return _read(path, read_text(path)) if path else Settings()


@functools.lru_cache(maxsize=8)
def _read(path: Path, text: str) -> Settings:
    if "rulewright" not in text:
        return Settings()
    import tomllib

    try:
        tools = tomllib.loads(text).get("tool")
        table = tools.get("rulewright", {}) if isinstance(tools, dict) else {}
    except tomllib.TOMLDecodeError as error:
        raise RulewrightError(f"This is not valid TOML: {error}.", code="settings", where=str(path)) from None
    return read_record(
        table, Settings, lambda place: describe_place(str(path), ("tool", "rulewright", *place)), "settings"
    )
