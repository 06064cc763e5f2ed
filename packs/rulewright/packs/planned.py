"""A pack's rule, ready to be built."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rulewright.packs.pack import Pack
from rulewright.packs.source import RuleSpec

if TYPE_CHECKING:
    from rulewright.checks.expr.expression import Facts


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

    @property
    def code(self) -> bytes | None:
        """The source of its check, if that is one of its pack's own."""
        return self.pack.files.get(self.pack.source.checks.get(self.spec.check, ""))
