"""Getting a verdict without holding up the other sessions."""

import asyncio
import functools
from collections.abc import Callable

from rulewright.core.rule import Rubric
from rulewright.core.verdict import Verdict

_SHORT_TEXT = 2000
_NEVER_WAIT = ("rulewright.checks.text.", "rulewright.checks.json.")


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
