"""What an agent did in one run, and assertions about it. Each assertion is a rule that a pack can hold too."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rulewright._core.agent import AgentRequest, AgentResponse
from rulewright._core.errors import RulewrightError
from rulewright._core.rule import Rule
from rulewright._core.trace import Step, Trace
from rulewright._core.verdict import Verdict
from rulewright._runtime.build import Rules
from rulewright._runtime.checker import Checker, check
from rulewright._runtime.draft import Draft
from rulewright._runtime.exit_mask import mask_quotation
from rulewright.checks import regex, tool_call_count, tool_called, tool_not_called, tool_order
from rulewright.testing._mocks import written
from rulewright.traces._snapshots import snapshot

_UNREADABLE = ("too_large", "encoding")


@dataclass(frozen=True, kw_only=True, repr=False)
class AgentResult:
    """One run. Each question has a form that gives a boolean, and an `assert_` form that shows the whole run."""

    output: str
    trace: Trace
    raw: Any = field(default=None, compare=False)
    """What the function or the framework returned."""
    artifacts: tuple[Any, ...] = ()
    """The files of the agent's AgentResponse."""
    truncated: bool = False

    @property
    def tool_calls(self) -> list[Step]:
        return self.trace.tool_calls

    def check(self, rules: Rules, **options: Any) -> Verdict:
        """The verdict of `rules` on this run, its files included.

        Args:
            rules: A pack from `load_pack`, a rubric, a rule or a list of rules.
            options: Those of `rulewright.check`.
        """
        unwrap = options.pop("unwrap", False)
        given = {name: options.pop(name) for name in ("input", "context", "artifact", "trace") if name in options}
        draft = Draft(AgentRequest(self.trace.input))
        draft.add(AgentResponse(self.output, artifacts=self.artifacts, truncated=self.truncated), whole=True)
        return draft.check(Checker(rules, **options).review(**{"trace": self.trace, **given}), unwrap=unwrap)

    def tool_was_called(self, name: str) -> bool:
        """Whether the tool was called, even if the call failed.

        Args:
            name: The tool.
        """
        return self._answer(tool_called("tool_was_called", name))

    def tool_not_called(self, name: str) -> bool:
        """Whether the tool was never called.

        Args:
            name: The tool.
        """
        return self._answer(tool_not_called("tool_not_called", name))

    def tool_called_with(self, name: str, arguments: Mapping[str, Any] | None = None, /, **named: Any) -> bool:
        """Whether some call had these arguments. It may have had others too.

        Args:
            name: The tool.
            arguments: The values to look for, by name.
            named: More of them, as keywords.
        """
        return self._answer(_called_with(name, arguments, named))

    def tool_called_before(self, first: str, second: str) -> bool:
        """Whether both were called, and `first` before any call of `second`.

        Args:
            first: The tool that has to come first.
            second: The tool that has to follow it.
        """
        return self._answer(tool_order("tool_called_before", [first, second]))

    def tool_call_count(self, name: str, n: int) -> bool:
        """Whether the tool was called exactly `n` times.

        Args:
            name: The tool.
            n: The number of calls.
        """
        return self._answer(tool_call_count("tool_call_count", name, n, n))

    def output_contains(self, text: str) -> bool:
        """Whether the output has exactly this text, in this letter case.

        Args:
            text: The text to look for.
        """
        return self._answer(_contains(text))

    def output_matches(self, pattern: str | re.Pattern[str]) -> bool:
        """Whether a regular expression, in RE2 syntax, matches anywhere in the output.

        Args:
            pattern: The regular expression.
        """
        return self._answer(_matches(pattern))

    def assert_passes(self, rules: Rules, **options: Any) -> None:
        """Raise `AssertionError` unless this run passes `rules`.

        Args:
            rules: A pack from `load_pack`, a rubric, a rule or a list of rules.
            options: Those of `rulewright.check`.
        """
        __tracebackhide__ = True
        if not (verdict := self.check(rules, **options)):
            raise self._failure(verdict)

    def assert_tool_was_called(self, name: str) -> None:
        """Raise `AssertionError`, with the whole run, unless `tool_was_called` is true.

        Args:
            name: The tool.
        """
        __tracebackhide__ = True
        self._require(tool_called("tool_was_called", name))

    def assert_tool_not_called(self, name: str) -> None:
        """Raise `AssertionError`, with the whole run, unless `tool_not_called` is true.

        Args:
            name: The tool.
        """
        __tracebackhide__ = True
        self._require(tool_not_called("tool_not_called", name))

    def assert_tool_called_with(self, name: str, arguments: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        """Raise `AssertionError`, with the whole run, unless `tool_called_with` is true.

        Args:
            name: The tool.
            arguments: The values to look for, by name.
            named: More of them, as keywords.
        """
        __tracebackhide__ = True
        self._require(_called_with(name, arguments, named))

    def assert_tool_called_before(self, first: str, second: str) -> None:
        """Raise `AssertionError`, with the whole run, unless `tool_called_before` is true.

        Args:
            first: The tool that has to come first.
            second: The tool that has to follow it.
        """
        __tracebackhide__ = True
        self._require(tool_order("tool_called_before", [first, second]))

    def assert_tool_call_count(self, name: str, n: int) -> None:
        """Raise `AssertionError`, with the whole run, unless `tool_call_count` is true.

        Args:
            name: The tool.
            n: The number of calls.
        """
        __tracebackhide__ = True
        self._require(tool_call_count("tool_call_count", name, n, n))

    def assert_output_contains(self, text: str) -> None:
        """Raise `AssertionError`, with the whole run, unless `output_contains` is true.

        Args:
            text: The text to look for.
        """
        __tracebackhide__ = True
        if not self._answer(rule := _contains(text)):
            raise self._failure(self._verdict(rule), f'fail output_contains: The output does not contain "{text}".')

    def assert_output_matches(self, pattern: str | re.Pattern[str]) -> None:
        """Raise `AssertionError`, with the whole run, unless `output_matches` is true.

        Args:
            pattern: The regular expression.
        """
        __tracebackhide__ = True
        self._require(_matches(pattern))

    def __repr__(self) -> str:
        calls = ", ".join(f"{call.name}({written(call.arguments)})" for call in self.tool_calls)
        return masked_run(f"<AgentResult: {calls or 'no calls'}; output {self.output!r}>", self.trace)

    def __str__(self) -> str:
        return trajectory(self.trace, self.output)

    def _verdict(self, rule: Rule) -> Verdict:
        return check(self.output, rule, input=self.trace.input, trace=self.trace)

    def _answer(self, rule: Rule) -> bool:
        """A question that cannot be decided raises, because `assert not ...` would pass on False."""
        __tracebackhide__ = True
        verdict = self._verdict(rule)
        (result,) = verdict.results
        if result.status not in ("pass", "fail") or any(each.label in _UNREADABLE for each in result.findings):
            raise self._failure(verdict)
        return verdict.passed

    def _require(self, rule: Rule) -> None:
        __tracebackhide__ = True
        if not (verdict := self._verdict(rule)):
            raise self._failure(verdict)

    def _failure(self, verdict: Verdict, what: str = "") -> "RulesNotMet":
        what = what or "\n".join(verdict.details())
        error = RulesNotMet(masked_run(f"{what}\n\n{self}", self.trace))
        error.verdict = verdict
        return error


class RulesNotMet(AssertionError):
    verdict: Verdict


def trajectory(trace: Trace, output: str | None) -> str:
    """Every step in full, numbered as findings number them."""
    lines = ["Trajectory:"]
    for index, step in enumerate(trace.steps):
        lines.append(f"{index:>3} {step.kind:<6}{textwrap.indent(_described(step), ' ' * 10).strip()}".rstrip())
    return "\n".join(lines if output is None else [*lines, f"Output: {output or '(empty)'}"])


def masked_run(text: str, trace: Trace) -> str:
    """A text that quotes the run, as it may stand in the log of a CI job."""
    return mask_quotation(text, [[step.arguments, step.result] for step in trace.tool_calls])


def _described(step: Step) -> str:
    if step.kind == "tool":
        outcome = f"raised {step.error}" if step.error else f"-> {written(step.result)}"
        return f"{step.name}({written(step.arguments)}) {outcome}"
    return ": ".join(part for part in (step.name, step.text, step.error) if part)


def _called_with(name: str, arguments: Mapping[str, Any] | None, named: Mapping[str, Any]) -> Rule:
    if not isinstance(arguments, Mapping | None) or not (arguments or named):
        hint = "Give a dict or keywords; or, for any call, use tool_was_called."
        raise RulewrightError("tool_called_with needs arguments to look for.", code="testing.assertion", hint=hint)
    return tool_called("tool_called_with", name, snapshot({**(arguments or {}), **named}))


def _contains(text: str) -> Rule:
    if not isinstance(text, str) or not text:
        raise RulewrightError(f"output_contains needs some text, not {text!r}.", code="testing.assertion")
    return regex("output_contains", re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text))


def _matches(pattern: str | re.Pattern[str]) -> Rule:
    if isinstance(pattern, re.Pattern):
        letters = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}
        pattern = "".join(f"(?{letter})" for flag, letter in letters.items() if pattern.flags & flag) + pattern.pattern
    return regex("output_matches", pattern)
