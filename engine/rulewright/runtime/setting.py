"""Everything around an output, gathered once for a call and shared by all of its attempts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from rulewright.core import strictjson
from rulewright.core.errors import RulewrightError
from rulewright.core.finding import Reject
from rulewright.core.limits import limit
from rulewright.core.subject import Subject
from rulewright.core.values import detach
from rulewright.core.verdict import Result, Verdict
from rulewright.runtime.build import Rules, as_rubric
from rulewright.runtime.evaluate import evaluate

if TYPE_CHECKING:
    from rulewright.core.artifacts import Artifact
    from rulewright.core.trace import Trace

Context = Mapping[str, Any] | str | None


class Setting:
    """A rubric with its context, sandbox, feeds and judge."""

    def __init__(
        self,
        rules: Rules,
        *,
        input: Any = None,
        context: Context = None,
        sandbox: Any = None,
        judge: Any = None,
        artifact: "Artifact | Sequence[Artifact] | None" = None,
        extract: Any = None,
        now: datetime | None = None,
    ) -> None:
        self.rubric = rubric = as_rubric(rules)
        if now is not None and (not isinstance(now, datetime) or now.utcoffset() is None):
            raise RulewrightError("now must be a datetime with a time zone.", code="clock.naive")
        try:
            self.input, self.context, self.now = detach(input), as_context(context), now
        except RecursionError:
            raise RulewrightError(
                "The context or the input contains itself, or nests too deep.", code="context.type"
            ) from None
        self.sandbox = rubric.sandbox if sandbox is None else sandbox
        self.artifacts = as_tuple(artifact)
        self.extract = as_tuple(extract) or rubric.extract
        self.references: Mapping[str, Any] = {}
        self.judge = None
        if judge is not None:
            from rulewright.llm.judging import JudgeSession

            self.judge = JudgeSession(judge, rubric.host)

    def resolve_feeds(self) -> None:
        """Take the one snapshot of the feeds that the agent and every attempt's rules see."""
        if self.rubric.references and not self.references:
            from rulewright.feeds.resolve import resolve_feeds

            self.references = resolve_feeds(self.rubric.references)

    def subject(self, text: str, *, trace: "Trace | None" = None) -> Subject:
        return Subject(
            text,
            input=self.input,
            context=self.context,
            trace=trace,
            references=self.references,
            sandbox=self.sandbox,
            judge=self.judge,
            now=self.now or datetime.now(UTC),
        )

    def check(
        self,
        text: str,
        *,
        unwrap: bool = False,
        trace: "Trace | None" = None,
        artifacts: "tuple[Artifact, ...]" = (),
        faults: tuple[Result, ...] = (),
    ) -> Verdict:
        """The verdict on `text`. `artifacts` take the place of the caller's that have the same names."""
        self.resolve_feeds()
        subject = self.subject(text, trace=trace)
        expects = self.rubric.expects if unwrap else None
        if expects and len(text) <= limit("output_bytes") and not (expects == "json" and subject.is_json):
            from rulewright.runtime.unwrap import unwrap as take_payload

            try:
                subject = subject.with_text(take_payload(text, expects))
            except Reject as competing:
                faults = (*faults, Result("output.ambiguous", "fail", "error", (competing.finding,)))
        if artifacts or self.artifacts:
            from rulewright.media.extract import extract_all

            renewed = {getattr(each, "name", None) for each in artifacts}
            files = (*(each for each in self.artifacts if getattr(each, "name", "") not in renewed), *artifacts)
            subject = replace(subject, artifacts=files, extractions=extract_all(files, self.extract, self.rubric.host))
        return evaluate(self.rubric, subject, faults)


def as_text(output: object) -> str:
    """An output as the text that the rules see: a string as it is, and structured data as JSON."""
    if isinstance(output, str):
        return output
    if hasattr(output, "model_dump_json"):
        return str(output.model_dump_json())
    if isinstance(output, Mapping | list) or hasattr(output, "__dataclass_fields__"):
        try:
            return strictjson.dump(dict(output) if isinstance(output, Mapping) else output)
        except (TypeError, ValueError, RecursionError) as error:
            raise RulewrightError(f"The output cannot be written as JSON: {error}.", code="output.type") from error
    what = "None" if output is None else type(output).__name__
    raise RulewrightError(f"An output is a string, a dict or a list, not {what}.", code="output.type")


def as_context(context: Context) -> dict[str, Any]:
    if context is None:
        return {}
    if isinstance(context, str):
        return {"source": context}
    if not isinstance(context, Mapping):
        raise RulewrightError(f"context is a mapping or a string, not {type(context).__name__}.", code="context.type")
    return {key: detach(value) for key, value in context.items()}


def as_tuple(given: Any) -> tuple[Any, ...]:
    """One thing, several or none."""
    if given is None:
        return ()
    return tuple(given) if isinstance(given, (list, tuple)) else (given,)
