"""A pack's rule, ready to be built."""

import re
import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from rulewright._core.dataclass import dataclass
from rulewright._host.host import default_host
from rulewright.packs._pack import Pack
from rulewright.packs._source import RuleSpec

if TYPE_CHECKING:
    from rulewright.checks._expressions.expression import Facts


@dataclass(frozen=True)
class Planned:
    """A rule with its parameters filled in and its adaptations made, and where it was written."""

    spec: RuleSpec
    pack: Pack
    index: int
    facts: "Facts | None" = None
    """Those of its pack, and of the packs which that extends."""
    within: str | None = None
    """The JSONPath at which its pack is mounted."""
    adapted_at: str | None = None
    """The place of the last entry of `extends` that overrode or mounted it."""
    is_on: bool = True
    """False if `if_param` or `unless_param` leaves it out. Its own parameters are then not filled in."""

    @property
    def code(self) -> bytes | None:
        """The source of its check, if that is one of its pack's own."""
        return self.pack.files.get(self.pack.source.checks.get(self.spec.check, ""))

    def facts_read(self) -> dict[str, Any]:
        """The definition of each fact that its expression or condition names, itself or through other facts."""
        facts: Mapping[str, Any] = self.facts or {}
        read = {}
        waiting = [f"{self.spec.params.get('expr', '')} {self.spec.when or ''}"]
        while waiting and facts:
            # Python reads a name in its compatibility form, so there is more than one way to spell a fact.
            for name in re.findall(r"\w+", unicodedata.normalize("NFKC", waiting.pop())):
                if name in facts and name not in read:
                    read[name] = facts[name] if facts[name].get("values") else facts[name]["expr"]
                    waiting.append(facts[name]["expr"])
        return read


def installed_check(kind: str) -> Any:
    """The class of a kind. None for a pack's own, whose code must not run while its rules are only looked at."""
    host = default_host()
    return host.load("checks", kind) if kind in host.providers["checks"] else None
