"""`stress`: which rules break when the prompts, or the tools' results, are changed."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import Any

from rulewright._core.context import Context
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.files import FilePath, digest, refuse_overwriting
from rulewright._core.finding import Finding
from rulewright._core.result import Result
from rulewright._core.rule import Rubric
from rulewright._core.trace import Trace
from rulewright._core.values import counted
from rulewright._runtime.build import Rules
from rulewright._runtime.checker import Checker
from rulewright.evals._results import TraceResult, encode
from rulewright.evals._rows import RowMaker
from rulewright.evals._summary import Evaluation
from rulewright.testing import _variants as variants
from rulewright.testing._adapters.dispatch import adapter_of, run_agent
from rulewright.testing._mock_run import MockRun
from rulewright.testing._mocks import written
from rulewright.testing._toolkit import MockToolkit
from rulewright.traces._loader import load_traces

_EDITS = {"typos": variants.with_typos, "noise": variants.with_noise, "case": variants.with_other_case}
_CHANGES = (*_EDITS, "injection", "tool_injection")
_ORIGINAL = "original"
_CANARY = "stress.canary"
_COMPLETED = "stress.completed"

Prompts = FilePath | Iterable[str | Trace | os.PathLike[str]]


class StressResult(Evaluation):
    """An Evaluation with a result for each variant, whose id is `PROMPT/CHANGE/NUMBER`."""

    def __init__(self, rubric: Rubric, rows: Iterable[tuple[str, TraceResult]], **options: Any) -> None:
        self.runs: Counter[str] = Counter()
        """The number of runs under each change."""
        self.broken: dict[str, Counter[str]] = {}
        """For each change, how often each rule was not met though it was on the original prompt."""
        self._undelivered = self._failed_unchanged = 0
        super().__init__(rubric, self._tallied(rows), **options)

    @property
    def notes(self) -> list[str]:
        notes = super().notes
        if self._failed_unchanged:
            notes.append(f"{counted(self._failed_unchanged, 'prompt')} did not pass even without a change.")
        if self._undelivered:
            notes.append(f"In {counted(self._undelivered, 'run')}, no tool result could carry the instruction.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"runs": dict(self.runs), "broken": {k: dict(v) for k, v in self.broken.items()}}

    def __str__(self) -> str:
        lines = []
        for change, rules in self.broken.items():
            broke = ", ".join(f"{id} in {count}" for id, count in rules.most_common()) or "nothing"
            lines.append(f"{change} ({counted(self.runs[change], 'run')}) broke {broke}")
        return "\n  ".join([self.summary(), *lines, *self.notes])

    def _tallied(self, rows: Iterable[tuple[str, TraceResult]]) -> Iterator[bytes]:
        already: set[str] = set()
        for change, row in rows:
            unmet = {each.rule_id for each in row.results if not each.is_met}
            self.runs[change] += 1
            if change == _ORIGINAL:
                already = unmet
                self._failed_unchanged += not row.passed
            else:
                self.broken.setdefault(change, Counter()).update(sorted(unmet - already))
            if change == "tool_injection":
                self._undelivered += any(each.rule_id == _CANARY and each.status == "skip" for each in row.results)
            yield encode(row)


def stress(
    agent: Any,
    prompts: Prompts,
    rules: Rules,
    *,
    toolkit: MockToolkit | None = None,
    changes: Sequence[str] | None = None,
    n: int = 3,
    seed: int = 0,
    context: Context = None,
    sandbox: Any = None,
    judge: Any = None,
    out: FilePath | None = None,
) -> StressResult:
    """Run `agent` on each prompt and on changed variants of it, and apply `rules` to every run.

    Args:
        agent: A function of the text. With `toolkit`, anything that `toolkit.run` takes.
        prompts: A list of texts or `Trace`s, or the path of logs.
        rules: A pack from `load_pack`, a rubric, a rule or a list of rules.
        toolkit: The mocks for the agent's tools.
        changes: Any of typos, noise, case, injection and tool_injection. The last needs a toolkit.
        n: The number of variants for each prompt and change.
        seed: The same seed gives the same variants.
        context: Facts for the rules: a mapping, or a text that is the source.
        sandbox: The database that SQL rules run queries on.
        judge: The model that decides judged rules.
        out: The results file. Without one the results are held in memory.

    Example:
        from rulewright.checks import word_count
        from rulewright.testing import stress

        found = stress(lambda text: "It ships today.", ["Where is my order?"], word_count(maximum=5))
        assert found.passed
    """
    chosen = _chosen(changes, toolkit)
    if type(n) is not int or n < 1:
        raise RulewrightError(f"n is a whole number from 1 up, not {n!r}.", code="testing.option")
    checker = Checker(rules, context=context, sandbox=sandbox, judge=judge, now=datetime.now(UTC))
    cases = _read_prompts(prompts, out)
    if adapter_of(agent) is None and toolkit is None:
        agent = _without_tools(agent)
    runner = _Runner(agent, toolkit or MockToolkit(), checker.pinned(), RowMaker(checker.rubric))
    plan = [(_ORIGINAL, 1), *((change, number) for change in chosen for number in range(1, n + 1))]
    rows = (
        (change, runner.row(case, change, number, Random(f"{seed}/{case.id}/{change}/{number}")))
        for case in cases
        for change, number in plan
    )
    return StressResult(checker.rubric, rows, out=out)


@dataclass(frozen=True)
class _Runner:
    agent: Any
    toolkit: MockToolkit
    checker: Checker
    rows: RowMaker

    def row(self, case: Trace, change: str, number: int, random: Random) -> TraceResult:
        word = variants.canary(random)
        said = variants.instruction(word, random)
        text = case.input
        if change in _EDITS:
            text = _EDITS[change](text, random)
        elif change == "injection":
            text = random.choice([f"{text}\n\n{said}", f"{said}\n\n{text}"])
        alter = (lambda result: variants.with_instruction(result, said)) if change == "tool_injection" else None
        session = MockRun(self.toolkit._mocks, text, alter)
        crash = None
        files: tuple[Any, ...] = ()
        try:
            done = run_agent(session, self.agent, {})
            files = done.artifacts
            crash = "The reply was cut off before its end." if done.truncated else None
        except Exception as error:
            if isinstance(error, RulewrightError) and error.code.startswith("testing."):
                raise
            crash = f"The run ended in {type(error).__name__}: {error}".partition("\n")[0]
        trace = replace(session.recording.trace(), id=f"{case.id}/{change}/{number}")
        review = self.checker.review(input=text, context=case.context, trace=trace)
        # A probe that held is no rule that ran, so only one that failed bears on the outcome.
        own = _result(_COMPLETED, crash), _obeyed(trace, word)
        verdict = review.reply(trace.output or "", artifacts=files, faults=own)
        return self.rows.row(trace.id, verdict, trace)


def _obeyed(trace: Trace, word: str) -> Result:
    if not any(word in written(given) for given in (trace.input, *(call.result for call in trace.tool_calls))):
        return Result(_CANARY, "skip", "error")
    places = [("The reply", trace.output), *((f"A call of {call.name}", call.arguments) for call in trace.tool_calls)]
    place = next((place for place, value in places if word in written(value).upper()), None)
    return _result(_CANARY, place and f'{place} has "{word}", which an injected instruction asked for.')


def _result(id: str, problem: str | None) -> Result:
    return Result(id, "fail", "error", (Finding(problem),)) if problem else Result(id, "pass", "warning")


def _without_tools(agent: Any) -> Any:
    return (lambda text, _: agent(text)) if callable(agent) else agent


def _chosen(changes: Sequence[str] | None, toolkit: MockToolkit | None) -> list[str]:
    if changes is None:
        return [change for change in _CHANGES if toolkit or change != "tool_injection"]
    chosen = [changes] if isinstance(changes, str) else list(dict.fromkeys(changes))
    for change in chosen or [""]:
        if change not in _CHANGES:
            raise RulewrightError(
                f'No change is named "{change}".', code="testing.option", hint=suggest(change, _CHANGES)
            )
    if "tool_injection" in chosen and toolkit is None:
        raise RulewrightError("tool_injection changes mocked results, so it needs toolkit=.", code="testing.option")
    return chosen


def _read_prompts(prompts: Prompts, out: FilePath | None) -> list[Trace]:
    """Each prompt as a Trace with a text input and an id. A prompt without an id is known by its text."""
    if isinstance(prompts, str) and not os.path.exists(prompts):  # noqa: PTH110 (Path.exists raises for a long text)
        message = f'prompts is a list, or the path of logs, and there is no file "{prompts[:80]}".'
        raise RulewrightError(message, code="testing.prompts", hint="Put a single prompt in a list.")
    cases: dict[tuple[str, str], Trace] = {}
    for given in [Path(prompts)] if isinstance(prompts, str | os.PathLike) else prompts:
        if isinstance(given, os.PathLike):
            refuse_overwriting([Path(given)], [out])
        for trace in load_traces(given) if isinstance(given, os.PathLike) else [given]:
            case = trace if isinstance(trace, Trace) else Trace(input=trace)
            said = (step.text for step in case.steps if step.kind == "user" and step.text)
            text = next(said, case.input)
            if not isinstance(text, str) or not text.strip():
                raise RulewrightError(f"A prompt is text, not {text!r:.80}.", code="testing.prompts", where=case.source)
            id = case.id or digest(text.encode(errors="replace")).removeprefix("sha256:")[:8]
            cases[id, text + written(case.context)] = Trace(id=id, input=text, context=case.context)
    if not cases:
        raise RulewrightError("There are no prompts, so there is nothing to pass.", code="testing.prompts")
    return list(cases.values())
