"""Whether a sentence that drops a minus sign says so in words."""

import re

from rulewright.checks._grounding.terms import terms
from rulewright.checks._numbers import Quantity

_BELOW_ZERO = re.compile(r"(?i)\b(?:negative|minus|below|under|of frost|west|south of)\b")
_SAYS_NEGATIVE = re.compile(
    r"(?i)\b(?:ow(?:e[ds]?|ing)|debt\w*|overdra\w+|arrears|due|outstanding|los[esti]\w*|deficit|short\w*|less|fewer"
    r"|lower|behind|miss\w+|in the red|in credit|credit of|over budget|overspen\w+"
    r"|(?:down|f[ae]ll\w*|drop\w*|declin\w+|decreas\w+|reduc\w+|shr[aiu]nk\w*|contract\w+|dip\w*|slip\w*|slid|cut)"
    r"\b(?! to\b))\b"
)
_IS_PAID_OUT = re.compile(
    r"(?i)\b(?:off|debit\w*|charged|spen[dt]\w*|paid|withdr\w+|deduct\w+|discount\w*|sav(?:ed?|es))\b"
)
_SAYS_POSITIVE = re.compile(
    r"(?i)\b(?:available|receiv\w+|deposit\w*|earn\w+|gain\w*|profit|surplus|gr[eo]w\w*|r[io]se\w*|increas\w+|up)\b"
)
_FALLS_BY = re.compile(r"(?i)\b(?:down|fell|dropped|declined|decreased|shrank|contracted|slipped)(?: by)? \Z")
_RISES = terms("growth gain increase")
_LEVELS = terms("balance profit income net change growth return margin earnings equity result variance")


def drops_the_sign(stated: Quantity, clause: str, about: frozenset[str]) -> bool:
    """True if `clause` misleads by giving a negative value without its sign.

    Args:
        stated: The value as the reply has it.
        clause: The words around it.
        about: The terms that the source ties the value to.
    """
    if _BELOW_ZERO.search(clause):
        return False
    if _SAYS_NEGATIVE.search(clause) or stated.dimension in ("time", "months"):
        return False
    if about & _LEVELS:
        return True
    # The sign of a payment only gives its direction, so it may be left out. That of a balance may not.
    if stated.family == "money" or _IS_PAID_OUT.search(clause):
        return bool(_SAYS_POSITIVE.search(clause)) and not _IS_PAID_OUT.search(clause)
    return True


def adds_a_sign(before: str, about: frozenset[str]) -> bool:
    """True if the words `before` a positive value make a fall of what the source gives as a rise."""
    return bool(about & _RISES and _FALLS_BY.search(before))
