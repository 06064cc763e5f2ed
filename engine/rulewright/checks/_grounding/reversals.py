"""Statements that repeat one of the source's with a "not" added or dropped, or with a word turned into its opposite."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rulewright.checks._grounding.opposites import opposites
from rulewright.checks._grounding.terms import ordered_terms, terms
from rulewright.checks._numbers import plain_reading
from rulewright.checks._reading import Span
from rulewright.checks._text.units import sentences

_BREAK = re.compile(
    r"(?i)[;:()]| -+ |\b(?:but|however|although|though|while|whereas|which|who|that(?= \w+s\b| can| do| is| are))\b"
    r"|, (?:and|so)\b|\band(?= (?:\w+ )?(?:is|are|was|were|has|have|does|do|did|will|can|cannot|no|not|never)\b)"
    r"|\band(?= \w+s to\b)"
)
_NEGATION = re.compile(
    r"(?i)\b(?:not(?! only| just)|no(?![-,.!]| (?:more|less|later|fewer|matter|doubt|problem|worries)\b)|never|cannot"
    r"|unable to|fail(?:s|ed)? to)\b|\b\w+n't\b"
)
_ANY_NEGATION = re.compile(
    rf"{_NEGATION.pattern}|\b(?:no|non|none|nor|neither|nothing|without|lack\w*|except\w*|exclud\w+|unless|prohibit\w*"
    r"|forbid\w*|ban(?:s|ned)?|avoid\w*|declin\w+|refus\w+|den(?:y|ie[sd])|stop\w*|instead|un\w+(?:able|ed))\b|-free\b"
)
_SCOPE_END = re.compile(r"(?i)[,.!]|\band\b")
_PREPOSITION = re.compile(r"(?i)\b(?:or|to|for|in|on|with|that|from|at|by|of|about)\b")
# What holds only in some cases can rightly be denied in another.
_LIMITED = re.compile(
    r"(?i)\b(?:if|unless|when|whether|once|only|within|up to|at (?:least|most)|until|before|after|under|over|provided"
    r"|must|may|might|could|would|should|usually|sometimes|most|some|eligible|because|since|as|due to|outside|beyond)\b"
)
_OF_THE_SOURCE = re.compile(
    r"(?i)\b(?:passages?|documents?|sources?|context|text|article|data|records?|information (?:provided|given))\b"
)
_PERSONAL = re.compile(r"(?i)\b(?:i|we|you|your|this|these|it)\b")
_FIRST_PERSON = re.compile(r"(?i)\b(?:i|we|our|us|me)\b")
_AFFILIATION = re.compile(r"\b(?:[Aa]t|[Ff]rom) ([A-Z]\w+(?: [A-Z]\w+)*)")
_SPEAKER = re.compile(r"([A-Z][\w ]{1,30}): ")
_FUTURE = re.compile(r"(?i)\b(?:will|won't|going to|shall|expected|scheduled|being)\b|'ll\b")
_LIGHT = terms("offer provide give get include mention make receive able available additional further specific")
_AUTHORS = terms("company email sender agent representative author letter message call also however therefore")
_BOUND = re.compile(
    r"(?i)\b(?:(?P<above>over|above|more than|at least|after|later than)|under|below|(?:less|fewer|earlier) than"
    r"|at most|up to|before) (?=(?:[a-z]{3,9}\.? )?[$€£¥]?\d)"
)
_MOST_COMPARED = 200


@dataclass(slots=True, eq=False)
class _Statement:
    sentence: str
    clause: str
    ordered: list[str]
    words: frozenset[str]
    is_negative: bool
    speaker: frozenset[str]


class Reversal(NamedTuple):
    span: Span
    source: str


class Statements:
    """The clauses of a source's prose."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._by_term: dict[str, list[_Statement]] = defaultdict(list)
        self._authors = set(_AUTHORS)
        self._speakers: set[str] = set()
        for text in dict.fromkeys(texts):
            for line in plain_reading(text).text.splitlines():
                self._add_line(line)

    def _add_line(self, line: str) -> None:
        label = _SPEAKER.match(line)
        speaker = terms(label[1]) if label else frozenset()
        self._speakers |= speaker
        for start, end in sentences(line):
            sentence = line[start : min(end, start + 1000)].strip()
            if _FIRST_PERSON.search(sentence):
                self._authors.update(*map(terms, _AFFILIATION.findall(sentence)))
            if sentence.endswith("?"):
                continue
            for first, last in _clauses(sentence):
                clause = sentence[first:last]
                ordered = ordered_terms(clause)
                is_negative = bool(_ANY_NEGATION.search(clause))
                statement = _Statement(sentence, clause, ordered, frozenset(ordered), is_negative, speaker)
                for term in statement.words:
                    self._by_term[term].append(statement)

    def __bool__(self) -> bool:
        return bool(self._by_term)

    def reversals(self, sentence: str) -> Iterator[Reversal]:
        if sentence.rstrip().endswith("?"):
            return
        for start, end in _clauses(sentence):
            clause = sentence[start:end]
            negations = list(_NEGATION.finditer(clause))
            if len(negations) == 1:
                found = self._affirming(clause, negations[0], sentence[:start])
            elif not _ANY_NEGATION.search(clause):
                found = self._denying(clause, sentence) or self._opposing(clause) or self._turning(clause)
            else:
                continue
            if found:
                start += len(clause) - len(clause.lstrip())
                yield Reversal((start, start + len(clause.strip())), found.sentence)

    def _holding(self, words: frozenset[str]) -> list[_Statement]:
        rarest = min((self._by_term.get(term, []) for term in sorted(words)), key=len, default=[])
        return [each for each in rarest if words <= each.words] if len(rarest) <= _MOST_COMPARED else []

    def _affirming(self, clause: str, negation: re.Match[str], earlier: str) -> _Statement | None:
        """The statement that says what the clause denies, if no other agrees with the denial."""
        before = clause[: negation.start()]
        after = clause[negation.end() :]
        denied = _denied(after) or terms(before) - _LIGHT
        holders = self._holding(denied)
        agreeing = (each for each in holders if each.is_negative and not _are_of_other_ids(clause, each.clause))
        if any(agreeing) or _OF_THE_SOURCE.search(before):
            return None
        subject = terms(before.rpartition(",")[2])
        for each in holders:
            if each.is_negative or _differ_in_tense(clause, each.clause) or _face_apart(clause, each.clause):
                continue
            if terms(clause) <= each.words and _numbers(clause) <= _numbers(each.clause):
                if not _LIMITED.search(each.sentence + earlier) and not _names_another(clause, each):
                    return each
                if terms(clause) == each.words and _numbers(clause) == _numbers(each.clause):
                    return each
            elif self._reports(each, subject, earlier + clause) and not _LIMITED.search(clause):
                return each
        return None

    def _reports(self, statement: _Statement, subject: frozenset[str], said: str) -> bool:
        """True if the reply tells, in the third person, what the source's author or a speaker says or does."""
        if _PERSONAL.search(said) or not _FIRST_PERSON.search(statement.sentence):
            return False
        return not subject or bool(subject & (self._authors | statement.speaker)) or subject <= statement.words

    def _denying(self, clause: str, sentence: str) -> _Statement | None:
        """The statement that this clause repeats without its negation."""
        # `The agent can waive it` reports the words `Agent: We can't waive it`.
        speaker = terms(clause) & self._speakers
        words = terms(clause) - speaker
        holders = self._holding(words) if len(terms(clause)) > 1 and not _LIMITED.search(sentence) else []
        if not all(each.is_negative for each in holders):
            return None
        for each in holders:
            is_plain = len(_NEGATION.findall(each.clause)) == 1 and not _LIMITED.search(each.sentence)
            own = each.words - terms(" ".join(_NEGATION.findall(each.clause)))
            is_reported = len(words) > 1 and speaker == each.speaker and bool(_FIRST_PERSON.search(each.clause))
            same = own == terms(clause) or (is_reported and own - speaker == words)
            same_time = not _differ_in_tense(each.clause, clause)
            same_range = _numbers(clause) == _numbers(each.clause) and not _face_apart(clause, each.clause)
            if is_plain and same and same_time and same_range:
                return each
        return None

    def _opposing(self, clause: str) -> _Statement | None:
        """The statement that has the opposite word before the same term, among other words of this clause."""
        ordered = ordered_terms(clause)
        words = frozenset(ordered)
        for term, following in itertools.pairwise([*ordered, ""]):
            alike, contrary = opposites(term)
            neighbour = following or (ordered[-2] if len(ordered) > 1 else "")
            if not contrary or contrary & words:
                continue
            holders = self._holding(frozenset([neighbour]))
            if any(each.words & alike for each in holders):
                continue
            for each in holders:
                pairs = itertools.pairwise(each.ordered if following else each.ordered[::-1])
                turned = any(one in contrary and other == neighbour for one, other in pairs)
                shared = len(each.words & words)
                if turned and not each.is_negative and (shared >= 3 or shared == len(words) - 1 == len(each.words) - 1):
                    return each
        return None

    def _turning(self, clause: str) -> _Statement | None:
        """The statement that this clause repeats with its limit turned round, as `under $50` for `over $50`."""
        if not _BOUND.search(clause):
            return None
        words = terms(_BOUND.sub("", clause))
        holders = [each for each in self._holding(words) if _numbers(clause) == _numbers(each.clause)]
        if not all(_face_apart(clause, each.clause) and not each.is_negative for each in holders):
            return None
        return next((each for each in holders if terms(_BOUND.sub("", each.clause)) - each.speaker <= words), None)


def _face_apart(one: str, other: str) -> bool:
    """True if each has one limit, and they bound from opposite sides."""
    sides = [[bool(bound["above"]) for bound in _BOUND.finditer(text)] for text in (one, other)]
    return sorted(sides) == [[False], [True]]


def _clauses(sentence: str) -> Iterator[Span]:
    start = 0
    for cut in _BREAK.finditer(sentence):
        yield start, cut.start()
        start = cut.end()
    yield start, len(sentence)


def _denied(after: str) -> frozenset[str]:
    """The terms that a negation governs: those up to the first preposition that follows any."""
    for part in _PREPOSITION.split(_SCOPE_END.split(after)[0]):
        if found := terms(part) - _LIGHT:
            return found
    return frozenset()


def _are_of_other_ids(one: str, other: str) -> bool:
    ids = [{term for term in terms(text) if not term.isalpha()} for text in (one, other)]
    return all(ids) and ids[0].isdisjoint(ids[1])


def _numbers(text: str) -> set[str]:
    return set(re.findall(r"\d+", text))


def _differ_in_tense(denial: str, statement: str) -> bool:
    """What will ship has not shipped."""
    return bool(_FUTURE.search(statement)) and not _FUTURE.search(denial)


def _names_another(clause: str, statement: _Statement) -> bool:
    """`You do not get free shipping` fits `Members get free shipping`."""
    return bool(_PERSONAL.search(clause)) and bool(statement.words - terms(clause) - _LIGHT)
