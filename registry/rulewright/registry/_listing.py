"""A line of a registry's listing, which a search reads."""

from typing import Any

import msgspec

from rulewright.packs._lookup import is_built_in

LISTING_VERSION = 1
LONGEST_DESCRIPTION = 300


class Listed(msgspec.Struct, frozen=True):
    name: str
    version: str
    description: str
    format_version: int = LISTING_VERSION

    @property
    def built_in(self) -> bool:
        """Whether it loads without a pull."""
        return is_built_in(self.name)

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "version": self.version, "description": self.description, "built_in": self.built_in}


def listing_line(name: str, version: str, description: str) -> bytes:
    return msgspec.json.encode(Listed(name, version, " ".join(description.split())[:LONGEST_DESCRIPTION]))
