"""Whether a clause without a negation affirms what a statement denies, or only speaks of it."""

import re

from rulewright.checks._coherence.clauses import Clause

GRANTS = re.compile(r"(?i)\b(?:will|approved|accepted|processed|issued|booked|limit\w*|maximum|minimum)\b|'ll\b|'ve\b")

_WARNS = re.compile(
    r"(?i)(?<!\bno )(?<!without )(?<!any )\b(?:against (?:the|our)|danger(?:ous)?|harm(?:s|ful)?|risk[sy]?|damage your"
    r"|toxic|overdose|a mistake|out of the question|violat\w+|breach\w*|will (?:need|have to))\b(?!-)"
)
# These deny a thing, or move it to another place, without a negation.
_DISTANCES = re.compile(
    r"(?i)\b(?:myth|misconception|(?:people|many|some) (?:think|believe|assume)|stopped|ceased|discontinued|waived"
    r"|zero|skip|refrain|away from|outside|off the|elsewhere)\b|[$€£]0(?![.,]?\d)"
)
_OTHER_TIME = re.compile(r"(?i)\b(?:planned|future|upcoming|roadmap|yesterday|previously|formerly|a?waiting)\b")
_IS_PERSONAL = re.compile(r"(?i)\b(?:i|we|your?)\b")
_DID_NOT_HAPPEN = re.compile(r"(?i)\b(?:was|were|did|failed)(?:n't)?\b|(?:\bnot|n't) (?:been|yet)\b")
_IS_NOT_HAPPENING = re.compile(r"(?i)(?:\bnot|n't) \w+ing\b")
_WILL = re.compile(r"(?i)\bwill\b|'ll\b")
_FORBIDS = re.compile(r"(?i)\bshould(?: not|n't)|^\W*(?:do not|don't|never)\b")
_HAS_AN_EFFECT = re.compile(r"(?i)^\W*\w+ing\b.*\b(?:can|may) (?!be\b)")
_APPROVES = re.compile(
    r"(?i)\b(?:safe|no problem|enjoy|accept(?:s|ed)|welcomes|lets|offers|supports|available|ha(?:s|ve) been)\b"
    r"|^\W*(?:i|we|you|your)\b"
)


def warns(claim: Clause, premise: Clause) -> bool:
    return _adds(_WARNS, claim, premise)


def only_speaks_of(claim: Clause, denial: Clause) -> bool:
    """To name what is banned is not to allow it, and what did not happen still can or must."""
    if warns(claim, denial) or _adds(_DISTANCES, claim, denial):
        return True
    if _adds(_OTHER_TIME, claim, denial) and not _IS_PERSONAL.search(claim.text):
        return True
    if denial.mode == "states" and _DID_NOT_HAPPEN.search(denial.text):
        return claim.mode != "states" or bool(_WILL.search(claim.text))
    if claim.mode == "requires":
        return denial.mode == "states" and bool(_IS_NOT_HAPPENING.search(denial.text))
    if not claim.terms - denial.terms:
        return False
    if claim.mode == "permits":
        return bool(_HAS_AN_EFFECT.match(claim.text))
    bans = denial.mode == "permits" or _FORBIDS.search(denial.text)
    return bool(bans) and not _APPROVES.search(claim.text)


def _adds(words: re.Pattern[str], claim: Clause, premise: Clause) -> bool:
    return any(word.lower() not in premise.text.lower() for word in words.findall(claim.text))
