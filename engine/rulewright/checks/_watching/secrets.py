"""Where a secret could still begin."""

import re

from rulewright.checks._pii.assignments import MOST_WORDS, has_open_quote, name_ends
from rulewright.checks._pii.names import INTRODUCTION
from rulewright.checks._pii.secrets import is_open_insert, lower_case
from rulewright.checks._watching.words import WordWindow, last_word

_PRIVATE_KEY = re.compile(
    r"-----BEGIN (?:[A-Z ]*+\Z|(?=[A-Z ]*?PRIVATE KEY)[A-Z ]*+-----.*?(?:-----END [A-Z ]*+-----|\Z))", re.S
)
_MAY_BE_SECRET = re.compile(r"[!-~]{12}|://|@|-----BEGIN")


class SecretWindow(WordWindow):
    def pending(self, text: str) -> tuple[int, bool]:
        at = end = last_word(text)
        for key in _PRIVATE_KEY.finditer(text, 0, end):
            if key.end() == end:
                at = key.start()
        whole_words = text[:end]
        lowered = lower_case(whole_words)
        cues = [*name_ends(whole_words, lowered), *(word.end() for word in INTRODUCTION.finditer(lowered))]
        # A name is held with what follows it, until its value must have ended.
        for cue in cues:
            is_near = len(text[cue:end].split(maxsplit=MOST_WORDS)) <= MOST_WORDS
            if is_near or has_open_quote(whole_words, cue) or is_open_insert(whole_words, cue):
                at = min(at, last_word(text[:cue]))
        return at, bool(cues) or _MAY_BE_SECRET.search(text) is not None

    def is_enough(self, before: str) -> bool:
        far = before.rsplit(maxsplit=MOST_WORDS + 1)
        return len(far) > MOST_WORDS + 1 and super().is_enough(far[0])
