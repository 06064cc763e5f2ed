"""Facts about one row, and what follows from them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rulewright._core.finding import Finding, Reject

_MOST_STEPS = 2_000_000
TOO_TANGLED = Finding("The query is too tangled to check.", "Write it more simply.", label="too_deep")


class ProvedFact(NamedTuple):
    term: int
    is_pinned: bool
    """True says that the term has the filter's value. False only says that it is not NULL."""


class If(NamedTuple):
    any_of: frozenset[ProvedFact]
    then: "Sequence[Claim]"


class Either(NamedTuple):
    branches: "Sequence[Sequence[Claim]]"


Claim = ProvedFact | If | Either
Facts = frozenset[ProvedFact]


def present(term: int) -> ProvedFact:
    return ProvedFact(term, False)


def pinned(term: int) -> ProvedFact:
    return ProvedFact(term, True)


def has_value(term: int) -> list[Claim]:
    return [present(term), pinned(term)]


def same(one: int, other: int) -> list[Claim]:
    """The two hold one value, which may be NULL."""
    claims: list[Claim] = []
    for fact in (present, pinned):
        claims.append(If(frozenset([fact(one)]), [fact(other)]))
        claims.append(If(frozenset([fact(other)]), [fact(one)]))
    return claims


def equal(one: int, other: int) -> list[Claim]:
    """SQL's `=` is true of them."""
    return [present(one), present(other), *same(one, other)]


class Prover:
    """Numbers the terms of one proof, in the order in which they are met, and bounds its work."""

    def __init__(self) -> None:
        self.next_term = 0
        self._steps = 0

    def new_term(self) -> int:
        self.spend(4)
        self.next_term += 1
        return self.next_term - 1

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise Reject(TOO_TANGLED)

    def closure(self, claims: Sequence[Claim], known: Iterable[ProvedFact]) -> Facts:
        """All that holds of a row of which both the claims and the known facts are true."""
        facts = set(known)
        count = -1
        while len(facts) > count:
            count = len(facts)
            self.spend(1 + count // 16)
            self._apply(claims, facts)
        return frozenset(facts)

    def _apply(self, claims: Sequence[Claim], facts: set[ProvedFact]) -> None:
        self.spend(len(claims))
        for claim in claims:
            if isinstance(claim, ProvedFact):
                facts.add(claim)
            elif isinstance(claim, Either):
                facts |= frozenset.intersection(*(self.closure(branch, facts) for branch in claim.branches))
            elif not facts.isdisjoint(claim.any_of):
                self._apply(claim.then, facts)
