"""A verdict laid out for whoever asks why."""

from collections.abc import Iterator

from rulewright._core.masking import excerpt
from rulewright._core.strictjson import dump
from rulewright._core.verdict import Verdict

_LONGEST_VALUE = 500


def explain(verdict: Verdict) -> Iterator[str]:
    results = [result for result in verdict.results if result.reason != "not_applicable"]
    yield "Rules:"
    for result in results:
        status = "warning" if result.status == "fail" and not result.blocks else result.status
        yield f"  {status:<8}{result.rule_id}"
        for finding in result.findings:
            yield f"          {finding}"
    if facts := verdict.facts:
        yield "Facts:"
    for fact in facts:
        value = f"is unknown. {fact.problem}" if fact.problem else f"= {excerpt(dump(fact.value), _LONGEST_VALUE)}"
        steps = ", ".join(map(str, fact.steps))
        yield f"  {fact.name} {value}" + (f" (from step{'s' * (len(fact.steps) > 1)} {steps})" if steps else "")
