"""Claims against a field that is true, false or null."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from rulewright.checks._grounding.fields import SourceRecord
from rulewright.checks._grounding.sources import GroundingSource
from rulewright.checks._grounding.stances import Stance, clause_around, may_deny, stance
from rulewright.checks._grounding.terms import FUNCTION_WORDS, terms
from rulewright.checks._grounding.voices import Voices, is_reported
from rulewright.checks._numbers import plain_reading
from rulewright.checks._reading import Span
from rulewright.checks._word_lists import word_set

_TRUTHS = {"yes": True, "true": True, "free": True, "paid": True, "no": False, "false": False, "none": False}
_EMPTY_WORDS = FUNCTION_WORDS | word_set(
    "good accepts allows allowed offers supports includes included available enabled flag option business date"
)
_LISTS_OF_FEATURES = word_set(
    "attributes amenities features facilities services options flags specs properties capabilities settings"
)
# Keys that speak of the call or of the data, and not of the thing described.
_TECHNICAL = word_set("ok success error errors more next result results data status value message note notes default")
_SYNONYMS = {
    name: group
    for group in (
        ("wi fi", "wifi", "wireless internet", "internet access"),
        ("take out", "takeout", "take away", "carry out"),
        (
            "outdoor seating",
            "outdoor dining",
            "outside seating",
            "patio seating",
            "outdoor patio",
            "seating outside",
            "al fresco",
        ),
        ("group", "large parties"),
        ("ambience", "ambiance", "atmosphere", "vibe", "setting", "environment", "feel"),
        ("reservation", "booking", "reserve a table", "book a table"),
        ("kid", "children"),
        ("parking", "park"),
    )
    for name in group
}
# What a passage of the source may say, short of naming the feature, that bears on it.
_HINTS = {
    "outdoor seating": "patio|outside|outdoor|terrace",
    "music": "band|dj|jazz|song",
    "take out": "to.go|pick.?up",
}
_WRONG_PRICE = {"free": re.compile(r"(?i)\bpaid \Z"), "paid": re.compile(r"(?i)\b(?:free|complimentary) \Z")}
_OTHER_SENSE = re.compile(r"(?i)(?<=a )lot (?:of|to|more|less|about)\b|lots of|street (?:food|taco|corn)")
_AFTER_A_NAME = re.compile(r"(?:\b[A-Z][a-z]+|\d\w*) \Z")
_PREDICATE = re.compile(
    r"(?i)(?:\b(?:is|are|was|were|been|has|have|with|includes?|offers?|provides?|allows?|supports?|no|not)|n't)"
    r" (?:\w+ |out of )?\Z|\bnon-\Z"
)
_SUITS = re.compile(r"(?i)\b(?:for|accommodat\w+|welcom\w+|cater\w*|suit\w*|host\w*|friendly)\b")
_SAID_OF_IT = re.compile(r" (?:is|are|was|were)(?: not|n't| also)? (\w+)")
_COPULA = re.compile(r" (?:is|are|was|were|has|have)(?: not|n't)?(?: been)?(?= )")
_LISTED = re.compile(r",? (?:and|or|yet) |, ")
_TOO_LITTLE = re.compile(r"(?i)\black of \Z")
_IS_A = re.compile(r"\bis an? (?:\w+(?:,| and) )?\Z")
_MOST_FEATURES = 500
_NEAR = 60


class Flag(NamedTuple):
    key: str
    value: bool | None
    record: SourceRecord
    is_feature: bool
    """It is one of a set of yes-or-no fields, where null means that nobody knows."""
    written: str = ""
    """The word that stands for the value, such as `free`."""


class _Feature(NamedTuple):
    """The flags that have one name, in any record."""

    name: re.Pattern[str]
    group: re.Pattern[str] | None
    """The word that must be near, such as `parking` for `street`."""
    flags: list[Flag]
    in_prose: frozenset[Stance]
    """What the source's prose may be taken to say of it."""
    by_term: dict[str, list[Flag]]
    """The flags by the words that tell their records apart."""


class Clash(NamedTuple):
    span: Span
    flag: Flag


class Flags:
    """The yes-or-no fields of a source."""

    def __init__(self, source: GroundingSource) -> None:
        named: dict[tuple[str, str], list[Flag]] = defaultdict(list)
        records = {field.record: None for field in source.fields if _is_flag(field.value)}
        for record in records:
            for name, group, flag in _flags_of(record):
                named[name, group].append(flag)
        others = [field for field in source.fields if isinstance(field.value, str) and not _is_flag(field.value)]
        prose = "\n".join([*source.prose, *(field.value for field in others)]) if named else ""
        self._names = [field.value for field in others if field.key.lower().endswith("name")][:50]
        self._voices = Voices(source)
        self._features = [
            _Feature(
                _pattern(name),
                _pattern(group) if group else None,
                flags,
                _said_in_prose(name, group, prose),
                _by_term(flags),
            )
            for (name, group), flags in list(named.items())[:_MOST_FEATURES]
        ]

    def __bool__(self) -> bool:
        return bool(self._features)

    def clashes(self, sentence: str) -> Iterator[Clash]:
        """Each feature that the sentence affirms or denies against its field."""
        masked = sentence
        for name in self._names:  # The Music Box need not have music.
            masked = masked.replace(name, "X" * len(name))
        named = [(each, match) for each in self._features for match in _named(each, masked)]
        found = [(each, match) for each, match in named if _is_in_its_group(each, match, named)]
        for feature, match in found:
            if any(_narrows(other, other_match, feature, match) for other, other_match in found):
                continue
            clause = sentence[slice(*clause_around(masked, match.span()))]
            flags = _meant(feature, clause) or _meant(feature, sentence) or feature.flags
            said = stance(masked, match.span())
            if all(_goes_against(flag, said, feature, match) for flag in flags) and not self._voices.retells(clause):
                yield Clash(match.span(), flags[0])


def _by_term(flags: list[Flag]) -> dict[str, list[Flag]]:
    names = [terms(plain_reading(" | ".join(flag.record.names)).text) for flag in flags] if len(flags) > 1 else []
    common = frozenset.intersection(*names) if names else frozenset()
    index = defaultdict(list)
    for flag, own in zip(flags, names, strict=False):
        for term in own - common:
            index[term].append(flag)
    return index


def _meant(feature: _Feature, words: str) -> list[Flag]:
    """The flags of the records that the words name."""
    named = sorted(term for term in terms(words) if term in feature.by_term) if feature.by_term else []
    return [flag for term in named for flag in feature.by_term[term]]


def _goes_against(flag: Flag, said: Stance, feature: _Feature, match: re.Match[str]) -> bool:
    sentence = match.string
    if said == "unclear" or (flag.value is None and said in feature.in_prose):
        return False
    if feature.in_prose and is_reported(sentence):
        return False
    if feature.in_prose and _TOO_LITTLE.search(sentence, 0, match.start()):  # A reviewer's `lack of parking`.
        return False
    if not flag.is_feature and not _is_predicated(flag, match):
        return False
    # A place is not `good for groups` because a group came.
    if " for " in flag.key.lower() and not _is_said_to_suit(match):
        return False
    if flag.value is None:
        return said == "affirms" or flag.is_feature
    if said == "affirms" and flag.written in _WRONG_PRICE:
        return bool(_WRONG_PRICE[flag.written].search(sentence, 0, match.start()))
    return flag.value != (said == "affirms")


def _is_said_to_suit(match: re.Match[str]) -> bool:
    said_of_it = _SAID_OF_IT.match(match.string, match.end())
    return bool(_SUITS.search(match.string, max(match.start() - 40, 0), (said_of_it or match).end() + 15))


def _is_predicated(flag: Flag, match: re.Match[str]) -> bool:
    """True for `is insured`, and for `breakfast is included` where the key says `included`."""
    if _COPULA.search(match[0]) or _PREDICATE.search(match.string[max(match.start() - 30, 0) : match.start()]):
        return True
    following = _SAID_OF_IT.match(match.string, match.end())
    return following is not None and following[1].lower() in flag.key.lower().split()


def _named(feature: _Feature, sentence: str) -> Iterator[re.Match[str]]:
    for match in itertools.islice(feature.name.finditer(sentence), 3):
        in_an_address = feature.group and match[0].istitle() and _AFTER_A_NAME.search(sentence, 0, match.start())
        if not in_an_address and not _OTHER_SENSE.match(sentence, match.start()):
            yield match


def _is_in_its_group(feature: _Feature, match: re.Match[str], named: list[tuple[_Feature, re.Match[str]]]) -> bool:
    """`street` is about parking if the sentence says so, or lists it with another of the group: `street or valet`."""
    sentence = match.string
    if not feature.group or feature.group.search(sentence):
        return True
    if feature.group.fullmatch("ambience") and _IS_A.search(sentence, 0, match.start()):  # `It is a trendy bar.`
        return True
    return any(
        _LISTED.fullmatch(sentence, min(match.end(), other_match.end()), max(match.start(), other_match.start()))
        for other, other_match in named
        if other.group == feature.group and other is not feature
    )


def _narrows(other: _Feature, other_match: re.Match[str], feature: _Feature, match: re.Match[str]) -> bool:
    """`street parking` says nothing of parking as a whole, nor `gift wrap` of a gift."""
    if other is feature:
        return False
    covers = other_match.start() <= match.start() and match.end() <= other_match.end()
    return other.group == feature.name or (covers and other_match.span() != match.span())


def _flags_of(record: SourceRecord) -> Iterator[tuple[str, str, Flag]]:
    """Each flag with its name, and with the name of its group if it means little alone."""
    plain = {key: value for key, value in record.values.items() if not isinstance(value, dict | list)}
    flags = {key: _truth(value) for key, value in plain.items() if _is_flag(value)}
    is_list = not _LISTS_OF_FEATURES.isdisjoint(record.key.lower().split())
    known = sum(value is not None for value in flags.values())
    only_flags = len(flags) == len(record.values) > 1 and known > 0
    are_features = is_list or only_flags or (known > 1 and 3 * len(flags) >= 2 * len(plain))
    group = _name(record.key, frozenset()) if only_flags and not is_list else ""
    first_words = Counter(key.lower().split()[0] for key in record.values if " " in key.strip())
    prefixes = frozenset(word for word, count in first_words.items() if count > 1 and word.endswith("s"))
    for key, value in flags.items():
        name = _name(key, prefixes)
        written = plain[key].lower() if isinstance(plain[key], str) else ""
        is_quality = name in _SYNONYMS["ambience"]  # Every place has one, so naming it claims nothing.
        if name and name not in _TECHNICAL and not is_quality and (are_features or written not in _WRONG_PRICE):
            yield name, group, Flag(f"{record.key} {key}" if group else key, value, record, are_features, written)
    if group and known == len(flags) and not any(flags.values()) and group not in _SYNONYMS["ambience"]:
        yield group, "", Flag(record.key, False, record, True)
    elif group and any(flags.values()):
        yield group, "", Flag(record.key, True, record, True)


def _name(key: str, prefixes: frozenset[str]) -> str:
    """`RestaurantsGoodForGroups` is about groups, where other keys also begin with `Restaurants`."""
    words = re.findall(r"[^\W_]+", key.lower())
    if len(words) > 1 and words[0] in prefixes:
        words = words[1:]
    kept = [word for word in words if word not in _EMPTY_WORDS or word == "out"]
    return "" if {"no", "not", "non"} & set(words) else " ".join(kept)


def _pattern(name: str) -> re.Pattern[str]:
    singular = name if name.endswith("ss") else name.removesuffix("s")
    spellings = map(_spelling, _SYNONYMS.get(singular, (singular,)))
    return re.compile(rf"(?i)\b(?:{'|'.join(spellings)})s?\b")


def _spelling(name: str) -> str:
    """The key `signature_required` is also written as a clause: `signature is required`."""
    *first, last = map(re.escape, name.split())
    if first and last.endswith("ed"):
        return "[ -]?".join(first) + rf"(?:{_COPULA.pattern})?[ -]?{last}"
    return "[ -]?".join([*first, last])


def _said_in_prose(name: str, group: str, prose: str) -> frozenset[Stance]:
    """Any mention may show that a thing is there. Only one beside a negation may show that it is not."""
    if group and group not in _SYNONYMS["ambience"] and not _pattern(group).search(prose):
        return frozenset()
    mentions = list(_pattern(name).finditer(prose))
    if hints := _HINTS.get(name):
        mentions += re.finditer(rf"(?i)\b(?:{hints})", prose)
    if any(may_deny(prose[max(each.start() - _NEAR, 0) : each.end() + _NEAR]) for each in mentions):
        return frozenset(("affirms", "denies"))
    return frozenset(("affirms",) if mentions else ())


def _is_flag(value: Any) -> bool:
    return value is None or isinstance(value, bool) or (isinstance(value, str) and value.lower() in _TRUTHS)


def _truth(value: Any) -> bool | None:
    return _TRUTHS[value.lower()] if isinstance(value, str) else value
