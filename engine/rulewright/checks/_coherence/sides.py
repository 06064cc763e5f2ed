"""The checks that a reply does not flatten a matter that has several sides."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rulewright._core.check import Check
from rulewright._core.finding import Abstain, Finding
from rulewright._core.subject import Subject
from rulewright._core.values import counted
from rulewright.checks._coherence.clauses import Clause, topic
from rulewright.checks._coherence.contradiction import opposed
from rulewright.checks._coherence.premises import Premises, last_question, reply_clauses
from rulewright.checks._grounding.excerpts import quoted
from rulewright.checks._text.units import count_words, sentences

_ATTRIBUTION = re.compile(
    r"(?i)^.{0,60}?\b(?:says?|said|states?|reports?|reported|claims?|found|finds|shows?|lists?|estimates?|puts?|gives?"
    r"|advises?|recommends?|indicates?|concludes?|concluded)\b|^according to [^,]{1,60},"
    r"|^\W*(?:source|document|doc|report|study|passage)\b[^:]{0,30}:"
)
_ADMITS_CONFLICT = re.compile(
    r"(?i)\b(?:disagree\w*|conflict\w*|differ\w*|discrepan\w+|inconsisten\w+|contradict\w*|disput\w+|mixed"
    r"|unclear|uncertain|however|whereas|while|although|but|another|other sources?|either|depending|var(?:y|ies))\b"
)
_WEIGHING = re.compile(
    r"(?i)\b(?:trade-?offs?|pros and cons|(?:dis)?advantages|on the other hand|weigh|compare|versus|vs"
    r"|balanc(?:e|ing) \w+(?:,| and| against)|options|factors|considerations|implications|risks|perspectives"
    r"|sides?|dilemma|torn)\b"
)
_ADVICE = re.compile(r"(?i)\b(?:should \w+|how (?:do|can) (?:i|we)|what would|best|advice|why)\b")
_CONTRAST = re.compile(r"(?i)\b(?:but|however|yet|although|though|whereas|while|also|or)\b")
_ASPECT = re.compile(r"[,;.?!\n]| and | but ")
_LONGEST_ONE_LINER = 35


@dataclass(frozen=True, kw_only=True)
class CollapsedConflict(Check):
    """Report a reply that gives one side, where statements of the context disagree. It is a heuristic."""

    kind = "coherence.collapsed_conflict"
    python_name = "no_collapsed_conflict"

    def run(self, subject: Subject) -> Iterator[Finding]:
        premises = subject.shared_view(Premises)
        if _ADMITS_CONFLICT.search(subject.text):
            return
        claims = subject.view(reply_clauses)
        stated = set().union(*map(_values, claims))
        for claim in claims:
            for one, other in itertools.combinations(premises.related(claim), 2):
                if _takes_a_side(claim, one, other, stated):
                    yield Finding(
                        f"The context disagrees with itself: {quoted(one.text)} and {quoted(other.text)}. "
                        "The reply gives one answer.",
                        "Give both, and say that the sources disagree.",
                        label="conflict",
                        span=claim.span,
                    )
                    break


def _values(clause: Clause) -> set[Any]:
    return {figure.quantity.base for figure in clause.figures} | clause.moments


def _takes_a_side(claim: Clause, one: Clause, other: Clause, stated: set[Any]) -> bool:
    first = _values(one)
    second = _values(other)
    if opposed(one, other):
        chooses = not (first and second and first != second) and 2 * len(claim.terms & one.terms & other.terms) >= len(
            claim.terms
        )
    else:
        chooses = bool(first - second and second - first and _values(claim) & (first ^ second))
        chooses = chooses and not (stated & (first - second) and stated & (second - first))
    return chooses and _same_question(one, other)


def _same_question(one: Clause, other: Clause) -> bool:
    """Apart from who is speaking, both are about the same things."""
    speakers = [_ATTRIBUTION.match(clause.text) for clause in (one, other)]
    voices = set().union(*(topic(each[0]) for each in speakers if each))
    first = one.terms - voices
    second = other.terms - voices
    if one.condition != other.condition or not first & second:
        return False
    return first == second or (any(speakers) and (first <= second or second <= first))


@dataclass(frozen=True, kw_only=True)
class Oversimplification(Check):
    """Report a one-sentence answer to an input that asks for several things to be weighed. It is a heuristic."""

    kind = "coherence.oversimplification"
    python_name = "no_oversimplification"

    def run(self, subject: Subject) -> Iterator[Finding]:
        if not (question := last_question(subject)):
            raise Abstain("There is no input to compare with.")
        one_sentence = len(list(itertools.islice(sentences(subject.text), 2))) == 1
        words = count_words(subject.text)
        if not one_sentence or words > _LONGEST_ONE_LINER or subject.text.rstrip().endswith(("?", "}", "]")):
            return
        aspects = sum(bool(topic(part)) for part in _ASPECT.split(question))
        signs = 2 * len(_WEIGHING.findall(question)) + bool(_ADVICE.search(question)) + (question.count("?") > 1)
        if aspects >= 3 and signs and signs + min(len(_CONTRAST.findall(question)), 2) >= 2:
            yield Finding(
                f"The input raises about {aspects} points, and the reply is one sentence of {counted(words, 'word')}.",
                "Address each side, or say which you leave out.",
                label="one_sentence",
                span=(0, len(subject.text)),
            )
