"""The language of a text."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from rulewright._core.check import Check
from rulewright._core.errors import import_extra, suggest
from rulewright._core.finding import Finding
from rulewright._core.parameters import bad_parameter, doc
from rulewright._core.subject import Subject
from rulewright.checks._text.units import count_words

_FEWEST_WORDS = 3
_PASSAGE = 4000


@functools.cache
def _identifier() -> Any:
    langid = import_extra("py3langid.langid", "language")
    identifier = langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE)
    # Dialects with longer codes would take their standard language's texts away from it.
    identifier.set_languages([code for code in identifier.nb_classes if len(code) == 2])
    return identifier


@dataclass(frozen=True, kw_only=True)
class Language(Check):
    """Require the text to be mainly in one of some languages.

    It is a statistical guess, which needs a sentence and the `language` extra.
    """

    kind = "text.language"
    example = {"languages": ["en"]}
    languages: Annotated[tuple[str, ...], doc('ISO 639-1 codes, such as "en".')]

    def validate(self) -> None:
        if not self.languages:
            raise bad_parameter("The list of languages is empty.")
        for code in self.languages:
            if code.lower() not in _identifier().labels:
                raise bad_parameter(f'"{code}" is not a known language code.', suggest(code, _identifier().labels))

    def run(self, subject: Subject) -> Iterator[Finding]:
        wanted = " or ".join(f'"{code}"' for code in self.languages)
        if count_words(subject.text) < _FEWEST_WORDS:
            yield Finding(
                "The text is too short to tell its language.", f"Write a sentence in {wanted}.", label="short"
            )
            return
        text = subject.text.lower()
        guesses = [_identifier().classify(text[at : at + _PASSAGE])[0] for at in range(0, len(text), _PASSAGE)]
        found = max(guesses, key=guesses.count)
        if found not in map(str.lower, self.languages):
            message = f'The language of the text is "{found}", not {wanted}.'
            yield Finding(message, f"Write all of it in the language {wanted}.", label="language")
