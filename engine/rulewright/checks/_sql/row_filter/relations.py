"""The steps from tables to a result, and which facts pass down through each.

`unproved(known)` takes facts that hold of every row of the step that can affect the result. Other rows may be added or
removed without changing it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlglot import exp

from rulewright.checks._sql.row_filter.claims import Claim, Facts, Prover, pinned


class Relation(ABC):
    @abstractmethod
    def unproved(self, known: Facts, prover: Prover) -> Iterator["TableRead"]: ...


@dataclass(eq=False)
class TableRead(Relation):
    """One read of a protected table."""

    node: exp.Expr
    table: str
    column: str
    term: int | None
    """None if no condition can reach the column."""
    obstacle: str = ""
    """Why none can: "view" or "form"."""
    join: str = ""
    """The outer join that may fill its columns with NULL: LEFT, RIGHT or FULL."""

    def unproved(self, known: Facts, prover: Prover) -> Iterator["TableRead"]:
        if self.term is None or pinned(self.term) not in known:
            yield self


@dataclass
class Filtered(Relation):
    """Parts whose rows count only where the claims hold: an inner join, a WHERE, or with no claims a mere list."""

    claims: Sequence[Claim]
    parts: Sequence[Relation]

    def unproved(self, known: Facts, prover: Prover) -> Iterator[TableRead]:
        if self.parts and self.claims:
            known = prover.closure(self.claims, known)
        for part in self.parts:
            yield from part.unproved(known, prover)


@dataclass
class Barrier(Relation):
    """A step in which one row affects another, as under a LIMIT. Rows that differ in a `passable` term never do."""

    first_term: int
    """Earlier terms belong to an enclosing query, and are constants here."""
    passable: frozenset[int]
    part: Relation

    def unproved(self, known: Facts, prover: Prover) -> Iterator[TableRead]:
        prover.spend(len(known) // 4)
        kept = frozenset(fact for fact in known if fact.term < self.first_term or fact.term in self.passable)
        yield from self.part.unproved(kept, prover)


@dataclass
class BesideTotal(Relation):
    """Subqueries that run even if no row meets the WHERE, as beside a COUNT(*).

    The query's own columns are then NULL, and equal nothing. Those of an enclosing query may be anything.
    """

    first_term: int
    claims: Sequence[Claim]
    part: Relation

    def unproved(self, known: Facts, prover: Prover) -> Iterator[TableRead]:
        own = (fact for fact in prover.closure(self.claims, known) if fact.term >= self.first_term)
        yield from self.part.unproved(known.union(own), prover)


@dataclass
class JoinSide:
    relation: Relation
    is_preserved: bool
    """Its rows are kept when they match none of the other side's."""
    presence: Facts
    """Any of these shows that a joined row has a real row of this side, and not NULLs in its place."""


@dataclass
class OuterJoin(Relation):
    left: JoinSide
    right: JoinSide
    matching: Sequence[Claim]
    """What holds of a pair of rows that match: the claims of the condition and of both sides."""
    subqueries: Relation
    """Those in the condition."""

    def unproved(self, known: Facts, prover: Prover) -> Iterator[TableRead]:
        matched = prover.closure(self.matching, known)
        for side, other in ((self.left, self.right), (self.right, self.left)):
            counts_unmatched = side.is_preserved and known.isdisjoint(other.presence)
            yield from side.relation.unproved(known if counts_unmatched else matched, prover)
        yield from self.subqueries.unproved(matched, prover)


NOTHING = Filtered((), ())
