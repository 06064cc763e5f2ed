"""What a yes adds that narrows, changes or postpones the proposal: "Yes, just the log", "Yes, but tomorrow"."""

import re
from collections.abc import Iterator

from rulewright._core.trace import Step
from rulewright.checks._trajectory.actions import kinds_in, kinds_of_tool, words_of
from rulewright.checks._trajectory.coverage import amounts_in, amounts_of, leaves
from rulewright.checks._trajectory.options import options_in, picked

_CLAUSE_END = re.compile(r"[;!?\n—]|[.,](?!\w)| - | (?=but |and (?:then|also|please) )")
_OPENING = r"\W*(?:(?:yes|yeah|yep|ok|okay|sure|but|and|please|actually)\W+)*"
_ONLY = re.compile(
    rf"{_OPENING}(?:(?!i |we |it |you )\w+ )?(?:just|only) (?!to |so |make |let |want|be )(.+)|(.+) only$"
)
_EXCEPT = re.compile(r"\b(?:except|apart from|other than|excluding|skip|leave out|(?:^|(?<=but )|(?<=just ))not) (.+)")
_KEEP = re.compile(r"\b(?:keep|leave|spare) (.+)")
_INSTEAD = re.compile(r"(.+) (?:instead|rather than)\b|\bmake (?:it|that) (\W?\d.*)")
_POSTPONES = re.compile(
    rf"{_OPENING}(?:go ahead |proceed |\w+ (?:it|that|them) |only )?"
    r"(?P<time>tomorrow|tonight|next \w+|(?:on )?(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|in (?:an?|a few|two|three|\d+) (?:minute|hour|day|week|month)s?|at the end of the \w+)"
    r"(?: (?:morning|afternoon|evening|please|though))*$"
)
_REMARKS = re.compile(r"\b(?:i (?:have|had|was|\w+ed)|it(?:'s| is| was)|budget|balance)\b")
_SCHEDULES = re.compile(r"date|time|day|when|schedule|start|_at$|_on$", re.I)
_MOST_WORDS_OF_ONE_PICK = 10
_SEVERAL = re.compile(r"\b(?:both|all|and)\b", re.I)
_WORD = re.compile(r"[^\W\d_]{2,}|\d+")
_FILLER = re.compile(
    r"the|an|my|our|your|it|that|this|them|one|to|for|of|in|on|at|and|with|do|go|ahead|yes|ok|please|now|is|me|you"
    r"|proceed|use|like|would|want|thank|let|we|ll|will|can|could|prefer|take|try|get|just|actually|but"
)


def objection(call: Step, proposal: str, answer: str) -> str | None:
    """Why the call is not what the answer made of the proposal."""
    offered = _words(proposal)
    values = _words(" ".join(map(str, leaves(call.arguments))))
    names = list(call.arguments) if isinstance(call.arguments, dict) else []
    everything = values | _words(" ".join([*names, *words_of(call.name)]))
    for clause in _clauses(answer):
        kept = _named(_ONLY, clause) & offered
        if kept and kept.isdisjoint(everything):
            return "the user agreed to only a part of the proposal, and this is not that part"
        left_out = _named(_EXCEPT, clause)
        if "cancel" in kinds_of_tool(call.name):
            left_out |= _named(_KEEP, clause)
        if left_out & offered and left_out & offered <= values:
            return "the user left this out of the proposal"
        wanted = _named(_INSTEAD, clause)
        if wanted - offered and (wanted - offered).isdisjoint(everything):
            return "the user asked for something else instead"
        later = _POSTPONES.match(clause)
        if later and not _words(later["time"]) <= offered and not any(map(_SCHEDULES.search, names)):
            return "the user agreed to it for a later time"
    return _other_amount(call, proposal, answer) or _other_option(values, proposal, answer)


def _other_option(values: set[str], proposal: str, answer: str) -> str | None:
    """Whether the call has words that only an option which was not picked has, and none of the picked one's."""
    options = options_in(proposal)
    is_one_pick = len(answer.split()) <= _MOST_WORDS_OF_ONE_PICK and not _SEVERAL.search(answer)
    choice = picked(options, answer.lower()) if options and is_one_pick else None
    if choice is None:
        return None
    chosen = _words(choice)
    others = _words(" ".join(option for option in options if option is not choice))
    rival = {word for word in others - chosen - _words(answer) if word.isalpha() and not _FILLER.fullmatch(word)}
    if rival & values and not (chosen - others) & values:
        return "the user picked another option"
    return None


def _other_amount(call: Step, proposal: str, answer: str) -> str | None:
    """An amount that the user names takes the place of the one that was proposed, unless it is only a remark."""
    named = amounts_in("\n".join(clause for clause in _clauses(answer) if not _REMARKS.search(clause)))
    given = amounts_of(call)
    if given and named - amounts_in(proposal) and not any({amount, amount / 100} & named for amount in given):
        return "the user named another amount"
    return None


def _clauses(answer: str) -> Iterator[str]:
    return (clause.strip() for clause in _CLAUSE_END.split(answer.lower().replace("’", "'")))


def _named(pattern: re.Pattern[str], clause: str) -> set[str]:
    """The things that the clause names where the pattern has a group."""
    found = pattern.match(clause) if pattern is _ONLY else pattern.search(clause[:300])
    words = _words(found[found.lastindex or 0]) if found else set()
    return {word for word in words if not _FILLER.fullmatch(word) and not kinds_in(word)}


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") if len(word) > 4 else word for word in _WORD.findall(text.lower())}
