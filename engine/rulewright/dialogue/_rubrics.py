"""Several rubrics as one, and a verdict that does not hold up the other sessions."""

import asyncio
import functools
from collections.abc import Callable
from dataclasses import replace

from rulewright._core.rule import Rubric, Rule
from rulewright._core.verdict import Verdict
from rulewright._runtime.build import rubric
from rulewright.dialogue._validation import invalid

_SHORT_TEXT = 2000
_NEVER_WAIT = ("rulewright.checks._text.", "rulewright.checks._json.")


@functools.lru_cache(maxsize=256)
def combined(*parts: Rubric) -> Rubric:
    """One rubric with all the rules. An id that is taken gets a number, so that no rule replaces another."""
    parts = tuple(dict.fromkeys(parts))
    if len(parts) == 1:
        return parts[0]
    rules: dict[str, Rule] = {}
    for number, part in enumerate(parts, 1):
        ids: dict[str, str] = {}
        for each in part.rules:
            id = each.id
            while id in rules:
                id += f".{number}"
            ids[each.id] = id
            rules[id] = replace(each, id=id, after=[ids[needed] for needed in each.after])
    feeds = {feed.id: feed for part in parts for feed in part.references}
    sandboxes = [part.sandbox for part in parts if part.sandbox is not None]
    if any(feed != feeds[feed.id] for part in parts for feed in part.references):
        raise invalid("Two sets of rules that apply together declare different feeds under one name.")
    if any(each is not sandboxes[0] for each in sandboxes):
        raise invalid("Two sets of rules that apply together each bring a sandbox.", "Give each a state of its own.")
    return replace(
        rubric("dialogue", *rules.values(), references=tuple(feeds.values())),
        sandbox=next(iter(sandboxes), None),
        host=next((part.host for part in parts if part.host), None),
    )


async def off_loop_if_slow(decide: Callable[[], Verdict], rules: Rubric, text: str) -> Verdict:
    if len(text) <= _SHORT_TEXT and _is_quick(rules):
        return decide()
    return await asyncio.to_thread(decide)


@functools.lru_cache(maxsize=256)
def _is_quick(rules: Rubric) -> bool:
    """Such rules take less time than handing them to a thread would."""
    return not rules.references and all(
        type(each.check).__module__.startswith(_NEVER_WAIT) and each.when is None and each.scope != "turns"
        for each in rules.rules
    )
