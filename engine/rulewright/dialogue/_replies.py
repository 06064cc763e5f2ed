"""The only way from a model to the user: a draft, every rule that applies here, and then the message."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from rulewright._core.check import Check
from rulewright._core.finding import Finding
from rulewright._core.rule import Rubric
from rulewright._core.run import Event
from rulewright._core.subject import Subject
from rulewright._core.verdict import Verdict
from rulewright._core.watch import Watch
from rulewright._runtime.build import rubric, rule
from rulewright._runtime.draft import Draft
from rulewright._runtime.review import Review
from rulewright.dialogue._answers import UndecidedError, check_text, verified
from rulewright.dialogue._dialogue import MOST_RECHECKS, Dialogue, SkillScope, with_known
from rulewright.dialogue._rubrics import combined
from rulewright.dialogue._screen import Screen


@dataclass(frozen=True, kw_only=True)
class _HasText(Check):
    def run(self, subject: Subject) -> Iterator[Finding]:
        if not subject.text.strip():
            yield Finding("The reply must not be empty.")

    def watch(self) -> Watch:
        return "end"  # As a plain function, it would hold back every stream.


_NOT_EMPTY = rubric("dialogue", rule("reply.not_empty", _HasText()))


class _DraftWriter:
    """Shows what the stream guard releases, for as long as the session is the one that the guard was set up for."""

    def __init__(self, dialogue: Dialogue, screen: Screen, known: dict[str, Any]) -> None:
        self._dialogue = dialogue
        self._screen = screen
        self._known = known
        self.has_ended = False
        """What is left of a finished draft waits for its verdict, so that no more of a failed one is shown."""

    def __call__(self, event: Event) -> None:
        if event.type == "attempt":
            self.has_ended = False
            self._screen.begin(self)
        elif event.type == "text" and event.text and not self.has_ended:
            if self._dialogue.context() == self._known:
                self._screen.write(self, event.text)
            else:
                self.discard()

    def discard(self) -> None:
        self._screen.discard(self)


async def reply(scope: SkillScope, instruction: str, rubrics: tuple[Rubric, ...], context: Mapping[str, Any]) -> str:
    """Text that passes with the state and the data as they are now: another branch may change them meanwhile."""
    dialogue = scope.dialogue
    settings = dialogue.settings
    # Branches write at the same time, and the user can follow only one.
    screen = dialogue.screen if scope.strand.parent is None else None
    drafted_in = None
    text = ""
    for _ in range(MOST_RECHECKS):
        state = dialogue.state
        known = dialogue.context()
        rules = combined(_NOT_EMPTY, *settings.rubrics, *state.rubrics, *scope.rubrics, *rubrics)
        trace = dialogue.log.for_reply() if screen else None
        review = settings.checker(rules).review(input=dialogue.message, context=with_known(context, known), trace=trace)
        if state is not drafted_in or not (await asyncio.to_thread(check_text, dialogue, review, text)).passed:
            drafted_in = state
            writer = _DraftWriter(dialogue, screen, known) if screen else None
            text = await _draft(dialogue, instruction, review, writer)
        if dialogue.context() == known:
            return text
    raise UndecidedError("The session kept changing while the reply was being checked.", code="dialogue.undecided")


async def _draft(dialogue: Dialogue, instruction: str, review: Review, writer: _DraftWriter | None) -> str:
    def decide(draft: Draft) -> Verdict:
        if writer:
            writer.has_ended = True
        return draft.check(review, trace=dialogue.log.for_reply(input=review.input, output=draft.text), unwrap=True)

    try:
        return await verified(dialogue, instruction, review, decide, writer)
    except BaseException:
        if writer:
            writer.discard()
        raise
