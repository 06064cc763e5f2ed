"""Which of an app's reflexes, handlers and skills a new message goes to."""

from dataclasses import dataclass, field
from typing import Any

from rulewright.dialogue._answers import UndecidedError
from rulewright.dialogue._chat import Chat, Skill
from rulewright.dialogue._reflexes import Reflex
from rulewright.dialogue._validation import invalid


@dataclass(slots=True)
class Router:
    reflexes: list[Reflex] = field(default_factory=list)
    handlers: dict[str, Skill[..., Any]] = field(default_factory=dict)
    """By the name of their state."""
    skills: dict[str, Skill[..., Any]] = field(default_factory=dict)

    async def choose(self, chat: Chat[Any]) -> Skill[..., Any]:
        """The state's own handler, or else the skill that the model picks among those that can start there."""
        if chat.state in self.handlers:
            return self.handlers[chat.state]
        if not self.skills and not self.handlers:
            raise invalid("The app has no skill to take a message.", "Add one with @app.skill.")
        described = {name: skill.description for name, skill in self.skills.items() if skill.runs_in(chat.state)}
        if not described:
            raise UndecidedError(f'No skill runs in the state "{chat.state}".', code="dialogue.undecided")
        return self.skills[await chat.choose("Which of these should handle the user's latest message?", described)]
