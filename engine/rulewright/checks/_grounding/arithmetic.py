"""Whether a number follows from others in one step, and not by luck."""

import itertools
import math
import re
from collections.abc import Iterator, Sequence

from rulewright.checks._numbers.quantities import Quantity

MOST_OPERANDS = 30
_MOST_LUCK = 0.125
_FEW_RESULTS = 12
_IN_A_YEAR = {"week": 52, "month": 12, "year": 1}

_SAYS_SO = re.compile(
    r"(?i)[=+×]|\b(?:total\w*|sum|altogether|in all|combined|together|overall|subtotal|comes? to|mak(?:es|ing)|adds? up"
    r"|plus|minus|differen\w+|remain\w*|left|leav\w+|more(?! than)|less(?! than)|fewer|extra|another|short|over the"
    r"|off|cheaper|longer|shorter|higher|lower|earlier|later|ago|past|sav\w+|average|mean|each|apiece|up from|down from"
    r"|rose|fell|grew|dropped|increase of|decrease of|stay|lasts?|takes?)\b"
)
# Without one of these, an amount is stated as a list price, which is never the sum or difference of two others.
_IS_DUE = re.compile(
    r"(?i)\b(?:pa(?:y\w*|id)|gets?|receiv\w+|refund\w*|owe\w*|due|back|charged|bill\w*|credit\w*|balance|spen[dt]"
    r"|will|would|after|with|includ\w+|discount\w*|final|net|new|now|so|that|both|all|your?|annual\w*|year\w*"
    r"|two|three|four|five|six|seven|eight|nine|ten|twelve)\b|\d [a-z]+s\b"
)
_COMPARES = re.compile(r"(?i)(?: \w+)? (?:more|less|fewer|cheaper|apart|\w+er than)\b")
_SHARES = re.compile(r"(?i)\b(?:each|per|apiece|average|split|instal+ments?)\b")


def announces_a_result(sentence: str) -> bool:
    return bool(_SAYS_SO.search(sentence))


def follows(target: Quantity, operands: Sequence[Quantity], sentence: str, *, shown: bool) -> bool:
    """`shown` means that the reply itself states the operands, beside the result."""
    if shown and any(_is_the_same_rate(target, each) for each in operands):
        return True
    announced = announces_a_result(sentence)
    if len(operands) > MOST_OPERANDS or not (announced or (target.family == "money" and _IS_DUE.search(sentence))):
        return False
    results = set(_results(target, operands, shares=bool(_SHARES.search(sentence))))
    if not any(is_result(target, result) for result in results):
        return False
    return (shown and announced and len(operands) <= 4) or _luck(target, results) <= _MOST_LUCK


def _is_the_same_rate(target: Quantity, known: Quantity) -> bool:
    """$10 a month is $120 a year."""
    if (
        target.dimension != known.dimension
        or target.per == known.per
        or not {target.per, known.per} <= _IN_A_YEAR.keys()
    ):
        return False
    return is_result(target, known.base * _IN_A_YEAR[known.per] / _IN_A_YEAR[target.per])


def is_result(target: Quantity, result: float) -> bool:
    """Money is right to the cent. A percentage or a number with decimals may be rounded."""
    number = abs(target.number)
    if target.abridged:  # $4.1M is any sum that rounds to it.
        return abs(result / target.size - number) <= min(target.step / 2, number / 20)
    rounded = target.dimension == "percent" or target.hedge or (target.family != "money" and number % 1)
    return abs(result / target.size - number) <= (min(step_of(number), 1) / 2 if rounded else 0.00501)


def step_of(number: float) -> float:
    """The place of the last digit that is not zero: 10 for 250, and 0.1 for 4.5."""
    digits, _, exponent = f"{abs(number):.11e}".partition("e")
    return 10.0 ** (int(exponent) - len(digits.rstrip("0")) + 2)


def table_results(rows: list[dict[str, float]]) -> Iterator[float]:
    """The sum and the mean of each column, and for a narrow table, price times quantity and its sum."""
    keys = list(dict.fromkeys(key for row in rows for key in row))[:20]
    for key in keys:
        if len(column := [row[key] for row in rows if key in row]) > 1:
            yield from (math.fsum(column), math.fsum(column) / len(column))
    for count in (key for key in keys if key.lower().endswith(("quantity", "qty", "count", "units", "nights"))):
        for price in (key for key in keys if key.lower().endswith(("price", "cost", "rate", "amount", "fee"))):
            products = [row[count] * row[price] for row in rows if count in row and price in row]
            yield from (*products[:MOST_OPERANDS], math.fsum(products))


def compares(following: str) -> bool:
    """True if the words after a number make it a difference, as in `$5 more than`."""
    return bool(_COMPARES.match(following))


def _results(target: Quantity, operands: Sequence[Quantity], shares: bool) -> Iterator[float]:
    operands = [each for each in operands if each.field != "label"]
    others = ("tally",) if target.family == "money" else ()
    alike = [abs(x.base) for x in operands if x.dimension in ("", target.dimension) and x.field not in others]
    percents = [each.number / 100 for each in operands if each.dimension == "percent"]
    if target.dimension == "percent":
        yield from (100 - 100 * share for share in percents)
        yield from _sums([100 * share for share in percents])
        for part, whole in itertools.permutations(operands, 2):
            if part.dimension == whole.dimension != "percent" and whole.base:
                yield from (100 * part.base / whole.base, 100 * abs(whole.base - part.base) / whole.base)
        return
    yield from _sums(alike)
    counts = [
        each.number
        for each in operands
        if each.number > 1 and not each.number % 1 and each.family not in ("money", "percent")
        if each.dimension in ("", "count") or target.family == "money"
    ]
    for value in alike:
        for share in percents:
            yield from (value * share, value * (1 - share), value * (1 + share))
        for count in counts:
            if count != value:
                yield from (value * count, value / count) if shares else (value * count,)


def _sums(values: list[float]) -> Iterator[float]:
    for one, other in itertools.combinations(values, 2):
        yield from (one + other, abs(one - other))
    for start in range(len(values) - 2):
        yield math.fsum(values[start:])
    if len(values) == 3:
        yield from (sum(values) - 2 * value for value in values)


def _luck(target: Quantity, results: set[float]) -> float:
    """Of the equally round numbers from half of the target to twice it, the share that would have passed."""
    number = abs(target.number)
    step = step_of(number)
    if number % 5 == 0 and step == 1:
        step = 5
    near = (result / target.size for result in results if number / 2 <= result / target.size <= number * 2)
    loose = target.dimension == "percent" or target.hedge or target.abridged
    others = {round(each / step) for each in near if loose or abs(each - round(each / step) * step) < 0.00501}
    if len(results) <= _FEW_RESULTS:
        others.discard(round(number / step))
    return len(others) / max(1.5 * number / step, 1)
