"""A session as JSON."""

import dataclasses
from typing import Any

import msgspec

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.files import require_version
from rulewright._core.trace import Step
from rulewright.dialogue._dialogue import Dialogue, as_data
from rulewright.dialogue._settings import AppSettings
from rulewright.dialogue._step_log import StepLog

_VERSION = 1
_WHERE = "saved session"


class _Header(msgspec.Struct):
    rulewright_session: Any = None


class SavedSession(msgspec.Struct, forbid_unknown_fields=True):
    rulewright_session: int
    id: str
    state: str
    data: Any
    paused_skill: str | None
    history: list[Step]


def save(dialogue: Dialogue, paused_skill: str | None) -> str:
    saved = SavedSession(_VERSION, dialogue.id, dialogue.state.name, dialogue.data, paused_skill, dialogue.log.steps)
    text = msgspec.json.encode(saved, enc_hook=as_data).decode()
    # Nothing checks an assignment to the data, and at a restore it would be too late to say so.
    restored = _typed(msgspec.json.decode(text, type=SavedSession).data, dialogue.settings)
    if not _same(restored, dialogue.data):
        hint = "JSON has no Decimal, date, tuple, set, infinity or number as a key: give each a typed field in data=."
        message = "Its data would not come back as it is."
        raise RulewrightError(message, code="session.invalid", where=_WHERE, hint=hint)
    return text


def load(text: str | bytes, settings: AppSettings) -> tuple[Dialogue, str | None]:
    """The dialogue, and the name of the skill that was paused in it."""
    try:
        require_version(msgspec.json.decode(text, type=_Header).rulewright_session, _VERSION, _WHERE)
        saved = msgspec.json.decode(text, type=SavedSession)
        log = StepLog(saved.history)
    except (msgspec.DecodeError, TypeError, ValueError, RecursionError) as error:
        hint = "Pass the text that Session.save() returned."
        raise RulewrightError(f"It cannot be read: {error}.", code="session.invalid", where=_WHERE, hint=hint) from None
    dialogue = Dialogue(saved.id, settings, _typed(saved.data, settings), settings.states[saved.state], log)
    return dialogue, saved.paused_skill


def _typed(data: Any, settings: AppSettings) -> Any:
    try:
        return msgspec.json.decode(msgspec.json.encode(data), type=settings.data, dec_hook=_load_model)
    except msgspec.ValidationError as error:
        message = f"Its data does not fit {settings.data.__name__}: {error}."
        raise RulewrightError(message, code="session.invalid", where=_WHERE) from None


def _same(one: Any, other: Any) -> bool:
    """Equal, or alike in every field: a class may have no `__eq__`, or one that also compares private attributes."""
    if one == other:
        return True
    if type(one) is not type(other):
        return False
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if dataclasses.is_dataclass(one):
        return all(_same(getattr(one, each.name), getattr(other, each.name)) for each in dataclasses.fields(one))
    return hasattr(one, "model_dump") and _same(dict(one), dict(other))


def _load_model(cls: Any, value: Any) -> Any:
    return cls.model_validate_json(strictjson.dump(value))
