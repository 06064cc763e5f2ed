"""The judge of one call to `check` or `verify`: its set-up, the answers so far, and the record of its calls."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal

from rulewright._core.agent import Usage
from rulewright._core.data import to_text
from rulewright._core.errors import RulewrightError
from rulewright._core.files import digest
from rulewright._core.finding import Abstain
from rulewright._core.parameters import convert, parameter_types
from rulewright._core.rule import Rule
from rulewright._core.subject import Subject
from rulewright._core.values import plain_fields
from rulewright._host.host import Host, default_host
from rulewright.llm._judges import Answer, Question, Ruling
from rulewright.security._credentials import require_reference
from rulewright.traces._recorder import NOWHERE, place

Mode = Literal["retry", "escalate"]


@dataclass(frozen=True)
class JudgeConfig:
    """Who decides the `judge` rules.

    Attributes:
        model: The model's name on the server, with the same default as for `LLM`.
        base_url: The server, with the same default as for `LLM`.
        api_key_ref: Where the key is: `env:NAME` or `keyring:SERVICE/NAME`.
        mode: What a failure does to the loop, for rules that do not say: send feedback, or stop it.
        provider: A name from the `rulewright_judges` hook, or the provider's class.
        timeout: Seconds that the server may stay silent.
        max_retries: How often to repeat a request that failed for a passing reason.
        options: For the provider: more fields of the request, such as `max_tokens`, or the answers of `fixed`.

    Example:
        from rulewright import JudgeConfig

        judge = JudgeConfig("large", base_url="http://127.0.0.1:8080/v1", mode="escalate")
    """

    model: str | None = None
    _: KW_ONLY
    base_url: str | None = None
    api_key_ref: str | None = None
    mode: Mode = "retry"
    provider: str | Callable[["JudgeConfig"], Callable[[Sequence[Question]], Ruling]] = "openai"
    timeout: float = 120
    max_retries: int = 2
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.api_key_ref is not None:
            require_reference(self.api_key_ref)
        for name, annotation in parameter_types(JudgeConfig).items():
            object.__setattr__(self, name, convert(getattr(self, name), annotation, f'The "{name}" of JudgeConfig'))


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeCall:
    rules: tuple[str, ...]
    latency_seconds: float
    prompt_tokens: int
    completion_tokens: int
    usage: Usage
    prompt_digest: str
    reply_digest: str | None
    constraints: Mapping[str, Any] | None
    error: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeRecord:
    """The judge's calls. It holds digests, and none of the text."""

    provider: str
    model: str | None
    total_tokens: int
    latency_seconds: float
    calls: tuple[JudgeCall, ...]

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)


class JudgeSession:
    def __init__(self, config: JudgeConfig, host: Host | None) -> None:
        if not isinstance(config, JudgeConfig):
            message = f"judge must be a JudgeConfig, not {type(config).__name__}."
            raise RulewrightError(message, code="judge.config", hint="Pass judge=JudgeConfig(model=...).")
        self._config = config
        self._model = config.model
        provider = config.provider
        self._name = str(getattr(provider, "__name__", provider))
        self._provider = (provider if callable(provider) else (host or default_host()).load("judges", self._name))(
            config
        )
        self._answers: dict[Question, Answer] = {}
        self._calls: list[JudgeCall] = []

    @property
    def total_tokens(self) -> int:
        return sum(call.prompt_tokens + call.completion_tokens for call in self._calls)

    def ask(self, questions: Sequence[tuple[Rule, Subject]]) -> None:
        """Put all the questions that have not been asked yet in one call."""
        new: dict[Question, Question] = {}
        ids: set[str] = set()
        for rule, subject in questions:
            try:
                question = _question(rule.check, subject)
            except Abstain:
                continue  # The rule says so itself, when it looks for its answer.
            if question not in self._answers and question not in new:
                id = rule.id
                while id in ids:
                    id += f"#{len(ids)}"
                ids.add(id)
                new[question] = replace(question, id=id, rule_id=rule.id)
        if new:
            self._call(list(new.values()))

    def answer(self, check: Any, subject: Subject) -> Answer:
        return self._answers.get(_question(check, subject), Answer(None, "It was not asked."))

    def escalates(self, rule: Rule) -> bool:
        return (getattr(rule.check, "mode", None) or self._config.mode) == "escalate"

    def record(self) -> JudgeRecord | None:
        if not self._calls:
            return None
        return JudgeRecord(
            provider=self._name,
            model=self._model,
            total_tokens=self.total_tokens,
            latency_seconds=round(sum(call.latency_seconds for call in self._calls), 6),
            calls=tuple(self._calls),
        )

    def _call(self, questions: list[Question]) -> None:
        start = time.perf_counter()
        error = None
        outside = place.set(NOWHERE)  # In the agent's trace, the judge's reply would be taken for its output.
        try:
            ruling = self._provider(questions)
        except RulewrightError as failure:
            ruling = Ruling({})
            error = str(failure)
        finally:
            place.reset(outside)
        if not isinstance(ruling, Ruling) or not all(isinstance(each, Answer) for each in ruling.answers.values()):
            raise TypeError(f'the judge "{self._name}" must return a Ruling of Answers')
        for each in questions:
            self._answers[each] = ruling.answers.get(each.id) or Answer(
                None, error or "Its reply has none for this rule."
            )
        self._model = ruling.model or self._model
        reply = ruling.answers if ruling.reply is None else ruling.reply
        call = JudgeCall(
            rules=tuple(dict.fromkeys(each.rule_id for each in questions)),
            latency_seconds=round(time.perf_counter() - start, 6),
            prompt_tokens=ruling.prompt_tokens,
            completion_tokens=ruling.completion_tokens,
            usage=ruling.usage,
            prompt_digest=_digest(questions if ruling.prompt is None else ruling.prompt),
            reply_digest=None if error else _digest(reply),
            constraints=ruling.constraints,
            error=error,
        )
        self._calls.append(call)


def _question(check: Any, subject: Subject) -> Question:
    names = getattr(check, "context", ())
    for name in names:
        if subject.context.get(name) is None:
            raise Abstain(f'The judge needs "{name}" from the context, and it is missing.')
    return Question(
        criteria=check.criteria,
        candidate=subject.text,
        task=None if subject.input is None else to_text(subject.input),
        context=to_text({name: subject.context[name] for name in names}) if names else None,
    )


def _digest(value: object) -> str:
    return digest(to_text(value).encode(errors="replace"))
