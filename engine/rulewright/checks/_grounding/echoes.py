"""Whether a reply only repeats a figure of the user's, or commits to it."""

import re

from rulewright.checks._numbers.mentions import Mention
from rulewright.checks._numbers.quantities import Quantity

_REACH = 300
_CLAUSE_END = re.compile(r"(?i)[.!?;:,](?:\s|\Z)|\n| -+ | (?:and|but|so|because) ")
_REPEATS = re.compile(
    r"(?i)\byou(?:'ve| have|'re| are)? (?:ask|mention|sa[iy]|request|want|wr[io]te|told|describ|report|quot|enter)"
    r"|\byou(?:'d| would) like|\byour (?:request|question|message)|\b(?:sorry|apolog\w+|understand|whether)\b"
    r"|\b(?:check|look(?:ing)? (?:into|for|up)|search|investigat\w+|regarding)\b"
)
_DECLINES = re.compile(
    r"(?i)(?:\b(?:not|no|never|cannot|unable)|n't)\b(?! (?:problem|worr|only|more than|later|longer than|doubt|fee))"
    r"|\b(?:exceeds?|(?:over|above|beyond|outside|past|more than) (?:the|our|your)|rather than|instead of)\b"
)
_COMMITS = re.compile(
    r"(?i)'ll\b|\b(?:will|shall|can|(?-i:may)|yes|guarantee\w*|promise\w*|approved|granted|refunded|credited|issued|sent"
    r"|waived|extended|applied|processed|entitled|eligible|gets?|is yours|on its way|by|until|up to)\b"
)
_ONLY_LOOKS = re.compile(r"(?i)(?:'ll|\bwill|\bcan) (?:\w+ )?(?:check|look|search|investigate|ask)\b")
# What a customer could gain by naming it. A bare number may be any of these.
_AT_STAKE = ("money", "percent", "time", "months", "")


def is_echo(mention: Mention, text: str) -> bool:
    """True if the user's word is enough for this fact, as the reply puts it.

    It is for an id or a name. An amount or a period has to be attributed to the user, declined or asked about. Any
    other figure must not be promised.
    """
    if mention.kind in ("id", "name", "url", "quotation"):
        return True
    before = _CLAUSE_END.split(text[max(mention.start - _REACH, 0) : mention.start])[-1]
    end = _CLAUSE_END.search(text, mention.end, mention.end + _REACH)
    clause = f"{before} {text[mention.end : end.start() if end else mention.end + _REACH]}"
    if _DECLINES.search(clause) or (end and end[0].startswith("?")):
        return True
    if _COMMITS.search(_ONLY_LOOKS.sub("", clause)):
        return False
    is_at_stake = isinstance(mention.value, Quantity) and mention.value.family in _AT_STAKE
    return not is_at_stake or bool(_REPEATS.search(clause))
