"""How the rules differ between two runs, where that could hide a regression."""

from collections.abc import Iterator
from dataclasses import dataclass

from rulewright.evals._pairs import Side
from rulewright.evals._wording import some


@dataclass(frozen=True, slots=True)
class PackChange:
    """What became of the baseline's blocking rules. A rule that was added hides nothing, and is not here."""

    gone: list[str]
    softened: list[str]
    """Now only warnings."""
    changed: list[str]
    is_unknown: bool
    """The packs differ, and the results do not say in which rules."""

    @classmethod
    def between(cls, baseline: Side, candidate: Side) -> "PackChange":
        blocking = [id for id, severity in baseline.severities.items() if severity == "error"]
        gone = [id for id in blocking if id not in candidate.severities]
        softened = [id for id in blocking if candidate.severities.get(id) == "warning"]
        kept = [id for id in blocking if candidate.severities.get(id) == "error"]
        if baseline.definitions is not None and candidate.definitions is not None:
            differing = {id for id, _ in baseline.definitions ^ candidate.definitions}
            return cls(gone, softened, [id for id in kept if id in differing], is_unknown=False)
        # An upgrade alone changes a fingerprint, so across formats only the name and the version can tell.
        if baseline.is_migrated != candidate.is_migrated:
            differs = set(map(str, baseline.packs)) != set(map(str, candidate.packs))
        else:
            differs = baseline.packs.keys() != candidate.packs.keys()
        return cls(gone, softened, [], is_unknown=differs)

    @property
    def rule_ids(self) -> frozenset[str]:
        return frozenset([*self.gone, *self.softened, *self.changed])

    def sentences(self) -> Iterator[str]:
        if self.gone:
            yield f"Rules that the candidate no longer has: {some(self.gone)}."
        if self.softened:
            yield f"Rules that are now only warnings: {some(self.softened)}."
        if self.changed:
            yield f"Rules that were changed: {some(self.changed)}."
        if self.is_unknown and not self.rule_ids:
            yield "The pack has changed, and these results do not say in which rules."
