"""What a skill is, and what it can do."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Concatenate, Generic, Literal, NoReturn, ParamSpec, TypeVar, cast

from rulewright._core.context import Context, as_context
from rulewright._core.errors import RulewrightError
from rulewright._runtime.build import Rules
from rulewright.dialogue import _actions as actions
from rulewright.dialogue import _answers as answers
from rulewright.dialogue import _forms as forms
from rulewright.dialogue import _private_values as private_values
from rulewright.dialogue import _replies as replies
from rulewright.dialogue._actions import Outcome
from rulewright.dialogue._activity import Stop
from rulewright.dialogue._dialogue import SkillScope
from rulewright.dialogue._settings import AppSettings
from rulewright.dialogue._validation import (
    as_names,
    as_rubrics,
    as_tools,
    invalid,
    require_async,
    require_count,
    require_text,
)
from rulewright.llm._messages import ToolCall
from rulewright.llm._tools import Tool

D = TypeVar("D")
P = ParamSpec("P")
T = TypeVar("T")


class Chat(Generic[D]):
    """The conversation, as a skill or a reflex sees it."""

    def __init__(self, scope: SkillScope) -> None:
        self._scope = scope
        self._dialogue = scope.dialogue

    @property
    def message(self) -> str:
        """The user's latest message."""
        return self._dialogue.message

    @property
    def data(self) -> D:
        return cast(D, self._dialogue.data)

    @property
    def state(self) -> str:
        return self._dialogue.state.name

    def goto(self, state: str) -> None:
        """Move to another state.

        Args:
            state: Its name. If the present state does not list it in `to`, this raises `RulewrightError`.
        """
        self._dialogue.goto(state)

    def say(self, text: str) -> None:
        """Send your own words.

        Args:
            text: The message. No rule checks it, so put nothing in it that a model wrote.
        """
        require_text("What is said", text)
        self._dialogue.say(text)

    async def reply(
        self, instruction: str = "", *, rules: Rules | None = None, context: Context = None, fallback: str | None = None
    ) -> str:
        """Send a reply of the model that has passed every rule, or else the fallback. Returns what was sent.

        Args:
            instruction: What the model is to write about.
            rules: More rules, beside those of the app, the state and the skills around the call.
            context: More facts for the rules, beside the session's `data` and `state`.
            fallback: What to send if no draft passes. By default, the app's.
        """
        if fallback is not None:
            require_text("fallback", fallback)
        try:
            text = await replies.reply(self._scope, instruction, as_rubrics(rules), as_context(context))
        except answers.UndecidedError as error:
            return self._dialogue.fall_back(error, fallback)
        self._dialogue.say(text)
        return text

    async def ask(self, question: str | None = None) -> str:
        """Pause until the user's next message, and return it.

        Args:
            question: Your own words, which are sent first. For the model's words, call `reply` before this.
        """
        if question is not None:
            require_text("A question", question)
        if self._scope.activity is None:
            raise invalid("A reflex cannot wait for an answer.", "Go to a state whose skill asks the question.")
        return cast(str, await self._scope.activity.wait(self._scope.strand, question, None))

    async def decide(self, question: str) -> bool:
        """The model's yes or no. Without a valid answer this raises `UndecidedError`, as `choose` and `create` do.

        Args:
            question: A question about the conversation.
        """
        return await self.create(bool, f"{question}\nThe answer is true for yes and false for no.")

    async def choose(self, question: str, options: Sequence[str] | Mapping[str, str]) -> str:
        """The option that the model picks.

        Args:
            question: A question about the conversation.
            options: Strings, or a mapping from each to its description.
        """
        names = as_names(options)
        if isinstance(options, str) or not names or not all(isinstance(name, str) for name in names):
            raise invalid("choose takes a list of one string or more.")
        if len(names) == 1:
            return names[0]
        lines = [f"{name}: {options[name]}" for name in names] if isinstance(options, Mapping) else names
        return cast(str, await self.create(cast(Any, Literal)[names], "\n- ".join([question, *lines])))

    async def create(self, kind: type[T], instruction: str = "", *, rules: Rules | None = None) -> T:
        """A value that the model fills in.

        Args:
            kind: Any type that a tool's parameter may have.
            instruction: What the value is to be.
            rules: What the value must pass: a string as it is, and anything else as JSON.
        """
        form = forms.form_of_type(kind)
        instruction = instruction or "Fill this in from the conversation."
        return cast(T, await answers.fill(self._dialogue, instruction, form, as_rubrics(rules)))

    async def act(
        self, instruction: str = "", *, max_calls: int = 5, private: Mapping[str, Any] | None = None
    ) -> list[Outcome]:
        """Let the model call tools until it stops. Whatever it writes meanwhile is dropped.

        Args:
            instruction: What the model is to do.
            max_calls: The most calls that it may try, whatever becomes of them.
            private: Values for the parameters whose names start with `_`, in every tool that has them.
        """
        require_count("max_calls", max_calls)
        values = private_values.checked_copy(private, [*self._scope.available().values(), *self._tools_of_states()])
        return await actions.act(self._scope, instruction, max_calls, values)

    async def invoke(self, tool: Tool, instruction: str = "", *, private: Mapping[str, Any] | None = None) -> Outcome:
        """Have the model fill in the arguments of a tool, and call it once if its gates allow.

        Args:
            tool: A tool that the app, the state or a skill around the call lists.
            instruction: How to fill in the arguments.
            private: Values for its parameters whose names start with `_`.
        """
        given = private_values.checked_copy(private, as_tools([tool]))
        if self._scope.available().get(tool.name) is not tool:
            if tool not in self._tools_of_states():
                raise invalid(f'Nothing here lists the tool "{tool.name}".', "Add it to the tools of the app or skill.")
            return actions.unavailable(self._scope, ToolCall(tool.name))
        values = tool.bind_private(given)
        arguments = {}
        if tool.parameters["properties"]:
            instruction = f'Give the arguments for the tool "{tool.name}". {tool.description}\n{instruction}'.strip()
            arguments = await answers.fill(self._dialogue, instruction, forms.form_of_arguments(tool))
        return await actions.carry_out(self._scope, ToolCall(tool.name, arguments), values)

    def stop(self, *, keep_skill: bool = False) -> NoReturn:
        """End the skill. In a reflex, drop the message and cancel a paused skill.

        Args:
            keep_skill: In a reflex, leave a paused skill waiting.
        """
        raise Stop(keep_skill=keep_skill)

    def _tools_of_states(self) -> list[Tool]:
        return [tool for state in self._dialogue.settings.states for tool in state.tools]


def scope_of(chat: Chat[Any]) -> SkillScope:
    return chat._scope


class Skill(Generic[P, T]):
    """An async function of the chat with tools and rules of its own. Awaited in another, it has that one's too."""

    def __init__(
        self,
        settings: AppSettings,
        function: Callable[Concatenate[Chat[Any], P], Awaitable[T]],
        name: str | None,
        description: str | None,
        states: str | Iterable[str],
        tools: Iterable[Tool],
        rules: Rules | None,
    ) -> None:
        require_async(function, "A skill")
        self.name: str = name or getattr(function, "__name__", type(function).__name__)
        self.description = description or inspect.getdoc(function) or self.name
        self.states = as_names(states)
        self.tools = as_tools(tools)
        self._settings = settings
        self._function = function
        self._rubrics = as_rubrics(rules)

    def runs_in(self, state: str) -> bool:
        return not self.states or state in self.states

    async def __call__(self, chat: Chat[Any], /, *args: P.args, **kwargs: P.kwargs) -> T:
        if not isinstance(chat, Chat):
            raise invalid(f'The skill "{self.name}" takes the chat first.', f"Write `await {self.name}(chat)`.")
        outer = scope_of(chat)
        if outer.dialogue.settings is not self._settings:
            raise invalid(f'The skill "{self.name}" belongs to another app, whose gates would not apply here.')
        if not self.runs_in(chat.state):
            message = f'The skill "{self.name}" cannot start in the state "{chat.state}".'
            raise RulewrightError(message, code="state.skill", hint=f"Go first to: {', '.join(self.states)}.")
        inner = replace(outer, tools=outer.tools + self.tools, rubrics=outer.rubrics + self._rubrics)
        return await self._function(Chat(inner), *args, **kwargs)
