"""What a judge provider is asked and what it answers.

A provider is a class that is built from the `JudgeConfig`, and called with a list of Questions to give a Ruling.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

from rulewright._core.agent import Usage
from rulewright._core.errors import RulewrightError

if TYPE_CHECKING:
    from rulewright.llm._judge_session import JudgeConfig


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    """Does `candidate` meet `criteria`? Only the criteria come from the rule's author; the rest is untrusted data.

    Attributes:
        id: Unique within one call.
        rule_id: The rule that asks.
        criteria: What the text has to meet, in plain words.
        candidate: The text that is being judged.
        task: What the agent was asked: text, or JSON.
        context: The parts of the context that the rule names, as JSON.

    Example:
        from rulewright.llm import Question

        question = Question(criteria="The reply is polite.", candidate="Thank you for waiting.")
    """

    id: str = field(default="", compare=False)
    rule_id: str = field(default="", compare=False)
    criteria: str
    candidate: str
    task: str | None = None
    context: str | None = None


@dataclass(frozen=True, slots=True)
class Answer:
    """A judge's answer to one question.

    Attributes:
        passed: Whether the candidate meets the criteria, or None if the judge cannot say.
        reason: Why it does not, or why there is no answer.
        quote: The words of the candidate that are at fault. A failure counts only with a quote.

    Example:
        from rulewright.llm import Answer

        answer = Answer(False, "It blames the customer.", quote="You should have ordered sooner")
    """

    passed: bool | None
    reason: str = ""
    quote: str = ""


@dataclass(frozen=True, slots=True)
class Ruling:
    """What a judge's provider returns for a list of questions.

    Attributes:
        answers: The answers by question id. A question that has none abstains.
        prompt_tokens: The tokens that the model read.
        completion_tokens: The tokens that the model wrote.
        usage: Whether the counts are `reported`, `incomplete` or `estimated`.
        model: The model that answered.
        prompt: What was sent. Only its digest is kept, and the reply's.
        reply: What came back.
        constraints: Which response format the server accepted, and which it refused.

    Example:
        from rulewright.llm import Answer, Ruling

        def lenient(questions):
            return Ruling({question.id: Answer(True) for question in questions})
    """

    answers: Mapping[str, Answer]
    _: KW_ONLY
    prompt_tokens: int = 0
    completion_tokens: int = 0
    usage: Usage = "reported"
    model: str | None = None
    prompt: str | None = None
    reply: str | None = None
    constraints: Mapping[str, Any] | None = None


class FixedJudge:
    """Answers from a table of rule id to bool in the config's options, in place of a model. For tests."""

    def __init__(self, config: "JudgeConfig") -> None:
        self._table = config.options
        for rule_id, answer in self._table.items():
            if not isinstance(answer, bool):
                message = f'The fixed answer for "{rule_id}" must be true or false, not {answer!r}.'
                raise RulewrightError(message, code="judge.config")

    def __call__(self, questions: Sequence[Question]) -> Ruling:
        known = [each for each in questions if each.rule_id in self._table]
        return Ruling({each.id: Answer(self._table[each.rule_id], quote=each.candidate) for each in known})
