"""A snapshot of a reference feed."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Reference:
    id: str
