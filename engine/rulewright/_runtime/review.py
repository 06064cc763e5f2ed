"""One use of a `Checker`. This is the only place that builds a subject and calls the evaluator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from rulewright._core.context import Context, as_context
from rulewright._core.errors import RulewrightError
from rulewright._core.finding import Finding, Reject
from rulewright._core.limits import limit
from rulewright._core.result import Result
from rulewright._core.rule import Rubric
from rulewright._core.subject import Subject
from rulewright._core.trace import Trace, current_attempt
from rulewright._core.values import as_tuple, detach
from rulewright._core.verdict import Verdict
from rulewright._runtime.evaluator import NO_OUTPUT, conclude, evaluate
from rulewright._runtime.rule_runner import abstained, fault

if TYPE_CHECKING:
    from rulewright._core.artifacts import Artifact
    from rulewright._core.history import Call
    from rulewright._core.protocols import FetchFeeds, Judge, ReadFiles
    from rulewright._core.references import Reference
    from rulewright._runtime.checker import Checker
    from rulewright._runtime.decision import Decision

_NO_REPLY = fault(NO_OUTPUT, "abstain", Finding("The trace has no reply to check."))
_RUN_IS_OVER = fault("run.over", "abstain", Finding("The run's budget is spent, so its agent may no longer act."))


class Review:
    """The input, context, files, judge and snapshot of the feeds that all of one use's verdicts share."""

    def __init__(self, checker: "Checker", input: Any, context: Context, artifact: Any, trace: Any) -> None:
        self.checker = checker
        self.rubric = checker.rubric
        self.trace = None if trace is None else as_trace(trace)
        self.artifacts: tuple[Artifact, ...] = as_tuple(artifact)
        self.references: Mapping[str, Reference] = checker.references or {}
        try:
            self.input = self.trace.input if input is None and self.trace else detach(input)
        except RecursionError:
            raise RulewrightError("The input contains itself, or nests too deep.", code="context.type") from None
        recorded = as_context(self.trace.context) if self.trace else {}
        self.context = {**checker.context, **recorded, **as_context(context)}
        self.judge: Judge | None = None
        if checker.judge is not None:
            from rulewright.llm._judge_session import JudgeSession

            self.judge = JudgeSession(checker.judge, self.rubric.host)

    def resolve_feeds(self) -> "Mapping[str, Reference]":
        """Take the one snapshot of the feeds that the agent and every attempt's rules see."""
        if self.rubric.references and not self.references and self.checker.references is None:
            from rulewright.feeds._resolve import resolve_feeds

            fetch: FetchFeeds = resolve_feeds
            self.references = fetch(self.rubric.references)
        return self.references

    def output(self, output: Any, *, unwrap: bool = False) -> Verdict:
        """The verdict on what a caller gave. None stands for the trace's own reply, or for there being only files."""
        if output is None and self.trace is not None and self.trace.output is not None:
            output = self.trace.output
        if output is not None:
            return self.reply(as_text(output), unwrap=unwrap)
        if self.trace is None and not self.artifacts:
            raise RulewrightError("An output is a string, a dict or a list, not None.", code="output.type")
        # A ban is met by the empty text, so a trace with no reply must not pass rules that read one.
        needs_reply = not self.artifacts and any(rule.reads_reply for rule in self.rubric.rules)
        return self.reply("", faults=(_NO_REPLY,) if needs_reply else ())

    def reply(
        self,
        text: str,
        *,
        trace: Trace | None = None,
        unwrap: bool = False,
        artifacts: "tuple[Artifact, ...]" = (),
        faults: tuple[Result, ...] = (),
    ) -> Verdict:
        """The verdict on `text`. `trace` and `artifacts` take the place of the caller's."""
        subject = self._subject(text, trace or self.trace, artifacts)
        return self._decide(subject, unwrap, faults)

    def action(
        self,
        text: str,
        call: "Call | None",
        *,
        trace: Trace | None = None,
        unwrap: bool = False,
        faults: tuple[Result, ...] = (),
    ) -> Verdict:
        """The verdict of a gate on one tool: plain rules read `text`, and rules about calls read `call`."""
        subject = self._subject(text, trace or self.trace)
        subject.about = "action"
        subject.call = call
        return self._decide(subject, unwrap, (*faults, *_faults_of_run()))

    def call(self, name: str, arguments: Any, id: str | None) -> "Decision":
        """The decision on a call that follows this review's trace, or that the trace ends with."""
        from rulewright._runtime.decision import Decision
        from rulewright._runtime.live_calls import place_call, read_arguments

        arguments = read_arguments(name, arguments)
        call, faults = place_call(self.trace or Trace(), name, arguments, id)
        return Decision(arguments, self.placed_call(call, faults), tool=name, call_id=call.step.call_id)

    def placed_call(self, call: "Call", faults: Sequence[Result] = ()) -> Verdict:
        """The verdict on a call that already has its place in a history."""
        return evaluate(self.rubric, self._call_subject(call), (*faults, *_faults_of_run()))

    def result(self, call: "Call") -> Verdict:
        """The verdict of the rules with `scope: results` on what `call` returned."""
        subject = self._call_subject(call)
        subject.about = "result"
        return evaluate(self.rubric, subject)

    def window(self, alone: Rubric, text: str) -> Result:
        """The result of a rubric of one rule on a part of a stream."""
        return evaluate(alone, self._bare(text, self.trace)).results[0]

    def settled(self, text: str, results: Sequence[Result]) -> Verdict:
        """The verdict of a stream that was cut, from what its windows found."""
        return conclude(self.rubric, self._bare(text, self.trace), results)

    def nothing(self, reason: str, text: str = "") -> Verdict:
        """The verdict when there is no whole output to check."""
        missing = fault(NO_OUTPUT, "abstain", Finding(reason))
        results = [missing, *(abstained(rule, reason) for rule in self.rubric.rules)]
        return conclude(self.rubric, self._bare(text, None), results)

    def _bare(self, text: str, trace: Trace | None) -> Subject:
        return Subject(
            text,
            input=self.input,
            context=self.context,
            settings=self.rubric.settings,
            trace=trace,
            references=self.references,
            sandbox=self.checker.sandbox,
            judge=self.judge,
            now=self.checker.now or datetime.now(UTC),
        )

    def _subject(self, text: str, trace: Trace | None, artifacts: "tuple[Artifact, ...]" = ()) -> Subject:
        self.resolve_feeds()
        subject = self._bare(text, trace)
        if artifacts or self.artifacts:
            from rulewright.media._extract import extract_all

            read: ReadFiles = extract_all
            renewed = {getattr(each, "name", None) for each in artifacts}
            kept = (each for each in self.artifacts if getattr(each, "name", "") not in renewed)
            subject.artifacts = (*kept, *artifacts)
            subject.extractions = read(subject.artifacts, self.checker.extract, self.rubric.host)
        return subject

    def _call_subject(self, call: "Call") -> Subject:
        from rulewright._runtime.one_call import call_subject

        return call_subject(self._subject("", self.trace), call)

    def _decide(self, subject: Subject, unwrap: bool, faults: tuple[Result, ...]) -> Verdict:
        expects = self.rubric.expects if unwrap else None
        if expects and len(subject.text) <= limit("output_bytes") and not (expects == "json" and subject.is_json):
            from rulewright._runtime.unwrap import unwrap as take_payload

            try:
                payload = take_payload(subject.text, expects)
                subject = replace(subject, text=payload, trace=_standing_in(subject.trace, subject.text))
            except Reject as competing:
                faults = (*faults, fault("output.ambiguous", "fail", competing.finding))
        return evaluate(self.rubric, subject, faults)


def as_trace(given: Any) -> Trace:
    if isinstance(given, Trace):
        return given
    from rulewright.traces._history import read_history

    return read_history(given)


def as_text(output: object) -> str:
    """An output as the text that the rules see: a string as it is, and structured data as JSON."""
    if type(output) is str:
        return output
    if output is None or isinstance(output, int | float | Decimal | bytes) or type(output) is tuple:
        what = "None" if output is None else type(output).__name__
        raise RulewrightError(f"An output is a string, a dict or a list, not {what}.", code="output.type")
    from rulewright._core.data import NotData, to_data, to_text

    try:
        return to_text(to_data(output))
    except NotData as unfit:
        message = f"The output cannot be written as JSON: it holds {unfit.what}."
        raise RulewrightError(message, code="output.type", hint=unfit.hint) from None


def _faults_of_run() -> tuple[Result, ...]:
    attempt = current_attempt.get()
    return (_RUN_IS_OVER,) if attempt is not None and attempt.is_over else ()


def _standing_in(trace: Trace | None, wrapped: str) -> Trace | None:
    """The trace, marked so that the wrapping of its last turn, which does not ship, is not judged."""
    if trace is None:
        return None
    turns = [place for place, step in enumerate(trace.steps) if step.kind == "model" and step.text]
    if not turns or trace.steps[turns[-1]].text != wrapped:
        return trace
    return replace(trace, reply_step=turns[-1])
