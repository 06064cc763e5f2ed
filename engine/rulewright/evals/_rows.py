"""From a verdict and its trace to a row of results."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rulewright._core.data import to_data
from rulewright._core.errors import RulewrightError
from rulewright._core.finding import Finding, Note
from rulewright._core.fingerprint import fingerprint, short_digest
from rulewright._core.result import FindingRecord, Result, ResultRecord
from rulewright._core.rule import Rubric
from rulewright._core.strictjson import dump
from rulewright._core.trace import Step, Trace
from rulewright._core.verdict import Verdict
from rulewright.evals._gate_view import gating, rulings
from rulewright.evals._results import VERSION, PackId, StoredStep, StoredTrace, TraceResult
from rulewright.evals._trace_mask import encodable, mask_together, named_secrets, own_detectors, stored_id
from rulewright.traces._fields import decoded
from rulewright.traces._results import read_result

LONGEST_TEXT = 20_000
LONGEST_STEP_TEXT = 4_000
_MOST_FINDINGS = 50
_PAST_THE_CUT = 500
"""How far to look beyond the end of what is kept, so that a secret is not cut into something unrecognisable."""
_UNREAD = ("too_large", "encoding")
_PLACE = re.compile(r"(the result of )?step (\d+)")

Show = Callable[[str | None, int], str | None]


class _StepTexts(NamedTuple):
    name: str | None
    text: str | None
    arguments: str | None
    result: str | None
    error: str | None


class RowMaker:
    """Makes the rows of one rubric."""

    def __init__(self, rubric: Rubric) -> None:
        self.pack = PackId(name=rubric.name, version=rubric.version, fingerprint=fingerprint(rubric))
        self._detectors = own_detectors(rubric)

    def row(self, id: object, verdict: Verdict, trace: Trace | None = None) -> TraceResult:
        """The row for a verdict. Every text in it is masked."""
        steps = trace.steps if trace else ()
        subject = verdict.subject
        found = [finding for result in verdict.results if result.status != "skip" for finding in result.findings]
        evidence = subject.evidence
        source = evidence.get("source", evidence) if evidence else None
        secrets = _Secrets()
        secrets.values += named_secrets({key: value for key, value in subject.context.items() if value is not source})
        secrets.values += named_secrets(verdict.output)
        long = (secrets.text_of(subject.input), verdict.output, secrets.text_of(source))
        short = _step_texts(steps, found, secrets)
        secrets.add_marked(found, verdict.output, short)
        show = self._masking(long, short, verdict.results, secrets.values)

        given, output, shown_source = (show(text, LONGEST_TEXT) for text in long)
        shown_steps = tuple(_steps(steps, short, show, verdict))
        stored = StoredTrace(input=given, output=output, source=shown_source, steps=shown_steps)
        records = tuple([_record(result, show) for result in verdict.results])
        violations = {each.rule_id: len(_violations(each)) or 1 for each in verdict.failures}
        shown_id = None if id is None else stored_id(str(id))
        return TraceResult(
            format_version=VERSION,
            id=shown_id,
            passed=verdict.passed,
            status=verdict.outcome,
            where=encodable(trace.source) if trace and trace.source else None,
            pack=self.pack,
            results=records,
            violations=violations,
            finding_ids={
                each.rule_id: _finding_ids(shown_id, stored, each, violations[each.rule_id])
                for each in records
                if each.status == "fail"
            },
            unguarded=verdict.unguarded,
            trace=stored,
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
            error=mask_together([message], self._detectors, ())[message],
            pack=self.pack,
            results=(),
        )

    def _masking(
        self, long: Sequence[str | None], short: Sequence[_StepTexts], results: Sequence[Result], secrets: list[str]
    ) -> Show:
        """A function that gives any of these texts as it is stored: masked, and cut to a length."""
        said = [
            text[: LONGEST_STEP_TEXT + _PAST_THE_CUT]
            for result in results
            if result.findings and result.status != "skip"
            for finding in _kept(result)
            for text in (finding.message, finding.hint, finding.path, finding.where, _label(finding))
            if text
        ]
        texts = [text[: LONGEST_TEXT + _PAST_THE_CUT] for text in long if text]
        texts += [text[: LONGEST_STEP_TEXT + _PAST_THE_CUT] for fields in short for text in fields if text]
        masked = mask_together(texts + said, self._detectors, secrets, set(said))

        def show(text: str | None, most: int) -> str | None:
            if not text:
                return None
            kept = masked[text[: most + _PAST_THE_CUT]][:most]
            return f"{kept}…" if len(text) > most else kept

        return show


class _Secrets:
    """Gathers the values that no detector would recognise: those named like passwords, and those a check marked."""

    def __init__(self) -> None:
        self.values: list[str] = []

    def text_of(self, value: Any) -> str | None:
        """JSON inside a string is written afresh, so that no escape hides a character from the masking."""
        if value is None:
            return None
        data = to_data(decoded(value), "record")
        self.values += named_secrets(data)
        return data if isinstance(data, str) else dump(data)

    def add_marked(self, findings: Sequence[Finding], output: str, steps: Sequence[_StepTexts]) -> None:
        for finding in findings:
            if finding.sensitive and finding.span and (text := _text_at(finding.where, output, steps)):
                # In pieces, so that a long value is still found in a text that is cut inside it.
                value = text[slice(*finding.span)][: LONGEST_TEXT + _PAST_THE_CUT]
                for at in range(0, len(value), _PAST_THE_CUT):
                    self.values.append(value[: at + _PAST_THE_CUT][-_PAST_THE_CUT:])


def _step_texts(steps: Sequence[Step], findings: Sequence[Finding], secrets: _Secrets) -> list[_StepTexts]:
    # A span in a result counts from the start of its data, so that result is kept without its wrapper.
    marked = {each.step for each in findings if each.span and (each.where or "").startswith("the result of")}
    texts = []
    for index, step in enumerate(steps):
        result = read_result(step.result)[0] if index in marked else step.result
        texts.append(
            _StepTexts(step.name, step.text, secrets.text_of(step.arguments), secrets.text_of(result), step.error)
        )
    return texts


def _text_at(where: str | None, output: str | None, steps: Sequence[_StepTexts | StoredStep]) -> str | None:
    """The text in which a finding's span counts."""
    if where is None:
        return output
    place = _PLACE.fullmatch(where)
    if place is None or int(place[2]) >= len(steps):
        return None
    step = steps[int(place[2])]
    return step.result if place[1] else step.arguments or step.text


def _label(finding: Finding) -> str | None:
    return finding.label and str(finding.label)


def _violations(result: Result) -> list[Finding]:
    return [finding for finding in result.findings if not isinstance(finding, Note)]


def _kept(result: Result) -> Sequence[Finding]:
    """Its first findings. Notes come last, so that a violation has the same place as its id."""
    findings = sorted(result.findings, key=lambda finding: isinstance(finding, Note))
    if (more := len(findings) - _MOST_FINDINGS) > 0:
        return (*findings[:_MOST_FINDINGS], Finding(f"And {more:,} more."))
    return findings


def _record(result: Result, show: Show) -> ResultRecord:
    if not result.findings or result.status == "skip":
        return result.record()
    findings = [
        replace(
            each,
            message=show(each.message, LONGEST_STEP_TEXT) or "",
            hint=show(each.hint, LONGEST_STEP_TEXT),
            path=show(each.path, LONGEST_STEP_TEXT),
            label=show(_label(each), LONGEST_STEP_TEXT),
            where=each.where if _PLACE.fullmatch(each.where or "") else show(each.where, LONGEST_STEP_TEXT),
        )
        for each in _kept(result)
    ]
    return replace(result, findings=tuple(findings)).record()


def _finding_ids(id: str | None, trace: StoredTrace, result: ResultRecord, violations: int) -> tuple[str, ...]:
    """An id holds for one finding about one text in one case. It is made of masked text, so it gives nothing away."""
    if result.check is None or any(finding.label in _UNREAD for finding in result.findings):
        return ()  # No rule read the output, so there is nothing to accept.
    times: Counter[str] = Counter()
    ids = []
    for finding in result.findings[: min(violations, _MOST_FINDINGS)]:
        what = short_digest([id or trace.input, result.rule_id, finding.message, finding.path, _about(finding, trace)])
        times[what] += 1
        ids.append(f"f-{short_digest([what, times[what]])[:12]}")
    return tuple(ids)


def _about(finding: FindingRecord, trace: StoredTrace) -> list[str | None]:
    text = _text_at(finding.where, trace.output, trace.steps)
    if finding.step is None or finding.step >= len(trace.steps):
        return [text]
    call = trace.steps[finding.step]
    return [call.name, call.arguments, text]


def _steps(steps: Sequence[Step], texts: Sequence[_StepTexts], show: Show, verdict: Verdict) -> Iterator[StoredStep]:
    began = min((step.start for step in steps if step.start is not None), default=0.0)
    indexes = {step.id: index for index, step in enumerate(steps) if step.id}
    ruled = rulings(verdict)
    for index, (step, fields) in enumerate(zip(steps, texts, strict=True)):
        name, text, arguments, result, error = [show(each, LONGEST_STEP_TEXT) if each else None for each in fields]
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
            gate=gating(step, ruled.get(index)),
        )
