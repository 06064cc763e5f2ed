"""The value of a number in digits or in English words."""

import re

from rulewright.checks.grounding.wording import word_list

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
SCALES = {
    **{"dozen": 12, "hundred": 100, "thousand": 1e3, "lakh": 1e5, "million": 1e6, "crore": 1e7, "billion": 1e9},
    **{"trillion": 1e12, "k": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9},
}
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
    r"|\d{1,30}\.\d{1,20}|\d{1,30},\d\d?(?!,\d)|\d{1,30}|\.\d{1,20})(?!\d)"
)
_DECIMAL_COMMA = re.compile(r",\d\d?$|^0,")
_WORD = re.compile(r"[a-z]+")


def digits_value(written: str, *, dot_groups: bool = False) -> float:
    """`dot_groups` reads 1.234 as a thousand and more, where that is the likelier meaning."""
    digits = written.replace(" ", "").replace("'", "")
    if _DECIMAL_COMMA.search(digits) or digits.count(".") > 1 or (dot_groups and digits[-4:-3] == "."):
        return float(digits.replace(".", "").replace(",", "."))
    return float(digits.replace(",", ""))


def words_value(written: str) -> float:
    total, group, place = 0.0, 0.0, 0.0
    words = _WORD.findall(written.lower())
    for word in words:
        if word == "point":
            place = 0.1
        elif word in _VALUES and place:
            group, place = group + _VALUES[word] * place, place / 10
        elif word in _VALUES:
            group += _VALUES[word]
        elif word == "half":
            group += 0.5
        elif word in ("dozen", "hundred"):
            group = (group or 1) * SCALES[word]
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0
    return round(total + group, 9)
