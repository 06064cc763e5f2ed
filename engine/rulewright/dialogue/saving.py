"""A session as JSON."""

import dataclasses
from typing import Any

import msgspec

from rulewright.core import strictjson
from rulewright.core.errors import RulewrightError
from rulewright.core.files import require_version
from rulewright.core.trace import Step
from rulewright.dialogue.conversation import Conversation, Plan, as_data
from rulewright.dialogue.transcript import Transcript

_VERSION = 1
_WHERE = "saved session"


class _Header(msgspec.Struct):
    rulewright_session: Any = None


class Saved(msgspec.Struct, forbid_unknown_fields=True):
    rulewright_session: int
    id: str
    state: str
    data: Any
    paused_skill: str | None
    history: list[Step]


def save(id: str, conversation: Conversation, paused_skill: str | None) -> str:
    saved = Saved(_VERSION, id, conversation.state.name, conversation.data, paused_skill, conversation.transcript.steps)
    text = msgspec.json.encode(saved, enc_hook=as_data).decode()
    # Nothing checks an assignment to the data, and at a restore it would be too late to say so.
    restored = _typed(msgspec.json.decode(text, type=Saved).data, conversation.plan)
    if not _same(restored, conversation.data):
        hint = "JSON has no Decimal, date, tuple, set, infinity or number as a key: give each a typed field in data=."
        message = "Its data would not come back as it is."
        raise RulewrightError(message, code="session.invalid", where=_WHERE, hint=hint)
    return text


def load(text: str | bytes, plan: Plan) -> tuple[Saved, Conversation]:
    try:
        require_version(msgspec.json.decode(text, type=_Header).rulewright_session, _VERSION, _WHERE)
        saved = msgspec.json.decode(text, type=Saved)
        transcript = Transcript(saved.history)
    except (msgspec.DecodeError, TypeError, ValueError, RecursionError) as error:
        hint = "Pass the text that Session.save() returned."
        raise RulewrightError(f"It cannot be read: {error}.", code="session.invalid", where=_WHERE, hint=hint) from None
    return saved, Conversation(plan, _typed(saved.data, plan), plan.states[saved.state], transcript)


def _typed(data: Any, plan: Plan) -> Any:
    try:
        return msgspec.json.decode(msgspec.json.encode(data), type=plan.data, dec_hook=_load_model)
    except msgspec.ValidationError as error:
        message = f"Its data does not fit {plan.data.__name__}: {error}."
        raise RulewrightError(message, code="session.invalid", where=_WHERE) from None


def _same(one: Any, other: Any) -> bool:
    """Equal, or alike in every field: a class may have no `__eq__`, or one that also compares private attributes."""
    if (equal := one == other) or type(one) is not type(other):
        return bool(equal)
    if isinstance(one, list | tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if dataclasses.is_dataclass(one):
        return all(_same(getattr(one, each.name), getattr(other, each.name)) for each in dataclasses.fields(one))
    return hasattr(one, "model_dump") and _same(dict(one), dict(other))


def _load_model(cls: Any, value: Any) -> Any:
    return cls.model_validate_json(strictjson.dump(value))
