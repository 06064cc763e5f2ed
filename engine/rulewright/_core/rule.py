"""Rules and rubrics."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, field
from functools import cached_property
from typing import Annotated, Any, Literal, TypedDict

import msgspec

from rulewright._core.check import Check
from rulewright._core.dataclass import dataclass
from rulewright._core.errors import RulewrightError
from rulewright._core.parameters import Text, convert, parameter_types
from rulewright._core.subject import Subject

Severity = Literal["error", "warning"]
OnFail = Literal["deny", "approval"]
Tools = Annotated[tuple[Text, ...], msgspec.Meta(min_length=1)]
Scope = Literal["reply", "artifacts", "turns", "results"]


_FIRST_OPTIONS = ("severity", "hint", "at", "when", "on_fail", "scope", "after", "description")


class CommonOptions(TypedDict, total=False):
    """The options of a rule whose check has a `tool` parameter of its own."""

    severity: Severity
    hint: str | None
    at: str | None
    when: str | Callable[[Subject], bool] | None
    on_fail: OnFail
    scope: Scope | None
    after: Sequence[str]
    description: str | None
    message: str | None
    facts: Mapping[str, Any] | None


class RuleOptions(CommonOptions, total=False):
    """What any rule takes beside its check's parameters."""

    tool: str | Sequence[str] | None


@dataclass(frozen=True)
class Rule:
    """An id and a check, with where and when it applies and what a failure means."""

    id: str
    check: Check
    _: KW_ONLY
    severity: Severity = "error"
    hint: str | None = None
    at: str | None = None
    """A JSONPath: check these parts of a JSON output. No match is a failure."""
    when: Any = None
    """An expression, or a function of the Subject. The rule is skipped where it is false."""
    on_fail: OnFail = "deny"
    scope: Scope | None = None
    """Which texts to read. By default the reply; and the artifacts too if the check forbids or there is no reply."""
    after: Sequence[str] = ()
    """Ids of earlier rules that this one builds on."""
    description: str | None = None
    message: str | None = None
    """What a failure says, in place of the check's own words. It quotes values as `{order["total"]}`."""
    facts: Any = None
    """The named expressions that its `expr`, `when` and `message` may read. `rubric` adds its own to these."""
    tool: Tools | None = None
    """Names, or patterns such as `mcp__*__refund`: the rule reads the arguments of these tools' calls."""
    within: str | None = None
    """The start of `at`, for a rule of a mounted pack: the part there is the output to its `when` and its facts."""

    def __post_init__(self) -> None:
        if not isinstance(self.id, str) or not self.id.strip():
            raise RulewrightError(
                f"A rule's id must be a non-empty string, not {self.id!r}.", code="rule.id", hint="The id comes first."
            )
        for name in RuleOptions.__annotations__:
            if name == "facts":  # They are checked, and copied, when the rule's names are resolved.
                continue
            if getattr(self, name) is getattr(Rule, name):  # It was left at its default.
                continue
            what = f'The "{name}" of rule "{self.id}"'
            object.__setattr__(self, name, convert(getattr(self, name), parameter_types(Rule)[name], what))

    @cached_property
    def watched_tools(self) -> tuple[str, ...] | None:
        """The tools on each of whose calls or results it is decided; empty for all. None if it is not such a rule."""
        if self.tool is not None or self.scope == "results":
            return self.tool or ()
        return self.check.watched_tools

    @cached_property
    def decides_at_end(self) -> bool:
        """Whether it is decided once, on the reply or on the whole trace."""
        return self.tool is None and self.scope != "results" and self.check.decides_at_end

    @cached_property
    def is_plain(self) -> bool:
        """Whether it has no condition and selects nothing, so that it reads the whole of a reply."""
        return self.at is None and self.within is None and self.when is None and self.scope in (None, "reply")

    @property
    def about_calls(self) -> bool:
        return self.watched_tools is not None or self.check.about_calls

    @property
    def reads_reply(self) -> bool:
        return self.decides_at_end and self.check.reads_text

    @property
    def reads_every_turn(self) -> bool:
        """Whether, in a trace, it also reads what the assistant said before its last reply."""
        if not self.reads_reply or self.within is not None:
            return False
        return self.scope == "turns" or (self.scope is None and self.check.forbids)

    def options(self) -> dict[str, Any]:
        """Its options, for digests. Those that were added after the first release appear only where they are set."""
        values = {name: getattr(self, name) for name in RuleOptions.__annotations__}
        return {name: value for name, value in values.items() if value or name in _FIRST_OPTIONS}


@dataclass(frozen=True, kw_only=True, eq=False)
class Rubric:
    """A named, non-empty list of rules. It is immutable and safe to share between threads."""

    name: str
    rules: tuple[Rule, ...]
    version: str = "1"
    order: tuple[Rule, ...] = field(repr=False)
    """The rules in the order they run: each after those it builds on."""
    needs: Mapping[str, tuple[str, ...]] = field(repr=False)
    """For each rule that builds on others, their ids."""
    expects: Literal["json", "sql"] | None = None
    references: tuple[Any, ...] = ()
    """The feeds that the rules read."""
    extract: tuple[Any, ...] = ()
    sandbox: Any = None
    """The sandbox to use when the caller gives none."""
    digest: str | None = None
    """The manifest digest of the pack that this came from."""
    params: Mapping[str, Any] = field(default_factory=dict)
    """The values of that pack's parameters."""
    host: Any = field(default=None, repr=False)
    """The plugin host of that pack, if it has plugins of its own."""

    @cached_property
    def settings(self) -> frozenset[str]:
        """The keys of the context that its rules read as settings."""
        return frozenset(key for rule in self.rules for key in rule.check.settings)

    @cached_property
    def on_calls(self) -> tuple[Rule, ...]:
        """The rules that are decided for each call or result, in running order."""
        return tuple(rule for rule in self.order if rule.watched_tools is not None)

    @cached_property
    def at_end(self) -> tuple[Rule, ...]:
        """The rules that are decided once, in running order."""
        return tuple(rule for rule in self.order if rule.decides_at_end)
