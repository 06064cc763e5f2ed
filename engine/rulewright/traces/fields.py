"""Reading the small values that every log spells in its own way."""

import json
import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

Tokens = tuple[int | None, int | None]

_decode = msgspec.json.Decoder().decode
_PROMPT_TOKENS = ("prompt_tokens", "input_tokens", "promptTokens", "inputTokens", "input", "prompt_token_count")
_COMPLETION_TOKENS = (
    *("completion_tokens", "output_tokens", "completionTokens", "outputTokens", "output", "candidates_token_count"),
)


def parse_json(data: str | bytes) -> Any:
    try:
        return _decode(data)
    except ValueError:
        # Python's own loggers write NaN and halves of surrogate pairs, which only its own parser takes.
        return json.loads(data)


def decoded(value: Any) -> Any:
    """What a string of JSON holds, even if it was encoded twice. Anything else is returned as it is."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            value = parse_json(value)
        except ValueError:
            break
    return value


def read_arguments(given: Any) -> Any:
    """A call's arguments. Text that is not JSON, holds NaN or repeats a key stays as it is: readers disagree on it."""
    while isinstance(given, str) and given.lstrip().startswith(("{", "[", '"')):
        try:
            value = _decode(given)
            # Each key has a colon, so with no colon to spare none was repeated.
            if type(value) is dict and len(value) == given.count(":"):
                return value
        except (ValueError, RecursionError):
            pass
        try:
            given = _decode_strictly(given)
        except (ValueError, RecursionError):
            break
    return given


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError(f"{literal} is not a finite number")
    return number


_decode_strictly = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_float=_finite, parse_constant=_finite).decode


def first(record: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of `keys` that has one."""
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None


def mapping(value: Any) -> dict[str, Any]:
    """An optional object, which may be JSON in a string. It is empty if it is anything else."""
    value = decoded(value)
    return value if isinstance(value, dict) else {}


def objects(value: Any, name: str) -> list[dict[str, Any]]:
    """An optional list of objects."""
    if value is None:
        return []
    if not isinstance(value, list | tuple) or not all(isinstance(item, dict) for item in value):
        raise ValueError(f'"{name}" must be a list of objects')
    return list(value)


def as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def canonical(value: Any) -> bytes:
    """Equal for equal JSON values, whatever the order of their keys."""
    try:
        return msgspec.json.encode(value, order="sorted")
    except (TypeError, ValueError):
        return ascii(value).encode()


def error_text(error: Any) -> str | None:
    if isinstance(error, dict):
        error = first(error, "message", "error_code") or error
    return as_text(error) if error else None


def seconds(moment: Any) -> float | None:
    """Seconds since the epoch, from ISO 8601 (UTC unless it says otherwise) or from a count in s, ms, µs or ns."""
    if not moment:
        return None
    if isinstance(moment, list):
        return float(moment[0] + moment[1] / 1e9)
    if isinstance(moment, str) and not moment.replace(".", "", 1).isdecimal():
        moment = datetime.fromisoformat(moment)
    if isinstance(moment, datetime):
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    count = float(moment)
    return count / (1e9 if count > 1e17 else 1e6 if count > 1e14 else 1e3 if count > 1e11 else 1)


def count(value: Any) -> int | None:
    return None if value is None else int(value)


def tokens(usage: Any) -> Tokens:
    """Prompt and completion tokens. Anthropic counts cached tokens apart, so they are added."""
    usage = mapping(usage)
    prompt = count(first(usage, *_PROMPT_TOKENS))
    if prompt is not None:
        prompt += sum(usage.get(f"cache_{use}_input_tokens") or 0 for use in ("read", "creation"))
    return prompt, count(first(usage, *_COMPLETION_TOKENS))


def row_id(row: Mapping[str, Any]) -> str | None:
    given = first(row, "id", "custom_id")
    return None if given in (None, "") else str(given)


def row_context(row: Mapping[str, Any]) -> dict[str, Any]:
    """A text or a list of passages stands for `{"source": ...}`."""
    given = row.get("context")
    return {} if given is None else given if isinstance(given, dict) else {"source": given}
