"""Handlers that see a message before any skill does."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from rulewright.core.rule import Rubric
from rulewright.dialogue.chat import Chat, scope_of
from rulewright.dialogue.checking import verdict_on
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
        context, trace = conversation.context(), conversation.transcript.so_far()
        verdict = await verdict_on(chat.message, self.condition, conversation.plan, context=context, trace=trace)
        if verdict.failures:
            return False
        if undecided := verdict.abstentions + verdict.errors:
            message = f'The reflex condition "{undecided[0].rule_id}" could not be decided. {undecided[0].findings[0]}'
            raise UndecidedError(message, code="dialogue.undecided")
        # If every rule was skipped, the reflex does not apply, whichever way it is meant.
        return any(result.status == "pass" for result in verdict.results) or not self.fires_on
