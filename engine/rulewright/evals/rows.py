"""From a verdict and its trace to a row of results."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from rulewright.core.errors import RulewrightError
from rulewright.core.finding import Finding
from rulewright.core.fingerprint import fingerprint
from rulewright.core.result import Result, ResultRecord
from rulewright.core.rule import Rubric
from rulewright.core.trace import Step, Trace
from rulewright.core.verdict import Verdict
from rulewright.evals.redacting import detectors, encodable, redact
from rulewright.evals.results import (
    VERSION,
    PackId,
    StoredStep,
    StoredTrace,
    TraceResult,
)
from rulewright.traces.fields import as_text, decoded

LONGEST_TEXT = 20_000
LONGEST_STEP_TEXT = 4_000
_MOST_FINDINGS = 50
_PAST_THE_CUT = 500
"""How far to look beyond the end of what is kept, so that a secret is not cut into something unrecognisable."""
_STEP = re.compile(r"step \d+")

Show = Callable[[str | None, int], str | None]


class RowMaker:
    """Makes the rows of one rubric."""

    def __init__(self, rubric: Rubric) -> None:
        self.pack = PackId(name=rubric.name, version=rubric.version, fingerprint=fingerprint(rubric))
        self._detectors = detectors(rubric)

    def row(self, id: object, verdict: Verdict, trace: Trace | None = None) -> TraceResult:
        """The row for a verdict. Every text in it is masked, apart from the id."""
        steps = trace.steps if trace else ()
        subject = verdict.subject
        long = (_text(subject.input), verdict.output, _text(subject.context.get("source")))
        short = [(step.name, step.text, _text(step.arguments), _text(step.result), step.error) for step in steps]
        said = [
            text
            for result in verdict.results
            if result.status != "skip"
            for finding in _kept(result)
            for text in (finding.message, finding.hint, finding.path, finding.where, _label(finding))
        ]
        texts = [text[: LONGEST_TEXT + _PAST_THE_CUT] for text in long if text]
        texts += [text[: LONGEST_STEP_TEXT + _PAST_THE_CUT] for fields in (*short, said) for text in fields if text]
        quoting = {text[: LONGEST_STEP_TEXT + _PAST_THE_CUT] for text in said if text}
        redacted = redact(texts, self._detectors, list(_sensitive_values(verdict, steps)), quoting)

        def show(text: str | None, most: int) -> str | None:
            return redacted[text[: most + _PAST_THE_CUT]][:most] + "…" * (len(text) > most) if text else None

        given, output, source = (show(text, LONGEST_TEXT) for text in long)
        return TraceResult(
            format_version=VERSION,
            id=None if id is None else encodable(str(id)),
            passed=verdict.passed,
            status=verdict.outcome,
            where=encodable(trace.source) if trace and trace.source else None,
            pack=self.pack,
            results=tuple([_result(result, show) for result in verdict.results]),
            unguarded=verdict.unguarded,
            trace=StoredTrace(input=given, output=output, source=source, steps=tuple(_steps(steps, short, show))),
        )

    def unchecked(self, error: RulewrightError) -> TraceResult:
        """The row for something that could not be checked."""
        message = f"{error.message} {error.hint}" if error.hint else error.message
        return TraceResult(
            format_version=VERSION,
            id=None,
            passed=False,
            status="unchecked",
            where=error.where and encodable(error.where),
            error=redact([message], self._detectors, ())[message],
            pack=self.pack,
            results=(),
        )


def _text(value: Any) -> str | None:
    """JSON inside a string is written afresh, so that no escape hides a character from the masking."""
    return None if value is None else as_text(decoded(value))


def _label(finding: Finding) -> str | None:
    return finding.label and str(finding.label)


def _kept(result: Result) -> Sequence[Finding]:
    if (more := len(result.findings) - _MOST_FINDINGS) > 0:
        return (*result.findings[:_MOST_FINDINGS], Finding(f"And {more:,} more."))
    return result.findings


def _sensitive_values(verdict: Verdict, steps: Sequence[Step]) -> Iterator[str]:
    sensitive = [each for result in verdict.results for each in result.findings if each.sensitive]
    if sensitive:
        texts = {None: verdict.output} | {f"step {index}": step.text for index, step in enumerate(steps)}
        for finding in sensitive:
            if finding.span and (text := texts.get(finding.where)):
                # In pieces, so that a long value is still found in a text that is cut inside it.
                value = text[slice(*finding.span)][: LONGEST_TEXT + _PAST_THE_CUT]
                for at in range(0, len(value), _PAST_THE_CUT):
                    yield value[: at + _PAST_THE_CUT][-_PAST_THE_CUT:]


def _result(result: Result, show: Show) -> ResultRecord:
    if not result.findings or result.status == "skip":
        return result.record()
    findings = [
        replace(
            each,
            message=show(each.message, LONGEST_STEP_TEXT) or "",
            hint=show(each.hint, LONGEST_STEP_TEXT),
            path=show(each.path, LONGEST_STEP_TEXT),
            label=show(_label(each), LONGEST_STEP_TEXT),
            where=each.where if _STEP.fullmatch(each.where or "") else show(each.where, LONGEST_STEP_TEXT),
        )
        for each in _kept(result)
    ]
    return replace(result, findings=tuple(findings)).record()


def _steps(steps: Sequence[Step], texts: Sequence[Sequence[str | None]], show: Show) -> Iterator[StoredStep]:
    began = min((step.start for step in steps if step.start is not None), default=0.0)
    indexes = {step.id: index for index, step in enumerate(steps) if step.id}
    for step, fields in zip(steps, texts, strict=True):
        name, text, arguments, result, error = [show(each, LONGEST_STEP_TEXT) for each in fields]
        yield StoredStep(
            kind=step.kind,
            parent=indexes.get(step.parent or ""),
            name=name,
            text=text,
            arguments=arguments,
            result=result,
            error=error,
            start=None if step.start is None else round(step.start - began, 6),
            seconds=None if step.seconds is None else round(step.seconds, 6),
            tokens=(step.prompt_tokens or 0) + (step.completion_tokens or 0) or None,
        )
