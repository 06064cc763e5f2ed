"""Whether a call is among the actions that a proposal listed."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from rulewright.checks.trajectory.actions import has_stem, kinds_of_tool, names_tool, proposes_an_action, words_of
from rulewright.checks.trajectory.quotations import identity, is_quoted
from rulewright.checks.trajectory.steps import shown
from rulewright.core.trace import Step

_AMOUNT_NAME = re.compile(r"amount|price|sum|total$|value$", re.I)
_MONEY = re.compile(r"[$€£¥] ?\d|\d ?(?:[$€£]|dollars?|euros?|pounds?|usd|eur|gbp)", re.I)
_TOKEN = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\w+(?:-\w+)*")
_CODE = re.compile(r"(?=\w*\d)(?=\w*[A-Z])[A-Z0-9]+|[A-Z]{5,8}")
_SEVERAL = re.compile(r"\b(?:both|all|each|these|those|them|two|three|four|five|six)\b", re.I)
_WORD = re.compile(r"[^\W\d_]{3,}|\d+")


def why_uncovered(call: Step, agreed: str, before: Sequence[Step], recent: str) -> str | None:
    """Why the words that were `agreed` do not cover the call, given the calls `before` it under the same yes.

    A proposal such as "Cancel both?" or "Shall I use the other card?" leans on the `recent` messages.
    """
    listed = f"{agreed}\n{recent}" if before and _SEVERAL.search(agreed) else agreed
    used = next((other for other in before if not _is_listed_apart(call, other, listed)), None)
    if used is not None:
        return f"the user's yes was used for {used.name}, and the proposal did not list this as another action"
    topic = agreed if proposes_an_action(agreed) else f"{agreed}\n{recent}"
    if kinds_of_tool(call.name) and proposes_an_action(topic) and not names_tool(topic, call.name):
        return "the user agreed to another kind of action"
    return _other_value(call, listed)


def _other_value(call: Step, agreed: str) -> str | None:
    """Only on evidence: the words give an amount, an id or an address of this sort, and the call has another."""
    arguments = call.arguments if isinstance(call.arguments, dict) else {}
    own = {str(identity(leaf)).lower() for leaf in _leaves(arguments)}
    rivals = [token for token in _TOKEN.findall(agreed) if token.lower() not in own]
    for name, value in arguments.items():
        if _is_amount(name, value):
            in_cents = Decimal(str(value)) / 100
            is_other = bool(_MONEY.search(agreed)) and not any(is_quoted(each, agreed) for each in (value, in_cents))
        else:
            is_other = isinstance(value, str) and not _is_named(value, agreed) and _has_rival(value, rivals)
        if is_other:
            return f"the user agreed to something other than {name} = {shown(value)}"
    return None


def _is_amount(name: str, value: Any) -> bool:
    return type(value) in (int, float, Decimal) and bool(_AMOUNT_NAME.search(name))


def _has_rival(value: str, tokens: list[str]) -> bool:
    shape = _shape(value)
    return shape is not None and any(_shape(token) == shape for token in tokens)


def _shape(value: str) -> str | None:
    """What ids of one sort share. None for a value that is no id, such as a word, a date or a sentence."""
    if not _TOKEN.fullmatch(value):
        return None
    if "@" in value:
        return "@"
    if numbered := re.fullmatch(r"([A-Za-z][A-Za-z_-]*?)\d+", value):
        return numbered[1]
    is_code = _CODE.fullmatch(value) and any(map(str.isdigit, value))
    return f"code of {len(value)}" if is_code else None


def _is_named(value: Any, text: str) -> bool:
    """People are told "the card ending in 7447" or "account 2", where the call has `card_447447` or `account-2`."""
    if not isinstance(value, str):
        return is_quoted(value, text)
    if is_quoted(value.lower(), text.lower()):
        return True
    parts = _WORD.findall(value.lower())
    words = set(_WORD.findall(text.lower()))
    return "@" not in value and len(parts) > 1 and all(part in words for part in parts)


def _is_listed_apart(call: Step, other: Step, listed: str) -> bool:
    """Whether the words name something of this call that the other call lacks."""
    taken = {identity(leaf) for leaf in _leaves(other.arguments)}
    fresh = [leaf for leaf in _leaves(call.arguments) if identity(leaf) not in taken and not isinstance(leaf, bool)]
    if any(_is_named(leaf, listed) for leaf in fresh):
        return True
    own_words = [word for word in words_of(call.name) if word not in words_of(other.name)]
    is_another_kind = call.name != other.name and kinds_of_tool(call.name) != kinds_of_tool(other.name)
    return names_tool(listed, call.name) if is_another_kind else any(has_stem(listed, word) for word in own_words)


def _leaves(data: Any) -> Iterator[Any]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _leaves(item)
    elif data is not None and data != "":
        yield data
