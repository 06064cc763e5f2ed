"""Copying a value as JSON, so that a record stays as it was and reads the same in memory and from a file."""

from collections.abc import Mapping
from typing import Any

import msgspec

from rulewright.core.strictjson import with_defaults


def snapshot(value: Any, *, defaults: bool = False) -> Any:
    """Never raises, and never consumes an iterator. What JSON cannot hold becomes its `str`.

    With `defaults`, records keep every field. That is a walk in Python, which is too slow for a large result.
    """
    if value is None or (type(value) is str and value.isascii()):
        return value
    try:
        return _decode(_encode(with_defaults(value) if defaults else value))
    except Exception:
        if type(value) is dict:
            return {printable(key): _whole(item) for key, item in list(value.items())}
        return printable(value)


def printable(value: Any) -> str:
    try:
        return str(value).encode(errors="replace").decode()
    except Exception:
        return f"<{type(value).__name__}>"


def _whole(value: Any) -> Any:
    try:
        return _decode(_encode(value))
    except Exception:
        return printable(value)


def _builtin(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    return printable(value)


_encode = msgspec.json.Encoder(enc_hook=_builtin, decimal_format="number").encode
_decode = msgspec.json.Decoder().decode
