"""The words of a text that say what it is about, without their endings."""

import functools
import re

from rulewright.checks._word_lists import word_set

FUNCTION_WORDS = word_set(
    """a an the this that these those it its they them their there here i me my we us our you your he him his she her
    is are was were be been being am do does did done have has had having will would shall should could might can may
    ll ve re s t m d of for on and or as so than then also too just only still already again any all each every some
    such own very to within by via in into with from at through during until under over per which who whom what when
    where how up out about but not no nor never cannot if both either yet currently now really actually"""
)

_SAME = {
    "contain": "includ",
    "cover": "includ",
    "reimburs": "refund",
    "paid": "pay",
    "children": "child",
    "withdrawn": "withdraw",
    **{"flown": "fly", "driven": "driv", "eaten": "eat", "worn": "wear", "written": "writ", "shown": "show"},
    **{"sold": "sel", "resold": "resel", "held": "hold", "sent": "send", "kept": "keep", "lent": "lend"},
}
_ENDING = re.compile(
    r"(?<=\w{3})(?:ations?|ability|ables?|ibles?|ances?|ments?|ings?|age|ies|ied|als?|ed|es|(?<![su])s|ly)$"
)
_TAIL = re.compile(r"(?<=\w{3})[ey]$|(?<=([^aeiou]))\1$")
# A code is one word. A short number, or part of an amount, names nothing.
_WORD = re.compile(r"[^\W\d_]+-?\d[^\W_]*|[^\W\d_]+(?:'t)?|(?<![\d.,$€£])\d{3,}(?![.,]?\d)")
_IN_OR_OUT = re.compile(r"\b(check|sign|log|opt|clock|move)[ -](in|out)\b")
_LETTER_AS_NAME = re.compile(r"(?<=[a-z] )[A-HJ-Z]\b(?!['.-]\w)")


@functools.lru_cache(maxsize=8192)
def stem(word: str) -> str:
    """Refund, refunds, refunded and refundable have one stem."""
    short = _TAIL.sub("", _ENDING.sub("", word))
    return _SAME.get(short, short)


def ordered_terms(text: str) -> list[str]:
    """`Order A-17 has shipped` gives order, a17 and ship. The B of `Plan B` is a term too."""
    words = _WORD.findall(_IN_OR_OUT.sub(r"\1\2", _LETTER_AS_NAME.sub(r"\g<0>0", text).lower()))
    return [_term(word) for word in words if word not in FUNCTION_WORDS and not word.endswith("'t")]


def terms(text: str) -> frozenset[str]:
    return frozenset(ordered_terms(text))


def _term(word: str) -> str:
    return stem(word) if word.isalpha() else word.replace("-", "")
