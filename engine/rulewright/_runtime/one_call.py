"""Deciding the rules about one tool call or its result. A live gate and a finished log both come here."""

from dataclasses import replace
from typing import Any, cast

from rulewright._core import strictjson
from rulewright._core.data import holds_opaque, to_data, to_text
from rulewright._core.finding import Abstain, Finding, Reject
from rulewright._core.history import Call, Past, tool_matcher
from rulewright._core.rule import Rubric, Rule
from rulewright._core.subject import Subject
from rulewright._core.trace import Step, Trace
from rulewright._runtime.rule_runner import Results, decide_all, result_of, unfit
from rulewright._runtime.targets import Target, targets


def call_subject(around: Subject, call: Call) -> Subject:
    """The subject of a call: its arguments, and only what came before it."""
    arguments = call.step.arguments
    subject = around.with_text("") if arguments is None else around.with_json(arguments)
    subject.stand_alone()
    subject.about = "call"
    subject.call = call
    subject.artifacts = subject.extractions = ()
    whole = around.trace or Trace()
    subject.trace = Trace(id=whole.id, steps=cast(tuple[Step, ...], Past(call)), context=whole.context)
    # A log's input may be something that the user said later.
    said = next(call.earlier(call.history.of_kind("user")), None)
    subject.input = around.input if said is None else call.history.steps[said].text
    return subject


def rules_for(rubric: Rubric, tool: str, *, results: bool = False) -> list[Rule]:
    """The rules that read this tool's calls, or else its results."""
    return [
        rule
        for rule in rubric.on_calls
        if (rule.scope == "results") is results and tool_matcher(rule.watched_tools or ())(tool)
    ]


def decide_call(rules: list[Rule], rubric: Rubric, subject: Subject) -> Results:
    results: Results = {}
    if too_odd := unfit(subject.text):
        return {rule.id: result_of(rule, "fail", [too_odd]) for rule in rules}
    decide_all(rules, rubric, subject, results, select=_arguments)
    return results


def decide_result(rules: list[Rule], rubric: Rubric, about_call: Subject) -> Results:
    """A ban reads an error too. A requirement is about what the tool returns when it works."""
    from rulewright.traces._results import read_result

    step = cast(Call, about_call.call).step
    data, error = read_result(step.result)
    if step.error or error:
        rules = [rule for rule in rules if rule.check.forbids and rule.at is None]
    subject = about_call.with_json(to_data(data, "record"))
    subject.about = "result"
    if too_odd := unfit(subject.text):
        return {rule.id: result_of(rule, "fail", [too_odd]) for rule in rules}
    results: Results = {}
    decide_all(rules, rubric, subject, results, select=_result)
    subject.drop_views()
    return results


def is_guarded(rules: list[Rule], results: Results, tool: str) -> bool:
    """Whether a blocking rule that names this tool applied."""
    for rule in rules:
        named = rule.tool or rule.check.named_tools
        if named and rule.severity == "error" and results[rule.id].status != "skip" and tool_matcher(named)(tool):
            return True
    return False


def not_an_object(step: Step) -> Finding:
    """Why these arguments cannot be read."""
    message = f"The arguments of {step.name} are not a JSON object."
    if isinstance(step.arguments, str):
        try:
            strictjson.parse(step.arguments)
        except Reject as bad:
            message = f"{message} {bad.finding.message}"
    return Finding(message, "Send one complete JSON object.", label="syntax")


def _arguments(rule: Rule, subject: Subject) -> list[Target]:
    step = cast(Call, subject.call).step
    if rule.tool is not None or rule.check.reads_arguments:
        if step.arguments is None:
            raise Abstain(f"The log does not have the arguments of {step.name}.")
        if not isinstance(step.arguments, dict):
            raise Reject(not_an_object(step))
        if "$opaque" in subject.text:
            _require_readable(rule, step)
    return targets(rule, subject)


def _require_readable(rule: Rule, step: Step) -> None:
    """A recorded connection must not stop a rule about the amount beside it, and must not pass one about itself."""
    reads_all = rule.at is None and rule.check.forbids
    definition = f"{rule.at} {rule.check.parameters()}"
    for name, value in step.arguments.items():
        if holds_opaque({name: value}) and (reads_all or name in definition or name == "$opaque"):
            raise Abstain(f'The argument "{name}" of {step.name} is not data, so it was not recorded.')


def _result(rule: Rule, subject: Subject) -> list[Target]:
    step = cast(Call, subject.call).step
    if "$opaque" in subject.text and holds_opaque(subject.json):
        raise Abstain(f"What {step.name} returned is not data, so it was not recorded.")
    found = targets(rule, subject)
    if not rule.check.forbids or rule.at is not None:
        return found
    # The model may be shown the wrapper too, with whatever it holds beside the data.
    wrappers = (to_text(to_data(each, "record")) for each in (step.result, step.error) if each is not None)
    unread = [text for text in dict.fromkeys(wrappers) if not _is_same(text, subject)]
    return found + [Target(subject.with_text(text), _without_span) for text in unread]


def _is_same(text: str, subject: Subject) -> bool:
    other = subject.with_text(text)
    parsed: Any = other.json if other.is_json else text
    return text == subject.text or bool(parsed == subject.json)


def _without_span(finding: Finding) -> Finding:
    return replace(finding, span=None)
