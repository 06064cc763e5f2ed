"""How models mark their reasoning inside a reply's text. Replies and judges are both read with this."""

import re
from typing import Literal

_TAG_NAMES = ("think", "thinking", "thought", "reasoning", "reflection", "scratchpad", "analysis")

# What opens a block, and what closes it.
_SPELLINGS = [
    *((rf"(?i:<(?:\w{{1,12}}:)?{name}>)", rf"(?i:</(?:\w{{1,12}}:)?{name}>)") for name in _TAG_NAMES),
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral. In lower case it could be a quoted name in SQL.
    (r"◁think▷", r"◁/think▷"),  # Kimi
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Command
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma
    (r"<\|channel\|>analysis<\|message\|>", r"<\|channel\|>final[^{\[\n]{0,40}?<\|message\|>"),  # gpt-oss
]
_CLOSERS = [(re.compile(opening), re.compile(closing)) for opening, closing in _SPELLINGS]
_MARK = re.compile(rf"(?=[<\[◁])(?:{'|'.join(mark for spelling in _SPELLINGS for mark in spelling)})")

# Some of these models also mark the answer that follows.
_ANSWER_MARKS = [
    ("<answer>", "</answer>"),
    ("<|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ("<|begin_of_solution|>", "<|end_of_solution|>"),
    ("", "<|return|>"),
]

# For each language: its quotation mark, and what only looks like one.
_QUOTES = {"json": ('"', re.compile(r"\\.")), "sql": ("'", re.compile(r"(?<=\w)'(?=\w)"))}


def has_reasoning(text: str) -> bool:
    """Whether anything in `text` looks like the start or the end of reasoning."""
    return _MARK.search(text) is not None


def after_reasoning(text: str, language: Literal["json", "sql"]) -> str:
    """What follows the last reasoning in `text`. It is empty if a block never ends, since that holds only drafts.

    A closing mark counts alone, because some chat templates put the opening one in the prompt. A mark inside a
    string of `language` is data.
    """
    quote, lookalike = _QUOTES[language]
    answer_start = position = quotes_in_line = 0
    while mark := _MARK.search(text, position):
        _, newline, line = text[position : mark.start()].rpartition("\n")
        if newline:
            quotes_in_line = 0
        quotes_in_line += lookalike.sub("", line).count(quote)
        position = mark.end()
        if quotes_in_line % 2:
            continue
        if closer := _closer_of(mark[0]):
            closing = closer.search(text, position)
            if closing is None:
                return ""
            position = closing.end()
        answer_start = position
    if answer_start == 0:
        return text
    return _without_answer_marks(text[answer_start:].strip())


def _closer_of(mark: str) -> re.Pattern[str] | None:
    for opening, closing in _CLOSERS:
        if opening.fullmatch(mark):
            return closing
    return None


def _without_answer_marks(answer: str) -> str:
    for opening, closing in _ANSWER_MARKS:
        if answer.startswith(opening) and answer.endswith(closing):
            return answer.removeprefix(opening).removesuffix(closing).strip()
    return answer
