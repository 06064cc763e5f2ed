"""Functions that see a message before any skill does."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rulewright._core.rule import Rubric
from rulewright._core.trace import Focus
from rulewright.dialogue._answers import UndecidedError
from rulewright.dialogue._chat import Chat, scope_of
from rulewright.dialogue._rubrics import off_loop_if_slow


@dataclass(frozen=True, slots=True)
class Reflex:
    condition: Rubric | str
    fires_on: bool
    function: Callable[[Chat[Any]], Awaitable[object]]

    async def __call__(self, chat: Chat[Any]) -> None:
        if await self._holds(chat) is self.fires_on:
            await self.function(chat)

    async def _holds(self, chat: Chat[Any]) -> bool:
        if isinstance(self.condition, str):
            return await chat.decide(f"Is this true of the user's latest message? {self.condition}")
        dialogue = scope_of(chat).dialogue
        trace = dialogue.log.so_far(focus=Focus(turns=len(dialogue.log.steps)))
        review = dialogue.settings.checker(self.condition).review(context=dialogue.context(), trace=trace)
        verdict = await off_loop_if_slow(partial(review.reply, chat.message), self.condition, chat.message)
        if verdict.failures:
            return False
        passed = [result for result in verdict.results if result.status == "pass"]
        undecided = verdict.abstentions + verdict.errors
        # A rule about calls passes without reading the message, so it cannot stand in for one that could not run.
        was_read = any(result.calls is None for result in passed)
        if verdict.outcome == "undecided" or not was_read:
            undecided += [each for each in verdict.results if each.reason in ("no_evidence", "no_calls")]
        if undecided:
            message = f'The reflex condition "{undecided[0].rule_id}" could not be decided. {undecided[0].findings[0]}'
            raise UndecidedError(message, code="dialogue.undecided")
        # If the author's conditions switched every rule off, the reflex does not apply, whichever way it is meant.
        return bool(passed) or not self.fires_on
