"""`App`: the skills, reflexes, states and gates that its sessions share."""

import asyncio
import copy
import math
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload

from rulewright.core.agent import Budget
from rulewright.core.errors import RulewrightError, suggest
from rulewright.dialogue import saving
from rulewright.dialogue.chat import Chat, Skill
from rulewright.dialogue.conversation import Conversation, Gate, GateContext, Model, Plan
from rulewright.dialogue.declaring import as_rubrics, as_tools, invalid, require_async, require_count, require_text
from rulewright.dialogue.reflexes import Reflex
from rulewright.dialogue.session import Session
from rulewright.dialogue.states import State, States
from rulewright.dialogue.transcript import Transcript
from rulewright.llm.judging import JudgeConfig
from rulewright.llm.tools import Tool
from rulewright.runtime.build import Rules, as_rubric

D = TypeVar("D")
P = ParamSpec("P")
T = TypeVar("T")
Handler = TypeVar("Handler", bound=Callable[[Chat[Any]], Awaitable[object]])


class _MakesSkill(Protocol):
    def __call__(self, function: Callable[Concatenate[Chat[Any], P], Awaitable[T]], /) -> Skill[P, T]: ...


class App(Generic[D]):
    """A guarded conversation. `rules` apply to every reply of `model`, and `data` is the type of a session's data.

    The model is shown the turns among the last `max_history` chat messages. `judge` and `sandbox` serve every rule.
    `fallback` is sent in place of a reply that did not pass, and `pending` answers a message that comes while an
    approval is open. A session that is silent for `idle_seconds` is closed, and `on_close` is called with it.
    """

    def __init__(
        self,
        model: Model,
        *,
        data: type[D] = dict,  # type: ignore[assignment]
        instructions: str = "",
        rules: Rules | None = None,
        tools: Iterable[Tool] = (),
        states: States | None = None,
        budget: Budget | None = None,
        max_history: int = 200,
        judge: JudgeConfig | None = None,
        sandbox: Any = None,
        fallback: str = "Sorry, I cannot help with that right now.",
        pending: str = "That is still waiting for approval.",
        idle_seconds: float = 1800,
        on_close: Callable[[Session[D]], object] | None = None,
    ) -> None:
        if not hasattr(model, "achat"):
            raise invalid(f"A {type(model).__name__} is not a model.", "Pass an LLM or a ScriptedModel.")
        if not isinstance(data, type):
            raise invalid("data is a class, such as a dataclass.", "Give a session its values with app.session(data=).")
        if not isinstance(states, States | None):
            raise invalid("states is a States.", "Write States(State(...), ...).")
        if not isinstance(budget, Budget | None):
            raise invalid("budget is a Budget, such as Budget(max_iterations=3).")
        if not isinstance(idle_seconds, int | float) or not 0 < idle_seconds < math.inf:
            raise invalid(f"idle_seconds is a positive number, not {idle_seconds!r}.")
        if not isinstance(instructions, str):
            raise invalid(f"instructions is a string, not a {type(instructions).__name__}.")
        if not isinstance(judge, JudgeConfig | None):
            raise invalid("judge is a JudgeConfig, such as JudgeConfig(model=...).")
        if on_close is not None and not callable(on_close):
            raise invalid("on_close is a function of the session.")
        require_count("max_history", max_history)
        require_text("fallback", fallback)
        require_text("pending", pending)
        self._plan = Plan(
            model=model,
            data=data,
            instructions=instructions,
            rubrics=as_rubrics(rules),
            tools=as_tools(tools),
            states=states or States(State("start")),
            budget=budget or Budget(),
            max_history=max_history,
            judge=judge,
            sandbox=sandbox,
            fallback=fallback,
            pending=pending,
            idle_seconds=idle_seconds,
            on_close=on_close,
        )
        self._tools: dict[str, Tool] = {}
        self._declare([*self._plan.tools, *(tool for state in self.states for tool in state.tools)])

    @property
    def states(self) -> States:
        return self._plan.states

    @property
    def sessions(self) -> Mapping[str, Session[D]]:
        """The open sessions by id."""
        return MappingProxyType(self._plan.sessions)

    @overload
    def skill(
        self,
        function: Callable[Concatenate[Chat[Any], P], Awaitable[T]],
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        states: str | Iterable[str] = (),
        tools: Iterable[Tool] = (),
        rules: Rules | None = None,
        routed: bool = True,
    ) -> Skill[P, T]: ...
    @overload
    def skill(
        self,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        states: str | Iterable[str] = (),
        tools: Iterable[Tool] = (),
        rules: Rules | None = None,
        routed: bool = True,
    ) -> _MakesSkill: ...
    def skill(
        self,
        function: Any = None,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        states: str | Iterable[str] = (),
        tools: Iterable[Tool] = (),
        rules: Rules | None = None,
        routed: bool = True,
    ) -> Any:
        """Add a skill, which starts only in `states` if any are given. The model picks among skills by docstring.

        With `routed=False` no message is routed to it, and it runs only when another skill awaits it.
        """

        def add(function: Any) -> Skill[..., Any]:
            skill: Skill[..., Any] = Skill(self._plan, function, name, description, states, tools, rules)
            self.states.require(skill.states)
            self._declare(skill.tools)
            if routed and self._plan.skills.setdefault(skill.name, skill) is not skill:
                raise invalid(f'Two skills are named "{skill.name}".', "Pass name=.")
            return skill

        return add if function is None else add(function)

    def gate(
        self, tool: Tool, rules: Rules, *, argument: str | None = None, context: GateContext | None = None
    ) -> None:
        """Put `rules` in front of every call of `tool`. `context(session, arguments)` adds to what they can read.

        With `argument` they check that one alone, as a pack for SQL or for replies needs. Every gate must allow a call.
        """
        self._declare(as_tools([tool]))
        if argument is not None and argument not in (names := tool.parameters["properties"]):
            raise invalid(f'"{tool.name}" has no argument "{argument}".', suggest(argument, names))
        if context is not None and not callable(context):
            raise invalid("A gate's context is a function of the session and the arguments.")
        self._plan.gates.setdefault(tool.name, []).append(Gate(as_rubric(rules), argument, context))

    def when(self, condition: Rules | str) -> Callable[[Handler], Handler]:
        """Add a reflex for messages that pass these rules, or of which the model finds this sentence true."""
        return self._reflex(condition, fires_on=True)

    def unless(self, condition: Rules | str) -> Callable[[Handler], Handler]:
        """Add a reflex for messages that fail these rules, or of which the model finds this sentence false."""
        return self._reflex(condition, fires_on=False)

    def session(self, id: str | None = None, *, data: D | None = None) -> Session[D]:
        """The open session with this id, or else a new one, which starts with a copy of `data`."""
        id = os.urandom(16).hex() if id is None else id
        require_text("A session's id", id)
        if id not in self._plan.sessions:
            conversation = Conversation(self._plan, self._initial(data), self.states.first, Transcript())
            conversation.transcript.add("state", name=conversation.state.name)
            self._plan.sessions[id] = Session(id, conversation)
        return self._plan.sessions[id]

    def restore(self, saved: str | bytes) -> Session[D]:
        """Open the session that `Session.save` wrote. A paused skill is not resumed: the next message starts anew."""
        record, conversation = saving.load(saved, self._plan)
        if record.id in self._plan.sessions:
            raise RulewrightError(f'The session "{record.id}" is open.', code="session.open", hint="Close it first.")
        self._plan.sessions[record.id] = Session(record.id, conversation, record.paused_skill)
        return self._plan.sessions[record.id]

    async def close(self) -> None:
        """Close every open session."""
        closing = [session.close() for session in self._plan.sessions.values()]
        for outcome in await asyncio.gather(*closing, return_exceptions=True):
            if outcome is not None:
                raise outcome

    def _initial(self, data: D | None) -> Any:
        kind = self._plan.data
        if data is None:
            try:
                return kind()
            except (TypeError, ValueError) as error:
                raise invalid(
                    f"{kind.__name__}() failed: {error}.", "Pass data=, or give its fields defaults."
                ) from None
        if not isinstance(data, dict if issubclass(kind, dict) else kind):
            raise invalid(f"This app's data is a {kind.__name__}, not a {type(data).__name__}.")
        return copy.deepcopy(data)

    def _declare(self, tools: Iterable[Tool]) -> None:
        """Gates and states know a tool by its name, so one name has to mean one tool."""
        for tool in tools:
            if self._tools.setdefault(tool.name, tool) is not tool:
                raise invalid(f'Two tools are named "{tool.name}".', "Use @tool(name=...).")

    def _reflex(self, condition: Rules | str, *, fires_on: bool) -> Callable[[Handler], Handler]:
        if isinstance(condition, str):
            require_text("A condition", condition)
        built = condition if isinstance(condition, str) else as_rubric(condition)

        def add(handler: Handler) -> Handler:
            require_async(handler, "A reflex")
            self._plan.reflexes.append(Reflex(built, fires_on, handler))
            return handler

        return add
