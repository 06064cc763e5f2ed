"""`Checker`, the one way in, and `check`, its short form for a single output."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from rulewright._core.context import Context, as_context
from rulewright._core.dataclass import dataclass
from rulewright._core.errors import RulewrightError
from rulewright._core.rule import Rubric
from rulewright._core.values import as_tuple
from rulewright._core.verdict import Verdict
from rulewright._runtime.build import Rules, as_rubric
from rulewright._runtime.review import Review

if TYPE_CHECKING:
    from rulewright._core.artifacts import Artifact, ExtractSpec
    from rulewright._core.protocols import Database
    from rulewright._core.references import Reference
    from rulewright._runtime.decision import Decision
    from rulewright._runtime.sessions.session import Location, Mode, Observer, PolicySession
    from rulewright.llm._judge_session import JudgeConfig

    Artifacts = Artifact | Sequence[Artifact] | None


@dataclass(frozen=True, init=False, eq=False)
class Checker:
    """Rules with everything that they need. It is immutable, so threads and tasks can share one.

    Args:
        rules: A pack from `load_pack`, a rubric, a rule or a list of rules.
        context: Facts for the rules: a mapping, or a text that is the source. A trace's own context is laid over it,
            and the context of one check over both.
        sandbox: The database that SQL rules run queries on.
        judge: The model that decides judged rules.
        extract: Which extractor reads which files.
        now: The time that the rules see. By default, the time of each check.

    Example:
        from rulewright import Checker
        from rulewright.checks import word_count

        checker = Checker(word_count(maximum=5))
        assert checker.text("It ships today.").passed
    """

    rubric: Rubric
    context: Mapping[str, Any] = field(repr=False)
    sandbox: "Database | None" = field(repr=False)
    judge: "JudgeConfig | None" = field(repr=False)
    extract: "tuple[ExtractSpec, ...]" = field(repr=False)
    now: datetime | None = field(repr=False)
    references: "Mapping[str, Reference] | None" = field(repr=False)
    """One snapshot of the feeds for every check. By default, each check takes its own."""

    def __init__(
        self,
        rules: Rules,
        *,
        context: Context = None,
        sandbox: "Database | None" = None,
        judge: "JudgeConfig | None" = None,
        extract: "ExtractSpec | Sequence[ExtractSpec] | None" = None,
        now: datetime | None = None,
    ) -> None:
        rubric = as_rubric(rules)
        if now is not None and (not isinstance(now, datetime) or now.utcoffset() is None):
            raise RulewrightError("now must be a datetime with a time zone.", code="clock.naive")
        if sandbox is not None or judge is not None or extract is not None:
            _refuse_wrong_types(sandbox, judge, as_tuple(extract))
        vars(self).update(
            rubric=rubric,
            context=as_context(context),
            sandbox=rubric.sandbox if sandbox is None else sandbox,
            judge=judge,
            extract=as_tuple(extract) or rubric.extract,
            now=now,
            references=None,
        )

    def text(self, output: Any, input: Any = None, context: Context = None, artifact: "Artifacts" = None) -> Verdict:
        """The verdict on one output.

        Args:
            output: A string, or data that is checked as JSON. It may be None if there are files.
            input: What the agent was asked.
            context: More facts, for this check alone.
            artifact: Files that came with the output.
        """
        return self.review(input=input, context=context, artifact=artifact).output(output)

    def trace(self, trace: Any, *, context: Context = None) -> Verdict:
        """The verdict on a whole conversation: its last reply, and each call given what came before it.

        Args:
            trace: A `Trace`, or a list of messages in any format that `load_traces` reads, or as an SDK's objects.
            context: More facts, for this check alone.
        """
        if trace is None:
            raise RulewrightError("There is no trace to check.", code="history.unreadable", hint="Pass the messages.")
        return self.review(context=context, trace=trace).output(None)

    def call(
        self, name: str, arguments: Any, history: Any = None, id: str | None = None, *, context: Context = None
    ) -> "Decision":
        """The decision on one tool call, given what came before it.

        Args:
            name: The tool. A call is denied unless a blocking rule that names its tool applied.
            arguments: A dict, a dataclass, a Pydantic model, or JSON text.
            history: The conversation so far, in any form that `trace` takes. It may already hold this call.
            id: The call's id, by which it is found in the history.
            context: More facts, for this call alone.
        """
        return self.review(context=context, trace=history).call(name, arguments, id)

    def session(
        self,
        id: str,
        mode: "Mode" = "enforce",
        *,
        context: Context = None,
        store: "Location" = None,
        approvals: "Location" = None,
        approval_seconds: float = 24 * 3600,
        observers: "Observer | Sequence[Observer]" = (),
    ) -> "PolicySession":
        """Begin a conversation whose history is kept, so that parallel calls cannot overspend and approvals last.

        Args:
            id: The conversation's name, such as a ticket's. Approvals are kept under it.
            mode: `shadow` decides and records, but lets every call run.
            context: More facts, for the whole session.
            store: A `SessionStore`, a SQLite file or a `postgresql://` URL. Every process that opens this id there
                shares one history. Without a store, the history lives in the returned object.
            approvals: Where a session without a store keeps its held calls. By default, under `RULEWRIGHT_HOME`.
            approval_seconds: How long a held call can be approved and then made.
            observers: Functions that get each decision, such as `decision_spans()` or a `ReceiptChain`. If one
                raises, the call does not run.
        """
        from rulewright._runtime.sessions.session import PolicySession

        return PolicySession(
            self,
            id,
            mode=mode,
            context=context,
            store=store,
            approvals=approvals,
            approval_seconds=approval_seconds,
            observers=observers,
        )

    async def atext(
        self, output: Any, input: Any = None, context: Context = None, artifact: "Artifacts" = None
    ) -> Verdict:
        """`text` in a thread, so that a query or a judge does not hold up the event loop.

        Args:
            output: A string, or data that is checked as JSON. It may be None if there are files.
            input: What the agent was asked.
            context: More facts, for this check alone.
            artifact: Files that came with the output.
        """
        import asyncio

        return await asyncio.to_thread(self.text, output, input, context, artifact)

    async def atrace(self, trace: Any, *, context: Context = None) -> Verdict:
        """`trace` in a thread.

        Args:
            trace: A `Trace`, or a list of messages in any format that `load_traces` reads, or as an SDK's objects.
            context: More facts, for this check alone.
        """
        import asyncio

        return await asyncio.to_thread(self.trace, trace, context=context)

    async def acall(
        self, name: str, arguments: Any, history: Any = None, id: str | None = None, *, context: Context = None
    ) -> "Decision":
        """`call` in a thread.

        Args:
            name: The tool. A call is denied unless a blocking rule that names its tool applied.
            arguments: A dict, a dataclass, a Pydantic model, or JSON text.
            history: The conversation so far, in any form that `trace` takes. It may already hold this call.
            id: The call's id, by which it is found in the history.
            context: More facts, for this call alone.
        """
        import asyncio

        return await asyncio.to_thread(self.call, name, arguments, history, id, context=context)

    def review(
        self, *, input: Any = None, context: Context = None, artifact: "Artifacts" = None, trace: Any = None
    ) -> Review:
        """Begin one use, for the package's own entry points. A loop's attempts or a stream's windows share it."""
        return Review(self, input, context, artifact, trace)

    def pinned(self, references: "Mapping[str, Reference] | None" = None) -> "Checker":
        """A copy whose checks all see these snapshots of the feeds, or else the feeds as they are now."""
        pinned = copy.copy(self)
        vars(pinned)["references"] = self.review().resolve_feeds() if references is None else references
        return pinned


def check(
    output: Any,
    rules: Rules,
    *,
    input: Any = None,
    context: Context = None,
    sandbox: Any = None,
    judge: Any = None,
    artifact: "Artifacts" = None,
    extract: Any = None,
    trace: Any = None,
    unwrap: bool = False,
    now: datetime | None = None,
) -> Verdict:
    """Apply `rules` to exactly `output`.

    Args:
        output: A string, or data that is checked as JSON.
        rules: A pack from `load_pack`, a rubric, a rule or a list of rules.
        input: What the agent was asked. By default, the trace's input.
        context: Facts for the rules: a mapping, or a text that is the source.
        sandbox: The database that SQL rules run queries on.
        judge: The model that decides judged rules.
        artifact: Files that came with the output.
        extract: Which extractor reads which files.
        trace: The conversation of which `output` is the last reply, as a `Trace` or a list of messages.
        unwrap: Take JSON or SQL out of a code fence or a lead-in first. `verdict.output` is then what was checked.
        now: The time that the rules see. By default, the present.

    Example:
        from rulewright import check
        from rulewright.checks import forbidden_terms

        verdict = check("A guaranteed refund!", forbidden_terms("promises", ["guaranteed"]))
        assert verdict.outcome == "fail"
    """
    checker = Checker(rules, sandbox=sandbox, judge=judge, extract=extract, now=now)
    return checker.review(input=input, context=context, artifact=artifact, trace=trace).output(output, unwrap=unwrap)


async def acheck(output: Any, rules: Rules, **options: Any) -> Verdict:
    """`check` in a thread, so that a query or a judge does not hold up the event loop.

    Args:
        output: A string, or data that is checked as JSON.
        rules: A pack from `load_pack`, a rubric, a rule or a list of rules.
        options: Those of `check`.

    Example:
        import asyncio

        from rulewright import acheck
        from rulewright.checks import word_count

        assert asyncio.run(acheck("It ships today.", word_count(maximum=5))).passed
    """
    import asyncio

    return await asyncio.to_thread(check, output, rules, **options)


def _refuse_wrong_types(sandbox: object, judge: object, extract: tuple[object, ...]) -> None:
    if sandbox is not None and not (hasattr(sandbox, "dialect") and hasattr(sandbox, "query")):
        hint = "Pass one such as SQLiteSandbox.from_file(path)."
        raise RulewrightError(f"A {type(sandbox).__name__} is not a sandbox.", code="sandbox.type", hint=hint)
    if judge is not None:
        from rulewright.llm._judge_session import JudgeConfig

        if not isinstance(judge, JudgeConfig):
            message = f"judge must be a JudgeConfig, not {type(judge).__name__}."
            raise RulewrightError(message, code="judge.config", hint="Pass judge=JudgeConfig(model=...).")
    for spec in extract:
        from rulewright._core.artifacts import ExtractSpec

        if not isinstance(spec, ExtractSpec):
            hint = 'Use ExtractSpec("workbook"), for example.'
            raise RulewrightError(
                f"Expected an ExtractSpec, not {type(spec).__name__}.", code="extract.type", hint=hint
            )
