"""A verdict laid out for whoever asks why."""

from collections.abc import Iterator

from rulewright.core.verdict import Verdict


def explain(verdict: Verdict) -> Iterator[str]:
    results = [result for result in verdict.results if result.reason != "not_applicable"]
    yield "Rules:"
    for result in results:
        status = "warning" if result.status == "fail" and not result.blocks else result.status
        yield f"  {status:<8}{result.rule_id}"
        for finding in result.findings:
            yield f"          {finding}"
