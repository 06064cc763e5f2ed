"""`check` and `acheck`: a verdict on one output, with no loop."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from rulewright.core.verdict import Verdict
from rulewright.runtime.build import Rules
from rulewright.runtime.setting import Context, Setting, as_text

if TYPE_CHECKING:
    from rulewright.core.artifacts import Artifact
    from rulewright.core.trace import Trace


def check(
    output: Any,
    rules: Rules,
    *,
    input: Any = None,
    context: Context = None,
    sandbox: Any = None,
    judge: Any = None,
    artifact: "Artifact | Sequence[Artifact] | None" = None,
    extract: Any = None,
    trace: "Trace | None" = None,
    unwrap: bool = False,
    now: datetime | None = None,
) -> Verdict:
    """Apply `rules` to exactly `output`: a string, or a dict or list, which is checked as JSON.

    With `unwrap=True`, JSON or SQL is first taken out of its wrapping, and `verdict.output` is what passed.
    """
    setting = Setting(
        rules, input=input, context=context, sandbox=sandbox, judge=judge, artifact=artifact, extract=extract, now=now
    )
    text = "" if output is None and setting.artifacts else as_text(output)
    return setting.check(text, unwrap=unwrap, trace=trace)


async def acheck(output: Any, rules: Rules, **options: Any) -> Verdict:
    """`check`, with the same options, in a thread: a query or a judge does not hold up the event loop."""
    import asyncio

    return await asyncio.to_thread(check, output, rules, **options)
