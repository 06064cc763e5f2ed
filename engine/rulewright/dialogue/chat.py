"""What a skill is, and what it can do."""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Concatenate, Generic, Literal, NoReturn, ParamSpec, TypeVar, cast

from rulewright.core.context import Context, as_context
from rulewright.core.errors import RulewrightError
from rulewright.dialogue import actions, forms, prompting
from rulewright.dialogue.actions import Outcome
from rulewright.dialogue.conversation import Plan, Scope
from rulewright.dialogue.declaring import (
    as_names,
    as_rubrics,
    as_tools,
    invalid,
    require_async,
    require_count,
    require_text,
)
from rulewright.dialogue.pausing import Stop
from rulewright.llm.messages import ToolCall
from rulewright.llm.tools import Tool
from rulewright.runtime.build import Rules

D = TypeVar("D")
P = ParamSpec("P")
T = TypeVar("T")


class Chat(Generic[D]):
    """The conversation, as a skill or a reflex sees it."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._conversation = scope, scope.conversation

    @property
    def message(self) -> str:
        """The user's latest message."""
        return self._conversation.message

    @property
    def data(self) -> D:
        return cast(D, self._conversation.data)

    @property
    def state(self) -> str:
        return self._conversation.state.name

    def goto(self, state: str) -> None:
        """Move to `state`. A transition that was not declared raises `RulewrightError`."""
        self._conversation.goto(state)

    def say(self, text: str) -> None:
        """Send your own words. No rule checks them, so put nothing in them that a model wrote."""
        require_text("What is said", text)
        self._conversation.say(text)

    async def reply(
        self, instruction: str = "", *, rules: Rules | None = None, context: Context = None, fallback: str | None = None
    ) -> str:
        """Send a reply of the model that has passed every rule, or else the fallback. Returns what was sent."""
        if fallback is not None:
            require_text("fallback", fallback)
        try:
            text = await prompting.reply(self._scope, instruction, as_rubrics(rules), as_context(context))
        except prompting.UndecidedError as error:
            return self._conversation.fall_back(error, fallback)
        self._conversation.say(text)
        return text

    async def ask(self, question: str | None = None) -> str:
        """Send your own `question`, and pause until the user's next message. For the model's words, `reply` first."""
        if question is not None:
            require_text("A question", question)
        if self._scope.activity is None:
            raise invalid("A reflex cannot wait for an answer.", "Go to a state whose skill asks the question.")
        return cast(str, await self._scope.activity.wait(self._scope.strand, question, None))

    async def decide(self, question: str) -> bool:
        """The model's yes or no. Without a valid answer this raises `UndecidedError`, as `choose` and `create` do."""
        return await self.create(bool, f"{question}\nThe answer is true for yes and false for no.")

    async def choose(self, question: str, options: Sequence[str] | Mapping[str, str]) -> str:
        """One of `options`, which may map each to its description."""
        names = as_names(options)
        if isinstance(options, str) or not names or not all(isinstance(name, str) for name in names):
            raise invalid("choose takes a list of one string or more.")
        if len(names) == 1:
            return names[0]
        lines = [f"{name}: {options[name]}" for name in names] if isinstance(options, Mapping) else names
        return cast(str, await self.create(cast(Any, Literal)[names], "\n- ".join([question, *lines])))

    async def create(self, kind: type[T], instruction: str = "", *, rules: Rules | None = None) -> T:
        """A value of any type that a tool's parameter may have. `rules` check that value: a string, or its JSON."""
        form = forms.form_of_type(kind)
        instruction = instruction or "Fill this in from the conversation."
        return cast(T, await prompting.fill(self._conversation, instruction, form, as_rubrics(rules)))

    async def act(self, instruction: str = "", *, max_calls: int = 5) -> list[Outcome]:
        """Let the model call tools until it stops or has tried `max_calls`. Whatever it writes meanwhile is dropped."""
        require_count("max_calls", max_calls)
        return await actions.act(self._scope, instruction, max_calls)

    async def invoke(self, tool: Tool, instruction: str = "") -> Outcome:
        """Have the model fill in the arguments of `tool`, and call it once if its gate allows."""
        if self._scope.available().get(as_tools([tool])[0].name) is not tool:
            if not any(tool in state.tools for state in self._conversation.plan.states):
                raise invalid(f'Nothing here lists the tool "{tool.name}".', "Add it to the tools of the app or skill.")
            return actions.unavailable(self._scope, ToolCall(tool.name))
        if not tool.parameters["properties"]:
            return await actions.carry_out(self._scope, ToolCall(tool.name, {}), [])
        instruction = f'Give the arguments for the tool "{tool.name}". {tool.description}\n{instruction}'.strip()
        arguments = await prompting.fill(self._conversation, instruction, forms.form_of_arguments(tool))
        return await actions.carry_out(self._scope, ToolCall(tool.name, arguments), [])

    def stop(self, *, keep_skill: bool = False) -> NoReturn:
        """End the skill. In a reflex, drop the message too; `keep_skill` then leaves a paused skill waiting."""
        raise Stop(keep_skill=keep_skill)


def scope_of(chat: Chat[Any]) -> Scope:
    return chat._scope


class Skill(Generic[P, T]):
    """An async function of the chat with tools and rules of its own. Awaited in another, it has that one's too."""

    def __init__(
        self,
        plan: Plan,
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
        self.states, self.tools = as_names(states), as_tools(tools)
        self._plan, self._function, self._rubrics = plan, function, as_rubrics(rules)

    def runs_in(self, state: str) -> bool:
        return not self.states or state in self.states

    async def __call__(self, chat: Chat[Any], /, *args: P.args, **kwargs: P.kwargs) -> T:
        if not isinstance(chat, Chat):
            raise invalid(f'The skill "{self.name}" takes the chat first.', f"Write `await {self.name}(chat)`.")
        outer = scope_of(chat)
        if outer.conversation.plan is not self._plan:
            raise invalid(f'The skill "{self.name}" belongs to another app, whose gates would not apply here.')
        if not self.runs_in(chat.state):
            message = f'The skill "{self.name}" cannot start in the state "{chat.state}".'
            raise RulewrightError(message, code="state.skill", hint=f"Go first to: {', '.join(self.states)}.")
        inner = replace(outer, tools=outer.tools + self.tools, rubrics=outer.rubrics + self._rubrics)
        return await self._function(Chat(inner), *args, **kwargs)
