"""The value of a number in digits or in English words."""

import re
from decimal import Decimal
from typing import Literal

from rulewright.checks._word_lists import word_list

Mark = Literal[".", ","]
"""A decimal mark."""

_SMALL = word_list(
    """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen"""
)
_SMALL_ORDINALS = word_list(
    """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth"""
)
_TENS = word_list("twenty thirty forty fifty sixty seventy eighty ninety")
_VALUES = {
    **{word: value for words in (_SMALL, _SMALL_ORDINALS) for value, word in enumerate(words)},
    **{form: 20 + 10 * index for index, word in enumerate(_TENS) for form in (word, f"{word[:-1]}ieth")},
}
POWERS = {"thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "trillion": 12}
POWERS |= {"k": 3, "m": 6, "mm": 6, "mn": 6, "b": 9, "bn": 9}
SCALES = {"dozen": 12, "hundred": 100} | {name: 10.0**power for name, power in POWERS.items()}
FRACTIONS = {"½": 0.5, "¼": 0.25, "¾": 0.75}

SCALE_WORD = "(?:dozen|hundred|thousand|lakh|million|crore|billion|trillion)"
_TEN = f"(?:{'|'.join(_TENS)})"
UNDER_100 = rf"(?:{_TEN}(?:[ -](?:{'|'.join(_SMALL[1:10])}))?|{'|'.join(_SMALL[::-1])})\b"
ORDINAL = rf"(?:(?:{_TEN}[ -])?(?:{'|'.join(_SMALL_ORDINALS[1:])})|{'|'.join(word[:-1] + 'ieth' for word in _TENS)})\b"
IN_WORDS = (
    rf"(?:(?:half )?a(?= {SCALE_WORD}\b)|{UNDER_100})(?: point(?: {UNDER_100}){{1,3}}|[ -]and[ -]a[ -]half)?"
    rf"(?:[ -]{SCALE_WORD}\b(?:(?: and)?[ -]{UNDER_100})?){{0,6}}"
)
IN_DIGITS = (
    r"(?:\d{1,3}(?:,\d{2,3}){0,6},\d{3}(?:\.\d{1,20})?|\d{1,3}(?:\.\d{3}){1,6},\d{1,2}|\d{1,3}(?:\.\d{3}){2,6}"
    r"|\d{1,3}(?:'\d{3}){1,6}(?:\.\d\d?)?|\d{1,3}(?: \d{3}){1,6},\d\d|\d{1,3}(?: \d{3}){0,5} \d00"
    r"|\d{1,30}\.\d{1,20}|0,\d{1,20}|\d{1,30},\d\d?(?!,\d)|\d{1,30}|\.\d{1,20})(?!\d)"
)
_FORMS: dict[Mark, re.Pattern[str]] = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:([,' ])\d{3})(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?", re.A),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:([.' ])\d{3})(?:\1\d{3})*)(?:,\d+)?", re.A),
}
_NOT_DIGITS = re.compile(r"\D")
_WORD = re.compile(r"[a-z]+")


def digit_readings(digits: str) -> dict[Mark, Decimal]:
    """The value of grouped digits under each decimal mark that can explain them."""
    found = {}
    for mark, form in _FORMS.items():
        if form.fullmatch(digits):
            whole, _, fraction = digits.partition(mark)
            found[mark] = Decimal(f"0{_NOT_DIGITS.sub('', whole)}.{fraction}")
    return found


def digits_value(digits: str, mark: Mark = ".") -> Decimal:
    """`mark` settles only what could be read in two ways. Digits that are grouped by no custom are read in a row."""
    if digits.isdecimal():
        return Decimal(digits)
    found = digit_readings(digits)
    return found.get(mark, next(iter(found.values()), Decimal(_NOT_DIGITS.sub("", digits))))


def words_value(written: str) -> float:
    total = 0.0
    group = 0.0
    place = 0.0
    words = _WORD.findall(written.lower())
    for word in words:
        if word == "point":
            place = 0.1
        elif word in _VALUES and place:
            group = group + _VALUES[word] * place
            place = place / 10
        elif word in _VALUES:
            group += _VALUES[word]
        elif word == "half":
            group += 0.5
        elif word in ("dozen", "hundred"):
            group = (group or 1) * SCALES[word]
        elif word in SCALES:
            total = total + (group or 1) * SCALES[word]
            group = 0
    return round(total + group, 9)
