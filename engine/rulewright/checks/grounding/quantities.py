"""Reading numbers with their currency or unit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rulewright.checks.grounding import numerals
from rulewright.checks.grounding.mentions import Mention
from rulewright.checks.grounding.wording import word_list

# A unit is a dimension and its size in the smallest of that dimension. Months do not convert to days exactly.
_UNITS: dict[str, tuple[str, float]] = {
    name: (dimension, size)
    for dimension, size, names in (
        ("percent", 1, "% percent pct percentage"),
        ("money USD", 1, "$ us$ usd dollar buck"),
        ("money EUR", 1, "€ eur euro"),
        ("money GBP", 1, "£ gbp"),
        ("money JPY", 1, "¥ jpy yen"),
        ("money INR", 1, "₹ inr rupee"),
        *((f"money {code.upper()}", 1, code) for code in word_list("cad aud nzd chf cny sek nok dkk pln brl mxn")),
        ("money", 0.01, "cent ¢ pence"),
        ("time", 0.001, "ms millisecond"),
        ("time", 1, "second sec"),
        ("time", 60, "minute min"),
        ("time", 3600, "hour hr h"),
        ("time", 86_400, "day night"),
        ("time", 604_800, "week wk"),
        ("time", 1_209_600, "fortnight"),
        ("months", 1, "month mo"),
        ("months", 12, "year yr"),
        ("months", 120, "decade"),
        ("mass", 1e-6, "mcg microgram"),
        ("mass", 0.001, "mg milligram"),
        ("mass", 1, "g gram"),
        ("mass", 1000, "kg kilo kilogram"),
        ("mass", 453.59237, "lb"),
        ("mass", 28.349523125, "oz ounce"),
        ("length", 0.001, "mm millimeter millimetre"),
        ("length", 0.01, "cm centimeter centimetre"),
        ("length", 1, "meter metre"),
        ("length", 1000, "km kilometer kilometre"),
        ("length", 0.0254, "inch inche"),
        ("length", 0.3048, "ft foot feet"),
        ("length", 1609.344, "mile mi"),
        ("volume", 1, "ml milliliter millilitre"),
        ("volume", 1000, "l liter litre"),
        ("data", 1, "kb kilobyte"),
        ("data", 1e3, "mb megabyte"),
        ("data", 1e6, "gb gigabyte"),
        ("data", 1e9, "tb terabyte"),
        ("stars", 1, "star"),
        ("celsius", 1, "°c celsiu"),
        ("fahrenheit", 1, "°f fahrenheit"),
    )
    for name in names.split()
}
_SIGNS = "|".join(re.escape(name.upper()) for name, (of, _) in _UNITS.items() if " " in of and len(name) <= 3)
_NUMBER = re.compile(
    rf"(?<![\w.])(?:(?<![^\s(:])(?P<minus>-))?(?:(?:(?:AU?|CA?|NZ)(?=\$))?(?P<sign>{_SIGNS}) ?(?P<inner>-)?)?"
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
_PERIODS = {"h": "hour", "d": "day", "w": "week", "m": "month", "y": "year", "a": "year"}
_RANGE = re.compile(r" ?- ?| to | or | and ")
_RATING_SCALE = re.compile(r"(?:\b(?:out of(?: a possible)?|scale of 1 to) |\d/)\Z")
_OUT_OF_FIVE = re.compile(r"(?: out of (?:5|five)|/5)(?:\.0)?(?: stars|(?= *(?:[,;)\n]|\.(?!\d)|\Z)))")
_FIELDS = {
    **dict.fromkeys(word_list("id ids zip zipcode postcode code sku phone address"), "label"),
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
    field: str = ""
    """What the key of a bare number says that it is: a `label` such as an id, a `tally` or a `price`."""

    @property
    def base(self) -> float:
        return round(self.number * self.size, 9)

    @property
    def family(self) -> str:
        """The dimension, with all currencies as one."""
        return self.dimension.partition(" ")[0]


def unit_named(word: str) -> tuple[str, float] | None:
    word = word.lower().replace("degrees ", "°").replace(" ", "")
    return _UNITS.get(word) or (_UNITS.get(word[:-1]) if word.endswith("s") else None)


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
            unit, end = named, after.end("word")
        elif not unit:
            quantity.noun = _noun(after)
    if match["small"] and not unit and not quantity.noun:
        unit = _UNITS["meter"] if match["small"] == "m" else None
        quantity.number = numerals.digits_value(match["digits"])
    else:
        quantity.number = _value(match, euros=unit == _UNITS["eur"])
        quantity.abridged = quantity.number >= 1000 and bool(match["letter"] or match["scale"] or match["words"])
    if before := _BEFORE.search(text, max(start - 30, 0), start) if text[start - 1 : start] in " ~≈" else None:
        quantity.hedge = "about" if before["tilde"] else (before["hedge"] or "").lower()
        if before["key"] and not unit:
            unit = _unit_of_key(before["key"])
            quantity.field = "" if unit else _field_of_key(before["key"])
    rated = text.endswith("rating of ", 0, start) and not quantity.noun
    if not unit and quantity.number <= 5 and (rated or _OUT_OF_FIVE.match(text, end)):
        unit = _UNITS["star"]
    if rate := _RATE.match(text, end):
        quantity.per = _PERIODS[(rate[1] or rate[2])[0].lower()]
    if unit:
        quantity.dimension, quantity.size = unit
    elif quantity.noun:
        quantity.dimension = "count"
    if quantity.number in (5, 10) and quantity.dimension in ("", "stars"):
        quantity.dimension = "scale" if _RATING_SCALE.search(text, max(start - 20, 0), start) else quantity.dimension
    return Mention("amount" if quantity.family == "money" else "number", start, end, quantity)


def _value(match: re.Match[str], euros: bool) -> float:
    if not match["digits"]:
        return numerals.words_value(match["words"] or match["ordinal"])
    scale = match["letter"] or match["scale"]
    value = numerals.digits_value(match["digits"], dot_groups=euros and not scale and match["digits"][0] != "0")
    if match["fraction"]:
        value += numerals.FRACTIONS.get(match["fraction"].strip(), 0.5)
    value = round(value * numerals.SCALES[scale.lower()], 9) if scale else value
    return -value if match["minus"] or match["inner"] else value


def _noun(after: re.Match[str]) -> str:
    """The plural noun that is counted, perhaps after an adjective."""
    for word in (after["word"].lower(), (after["next"] or "").lower()):
        if word in _NOT_NOUNS:
            break
        if (len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us"))) or word in ("people", "children"):
            return word
    return "pounds" if after["word"] == "pound" else ""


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
    return "" if not words or any(map(unit_named, words)) else _FIELDS.get(words[-1], "")


def single_periods(text: str) -> Iterator[Mention]:
    """The week of `within a week`. Elsewhere, as in `a day out` or `$5 a month`, it is no length of time."""
    for match in _SINGLE_PERIOD.finditer(text):
        yield Mention("number", *match.span(1), Quantity(1, *_UNITS[match[2]]))


def _share_unit(low: Mention, high: Mention, match: re.Match[str], text: str) -> None:
    """In `3-5 days`, `$10-20` and `1 to 2 million`, what is written once holds for both ends."""
    first, second = low.value, high.value
    if 1900 < first.number < 2100 and second.number == first.number % 100 + 1 and not second.dimension:  # 2019-20
        second.number = first.number + 1
    if (scale := match["letter"] or match["scale"]) and second.abridged and not first.abridged:
        scaled = first.number * numerals.SCALES[scale.lower()]
        if scaled < second.number:
            first.number, first.abridged = scaled, True
    if first.number >= second.number or (text[low.end : high.start] == " and " and first.dimension):
        return
    if not first.dimension:
        low.kind, first.dimension, first.size, first.noun = high.kind, second.dimension, second.size, second.noun
    elif not second.dimension and first.family == "money":
        high.kind, second.dimension = low.kind, first.dimension
