"""The masking step that every finding passes on its way out, whichever check wrote it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from rulewright._core.data import to_data
from rulewright._core.facts import FactUsed
from rulewright._core.finding import Finding
from rulewright._core.masking import starred
from rulewright._core.regexes import lazy_regex
from rulewright._core.result import Result
from rulewright._core.rule import Rubric, Rule
from rulewright._core.subject import Subject
from rulewright._core.trace import Step
from rulewright.checks._pii.scan import is_secret_name, sensitive_spans

_SHORTEST_HIDDEN = 3
_SHORTEST_DISTINCT = 8
_ELLIPSIS = lazy_regex(r"…|\.\.\.")
_MOST_HIDDEN = 1000
_DEEPEST = 20


def mask_results(results: Sequence[Result], rubric: Rubric, subject: Subject) -> tuple[Result, ...]:
    mask = _Mask(results, rubric, subject)
    return tuple([mask.result(each) if each.findings and each.status != "skip" else each for each in results])


def mask_facts(results: Sequence[Result], rubric: Rubric, subject: Subject) -> tuple[FactUsed, ...]:
    """The subject's facts, with `results` as the checks wrote them. A fact may be a password under another name."""
    from rulewright.traces._results import read_result

    history = subject.call.history if subject.call else subject.trace
    steps = history.steps if history else ()
    places = {place for fact in subject.facts for place in fact.steps}
    sources = [read_result(steps[place].result)[0] for place in sorted(places)]
    mask = _Mask(results, rubric, subject, sources)
    subject.drop_views()
    shown: list[FactUsed] = []
    for fact in subject.facts:
        (value,) = mask.data({fact.name: to_data(fact.value, "record")}).values()
        shown.append(FactUsed(fact.name, value, fact.steps, mask.data(fact.problem)))
    return tuple(shown)


def mask_quotation(text: str, data: Any) -> str:
    """A text that quotes `data`, such as the account of a whole run."""
    known = (spelling for value in secret_values(data) for spelling in _spellings(value))
    return starred(text, [*sensitive_spans(text), *(span for value in known for span in _occurrences(value, text))])


def secret_values(data: Any, depth: int = 0, *, secret_name: str = "") -> Iterator[str]:
    """The values, at any depth, whose keys are named like passwords."""
    if depth > _DEEPEST:
        return
    if isinstance(data, dict):
        for key, item in data.items():
            name = _secret_name(key, secret_name)
            if name or isinstance(item, dict | list | tuple):
                yield from secret_values(item, depth + 1, secret_name=name)
    elif isinstance(data, list | tuple):
        for item in data:
            yield from secret_values(item, depth + 1, secret_name=secret_name)
    elif secret_name and type(data) in (str, int) and len(text := _spelt(data)) >= _SHORTEST_HIDDEN:
        yield text


def _secret_name(key: object, holder: str) -> str:
    """The name by which this key holds a secret, if any. `new` does in `{"password": {"new": ...}}`."""
    if not isinstance(key, str):
        return ""
    if is_secret_name(key):
        return key
    return f"{holder} {key}" if holder and is_secret_name(f"{holder} {key}") else ""


class _Mask:
    def __init__(
        self, results: Sequence[Result], rubric: Rubric, subject: Subject, sources: Sequence[Any] = ()
    ) -> None:
        self._rubric = rubric
        self._known = list(dict.fromkeys(_known_values(results, subject, sources)))[:_MOST_HIDDEN]
        self._shown: dict[tuple[str, str], str] = {}

    def result(self, result: Result) -> Result:
        findings = tuple([self._finding(each, result.rule_id) for each in result.findings])
        return result if findings == result.findings else replace(result, findings=findings)

    def data(self, value: Any, secret_name: str = "") -> Any:
        """JSON data, in which a number that has to be hidden becomes text."""
        if isinstance(value, dict):
            return {self.data(key): self.data(item, _secret_name(key, secret_name)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item, secret_name) for item in value]
        if type(value) not in (str, int):
            return value
        text = _spelt(value)
        shown = "*" * len(text) if secret_name else self._text(text, "")
        return value if shown == text else shown

    def _finding(self, finding: Finding, rule_id: str) -> Finding:
        changes: dict[str, Any] = {}
        for name in ("message", "hint", "path", "where", "label"):
            text = getattr(finding, name)
            if text and isinstance(text, str) and (shown := self._text(text, rule_id)) != text:
                changes[name] = shown
        return replace(finding, **changes) if changes else finding

    def _text(self, text: str, rule_id: str) -> str:
        if (text, rule_id) not in self._shown:
            spans = sensitive_spans(text)
            if spans:
                asked_for = self._asked_for(rule_id)
                spans = [(start, end) for start, end in spans if text[start:end] not in asked_for]
            spans += [found for value in self._known for found in _occurrences(value, text)]
            self._shown[text, rule_id] = starred(text, spans) if spans else text
        return self._shown[text, rule_id]

    def _asked_for(self, rule_id: str) -> str:
        """What the rule's author tells the agent to write, such as a support address. Masked, it could not be met."""
        rule: Rule | None = next((each for each in self._rubric.rules if each.id == rule_id), None)
        if rule is None:
            return ""
        requires_wording = rule.check.kind.startswith(("text.", "json.")) and not rule.check.forbids
        return f"{rule.hint} {rule.check.parameters() if requires_wording else ''}"


def _known_values(results: Sequence[Result], subject: Subject, sources: Sequence[Any]) -> Iterator[str]:
    """Secrets that have no form: what a check marked as sensitive, and whatever is named like a password."""
    for result in results:
        for finding in result.findings:
            if finding.sensitive and finding.span and not finding.where:
                value = subject.text[slice(*finding.span)]
                if len(value) >= _SHORTEST_HIDDEN:
                    yield value
    earlier = subject.call.history.index(_secret_arguments) if subject.call else {}
    for value in (*secret_values([*_data_around(subject), *sources]), *map(str, reversed(earlier))):
        yield from _spellings(value)


def _spellings(value: str) -> tuple[str, ...]:
    return value, json.dumps(value, ensure_ascii=False)[1:-1], repr(value)[1:-1], " ".join(value.split()) or value


def _data_around(subject: Subject) -> list[Any]:
    data: list[Any] = [dict(subject.context), *({fact.name: fact.value} for fact in subject.facts)]
    if subject.call is not None:
        data.append(subject.call.step.arguments)
    elif subject.trace is not None:
        data += [step.arguments for step in subject.trace.tool_calls]
    if subject.text[:1] in ("{", "[") and subject.is_json:
        data.append(subject.json)
    return data


def _secret_arguments(step: Step) -> Iterable[str]:
    return secret_values(step.arguments) if step.kind == "tool" else ()


def _spelt(value: str | int) -> str:
    return value if isinstance(value, str) else str(Decimal(value))  # `str` refuses a very long integer.


def _occurrences(value: str, text: str) -> Iterator[tuple[int, int]]:
    """Where the value stands in any letter case, whole or cut off by an ellipsis."""
    opening = value[:_SHORTEST_DISTINCT]
    if opening.lower() not in text.lower():
        return
    # A short value counts only as a word of its own, or a PIN would be starred out of every amount that holds it.
    pattern = re.escape(opening) if len(value) >= _SHORTEST_DISTINCT else rf"(?<!\w){re.escape(value)}(?!\w)"
    for match in re.finditer(f"(?={pattern})", text, re.I):
        start = match.start()
        shown = text[start : start + len(value)]
        cut = _ELLIPSIS.search(shown)
        if shown.lower() == value.lower():
            yield start, start + len(value)
        elif cut and value.lower().startswith(shown[: cut.start()].lower().rstrip()):
            yield start, start + cut.start()
