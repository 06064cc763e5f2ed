"""Running a pack's own test cases. Authors, `vet`, the registry and our own suite all use this one runner."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from rulewright._core import strictjson
from rulewright._core.data import to_text
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.references import Feed, Reference, Snapshot
from rulewright._core.rule import Rubric
from rulewright._core.verdict import Verdict
from rulewright._host.host import Host
from rulewright._runtime.checker import Checker
from rulewright._runtime.review import as_trace
from rulewright.feeds._declared import require_schema
from rulewright.llm._judge_session import JudgeConfig
from rulewright.packs._adaptation import declared_ids
from rulewright.packs._assembly import assemble, build_feeds, build_sandbox
from rulewright.packs._pack import Pack
from rulewright.packs._source import Case, Estimate

# A case that gives no clock must not begin to fail as the days pass.
_CLOCK = datetime(2026, 1, 1, tzinfo=UTC)

MakeRubric = Callable[[Mapping[str, Any]], Rubric]


@dataclass(frozen=True)
class Mismatch:
    about: str
    """A rule's id, or "outcome"."""
    expected: str
    actual: str
    details: tuple[str, ...] = ()


@dataclass(frozen=True)
class CaseResult:
    name: str
    where: str
    statuses: dict[str, str]
    mismatches: tuple[Mismatch, ...]

    @property
    def passed(self) -> bool:
        return not self.mismatches


@dataclass(frozen=True)
class _Estimating:
    """A case's sandbox, with a planner that gives the case's own estimate."""

    sandbox: Any
    estimate: Estimate

    def __getattr__(self, name: str) -> Any:
        return getattr(self.sandbox, name)

    def plan(self, sql: str) -> Any:
        from rulewright.sandboxes._protocol import Plan

        return Plan("Query", self.estimate.cost, self.estimate.rows)


def run_cases(
    pack: Pack, host: Host, make_rubric: MakeRubric | None = None, order: Sequence[int] = ()
) -> Iterator[CaseResult]:
    rubrics: dict[str, Rubric] = {}
    check_cases(pack)
    for index in order or range(len(pack.source.tests)):
        case = pack.source.tests[index]
        where = pack.locate(("tests", index))
        key = strictjson.dump(case.params)
        try:
            if key not in rubrics:
                rubrics[key] = make_rubric(case.params) if make_rubric else assemble(pack, case.params, host)
            verdict = run_case(pack, case, rubrics[key], host)
        except RulewrightError as error:
            error.where = error.where or where
            raise
        statuses: dict[str, str] = {result.rule_id: result.status for result in verdict.results}
        yield CaseResult(case.name or f"case {index + 1}", where, statuses, tuple(mismatches(case, verdict)))


def check_cases(pack: Pack) -> None:
    """Refuse a case that could not fail, or that names a rule or a feed which the pack does not have."""
    feeds = {feed.id: feed for feed in build_feeds(pack)}
    _check_carried(pack, feeds)
    ids = set(declared_ids(pack))
    for index, case in enumerate(pack.source.tests):
        where = pack.locate(("tests", index))
        if case.expect is None and case.fails is None:
            raise RulewrightError(
                "The case expects nothing.", code="pack.case", where=where, hint='Add "expect" or "fails".'
            )
        if case.output is None and not case.artifacts and not case.trace and case.call is None:
            raise RulewrightError('The case has no "output" or "call".', code="pack.case", where=where)
        if case.call is not None and (case.output is not None or case.artifacts or case.trace):
            message = 'A case with a "call" has no "output", "artifacts" or "trace".'
            raise RulewrightError(message, code="pack.case", where=where, hint='What came before goes in "history".')
        if case.estimate is not None and case.sandbox is None:
            raise RulewrightError('A case with an "estimate" needs a "sandbox".', code="pack.case", where=where)
        if case.history and case.call is None:
            raise RulewrightError(
                'A "history" leads up to a "call".', code="pack.case", where=where, hint='Use "trace".'
            )
        for id in {*(case.fails or ()), *case.judge} - ids:
            raise RulewrightError(f'No rule has the id "{id}".', code="pack.case", where=where, hint=suggest(id, ids))
        for id, data in case.references.items():
            if id not in feeds:
                hint = suggest(id, feeds)
                raise RulewrightError(f'No feed has the id "{id}".', code="pack.case", where=where, hint=hint)
            try:
                if data is not None:
                    require_schema(feeds[id], strictjson.dump(data), set())
            except RulewrightError as error:
                error.where = pack.locate(("tests", index, "references", id))
                raise


def tools_in_cases(pack: Pack) -> Iterator[str]:
    for case in pack.source.tests:
        if case.call is not None:
            yield case.call.name
        if earlier := case.history or case.trace:
            yield from (call.name for call in as_trace(earlier).tool_calls if call.name)


def run_case(pack: Pack, case: Case, rubric: Rubric, host: Host) -> Verdict:
    sandbox = build_sandbox(case.sandbox, host) if case.sandbox else None
    if sandbox is not None and case.estimate is not None:
        sandbox = _Estimating(sandbox, case.estimate)
    judge = JudgeConfig(provider="fixed", options=case.judge) if case.judge else None
    feeds = Snapshot(_reference(feed, case) for feed in build_feeds(pack))  # A case never fetches.
    checker = Checker(rubric, sandbox=sandbox, judge=judge, now=case.now or _CLOCK).pinned(feeds)
    files = [_artifact(pack, name) for name in case.artifacts]
    review = checker.review(input=case.input, context=case.context, artifact=files, trace=case.history or case.trace)
    try:
        if case.call is not None:
            return review.call(case.call.name, case.call.arguments, case.call.id).verdict
        return review.output(None if case.output is None else to_text(case.output))
    finally:
        if sandbox is not None and hasattr(sandbox, "close"):
            sandbox.close()


def _check_carried(pack: Pack, feeds: Mapping[str, Feed]) -> None:
    """A feed inside the pack that does not verify now never will."""
    for index, spec in enumerate(pack.source.references):
        if spec.file and (problem := _carried(feeds[spec.id], None).problem):
            message = f"{spec.file} cannot be used. {problem}"
            raise RulewrightError(message, code="feed.invalid", where=pack.locate(("references", index)))


def _reference(feed: Feed, case: Case) -> Reference:
    if (data := case.references.get(feed.id)) is not None:
        return Reference(id=feed.id, status="supplied", content=strictjson.dump(data))
    if feed.document is not None and feed.id not in case.references:
        return _carried(feed, case.now)
    return Reference(id=feed.id, status="unusable", problem='The case gives it no data under "references".')


def _carried(feed: Feed, now: datetime | None) -> Reference:
    """A feed that travels inside the pack. It ages only for a case that sets the clock."""
    from rulewright.feeds._resolve import resolve_feed

    return resolve_feed(feed if now else replace(feed, max_age=None), now)


def _artifact(pack: Pack, name: str) -> Any:
    from rulewright._core.artifacts import Artifact

    return Artifact.from_bytes(pack.files[name], name=name.rpartition("/")[2])


def mismatches(case: Case, verdict: Verdict) -> Iterator[Mismatch]:
    outcome = _outcome(case, verdict)
    expected = "pass" if case.expect is None and not case.fails else case.expect
    wrong = expected not in (None, outcome)
    if wrong:
        yield Mismatch("outcome", str(expected), outcome)
    if wrong and outcome in ("undecided", "deny") and not any(result.blocks for result in verdict.results):
        yield Mismatch("rules", "one that runs", "none", (verdict.summary(),))
    may_be_undecided = expected in ("undecided", "block", "deny")
    for result in verdict.results:
        details = tuple(map(str, result.findings[:3]))
        if result.rule_id in (case.fails or ()):
            if result.status != "fail":
                yield Mismatch(result.rule_id, "fail", result.status, details)
        elif (
            (result.status == "fail" and (case.fails is not None or (wrong and result.blocks)))
            or (result.status == "abstain" and result.blocks and not may_be_undecided and (wrong or not case.fails))
            or (result.status == "error" and (wrong or not may_be_undecided))
        ):
            yield Mismatch(result.rule_id, "pass", result.status, details)
    for id in set(case.fails or ()) - {result.rule_id for result in verdict.results}:
        yield Mismatch(id, "fail", "left out")


def _outcome(case: Case, verdict: Verdict) -> str:
    """What happened, in the words that the case uses."""
    if case.expect in ("allow", "approval", "deny"):
        return verdict.decision
    if case.call is not None and verdict.passed and verdict.decision != "allow":
        return "block" if case.expect == "block" else verdict.decision
    return "block" if case.expect == "block" and not verdict.passed else verdict.outcome
