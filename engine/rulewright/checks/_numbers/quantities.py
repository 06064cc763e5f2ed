"""Reading numbers with their currency or unit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rulewright.checks._numbers import numerals
from rulewright.checks._numbers.figures import step_shown
from rulewright.checks._numbers.mentions import Mention
from rulewright.checks._numbers.units import UNITS, unit_named
from rulewright.checks._word_lists import word_list

_SIGNS = "|".join(re.escape(name.upper()) for name, (of, _) in UNITS.items() if " " in of and len(name) <= 3)
# After a number or a noun, `minus` subtracts.
_MINUS_IN_WORDS = r"[Nn]egative |(?:(?<=\b(?:is|at|to|of) )|(?<=\bwas ))minus "
_NUMBER = re.compile(
    rf"(?<![\w.])(?:(?<![^\s(:=|])(?P<minus>-|{_MINUS_IN_WORDS}))?"
    rf"(?:(?:(?:AU?|CA?|NZ)(?=\$))?(?P<sign>{_SIGNS}) ?(?P<inner>-)?)?"
    rf"(?:(?P<digits>{numerals.IN_DIGITS})(?P<fraction> ?[½¼¾]| 1/2\b| and a half)?(?P<nth>st|nd|rd|th)?"
    rf"(?:(?P<letter>[kKMB]|MM|[bm]n|(?P<small>[mb]))\b|[ -](?P<scale>(?i:{numerals.SCALE_WORD}|bn))\b)?"
    rf"|(?=[AEFHNOSTZaefhnostz])(?i:(?P<ordinal>{numerals.ORDINAL})|(?P<words>{numerals.IN_WORDS})))"
)
_AFTER = re.compile(
    r"\+?[ -]?(?:(?:business|working|calendar|full|more|extra|additional|free|consecutive|us|u\.s\.)[ -])?"
    r"(?P<word>[%$€£¥₹¢]|° ?[cf]\b|per cent\b|degrees [cf]|[a-z]++)(?: (?P<next>[a-z]++))?",
    re.I,
)
_BEFORE = re.compile(
    r"(?:\b(?P<hedge>about|around|approximately|approx\.|roughly|nearly|almost|close to|over|more than|above|at least"
    r"|under|less than|fewer than|below|up to) |(?P<tilde>[~≈] ?)|(?P<key>[a-z ]++): )\Z",
    re.I,
)
_RATE = re.compile(
    r"(?i)(?: ?/ ?\w+| per \w+| (?!and |or |for |in |within )[a-z]+s)??"
    r"(?:(?: ?/ ?| per | an? | each | every )(hour|hr|day|week|month|mo|year|yr|annum)\b"
    r"| (hourly|daily|weekly|monthly|yearly|annually)\b)"
)
_SINGLE_PERIOD = re.compile(
    r"\b(?:within|takes?|lasts?|waited) (an? (hour|day|week|month|year))\b(?! (?:or|and a|off|trip|pass)\b|[-'])"
)
_BELOW_ZERO = re.compile(r"(?: degrees)? below (?:zero|freezing)")
_NAMES_A_PLACE = re.compile(r"(?i)\b(?:pages? |pp?\. ?|section |chapter |slide |chunk |version )\Z")
_PERIODS = {"h": "hour", "d": "day", "w": "week", "m": "month", "y": "year", "a": "year"}
_RANGE = re.compile(r" ?- ?| to | or | and ")
_RATING_SCALE = re.compile(r"(?:\b(?:out of(?: a possible)?|scale of 1 to) |\d/)\Z")
_OUT_OF_FIVE = re.compile(r"(?: out of (?:5|five)|/5)(?:\.0)?(?: stars|(?= *(?:[,;)\n]|\.(?!\d)|\Z)))")
_FIELDS = {
    **dict.fromkeys(word_list("id ids zip zipcode postcode code sku phone address"), "label"),
    **dict.fromkeys(word_list("page chunk index offset position rank line section chapter version"), "place"),
    **dict.fromkeys(word_list("count quantity qty stock"), "tally"),
    **dict.fromkeys(word_list("price cost subtotal fare salary"), "price"),
}
_NOT_NOUNS = frozenset(
    word_list(
        "is was has as plus its this less thus times across includes of and or in on at to for per the a an are were "
        "with from by which that but"
    )
)


@dataclass(slots=True)
class Quantity:
    number: float
    dimension: str = ""
    """Empty for a bare number, and `count` for a number of things."""
    size: float = 1
    noun: str = ""
    hedge: str = ""
    abridged: bool = False
    """Written as 1.2M or 3 million, so perhaps rounded."""
    per: str = ""
    """The period of a rate, such as `month`."""
    step: float = 1
    """The place of the last digit that is written: 0.01 for 4.50, and 100,000 for 1.2M."""
    field: str = ""
    """What the key of a bare number says that it is: a `label` such as an id, a `place` such as a page,
    a `tally` or a `price`."""

    @property
    def base(self) -> float:
        return round(self.number * self.size, 9)

    @property
    def family(self) -> str:
        """The dimension, with all currencies as one."""
        return self.dimension.partition(" ")[0]


def quantities(text: str) -> Iterator[Mention]:
    previous: Mention | None = None
    for match in _NUMBER.finditer(text):
        if mention := _read(text, match):
            if previous and _RANGE.fullmatch(text, previous.end, mention.start):
                _share_unit(previous, mention, match, text)
            if previous:
                yield previous
            previous = mention
    if previous:
        yield previous


def _read(text: str, match: re.Match[str]) -> Mention | None:
    start, end = match.span()
    quantity = Quantity(0)
    unit = unit_named(match["sign"]) if match["sign"] else None
    after = _AFTER.match(text, end)
    # `The first year` is a length of time, and `the third year` is not.
    first_period = match[0] == "first" and after and after["word"] in ("week", "month", "year")
    if after and (first_period or not (match["nth"] or match["ordinal"])):
        named = unit_named(after["word"])
        if named and (not unit or (" " in named[0] and after["word"].isupper())):
            unit = named
            end = after.end("word")
        elif not unit:
            quantity.noun = _noun(after)
    if match["small"] and not unit and not quantity.noun:
        unit = UNITS["meter"] if match["small"] == "m" else None
        quantity.number, quantity.step = _value(match, scale=None, mark=".")
    else:
        scale = match["letter"] or match["scale"]
        mark: numerals.Mark = "," if unit == UNITS["eur"] and not scale and "," not in match[0] else "."
        quantity.number, quantity.step = _value(match, scale, mark)
        quantity.abridged = quantity.number >= 1000 and bool(match["letter"] or match["scale"] or match["words"])
    if before := _BEFORE.search(text, max(start - 30, 0), start) if text[start - 1 : start] in " ~≈" else None:
        quantity.hedge = "about" if before["tilde"] else (before["hedge"] or "").lower()
        if before["key"] and not unit:
            unit = _unit_of_key(before["key"])
            quantity.field = "" if unit else _field_of_key(before["key"])
    if not unit and _NAMES_A_PLACE.search(text, max(start - 12, 0), start):
        quantity.field = "place"
        quantity.noun = ""
    if _BELOW_ZERO.match(text, end):
        quantity.number = -abs(quantity.number)
    rated = text.endswith("rating of ", 0, start) and not quantity.noun
    if not unit and quantity.number <= 5 and (rated or _OUT_OF_FIVE.match(text, end)):
        unit = UNITS["star"]
    if rate := _RATE.match(text, end):
        quantity.per = _PERIODS[(rate[1] or rate[2])[0].lower()]
    if unit:
        quantity.dimension, quantity.size = unit
    elif quantity.noun:
        quantity.dimension = "count"
    if quantity.number in (5, 10) and quantity.dimension in ("", "stars"):
        quantity.dimension = "scale" if _RATING_SCALE.search(text, max(start - 20, 0), start) else quantity.dimension
    return Mention("amount" if quantity.family == "money" else "number", start, end, quantity)


def _value(match: re.Match[str], scale: str | None, mark: numerals.Mark) -> tuple[float, float]:
    """The number, and the place of its last digit."""
    sign = -1 if match["minus"] or match["inner"] else 1
    if not match["digits"]:
        value = numerals.words_value(match["words"] or match["ordinal"])
        scales = [numerals.SCALES[word] for word in match[0].lower().split()[-1:] if word in numerals.POWERS]
        scale_size = scales[0] if scales else 1
        return sign * value, scale_size * (0.1 if value / scale_size % 1 else 1)
    digits = numerals.digits_value(match["digits"], mark)
    value = float(digits)
    step = float(step_shown(digits))
    if match["fraction"]:
        value += numerals.FRACTIONS.get(match["fraction"].strip(), 0.5)
        step = 0.01
    if scale:
        value = round(value * numerals.SCALES[scale.lower()], 9)
        step *= numerals.SCALES[scale.lower()]
    return sign * value, step


def _noun(after: re.Match[str]) -> str:
    """The plural noun that is counted, perhaps after an adjective."""
    if after["word"] == "pound":  # A 60-pound load weighs or costs that much, and counts nothing.
        return "pounds"
    for word in (after["word"].lower(), (after["next"] or "").lower()):
        if word in _NOT_NOUNS:
            break
        if (len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us"))) or word in ("people", "children"):
            return word
    return ""


def _unit_of_key(key: str) -> tuple[str, float] | None:
    """`return days: 30` gives a unit, but `day: 30` is a date's and `price per month: 30` is no length of time."""
    *others, last = key.lower().split() or [""]
    unit = unit_named("star" if last == "rating" else last)
    if not unit or "per" in others or (unit[0] in ("time", "months") and not last.endswith("s")):
        return None
    return unit


def _field_of_key(key: str) -> str:
    """A key that names a unit, as `night count` does, rules nothing out."""
    words = key.lower().split()
    if len(words) > 1 and words[-1] in ("number", "num", "no", "label"):
        return "place" if _FIELDS.get(words[-2]) == "place" else ""
    return "" if not words or any(map(unit_named, words)) else _FIELDS.get(words[-1], "")


def single_periods(text: str) -> Iterator[Mention]:
    """The week of `within a week`. Elsewhere, as in `a day out` or `$5 a month`, it is no length of time."""
    for match in _SINGLE_PERIOD.finditer(text):
        yield Mention("number", *match.span(1), Quantity(1, *UNITS[match[2]]))


def _share_unit(low: Mention, high: Mention, match: re.Match[str], text: str) -> None:
    """In `3-5 days`, `$10-20` and `1 to 2 million`, what is written once holds for both ends."""
    first = low.value
    second = high.value
    if 1900 < first.number < 2100 and second.number == first.number % 100 + 1 and not second.dimension:  # 2019-20
        second.number = first.number + 1
    if (scale := match["letter"] or match["scale"]) and second.abridged and not first.abridged:
        scaled = first.number * numerals.SCALES[scale.lower()]
        if scaled < second.number:
            first.number = scaled
            first.step *= numerals.SCALES[scale.lower()]
            first.abridged = True
    if first.number >= second.number or (text[low.end : high.start] == " and " and first.dimension):
        return
    if not first.dimension:
        low.kind = high.kind
        first.dimension = second.dimension
        first.size = second.size
        first.noun = second.noun
    elif not second.dimension and first.family == "money":
        high.kind = low.kind
        second.dimension = first.dimension
