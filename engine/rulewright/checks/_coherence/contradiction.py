"""The check that a reply does not say the opposite of its context."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from rulewright._core.check import Check
from rulewright._core.finding import Finding
from rulewright._core.parameters import Text, doc
from rulewright._core.subject import Subject
from rulewright.checks._coherence.clauses import Clause, ClauseFigure, topic
from rulewright.checks._coherence.premises import Premises, reply_clauses
from rulewright.checks._coherence.stances import GRANTS, only_speaks_of, warns
from rulewright.checks._grounding.entailment import scored_claims
from rulewright.checks._grounding.excerpts import is_private, quoted
from rulewright.checks._grounding.nli import DEFAULT_MODEL
from rulewright.checks._grounding.passages import Passages
from rulewright.checks._numbers.quantities import Quantity

_HINT = "Keep to what the context says."
_NOT_ASSERTED = re.compile(
    r"(?i)\b(?:ask(?:ed|ing)|wish|wonder\w*|understand|hop(?:e|ed|ing)|you (?:want\w*|said|mentioned)|you'd like"
    r"|might|could|would|whether|used to|about|regarding|sorry for|thanks? (?:you )?for|question|look into"
    r"|check(?![- ](?:in|out)\b)|instead of|rather than)\b(?! \W?\d)"
)
_KIND_OF_THING = re.compile(r"(?i)\b(?!(?:th\w+|y?our|an?y?|all) )\w+ (?:products?|items?|goods|purchases?)\b")
_AGE = re.compile(r"(?i)\b(?:old(?:er)?|age[ds]?|younger)\b")
_FOR_HOW_LONG = re.compile(r"(?i)\b(?:years?|months?) of (?!age)|\bin \w+ (?:years?|months?)\b")
_UNDONE = re.compile(r"(?i)\bun(\w+ed)\b")
_TO_THE_USER = re.compile(r"(?i)\byour?\b")
_THRESHOLD = re.compile(r"(?i)(?<!be )\b(?:over|above|under|below|after|within)\b")
_REFUSES = re.compile(
    r"(?i)\b(?:exceed\w*|too \w+|(?:over|above|below|under|past|outside|beyond) (?:the|our|your)|short of)\b"
)
_ACTS = re.compile(r"(?i)\b(?:is|are|was|were|has|have|had|will|does|do|did|we|i|they|it)\b|\ws |\wed\b")


@dataclass(frozen=True, kw_only=True)
class Contradiction(Check):
    """Forbid a reply that contradicts an explicit statement of the context.

    The heuristic compares clauses about the same things: a negation against an assertion, a permission against a
    prohibition, and a number against a limit. With `nli`, a local model decides instead.
    """

    kind = "coherence.contradiction"
    python_name = "no_contradiction"
    nli: Annotated[bool, doc("Use an NLI model in place of the heuristic. It needs the nli extra.")] = False
    model: Annotated[Text, doc("The NLI model: its name on the Hugging Face hub, or a folder.")] = DEFAULT_MODEL

    def run(self, subject: Subject) -> Iterator[Finding]:
        premises = subject.shared_view(Premises)
        if self.nli:
            yield from _by_model(subject.text, Passages(premises.texts), self.model)
            return
        claims = subject.view(reply_clauses)
        mentioned = premises.asked.union(*(claim.terms | claim.condition for claim in claims))
        for claim in claims:
            if claim.supposes or _NOT_ASSERTED.search(claim.text):
                continue
            related = premises.related(claim)
            for premise in related:
                if label := _clash(claim, premise, related, premises, mentioned):
                    message = f"The reply says {quoted(claim.text)}, but the context says {quoted(premise.text)}."
                    yield Finding(message, _HINT, label=label, span=claim.span, sensitive=is_private(claim.text))
                    break


def _by_model(text: str, passages: Passages, model: str) -> Iterator[Finding]:
    for claim in scored_claims(text, passages, model):
        if claim.scores.contradicts:
            message = f"The reply says {quoted(claim.text)}, but the context says {quoted(passages.best(claim.text))}."
            yield Finding(message, _HINT, label="nli", span=claim.span, sensitive=is_private(claim.text), opinion=True)


def _clash(
    claim: Clause, premise: Clause, related: list[Clause], premises: Premises, mentioned: set[str]
) -> str | None:
    if (premise.excepts and premise.condition & mentioned) or (premise.supposes and premise.condition - mentioned):
        return None
    if opposed(claim, premise):
        label = "negation" if _same_matter(claim, premise, premises) else None
    else:
        label = "limit" if _breaks_limit(claim, premise, premises) else None
    return label if label and not _has_backing(claim, premise, related, premises, label) else None


def opposed(one: Clause, other: Clause) -> bool:
    """`Need not` goes against `must` alone; `may not` goes against anything that affirms."""
    if one.negative == other.negative:
        return False
    denial, assertion = (one, other) if one.negative else (other, one)
    return denial.mode != "requires" or assertion.mode == "requires"


def _same_matter(claim: Clause, premise: Clause, premises: Premises) -> bool:
    if not _is_in_range(claim, premise, premises) or (claim.moments and premise.moments - claim.moments):
        return False
    missing = premise.terms - claim.terms
    extra = claim.terms - premise.terms
    if claim.negative:
        # A denial that adds anything may be a fair exception: `you cannot return opened items`.
        if extra or claim.condition or claim.excepts or (claim.figures and not premise.figures) or not claim.terms:
            return False
        return not (missing & premise.core) - premises.asked or (
            claim.predicate in premise.terms and len(claim.terms) >= 3
        )
    if only_speaks_of(claim, premise) or _names_the_opposite(claim, premise):
        return False
    if premise.predicate not in claim.terms or (claim.mode == "states" and not _ACTS.search(claim.text)):
        return False
    if claim.mode == "requires" and premise.mode == "states" and extra:
        return False
    missing -= premises.asked
    if missing <= premise.subject and len(missing) <= 3 and _grants_it_anyway(claim, premise):
        return True
    return not missing or (not extra and len(missing) < len(claim.terms) - 1)


def _names_the_opposite(claim: Clause, premise: Clause) -> bool:
    """A ban on used items says nothing of unused ones."""
    pairs = ((claim.text.lower(), premise.text.lower()), (premise.text.lower(), claim.text.lower()))
    return any(word in other.split() for one, other in pairs for word in _UNDONE.findall(one))


def _grants_it_anyway(claim: Clause, premise: Clause) -> bool:
    """`You can get a refund` names nothing else, and `for your e-book` may well name one of the `digital products`."""
    if claim.mode != "permits" and not GRANTS.search(claim.text):
        return False
    if not (others := claim.core - premise.terms):
        return True
    instance = _KIND_OF_THING.search(premise.text) and not _KIND_OF_THING.search(claim.text)
    granted = claim.predicate if claim.mode == "permits" else claim.opening
    return bool(instance and len(others) <= 2 and granted == premise.predicate and _TO_THE_USER.search(claim.text))


def _is_in_range(claim: Clause, premise: Clause, premises: Premises) -> bool:
    """`No refunds after 30 days` speaks only of a case that is known to be past 30 days."""
    stated = [figure.quantity for figure in claim.figures]
    for figure in premise.figures:
        values = [each.base for each in stated or premises.asked_figures if _alike(each, figure.quantity)]
        if figure.side is None:
            inside = not values or figure.quantity.base in values
        else:
            sides = {each.side for each in claim.figures if each.quantity.base == figure.quantity.base}
            inside = figure.side in sides or any(x != figure.quantity.base and figure.admits(x) for x in values)
        if not inside:
            return False
    return True


def _alike(one: Quantity, other: Quantity) -> bool:
    if {one.dimension, other.dimension} <= {"", "count"}:
        return one.noun == other.noun or (not other.noun and one.base < 1000)
    return one.dimension == other.dimension and (one.per == other.per or not (one.per and other.per))


def _breaks_limit(claim: Clause, premise: Clause, premises: Premises) -> bool:
    if claim.negative or premise.negative or _REFUSES.search(claim.sentence):
        return False
    if warns(claim, premise) and not _sets_a_limit(claim):
        return False
    if _AGE.search(premise.text) and _FOR_HOW_LONG.search(claim.text):
        return False
    grants = claim.mode != "states" or bool(GRANTS.search(claim.text))
    if claim.mode == "requires" and claim.predicate not in premise.terms and not _sets_a_limit(claim):
        return False  # `Your 10 kg bag must go in the hold` says what follows from the limit.
    # `Free shipping over $50` limits free shipping alone, while `at most $50` limits anything of its kind.
    if _THRESHOLD.search(premise.text) and premise.mode == "states" and claim.mode == "states":
        grants = grants and premise.terms <= claim.terms
    elif _THRESHOLD.search(premise.text) and claim.terms - premise.terms and premise.terms - claim.terms:
        grants = grants and claim.predicate in premise.terms
    # A limit on each van is kept by `two vans`.
    nouns = {figure.quantity.noun for figure in claim.figures} - {figure.quantity.noun for figure in premise.figures}
    if topic(" ".join(nouns)) & premise.terms:
        return False
    for limit in premise.figures:
        stated = [figure for figure in claim.figures if _alike(figure.quantity, limit.quantity)]
        if len(stated) != 1 or stated[0].quantity.base in premises.values:
            continue
        rest = (figure for figure in claim.figures if figure is not stated[0])
        if limit.quantity.per and not stated[0].quantity.per and any(map(_is_several_periods, rest)):
            continue
        if limit.side and (grants or stated[0].side == limit.side):
            if not limit.admits(stated[0].quantity.base) and not _names_another_case(claim, premise):
                return True
        elif not limit.side and _restates(claim, premise, stated[0]):
            return True
    return False


def _sets_a_limit(claim: Clause) -> bool:
    return any(figure.side for figure in claim.figures)


def _is_several_periods(figure: ClauseFigure) -> bool:
    """$500 a day is kept by `$1,000 over two days`."""
    return figure.quantity.dimension in ("time", "months") and figure.quantity.number > 1


def _names_another_case(claim: Clause, premise: Clause) -> bool:
    """`Members can borrow 10` does not break `guests can borrow at most 3`."""
    return bool(premise.subject and claim.subject and premise.subject.isdisjoint(claim.terms)) and bool(
        claim.subject.isdisjoint(premise.terms) and claim.predicate == premise.predicate
    )


def _restates(claim: Clause, premise: Clause, figure: ClauseFigure) -> bool:
    exact = not figure.side and not figure.quantity.hedge and len(premise.figures) == len(claim.figures) == 1
    return exact and claim.terms <= premise.terms and 2 * len(claim.terms) > len(premise.terms)


def _has_backing(claim: Clause, premise: Clause, related: list[Clause], premises: Premises, label: str) -> bool:
    """True if another statement, at least as near to the claim, agrees with it."""

    def nearness(clause: Clause) -> tuple[int, int]:
        return len(clause.terms & claim.terms), len(clause.terms & premises.asked)

    for other in related:
        if other is premise or other.negative != claim.negative or nearness(other) < nearness(premise):
            continue
        pairs = [(one, two) for one in claim.figures for two in other.figures if _alike(one.quantity, two.quantity)]
        fits = [bool(two.side) and two.admits(one.quantity.base) for one, two in pairs]
        if any(fits) if label == "limit" else _is_in_range_of(other, claim, premises):
            return True
    return False


def _is_in_range_of(backing: Clause, claim: Clause, premises: Premises) -> bool:
    stated = [figure.quantity for figure in claim.figures] or premises.asked_figures
    limits = (figure for figure in backing.figures if figure.side)
    return all(limit.admits(each.base) for limit in limits for each in stated if _alike(each, limit.quantity))
