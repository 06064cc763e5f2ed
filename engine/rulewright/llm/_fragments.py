"""Joining the provider's own fields of a streamed turn, such as signed reasoning, into what a whole reply would hold.

A signature covers its block's whole text, so a provider refuses the fragments if they are sent back as they came.
"""

from collections.abc import Mapping, Sequence
from typing import Any

# These arrive in pieces. Any other string is a label or a signature, which arrives whole and may be repeated.
_PROSE = frozenset(["text", "summary", "thinking", "thought", "reasoning", "reasoning_content", "reasoning_text"])


def join_fields(fragments: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """One object from the objects that successive chunks held."""
    if len(fragments) == 1:
        return dict(fragments[0])
    values: dict[str, list[Any]] = {}
    for fragment in fragments:
        for name, value in fragment.items():
            if value is not None:
                values.setdefault(name, []).append(value)
    return {name: _join(name, pieces) for name, pieces in values.items()}


def _join(name: str, pieces: list[Any]) -> Any:
    if len(pieces) == 1:
        return pieces[0]
    if name in _PROSE and all(isinstance(piece, str) for piece in pieces):
        return "".join(pieces)
    if all(isinstance(piece, dict) for piece in pieces):
        return join_fields(pieces)
    if all(isinstance(piece, list) for piece in pieces):
        return _join_blocks([block for piece in pieces for block in piece])
    return next((piece for piece in reversed(pieces) if piece != ""), "")


def _join_blocks(fragments: list[Any]) -> list[Any]:
    if not all(isinstance(fragment, dict) for fragment in fragments):
        return fragments
    blocks: list[list[dict[str, Any]]] = []
    for fragment in fragments:
        if blocks and _continues(blocks[-1], fragment):
            blocks[-1].append(fragment)
        else:
            blocks.append([fragment])
    return [join_fields(block) for block in blocks]


def _continues(block: list[dict[str, Any]], fragment: dict[str, Any]) -> bool:
    first = block[0]
    if _PROSE.isdisjoint(first):  # Encrypted blocks, for one, are each complete.
        return False
    if any(fragment.get(name) not in (None, first.get(name)) for name in ("type", "index", "id")):
        return False
    # Without an index, only its signature shows where a block ends.
    return fragment.get("index") is not None or not block[-1].get("signature")
