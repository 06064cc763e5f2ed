"""Waivers: findings that somebody has reviewed and accepted for a time. Only a run over logs reads them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.files import FilePath, read_text, require_version
from rulewright._core.values import counted
from rulewright.evals._wording import some

_VERSION_KEY = "rulewright_waivers"
_VERSION = 1
_HINT = "Each waiver has a finding, such as f-0123456789ab, a reason, and expires, such as 2030-01-31."


class Waiver(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One entry of a waiver file."""

    finding: Annotated[str, msgspec.Meta(pattern=r"\Af-[0-9a-f]{12}\Z")]
    reason: Annotated[str, msgspec.Meta(pattern=r"\S")]
    expires: date
    """The last day on which it applies, in UTC."""
    case: str | int | None = None
    rule: str | None = None
    """This and `case` are for whoever reads the file. The finding's id already fixes both."""


class _File(msgspec.Struct, forbid_unknown_fields=True):
    version: int = msgspec.field(name=_VERSION_KEY)
    waivers: list[Waiver] | None


@dataclass(frozen=True)
class Waivers:
    """The waivers of one file, as they stand on the day of a run."""

    active: Mapping[str, Waiver]
    expired: tuple[Waiver, ...] = ()


@dataclass(frozen=True, slots=True)
class WaiverUse:
    """What came of a run's waivers. Each list holds ids of findings."""

    applied: list[str]
    expired: list[str]
    unused: list[str]
    """They name no finding of this run: it was fixed, or its text has changed."""

    @classmethod
    def of(cls, waivers: Waivers, applied: Iterable[str]) -> "WaiverUse":
        used = dict.fromkeys(applied)
        unused = [id for id in waivers.active if id not in used]
        return cls(list(used), [waiver.finding for waiver in waivers.expired], unused)

    def notes(self) -> list[str]:
        lists = {"Applied": self.applied, "Expired": self.expired, "Matched no finding": self.unused}
        return [f"{what}: {counted(len(ids), 'waiver')} ({some(ids)})." for what, ids in lists.items() if ids]


def read_waivers(path: FilePath, today: date) -> Waivers:
    from rulewright.packs._safeyaml import load_yaml

    entries = _entries(load_yaml(read_text(path), str(path)), str(path))
    seen: set[str] = set()
    for waiver in entries:
        if waiver.finding in seen:
            message = f"The finding {waiver.finding} is waived twice."
            raise RulewrightError(message, code="waivers.invalid", where=str(path), hint="Keep one of the two.")
        seen.add(waiver.finding)
    active = {waiver.finding: waiver for waiver in entries if waiver.expires >= today}
    return Waivers(active, tuple(waiver for waiver in entries if waiver.expires < today))


def _entries(data: Any, where: str) -> list[Waiver]:
    if not isinstance(data, dict) or _VERSION_KEY not in data:
        hint = f'One begins with "{_VERSION_KEY}: {_VERSION}", and lists its entries under "waivers:".'
        raise RulewrightError("This is not a file of waivers.", code="waivers.invalid", where=where, hint=hint)
    require_version(data[_VERSION_KEY], _VERSION, where)
    try:
        return msgspec.convert(data, _File).waivers or []
    except msgspec.ValidationError as error:
        raise RulewrightError(f"{error}.", code="waivers.invalid", where=where, hint=_HINT) from None
