"""Making rules and rubrics."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Literal, cast

from rulewright._core.check import Check
from rulewright._core.dataclass import dataclass
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.finding import Finding
from rulewright._core.parameters import bind
from rulewright._core.rule import Rubric, Rule, RuleOptions
from rulewright._core.subject import Subject
from rulewright._core.trace import Evidence

if TYPE_CHECKING:
    from rulewright._core.references import Feed
    from rulewright._host.host import Host
    from rulewright.checks._expressions.expression import Facts

Rules = Rubric | Rule | Sequence[Rule]

_OPTIONS = tuple(RuleOptions.__annotations__)


@dataclass(frozen=True)
class FunctionCheck(Check):
    """A caller's function of the Subject, which returns a bool or yields Findings."""

    kind = "function"
    function: Any

    @property
    def evidence_read(self) -> tuple[Evidence, ...]:
        return ("replies", "calls", "results")  # There is no telling what it reads.

    def run(self, subject: Subject) -> Iterator[Finding]:
        answer = self.function(subject)
        if answer is False:
            summary = (self.function.__doc__ or "").strip().partition("\n")[0] if _is_function(self.function) else ""
            yield Finding(f"This rule is not met: {summary}" if summary else "This rule is not met.")
        elif isinstance(answer, Iterator | list | tuple):
            yield from answer
        elif answer is not True:
            if hasattr(answer, "__await__") and hasattr(answer, "close"):
                answer.close()
            raise TypeError(f"a rule's function must return a bool or yield Findings, not {type(answer).__name__}")


def rule(id: str, check: str | Check | Callable[[Subject], bool | Iterable[Finding]], /, **params: Any) -> Rule:
    """Make a rule.

    Args:
        id: The name under which its result is reported.
        check: A kind such as "text.word_count", a `Check`, or a function of the `Subject` that returns a bool or yields
            `Finding`s.
        params: The kind's parameters, and the options of any rule: `severity`, `hint`, `message`, `at`, `when`,
            `on_fail`, `scope`, `after`, `description` and `tool`.

    Example:
        from rulewright import rule

        short = rule("short", "text.word_count", maximum=70)
        polite = rule("polite", lambda subject: "thank" in subject.text.lower(), hint="Thank the customer.")
    """
    options: Any = {name: params.pop(name) for name in _OPTIONS if name in params}
    try:
        if isinstance(check, str) or (isinstance(check, type) and issubclass(check, Check)):
            cls = check_class(check) if isinstance(check, str) else check
            # A plugin's check may have a parameter of the same name as one of these options.
            own = {each.name for each in fields(cls)} & {"message", "facts"} & options.keys()
            params |= {name: options.pop(name) for name in own}
            check = build_check(cls, params, options)
            params = {}
        elif callable(check):
            check = FunctionCheck(check)
        if not isinstance(check, Check):
            raise RulewrightError(f"A check is a kind, a Check or a function, not {check!r}.", code="rule.check")
        if params:
            message = f'"{next(iter(params))}" is no option of a rule, and this check is already built.'
            raise RulewrightError(message, code="rule.option", hint=suggest(next(iter(params)), _OPTIONS))
        built = Rule(id, check, **options)
    except RulewrightError as error:
        error.where = error.where or f'rule "{id}"'
        raise
    compile_selectors(built)
    # A rule about calls may name facts that only its rubric will give it.
    return built if built.about_calls else in_scope(built)


def check_class(kind: str, host: "Host | None" = None) -> type[Check]:
    from rulewright._host.host import default_host

    cls = (host or default_host()).load("checks", kind)
    if not (isinstance(cls, type) and issubclass(cls, Check)):
        raise RulewrightError(f'What is registered as "{kind}" is not a subclass of Check.', code="plugin.broken")
    return cls


def build_check(cls: type[Check], params: Mapping[str, Any], options: dict[str, Any]) -> Check:
    """Build a check. One that has a `tool` parameter of its own takes it out of the rule's `options`."""
    has_own_tool = any(field.name == "tool" for field in fields(cls))
    if has_own_tool and "tool" not in params and options.get("tool") is not None:
        params = {**params, "tool": options.pop("tool")}
    return cls(**bind(cls, cls.kind, params))


def rubric(
    name: str,
    *rules: Rule,
    version: str = "1",
    references: "Sequence[Feed]" = (),
    facts: Mapping[str, Any] | None = None,
) -> Rubric:
    """Name a list of rules.

    Args:
        name: What verdicts, reports and receipts call it.
        rules: One or more rules, each with an id of its own.
        version: The version that is recorded with the name.
        references: The feeds that the rules read.
        facts: Named expressions that the rules' expressions can read.

    Example:
        from rulewright import rubric
        from rulewright.checks import pii_free, word_count

        rules = rubric("reply", word_count(maximum=70), pii_free())
    """
    if not isinstance(name, str) or not name.strip():
        raise RulewrightError("A rubric's first argument is its name.", code="rubric.name")
    where = f'rubric "{name}"'
    if not rules:
        raise RulewrightError("It has no rules, so it would pass anything.", code="rubric.empty", where=where)
    shared = None
    if facts is not None:
        from rulewright.checks._expressions.scopes import checked_facts

        shared = checked_facts(facts)
    earlier: dict[str, Rule] = {}
    for each in rules:
        if not isinstance(each, Rule):
            hint = "Make one with rule(id, ...), and unpack a list with *."
            raise RulewrightError(f"A {type(each).__name__} is not a rule.", code="rubric.rule", where=where, hint=hint)
        if each.id in earlier:
            raise RulewrightError(f'Two rules have the id "{each.id}".', code="rubric.duplicate-id", where=where)
        for needed in each.after:
            if needed not in earlier:
                message = f'"{each.id}" comes after "{needed}", which is not an earlier rule.'
                raise RulewrightError(message, code="rubric.after", where=where, hint=suggest(needed, earlier))
        compile_selectors(each)
        earlier[each.id] = in_scope(each, shared)
    rules = tuple(earlier.values())
    if references:
        from rulewright.feeds._declared import require_feeds

        require_feeds(references)
    needs = _prerequisites(rules)
    return Rubric(
        name=name,
        rules=rules,
        version=str(version),
        order=_in_running_order(earlier, needs, where),
        needs=needs,
        expects=_expected_format(rules),
        references=tuple(references),
    )


def as_rubric(rules: Rules) -> Rubric:
    if isinstance(rules, Rubric):
        return rules
    if isinstance(rules, Rule):
        return rubric("rules", rules)
    if isinstance(rules, list | tuple):
        return rubric("rules", *rules)
    hint = "For a pack, pass load_pack(name)." if isinstance(rules, str) else "Make one with rubric(name, ...)."
    raise RulewrightError(f"Expected a rubric or rules, not {type(rules).__name__}.", code="rubric.type", hint=hint)


def compile_selectors(each: Rule) -> None:
    """Refuse a bad `at`, `tool` or `when` now, not at the first reply."""
    try:
        if each.at is not None:
            from rulewright._core.paths import compile_path

            compile_path(each.at)
            if each.scope not in (None, "reply", "results"):
                raise RulewrightError(f'"at" selects from the reply, so the scope cannot be "{each.scope}".')
        if each.check.about_calls and (each.tool is not None or each.at is not None or each.scope == "results"):
            hint = "Name its tools in the check's own parameters, if it has any."
            message = f'{each.check.kind} reads the calls itself, so it takes no further "tool", "at" or results.'
            raise RulewrightError(message, code="rule.option", hint=hint)
        if each.tool is not None and each.scope not in (None, "results"):
            message = f'A rule with "tool" reads calls or their results, so its scope cannot be "{each.scope}".'
            raise RulewrightError(message, code="rule.option")
        if not (each.when is None or callable(each.when) or isinstance(each.when, str)):
            raise RulewrightError(f'"when" is an expression or a function, not {each.when!r}.', code="rule.when")
    except RulewrightError as error:
        error.where = error.where or f'rule "{each.id}"'
        raise


def in_scope(each: Rule, facts: "Facts | None" = None) -> Rule:
    """The rule with the names in its expressions resolved, to its own facts or to these. Refuses an unknown one."""
    has_expression = hasattr(each.check, "with_facts") or isinstance(each.when, str) or each.message is not None
    if not has_expression and each.facts is None:
        return each
    from rulewright.checks._expressions.scopes import resolved

    return resolved(each, facts)


def condition(each: Rule) -> Callable[[Subject], object]:
    """A rule's `when`, as a function."""
    if not isinstance(each.when, str):
        return cast(Callable[[Subject], object], each.when)
    from rulewright.checks._expressions.conditions import compile_condition

    return compile_condition(each.when, each.facts)


def _prerequisites(rules: Sequence[Rule]) -> dict[str, tuple[str, ...]]:
    """A rule builds on those of certain kinds that read the same text, and one with `at` on the JSON being valid."""
    alike: dict[tuple[object, ...], list[int]] = {}
    for index, each in enumerate(rules):
        alike.setdefault((each.check.kind, each.at, each.scope, each.tool), []).append(index)
    needs = {}
    for index, each in enumerate(rules):
        wanted = [(kind, each.at, each.scope, each.tool) for kind in each.check.builds_on]
        if each.at is not None:
            wanted.append(("json.valid", None, "results" if each.scope == "results" else None, each.tool))
        others = sorted(other for key in wanted for other in alike.get(key, ()) if other != index)
        if others or each.after:
            needs[each.id] = (*each.after, *(rules[other].id for other in others))
    return needs


def _in_running_order(rules: dict[str, Rule], needs: dict[str, tuple[str, ...]], where: str) -> tuple[Rule, ...]:
    if not needs:
        return tuple(rules.values())
    from graphlib import CycleError, TopologicalSorter

    for id, needed in needs.items():
        if any(rules[other].check.judged for other in needed):
            raise RulewrightError(f'"{id}" cannot build on a judged rule: those run last.', where=where)
    try:
        ids = list(TopologicalSorter({id: needs.get(id, ()) for id in rules}).static_order())
    except CycleError as error:
        circle = ", ".join(error.args[1])
        raise RulewrightError(f"These rules build on each other: {circle}.", code="rubric.after", where=where) from None
    return tuple(rules[id] for id in ids)


def binds_reply(each: Rule) -> bool:
    """Whether every reply has to meet this rule."""
    return each.when is None and each.severity == "error" and each.scope in (None, "reply") and each.tool is None


def _expected_format(rules: Sequence[Rule]) -> Literal["json", "sql"] | None:
    formats: set[Literal["json", "sql"] | None] = {
        "json" if each.at else each.check.expects for each in rules if binds_reply(each)
    }
    formats.discard(None)
    return formats.pop() if len(formats) == 1 else None


def _is_function(value: object) -> bool:
    return hasattr(value, "__code__")
