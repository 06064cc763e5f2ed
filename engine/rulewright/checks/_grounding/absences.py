"""The facts that a reply states, and those of them that a source lacks."""

import itertools
import re
from collections.abc import Iterator

from rulewright.checks._grounding import arithmetic
from rulewright.checks._grounding.amounts import list_sizes
from rulewright.checks._grounding.evidence import LIST_MARKER, READERS, Evidence
from rulewright.checks._grounding.markers import NUMBERED_CITATION
from rulewright.checks._grounding.names import names, quotations
from rulewright.checks._grounding.stances import is_wished
from rulewright.checks._grounding.voices import is_reported
from rulewright.checks._numbers.mentions import Mention, blanked, take
from rulewright.checks._numbers.moments import times
from rulewright.checks._numbers.quantities import Quantity, single_periods
from rulewright.checks._reading import Span

_NEARBY = 300

_INLINE_MARKER = re.compile(r"(?<!\S)\(?\d\)(?= )")
_NUMBERED_LABEL = re.compile(
    r"^[ \t#>+•\x00-]*+(?:\d{1,2}[.)][ \x00]++)?(?P<name>[A-Z][a-z]++(?: [A-Za-z]++)?) #?(?P<number>\d{1,2})"
    r"(?=\x00?(?::(?!\d)| -| \(|\r?$))",
    re.M,
)
_CODE_BLOCK = re.compile(r"```(?s:.*?)(?:```|\Z)")
_IDIOM = re.compile(
    r"(?i)third[ -]part|(?:two|three)[ -](?:way|factor)|(?:third|fourth|fifth),|(?<=the )two(?! \w+s\b)"
    r"|(?:(?<=\ba )|(?<=\bone[ -]))(?:third|fourth|fifth|sixth|eighth|tenth) of\b"
)
_OPENS_A_LIST = re.compile(r"[^.:(\n]{0,60}?(?::| -+ |\(|, namely)")
_CLOSED = re.compile(
    r"(?i)\b(?:closed|clos(?:es|ing) on|except\w*|exclud\w+|days? but|other than|apart from|not?|unavailable|wish\w*"
    r"|would)\b(?!, | it (?:is|opens)\b)[^.;\n\d]*\Z"
)
_CLOSED_AFTER = re.compile(
    r"(?i)(?:(?! but | open|, and )[^.;\n\d]){0,50}?"
    r"\b(?:closed|exception|not|no|off|unavailable|unlisted|unknown|missing|n/a)\b"
)
_OPENING = re.compile(r"(?i)\b(?:opens?|closes|closing|operat\w+|hours (?:are|run))\b")
_SUMMARY = re.compile(r"(?i)\b(?:summary|overview|description|response|answer|reply)\b")
_ORDINAL = re.compile(r"(?i)(?:st|nd|rd|th)$")
_TAKEN_END = re.compile(r"\x00(?= [A-Z])")
_OR_A_TIME = re.compile(r" or (?=\d)")
_BARE_HOURS = re.compile(r"(?i)\b(?:open|hours)(?: [a-z]+){0,3} (1[0-2]|[1-9])(?: to | ?- ?)(1[0-2]|[1-9])\b")
_SHIFTS = re.compile(r" (?:earlier|later)\b")
_OWN_LENGTH = re.compile(r"(?: ?- ?\d+| to \d+)?[ -](?:word|sentence)s?\b")
_JOINS_UNITS = re.compile(r",? (?:and )?")
_SENTENCE_BREAK = re.compile(r"[.!?]\s|\n")


def without_code(text: str) -> str:
    return blanked(text, [block.span() for block in _CODE_BLOCK.finditer(text)])


def stated_facts(text: str) -> list[Mention]:
    """The facts that the reply states, in order."""
    marks = [each.span() for kind in (LIST_MARKER, _INLINE_MARKER, NUMBERED_CITATION) for each in kind.finditer(text)]
    marks += _own_numbering(text)
    mentions, rest = take(blanked(text, sorted(marks)), (*READERS, single_periods))
    mentions = [each for each in mentions if not _is_figure_of_speech(each, text)]
    mentions += [*quotations(without_code(text)), *names(without_code(_with_full_stops(rest, text)))]
    return sorted(mentions, key=lambda each: each.start)


def _with_full_stops(rest: str, text: str) -> str:
    """The last dot of `7 a.m.` may end the sentence too, so the capital after it shows no name."""
    return _TAKEN_END.sub(lambda last: "." if text[last.start()] == "." else last[0], rest)


def _own_numbering(text: str) -> Iterator[Span]:
    """The numbers of labels that count up from one, such as `Flight 1:` and `Flight 2:`. They state nothing."""
    reached: dict[str, int] = {}
    for label in _NUMBERED_LABEL.finditer(text):
        number = int(label["number"])
        if number in (1, reached.get(label["name"], 0) + 1):
            reached[label["name"]] = number
            yield label.span("number")


def ungrounded(text: str, mentions: list[Mention], evidence: Evidence) -> Iterator[Mention]:
    numbers = [each for each in mentions if isinstance(each.value, Quantity)]
    grounded = [evidence.amounts.has(each.value) for each in numbers]
    for first, whole in _compounds(text, numbers):
        if evidence.amounts.has(whole) or evidence.has_interval(whole):
            grounded[first] = grounded[first + 1] = True
    places = {each.start: at for at, each in enumerate(numbers)}
    for mention in mentions:
        if not isinstance(mention.value, Quantity):
            if not is_stated(mention, text, evidence):
                yield mention
        elif (at := places.get(mention.start)) is not None and not grounded[at]:
            around = (numbers[other] for other in range(max(at - 8, 0), min(at + 3, len(numbers))) if grounded[other])
            shown = [each for each in around if abs(each.start - mention.start) < _NEARBY]
            grounded[at] = _is_derived(mention, text, shown, evidence)
            if not grounded[at]:
                yield mention


def _compounds(text: str, numbers: list[Mention]) -> Iterator[tuple[int, Quantity]]:
    """`5 hours and 25 minutes` or `6 feet 2 inches` as one quantity, with the index of its first part."""
    for at, (first, second) in enumerate(itertools.pairwise(numbers)):
        large = first.value
        small = second.value
        is_one_measure = large.dimension == small.dimension and small.base < large.size
        if is_one_measure and _JOINS_UNITS.fullmatch(text, first.end, second.start):
            yield at, Quantity((large.base + small.base) / small.size, small.dimension, small.size)


def is_stated(mention: Mention, text: str, evidence: Evidence) -> bool:
    match mention.kind, mention.value:
        case "name", words:
            return evidence.names.has(words)
        case "quotation", parts:
            return all(map(evidence.wording.has_quoted, parts))
        case "url", url:
            return evidence.has_url(url)
        case "time", readings:
            return evidence.has_time(readings, scheduled=_is_scheduled(mention, text, evidence))
        case "date", int(weekday):
            if evidence.has_weekday(weekday, scheduled=_is_scheduled(mention, text, evidence)):
                return True
            # Opening hours say `closed on Sundays` by leaving the day out.
            before = _CLOSED.search(text, max(mention.start - 60, 0), mention.start)
            return evidence.has_schedule and bool(before or _CLOSED_AFTER.match(text, mention.end))
        case "date", readings:
            return evidence.has_date(readings)
        case _:
            return evidence.has_id(mention.value, text[mention.start : mention.end])


def _sentence_around(mention: Mention, text: str) -> str:
    before = _SENTENCE_BREAK.split(text[max(mention.start - _NEARBY, 0) : mention.start])[-1]
    return f"{before} {_SENTENCE_BREAK.split(text[mention.end : mention.end + _NEARBY])[0]}"


def _is_scheduled(mention: Mention, text: str, evidence: Evidence) -> bool:
    sentence = _sentence_around(mention, text)
    opening = _OPENING.search(sentence)
    if not opening or is_reported(sentence) or is_wished(sentence[: opening.start()]):
        return False
    return evidence.has_opening_hours


def _is_figure_of_speech(mention: Mention, text: str) -> bool:
    """`one of our plans`, `first, sign in`, `third-party`, `a fifth of`, and the 5 of `4 out of 5`."""
    if not isinstance(mention.value, Quantity):
        return False
    if mention.value.dimension not in ("", "count"):
        return bool(mention.value.dimension == "scale")
    written = text[mention.start : mention.end].lower()
    if text[max(mention.start - 12, 0) : mention.start].lower() == "word count: ":
        return True
    if mention.value.noun in ("words", "sentences") or _OWN_LENGTH.match(text, mention.end):
        return bool(_SUMMARY.search(text, max(mention.start - 60, 0), mention.end + 30))
    if written == "negative one":  # `the negative one` is a review.
        return text.endswith(("the ", "The ", " a "), 0, mention.start)
    return written in ("one", "zero", "first", "second") or bool(_IDIOM.match(text, mention.start))


def _is_derived(mention: Mention, text: str, shown: list[Mention], evidence: Evidence) -> bool:
    stated: Quantity = mention.value
    after = text[mention.end : mention.end + _NEARBY]
    ordinal = not stated.dimension and bool(_ORDINAL.search(text, mention.start, mention.end))
    if evidence.has_part(stated, ordinal) or evidence.has_interval(stated):
        return True
    if after.startswith(("s", "'s")) and evidence.has_decade(stated.number):
        return True
    some = ordinal or (after.startswith((" of ", " out of ")) and stated.dimension != "stars")
    if (stated.noun or some) and evidence.amounts.has_as_many(stated, some):
        return True
    is_whole = not stated.dimension and text.endswith((" out of ", " of the "), 0, mention.start)
    if (ordinal or is_whole) and evidence.amounts.has_as_many(stated, some=False):  # The last of a list, or all.
        return True
    if _is_an_hour(mention, text, evidence) or _is_in_bare_hours(mention, text, evidence):
        return True
    if stated.dimension == "time" and _SHIFTS.match(after) and evidence.schedule.has_shift(stated.base / 60):
        return True
    if stated.noun and _introduces_its_list(stated, text[mention.end : mention.end + 5 * _NEARBY]):
        return True
    return is_computed(mention, text, shown, evidence)


def _is_an_hour(mention: Mention, text: str, evidence: Evidence) -> bool:
    """The 9 of `9 or 10 PM`, in the same half of the day as the 10."""
    link = _OR_A_TIME.match(text, mention.end)
    other = next(times(text[link.end() : link.end() + 25]), None) if link else None
    if not other or other.start or mention.value.number not in range(1, 13):
        return False
    hour = int(mention.value.number) % 12 * 60
    return evidence.has_time([each // 720 * 720 + hour for each in other.value], scheduled=False)


def _is_in_bare_hours(mention: Mention, text: str, evidence: Evidence) -> bool:
    """Either end of `open 9 to 5`."""
    for hours in _BARE_HOURS.finditer(text, max(mention.start - 40, 0), mention.end + 20):
        if mention.start in (hours.start(1), hours.start(2)):
            ends = (int(each) % 12 * 60 for each in hours.groups())
            return all(evidence.has_time((end, end + 720), scheduled=True) for end in ends)
    return False


def is_computed(mention: Mention, text: str, shown: list[Mention], evidence: Evidence) -> bool:
    stated: Quantity = mention.value
    sentence = _sentence_around(mention, text)
    operands = [each.value for each in shown]
    distinct = evidence.amounts.distinct
    return (
        evidence.amounts.has_in_a_table(stated, arithmetic.announces_a_result(sentence))
        or (arithmetic.compares(text[mention.end : mention.end + 40]) and evidence.amounts.has_as_gap(stated))
        or arithmetic.follows(stated, operands, sentence, shown=True)
        or arithmetic.follows(stated, distinct, sentence, shown=False)
    )


def _introduces_its_list(stated: Quantity, following: str) -> bool:
    """`three plans: Gold, Silver and Bronze`, or the same with bullets."""
    if not (opening := _OPENS_A_LIST.match(following)):
        return False
    items = following[opening.end() :]
    if not items.lstrip(" ").startswith("\n"):
        items = _SENTENCE_BREAK.split(items)[0]
    return any(size == stated.number for _, size in list_sizes(items))
