"""The check that a local model finds each sentence supported by the source."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import msgspec

from rulewright._core.check import Check
from rulewright._core.finding import Finding
from rulewright._core.parameters import Text, doc
from rulewright._core.subject import Subject
from rulewright.checks._grounding import nli
from rulewright.checks._grounding.excerpts import is_private, quoted
from rulewright.checks._grounding.passages import Passages
from rulewright.checks._grounding.sources import grounding_source
from rulewright.checks._grounding.terms import terms
from rulewright.checks._reading import Span
from rulewright.checks._text.units import count_words, sentences

Probability = Annotated[float, msgspec.Meta(gt=0, lt=1)]

_THRESHOLD = 0.1
_MOST_WORDS = 120
_FEW_TERMS = 8
_CLAUSE_BREAK = re.compile(r"[,;:] |[()]|\b(?:and|but|which|who|while|because|plus|with|including)\b")
_PIECE = re.compile(rf"\S{{1,200}}(?:\s+\S{{1,200}}){{0,{_MOST_WORDS - 1}}}")
_HEADING = re.compile(r"\s*#{1,6} [^\n]*")
_COURTESY = re.compile(
    r"(?i)(?:(?:hi|hello|dear|thanks|thank you|sorry|sure|of course|certainly|(?:best|kind) regards)(?: \w+){0,2}"
    r"|(?:thanks|thank you) for(?: \w+){1,4}|(?:i am|i'm|we are|we're) sorry (?:for|about|to hear)(?: \w+){1,3}"
    r"|(?:please )?let (?:me|us) know if(?: \w+){1,8}|(?:i )?hope th\w+ helps|have a \w+ day)[.,!]*"
)


class Claim(NamedTuple):
    span: Span
    text: str
    passage: str
    scores: nli.Scores


def scored_claims(text: str, passages: Passages, model: str) -> list[Claim]:
    """Each statement in `text` with the model's view of it. Headings, questions and courtesies state nothing."""
    scorer = nli.load_model(model)
    spans = list(_statements(text))
    pairs = {claim: passages.nearest(claim) for start, end in spans for claim in [text[start:end]]}
    scores = dict(zip(pairs, scorer.score([(passage, claim) for claim, passage in pairs.items()]), strict=True))
    return [Claim(span, claim, pairs[claim], scores[claim]) for span in spans for claim in [text[span[0] : span[1]]]]


def _statements(text: str) -> Iterator[Span]:
    for start, end in sentences(text):
        if heading := _HEADING.match(text, start, end):
            start = heading.end()
        sentence = text[start:end].strip()
        if count_words(sentence) and not sentence.endswith("?") and not _COURTESY.fullmatch(sentence):
            # The model reads only so much, so a sentence that runs on is checked in pieces.
            yield from (piece.span() for piece in _PIECE.finditer(text, start, end))


def _is_telling(sentence: str, passages: Passages) -> bool:
    """Whether it is evidence against the sentence that the model cannot confirm it.

    A long sentence draws on more of the source than the model is shown, and it is often left unconfirmed though right.
    It counts only if one of its clauses is in words that the source does not use.
    """
    if len(terms(sentence)) <= _FEW_TERMS:
        return True
    for clause in map(terms, _CLAUSE_BREAK.split(sentence)):
        new = len(clause - passages.terms)
        if new == len(clause) > 1 or (new > 2 and 2 * new > len(clause)):
            return True
    return False


def _passages(subject: Subject, trust_input: bool) -> Passages:
    return Passages(subject.view(grounding_source, trust_input).texts)


@dataclass(frozen=True, kw_only=True)
class Entailment(Check):
    """Have a local NLI model check each sentence against the passages of the source nearest to it.

    It needs the `nli` extra. The source is the context, text or any JSON, and the results of the trace's tool
    calls. Without a source, the rule abstains.
    """

    kind = "grounding.entailment"
    positional = ("model",)
    model: Annotated[Text, doc("An NLI model: its name on the Hugging Face hub, or a folder.")] = nli.DEFAULT_MODEL
    threshold: Annotated[Probability, doc("The least probability of entailment. A contradiction never passes.")] = (
        _THRESHOLD
    )
    trust_input: Annotated[bool, doc("Also accept what follows from the user's own words.")] = False
    strict: Annotated[bool, doc("Also fail a long sentence in the source's words that the model cannot confirm.")] = (
        False
    )

    def run(self, subject: Subject) -> Iterator[Finding]:
        passages = subject.shared_view(_passages, self.trust_input)
        for claim in scored_claims(subject.text, passages, self.model):
            contradicted = claim.scores.contradicts
            is_confirmed = claim.scores.entailment >= self.threshold
            if contradicted or (not is_confirmed and (self.strict or _is_telling(claim.text, passages))):
                yield Finding(
                    f"The source {'contradicts' if contradicted else 'does not support'} {quoted(claim.text)} "
                    f"(entailment {claim.scores.entailment:.2f}, contradiction {claim.scores.contradiction:.2f}). "
                    f"The nearest passage is {quoted(passages.best(claim.text))}.",
                    "Say only what the source says.",
                    label="contradicted" if contradicted else "unsupported",
                    span=claim.span,
                    sensitive=is_private(claim.text),
                    opinion=True,
                )
