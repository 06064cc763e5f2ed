"""A criterion in plain words, put to the judge."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

from rulewright._core.check import Check
from rulewright._core.finding import Abstain, Finding
from rulewright._core.parameters import Text, bad_parameter, doc
from rulewright._core.subject import Subject

_LONGEST_REASON = 400
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")
_WORD = re.compile(r"\S+")


@dataclass(frozen=True, kw_only=True)
class JudgedCriteria(Check):
    """Ask a model whether the text meets a criterion, once every other rule has passed.

    It needs a judge, and abstains without one. A failure counts only if the judge quotes the text.
    """

    kind = "judge"
    example = {"criteria": "The reply is polite."}
    judged = True
    criteria: Annotated[Text, doc("What a good text does, as a statement that is true or false of it.")]
    mode: Annotated[
        Literal["retry", "escalate"] | None,
        doc("Whether a failure sends feedback or stops the loop. By default, the judge's own mode."),
    ] = None
    context: Annotated[tuple[Text, ...], doc("Keys of the context that the judge sees. It sees no others.")] = ()

    def validate(self) -> None:
        if not self.criteria.strip():
            raise bad_parameter("The criteria are blank.")

    def run(self, subject: Subject) -> Iterator[Finding]:
        if subject.judge is None:
            raise Abstain("This rule needs a judge. Pass judge=JudgeConfig(model=...), or --judge-model.")
        answer = subject.judge.answer(self, subject)
        reason = " ".join(answer.reason.split())
        if not isinstance(answer.passed, bool):
            raise Abstain(f"The judge gave no verdict. {reason}".strip())
        span = _find(answer.quote, subject.text)
        if span is None and answer.quote.strip():
            raise Abstain("The judge's verdict does not count: its quote is not in the text.")
        if answer.passed:
            return
        if span is None and subject.text.strip():
            raise Abstain("The judge's verdict does not count: it failed the text without quoting it.")
        message = reason[:_LONGEST_REASON] or "The criterion is not met."
        yield Finding(message, f"Meet this criterion: {self.criteria}", label="judge", span=span, opinion=True)


def _find(quote: str, text: str) -> tuple[int, int] | None:
    """Where `quote` stands in `text`, whatever the white space, the style of quotation marks and those around it."""
    text = text.translate(_PLAIN_QUOTES)
    quote = " ".join(quote.translate(_PLAIN_QUOTES).split())
    squeezed = " ".join(text.split())
    for wording in (quote, quote.strip("\"'").strip()):
        if wording and (start := squeezed.find(wording)) >= 0:
            return _unsqueezed(text, start), _unsqueezed(text, start + len(wording) - 1) + 1
    return None


def _unsqueezed(text: str, index: int) -> int:
    for word in _WORD.finditer(text):
        if index < len(word[0]):
            break
        index -= len(word[0]) + 1
    return word.start() + index
