"""Handlers that see a message before any skill does."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from rulewright.core.rule import Rubric
from rulewright.core.trace import Focus
from rulewright.dialogue.chat import Chat, scope_of
from rulewright.dialogue.offload import off_loop_if_slow
from rulewright.dialogue.prompting import UndecidedError


@dataclass(frozen=True, slots=True)
class Reflex:
    condition: Rubric | str
    fires_on: bool
    handler: Callable[[Chat[Any]], Awaitable[object]]

    async def __call__(self, chat: Chat[Any]) -> None:
        if await self._holds(chat) is self.fires_on:
            await self.handler(chat)

    async def _holds(self, chat: Chat[Any]) -> bool:
        if isinstance(self.condition, str):
            return await chat.decide(f"Is this true of the user's latest message? {self.condition}")
        conversation = scope_of(chat).conversation
        transcript = conversation.transcript
        trace = transcript.so_far(focus=Focus(turns=len(transcript.steps)))
        review = conversation.plan.checker(self.condition).review(context=conversation.context(), trace=trace)
        verdict = await off_loop_if_slow(partial(review.reply, chat.message), self.condition, chat.message)
        if verdict.failures:
            return False
        starved = [each for each in verdict.results if each.reason in ("no_evidence", "no_calls")]
        ran = any(result.status == "pass" for result in verdict.results)
        if undecided := verdict.abstentions + verdict.errors + ([] if ran else starved):
            message = f'The reflex condition "{undecided[0].rule_id}" could not be decided. {undecided[0].findings[0]}'
            raise UndecidedError(message, code="dialogue.undecided")
        # If the author's conditions switched every rule off, the reflex does not apply, whichever way it is meant.
        return ran or not self.fires_on
