"""A verdict on a message or a call, without holding up the other sessions."""

import functools
from typing import Any

from rulewright.core.rule import Rubric
from rulewright.core.verdict import Verdict
from rulewright.dialogue.conversation import Plan
from rulewright.runtime.checking import acheck, check

_SHORT_TEXT = 2000
_NEVER_WAIT = ("rulewright.checks.text.", "rulewright.checks.json.")


async def verdict_on(text: str, rules: Rubric, plan: Plan, **options: Any) -> Verdict:
    options |= {"judge": plan.judge, "sandbox": plan.sandbox}
    if len(text) <= _SHORT_TEXT and _is_quick(rules):
        return check(text, rules, **options)
    return await acheck(text, rules, **options)


@functools.lru_cache(maxsize=256)
def _is_quick(rules: Rubric) -> bool:
    """Such rules take less time than handing them to a thread would."""
    return not rules.references and all(
        type(each.check).__module__.startswith(_NEVER_WAIT) and each.when is None and each.scope != "turns"
        for each in rules.rules
    )
