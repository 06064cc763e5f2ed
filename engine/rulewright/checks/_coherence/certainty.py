"""The checks that a reply claims no more than its context shows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rulewright._core.check import Check
from rulewright._core.finding import Finding
from rulewright._core.subject import Subject
from rulewright.checks._coherence.clauses import Clause, topic
from rulewright.checks._coherence.premises import HEDGE, Premises, reply_clauses
from rulewright.checks._grounding.excerpts import is_private, quoted

_CAUSE = re.compile(
    r"(?i)\b(?:caus(?:ed|es|ing)|the (?:cause|reason)|because|due to|owing to|result(?:s|ed)? (?:of|from|in)|led to"
    r"|stems? from|triggered|responsible for|to blame|explains why)\b"
)
_CONCLUSION = re.compile(
    r"(?i)\b(?:(?:this|that|which|it) (?:means|proves|shows|confirms|indicates)|therefore|thus|hence|consequently"
    r"|clearly|obviously|evidently|must (?:have been|be (?:a|an|the)\b))|^so\b"
)
_CERTAIN = re.compile(
    r"(?i)\b(?:definitely|certainly|certain to|guarantee[ds]?|undoubtedly|without (?:a |any )?(?:doubt|question|fail)"
    r"|no doubt|for (?:sure|certain)|always|absolutely|proven|surely|rest assured|promise|never fails?)\b|\b100 ?%"
)
_WILL = re.compile(r"(?i)\bwill\b|'ll\b")
_KEEPS_THE_CONDITION = re.compile(r"(?i)\b(?:once|when|since|because|after|assuming)\b")
_PERMISSION = re.compile(r"(?i)\b(?:you|\w+(?:ers|ees|ants|ents|ests|ors)) may(?! be\b)|\bshould\b")


@dataclass(frozen=True, kw_only=True)
class UnmarkedInference(Check):
    """Report a cause or a conclusion that the context does not give, stated as fact. It is a heuristic."""

    kind = "coherence.unmarked_inference"
    python_name = "no_unmarked_inference"

    def run(self, subject: Subject) -> Iterator[Finding]:
        premises = subject.shared_view(Premises)
        reported = set()
        for claim in subject.view(reply_clauses):
            if claim.sentence not in reported and _is_inferred(claim, premises):
                reported.add(claim.sentence)
                yield Finding(
                    f"{quoted(claim.text)} is an inference, which the context does not state.",
                    'Mark it as one, with words such as "probably" or "this suggests", or leave it out.',
                    label="inference",
                    span=claim.span,
                    sensitive=is_private(claim.text),
                )


def _is_inferred(claim: Clause, premises: Premises) -> bool:
    cause = _CAUSE.search(claim.text)
    marker = cause or _CONCLUSION.search(claim.text)
    # Applying a rule, as in `you cannot, because it is on sale`, guesses nothing.
    if not marker or HEDGE.search(claim.sentence) or (claim.mode == "permits" and "can" in claim.sentence):
        return False
    terms = (claim.terms | claim.condition) - topic(marker[0])
    novel = terms - premises.terms - premises.asked
    if novel and 3 * len(novel) >= len(terms):
        return True
    explained = any(_CAUSE.search(each.sentence) or each.condition or each.negative for each in premises.related(claim))
    return bool(cause) and not explained


@dataclass(frozen=True, kw_only=True)
class Overconfidence(Check):
    """Report certainty about what the context gives only as possible or conditional. It is a heuristic."""

    kind = "coherence.overconfidence"
    python_name = "no_overconfidence"

    def run(self, subject: Subject) -> Iterator[Finding]:
        premises = subject.shared_view(Premises)
        for claim in subject.view(reply_clauses):
            if premise := _overstated(claim, premises):
                yield Finding(
                    f"{quoted(claim.text)} is more certain than the context, which says {quoted(premise.sentence)}.",
                    "Keep the context's condition or its doubt.",
                    label="certainty",
                    span=claim.span,
                    sensitive=is_private(claim.text),
                )


def _overstated(claim: Clause, premises: Premises) -> Clause | None:
    emphatic = _CERTAIN.search(claim.sentence)
    if claim.negative or HEDGE.search(claim.sentence) or not (emphatic or _WILL.search(claim.text)):
        return None
    if not emphatic and _KEEPS_THE_CONDITION.search(claim.sentence):
        return None
    related = premises.related(claim)
    most = max((len(each.terms & claim.terms) for each in related), default=0)
    if not most or (not emphatic and 2 * most <= len(claim.terms)):
        return None
    nearest = [each for each in related if len(each.terms & claim.terms) == most]
    return nearest[0] if all(HEDGE.search(_PERMISSION.sub("", each.sentence)) for each in nearest) else None
