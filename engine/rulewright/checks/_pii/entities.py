"""Names and street addresses, which have no fixed form, as a local token classifier finds them."""

import functools
import re
import threading
import unicodedata
from collections.abc import Collection, Iterator

from rulewright._core.errors import RulewrightError, import_extra
from rulewright._core.regexes import lazy_regex
from rulewright.checks._pii.detection import DEFAULT_MODEL, LABELS
from rulewright.checks._pretrained import load_pretrained
from rulewright.checks._reading import Span, Stage

_THRESHOLD = 0.3
_WINDOW = 512
_OVERLAP = 96
_POSITION = lazy_regex(r"\A[BIESLU]-")
_JOINS = lazy_regex(r"[\s,.'-]{0,4}")
_WITH_MARKS = lazy_regex(r".[\u0300-\u036f\u1161-\u11ff\u3099\u309a]{1,4}")
_LOADING = threading.Lock()


class Recogniser:
    """A token classifier, and what its labels mean."""

    def __init__(self, name: str) -> None:
        self._torch = import_extra("torch", "ner")
        self._tokenizer, self._network = load_pretrained(
            name, "TokenClassification", extra="ner", wanted="a token classifier"
        )
        self._name = name
        self._labels = {
            column: _POSITION.sub("", label).lower() for column, label in self._network.config.id2label.items()
        }
        self._running = threading.Lock()  # A fast tokenizer cannot be shared between threads.

    def find(self, text: str, types: Collection[str]) -> Iterator[tuple[str, Span]]:
        columns = {kind: self._columns(kind) for kind in types}
        tokens: dict[str, list[Span]] = {kind: [] for kind in types}
        # The checks read accents split from their letters, and the model has learnt them composed.
        composed = Stage.of_pattern(text, _WITH_MARKS, _composed)
        for (start, end), probabilities in self._classified(_WITH_MARKS.sub(_composed, text)):
            for kind in types:
                if start < end and sum(probabilities[column] for column in columns[kind]) >= _THRESHOLD:
                    tokens[kind].append((composed.source_of(start)[0], composed.source_of(end - 1)[1]))
        for kind in types:
            yield from ((kind, span) for span in _joined(text, tokens[kind]))

    def _columns(self, kind: str) -> list[int]:
        columns = [column for column, label in self._labels.items() if label in LABELS[kind]]
        if not columns:
            raise RulewrightError(
                f'The model "{self._name}" has no label for the type "{kind}".',
                code="ner.model",
                hint=f"Use a model that has one, such as {DEFAULT_MODEL}.",
            )
        return columns

    def _classified(self, text: str) -> Iterator[tuple[Span, list[float]]]:
        """Each token with its probabilities. A long text is read whole, in windows that overlap."""
        with self._running:
            windows = self._tokenizer(
                text,
                truncation=True,
                max_length=_WINDOW,
                stride=_OVERLAP,
                return_overflowing_tokens=True,
                return_offsets_mapping=True,
            )
        for ids, spans in zip(windows["input_ids"], windows["offset_mapping"], strict=True):
            if not ids:
                continue
            with self._torch.inference_mode():
                logits = self._network(input_ids=self._torch.tensor([ids])).logits[0]
            yield from zip(spans, logits.float().softmax(-1).tolist(), strict=True)


def _composed(letter: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", letter[0])


def _joined(text: str, tokens: list[Span]) -> list[Span]:
    """Neighbouring tokens as one span of whole words, so that a mask leaves no part of a name."""
    spans: list[Span] = []
    for start, end in sorted(tokens):
        while start < end and not text[start].isalnum():
            start += 1
        while start < end and not _is_in_word(text[end - 1]) and text[end - 1].isascii():
            end -= 1
        if start == end or (spans and end <= spans[-1][1]):
            continue
        while start and _is_in_word(text[start - 1]):
            start -= 1
        while end < len(text) and _is_in_word(text[end]):
            end += 1
        if spans and (start <= spans[-1][1] or _JOINS.fullmatch(text, spans[-1][1], start)):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def _is_in_word(character: str) -> bool:
    # Scripts from Thai on may leave no space between words, and there the model's own bounds are the best guess.
    return (character.isalnum() and character < "\u0e00") or "\u0300" <= character <= "\u036f"


_loaded = functools.cache(Recogniser)


def load_recogniser(name: str) -> Recogniser:
    """One copy for the process, however many rules and threads use it."""
    with _LOADING:
        return _loaded(name)
