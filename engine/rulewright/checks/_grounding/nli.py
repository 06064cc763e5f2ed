"""A local natural language inference model."""

import functools
import threading
from collections.abc import Sequence
from typing import NamedTuple

from rulewright._core.errors import RulewrightError, import_extra
from rulewright.checks._pretrained import load_pretrained

DEFAULT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

_BATCH = 8
_MOST_TOKENS = 512
_LOADING = threading.Lock()


class Scores(NamedTuple):
    entailment: float
    contradiction: float

    @property
    def contradicts(self) -> bool:
        return self.contradiction >= 0.5


class Model:
    """A sequence classifier, and what its labels mean."""

    def __init__(self, name: str) -> None:
        self._torch = import_extra("torch", "nli")
        self._tokenizer, network = load_pretrained(name, "SequenceClassification", extra="nli", wanted="an NLI model")
        self._network = network.float()
        labels = {label.lower(): number for number, label in self._network.config.id2label.items()}
        if not labels.keys() >= set(Scores._fields):
            message = f'The model "{name}" has the labels {", ".join(labels)}, not entailment and contradiction.'
            raise RulewrightError(message, code="nli.model", hint=f"Use an NLI model, such as {DEFAULT_MODEL}.")
        self._columns = [labels[label] for label in Scores._fields]
        self._running = threading.Lock()  # A fast tokenizer cannot be shared between threads.

    def score(self, pairs: Sequence[tuple[str, str]]) -> list[Scores]:
        """For each (passage, sentence), how likely the passage is to entail the sentence and to contradict it."""
        scores: list[Scores] = []
        with self._running, self._torch.inference_mode():
            for start in range(0, len(pairs), _BATCH):
                passages, claims = map(list, zip(*pairs[start : start + _BATCH], strict=True))
                tokens = self._tokenizer(
                    passages, claims, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
                )
                rows = self._network(**tokens).logits.softmax(-1)[:, self._columns].tolist()
                scores += [Scores(*row) for row in rows]
        return scores


_loaded = functools.cache(Model)


def load_model(name: str) -> Model:
    """One copy for the process, however many rules and threads use it."""
    with _LOADING:
        return _loaded(name)
