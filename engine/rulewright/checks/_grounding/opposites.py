"""English words with opposite meanings."""

from rulewright.checks._grounding.terms import terms

_PAIRS = """
increase raise boost rise rose risen grow grew grown maximize maximise gain climb improve enhance
    / decrease reduce lower cut fall fell fallen drop decline shrink shrank minimize minimise eliminate worsen hinder
maximum highest largest / minimum lowest smallest
include / exclude omit
accept approve agree grant / reject refuse deny decline disagree
enable allow permit / disable prevent forbid prohibit
win won / lose lost
profit surplus / loss deficit
discount rebate / surcharge
free complimentary / paid
cheap affordable inexpensive / expensive costly
newest latest modern / oldest outdated obsolete
mandatory compulsory required / optional voluntary
success successful succeed / failure unsuccessful
temporary / permanent
import / export
buy bought / sell sold
"""
_PREFIXES = ("un", "in", "im", "dis", "mis", "ir")
# With a prefix, these mean something else, and not the opposite.
_NOT_NEGATED = terms(
    "cover lock form come put side prove press port play close count tend take sure vest stall deed valuable less til"
)


def _table() -> dict[str, tuple[frozenset[str], frozenset[str]]]:
    table = {}
    for line in _PAIRS.replace("\n    ", " ").strip().splitlines():
        left, right = map(terms, line.split("/"))
        table.update(dict.fromkeys(left, (left, right)))
        table.update(dict.fromkeys(right, (right, left)))
    return table


_TABLE = _table()


def opposites(term: str) -> tuple[frozenset[str], frozenset[str]]:
    """The terms that mean about the same as this one, and those that mean the opposite."""
    if term in _TABLE:
        return _TABLE[term]
    bare = {term.removeprefix(prefix) for prefix in _PREFIXES if term.startswith(prefix)}
    return frozenset([term]), frozenset(each for each in bare if len(each) > 3) - _NOT_NEGATED
