"""Copying a value as JSON, so that a record stays as it was and reads the same in memory and from a file."""

from typing import Any

import msgspec

from rulewright._core.data import OPAQUE, to_data


def snapshot(value: Any) -> Any:
    """Never raises, and never consumes an iterator. What is not data is marked as such."""
    if value is None or (type(value) is str and value.isascii()):
        return value
    if type(value) is str:
        return printable(value)
    try:
        return _encodable(to_data(value, "record"))
    except Exception:  # A model's own serializer failed, or another thread changed the value.
        return {OPAQUE: type(value).__name__}


def _encodable(data: Any) -> Any:
    """Half a surrogate pair, or an integer of thousands of digits, would cost the file its whole batch of traces."""
    try:
        msgspec.json.encode(data)
    except ValueError:
        if isinstance(data, dict):
            return {printable(key): _encodable(item) for key, item in data.items()}
        if isinstance(data, list):
            return [_encodable(item) for item in data]
        return printable(data) if isinstance(data, str) else {OPAQUE: type(data).__name__}
    return data


def printable(value: Any) -> str:
    try:
        return str(value).encode(errors="replace").decode()
    except Exception:
        return f"<{type(value).__name__}>"
