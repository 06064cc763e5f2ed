"""The check that each fact in a reply is in its source."""

import itertools
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Unpack, get_args

from rulewright.checks.grounding import arithmetic
from rulewright.checks.grounding.amounts import list_sizes
from rulewright.checks.grounding.claims import Fault, contrary_claims, misplaced_values
from rulewright.checks.grounding.echoes import is_echo
from rulewright.checks.grounding.evidence import LIST_MARKER, READERS, Evidence
from rulewright.checks.grounding.names import names, quotations
from rulewright.checks.grounding.quoting import is_private, quoted
from rulewright.checks.grounding.sources import Source, grounding_source, user_words
from rulewright.checks.numbers.mentions import Kind, Mention, blanked, plain_reading, take
from rulewright.checks.numbers.quantities import Quantity, single_periods
from rulewright.core.check import Check
from rulewright.core.finding import Finding, Reject
from rulewright.core.parameters import Text, bad_parameter, doc
from rulewright.core.rule import Rule, RuleOptions, make_rule
from rulewright.core.subject import Subject

_ALL_KINDS: tuple[Kind, ...] = get_args(Kind)
_MOST_FINDINGS = 50
_NEARBY = 300

_CITATION = re.compile(
    r"\[\^?\d{1,2}(?:[,-] ?\d{1,2})*\]|\b(?i:passages?|sources?|documents?) \d\b(?:(?:,|,? and) \d\b)*"
)
_INLINE_MARKER = re.compile(r"(?<!\S)\(?\d\)(?= )")
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"(\s*:)?')
_CODE_BLOCK = re.compile(r"```(?s:.*?)(?:```|\Z)")
_IDIOM = re.compile(
    r"(?i)third[ -]part|(?:two|three)[ -](?:way|factor)|(?:third|fourth|fifth),|(?<=the )two(?! \w+s\b)"
)
_OPENS_A_LIST = re.compile(r"[^.:(\n]{0,60}?(?::| -+ |\(|, namely)")
_CLOSED = re.compile(r"(?i)\b(?:closed|except\w*|exclud\w+|day but|not?|unavailable)\b(?!, | it\b)[^.;\n\d]*\Z")
_CLOSED_AFTER = re.compile(
    r"(?i)(?:(?! but | open|, and )[^.;\n\d]){0,50}?"
    r"\b(?:closed|exception|not|no|off|unavailable|unlisted|unknown|n/a)\b"
)
_OPENING = re.compile(r"(?i)\b(?:opens?|closes|closing|operat\w+|hours (?:are|run))\b")
_NAMES_AN_ID = re.compile(
    r"(?i)(?:#|\b(?:order|ticket|case|invoice|booking|account|flight|room|reference|number|no\.|id|code|ending(?: in)?)"
    r"(?: is|:)? )\Z"
)
_SUMMARY = re.compile(r"(?i)\b(?:summary|overview|description|response|answer|reply)\b")
_ORDINAL = re.compile(r"(?i)(?:st|nd|rd|th)$")
_SENTENCE_BREAK = re.compile(r"[.!?]\s|\n")


@dataclass(frozen=True, kw_only=True)
class Facts(Check):
    """Require each number, amount, date, time, id, URL, name and quotation to be in the source.

    The source is the context, text or any JSON, and the results of the trace's tool calls. A fact may be in
    any ordinary spelling, or follow from the source by simple arithmetic. Without a source, the rule abstains.
    """

    kind = "grounding.facts"
    trust_input: Annotated[bool, doc("Also accept an amount or a promise that only the user named.")] = False
    kinds: Annotated[tuple[Kind, ...], doc("The kinds of fact to check.")] = _ALL_KINDS
    allow: Annotated[tuple[Text, ...], doc("Facts that need no source, such as your company's name.")] = ()

    def validate(self) -> None:
        if not self.kinds:
            raise bad_parameter(f"{self.kind} has no kind of fact to check.", 'Leave "kinds" out to check them all.')

    def run(self, subject: Subject) -> Iterator[Finding]:
        evidence = subject.shared_view(_evidence, self.trust_input, self.allow)
        reading = plain_reading(_without_json_syntax(subject))
        faults = (each for each in _faults(reading.text, evidence, subject) if each.kind in self.kinds)
        for fault in itertools.islice(faults, _MOST_FINDINGS):
            sensitive = is_private(reading.text[slice(*fault.span)])
            span = reading.original(*fault.span)
            yield Finding(fault.message, fault.hint, label=fault.kind, span=span, sensitive=sensitive)


def _faults(text: str, evidence: Evidence, subject: Subject) -> Iterator[Fault]:
    """What the source lacks, and then what it says otherwise. Each stretch of the reply is reported once."""
    mentions = _mentions(text)
    absent: dict[int, Mention] = {}
    for mention in _ungrounded(text, mentions, evidence):
        absent[mention.start] = mention
        if not _repeats_the_user(mention, text, subject):
            yield _absence(mention, text[mention.start : mention.end], evidence)

    def is_derived(mention: Mention) -> bool:
        at = bisect_left(mentions, mention.start, key=lambda each: each.start)
        nearby = (each for each in mentions[max(at - 4, 0) : at + 3] if each is not mention)
        shown = [each for each in nearby if isinstance(each.value, Quantity) and each.start not in absent]
        return _is_computed(mention, text, shown, evidence) or _repeats_the_user(mention, text, subject)

    starts = sorted(absent)
    for fault in itertools.chain(
        misplaced_values(text, mentions, evidence, is_derived), contrary_claims(_without_code(text), evidence)
    ):
        if bisect_left(starts, fault.span[0]) == bisect_left(starts, fault.span[1]):
            yield fault


def _evidence(subject: Subject, trust_input: bool, allow: tuple[str, ...]) -> Evidence:
    return Evidence(subject.view(grounding_source, trust_input), allow, subject.now.year)


def _users_evidence(subject: Subject) -> Evidence:
    return Evidence(Source(user_words(subject)), (), subject.now.year)


def _repeats_the_user(mention: Mention, text: str, subject: Subject) -> bool:
    said = subject.shared_view(_users_evidence)
    if not said.text:
        return False
    is_bare = isinstance(mention.value, Quantity) and mention.value.dimension in ("", "count")
    if is_bare and _NAMES_AN_ID.search(text, max(mention.start - 30, 0), mention.start):
        return said.wording.has([text[mention.start : mention.end]])
    if not is_echo(mention, text):
        return False
    if isinstance(mention.value, Quantity):
        return said.amounts.has(mention.value) or said.has_part(mention.value, ordinal=False)
    return _is_stated(mention, text, said)


def _without_json_syntax(subject: Subject) -> str:
    """The keys of a JSON reply are not facts, and its strings are not quotations."""
    if not subject.text.lstrip().startswith(("{", "[")):
        return subject.text
    try:
        subject.json  # noqa: B018
    except Reject:
        return subject.text
    text = _JSON_STRING.sub(lambda each: "\n" * len(each[0]) if each[1] else f"\n{each[0][1:-1]}\n", subject.text)
    return text.replace("\\n", " \n").replace('\\"', ' "')


def _without_code(text: str) -> str:
    return blanked(text, [block.span() for block in _CODE_BLOCK.finditer(text)])


def _mentions(text: str) -> list[Mention]:
    """The facts that the reply states, in order."""
    marks = sorted(each.span() for kind in (LIST_MARKER, _INLINE_MARKER, _CITATION) for each in kind.finditer(text))
    mentions, rest = take(blanked(text, marks), (*READERS, single_periods))
    mentions = [each for each in mentions if not _is_figure_of_speech(each, text)]
    mentions += [*quotations(_without_code(text)), *names(_without_code(rest))]
    return sorted(mentions, key=lambda each: each.start)


def _ungrounded(text: str, mentions: list[Mention], evidence: Evidence) -> Iterator[Mention]:
    numbers = [each for each in mentions if isinstance(each.value, Quantity)]
    grounded = [evidence.amounts.has(each.value) for each in numbers]
    places = {each.start: at for at, each in enumerate(numbers)}
    for mention in mentions:
        if not isinstance(mention.value, Quantity):
            if not _is_stated(mention, text, evidence):
                yield mention
        elif (at := places.get(mention.start)) is not None and not grounded[at]:
            around = (numbers[other] for other in range(max(at - 8, 0), min(at + 3, len(numbers))) if grounded[other])
            shown = [each for each in around if abs(each.start - mention.start) < _NEARBY]
            grounded[at] = _is_derived(mention, text, shown, evidence)
            if not grounded[at]:
                yield mention


def _is_stated(mention: Mention, text: str, evidence: Evidence) -> bool:
    match mention.kind, mention.value:
        case "name", words:
            return evidence.names.has(words)
        case "quotation", parts:
            return all(map(evidence.wording.has, parts))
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
    return bool(_OPENING.search(_sentence_around(mention, text))) and evidence.has_opening_hours


def _is_figure_of_speech(mention: Mention, text: str) -> bool:
    """`one of our plans`, `first, sign in`, `third-party`, and the 5 of `4 out of 5`."""
    if not isinstance(mention.value, Quantity):
        return False
    if mention.value.dimension not in ("", "count"):
        return bool(mention.value.dimension == "scale")
    written = text[mention.start : mention.end].lower()
    if text[max(mention.start - 12, 0) : mention.start].lower() == "word count: ":
        return True
    if mention.value.noun in ("words", "sentences"):  # The reply speaks of its own length.
        return bool(_SUMMARY.search(text, max(mention.start - 60, 0), mention.end + 30))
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
    if ordinal and evidence.amounts.has_as_many(stated, some=False):  # The last of a list.
        return True
    if stated.noun and _introduces_its_list(stated, text[mention.end : mention.end + 5 * _NEARBY]):
        return True
    return _is_computed(mention, text, shown, evidence)


def _is_computed(mention: Mention, text: str, shown: list[Mention], evidence: Evidence) -> bool:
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


def _absence(mention: Mention, written: str, evidence: Evidence) -> Fault:
    noun = "URL" if mention.kind == "url" else mention.kind
    shown = quoted(written[1:-1] if mention.kind == "quotation" else written)
    message = f"The {noun} {shown} is not in the source."
    if nearest := evidence.nearest(mention, written):
        message += f" The nearest there is {quoted(nearest)}."
    hint = f"Use the {noun} that the source gives, or leave it out."
    return Fault(mention.kind, (mention.start, mention.end), message, hint)


def grounded_facts(
    id: str = Facts.kind,
    *,
    trust_input: bool = False,
    kinds: Sequence[Kind] = _ALL_KINDS,
    allow: Sequence[str] = (),
    **options: Unpack[RuleOptions],
) -> Rule:
    """Require each number, amount, date, time, id, URL, name and quotation to be in the source."""
    return make_rule(id, Facts, options, trust_input=trust_input, kinds=kinds, allow=allow)
