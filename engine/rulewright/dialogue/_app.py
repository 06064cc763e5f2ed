"""`App`: the skills, reflexes, states and gates that its sessions share."""

import asyncio
import copy
import math
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from types import MappingProxyType
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload

from rulewright._core.agent import Budget
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.files import FilePath
from rulewright._runtime.build import Rules, as_rubric
from rulewright._runtime.sessions.approvals import Approvals
from rulewright._runtime.sessions.store import SessionStore, as_store
from rulewright.dialogue import _saved_session as saved_session
from rulewright.dialogue._chat import Chat, Skill
from rulewright.dialogue._dialogue import Dialogue
from rulewright.dialogue._reflexes import Reflex
from rulewright.dialogue._router import Router
from rulewright.dialogue._session import Session
from rulewright.dialogue._settings import AppSettings, ChatModel, ToolGate
from rulewright.dialogue._states import State, States
from rulewright.dialogue._step_log import StepLog
from rulewright.dialogue._validation import as_rubrics, as_tools, invalid, require_async, require_count, require_text
from rulewright.llm._judge_session import JudgeConfig
from rulewright.llm._tools import Tool

D = TypeVar("D")
P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", bound=Callable[[Chat[Any]], Awaitable[object]])
GateContext = Callable[[Session[Any], dict[str, Any]], Mapping[str, Any] | Awaitable[Mapping[str, Any]]]


class _MakesSkill(Protocol):
    def __call__(self, function: Callable[Concatenate[Chat[Any], P], Awaitable[T]], /) -> Skill[P, T]: ...


class App(Generic[D]):
    """A guarded conversation: the skills, reflexes, states and gates that its sessions share.

    Args:
        model: An `LLM`, or a `ScriptedModel` in tests.
        data: The type of a session's data: `dict`, a dataclass, a TypedDict, a msgspec Struct or a pydantic model.
        instructions: The system message.
        rules: What every reply of the model must pass.
        tools: The tools of every skill.
        states: By default there is one, named `start`.
        budget: When each step stops trying. By default, after three attempts.
        max_history: The model is shown the whole turns among this many latest chat messages.
        judge: The model that decides every judged rule, in replies, gates and reflexes.
        sandbox: The database of every SQL rule.
        fallback: What is sent in place of a reply that did not pass.
        pending: The answer to a message that comes while an approval is open.
        idle_seconds: A session that takes no turn for this long is closed.
        on_close: A function, sync or async, that gets each session as it closes.
        approvals: Where held calls are kept: a `SessionStore`, a SQLite file or a `postgresql://` URL. By default,
            `sessions.db` under `RULEWRIGHT_HOME`.
        approval_seconds: How long a held call can be approved and then made.

    Example:
        from rulewright.checks import word_count
        from rulewright.dialogue import App, ScriptedModel

        app = App(ScriptedModel("It ships today."), rules=word_count(maximum=70))

        @app.skill
        async def answer(chat):
            await chat.reply("Answer the question.")
    """

    def __init__(
        self,
        model: ChatModel,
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
        approvals: SessionStore | FilePath | None = None,
        approval_seconds: float = 24 * 3600,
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
        if not isinstance(approval_seconds, int | float) or not 0 < approval_seconds < 1e9:
            raise invalid(f"approval_seconds is a positive number, not {approval_seconds!r}.")
        if not isinstance(instructions, str):
            raise invalid(f"instructions is a string, not a {type(instructions).__name__}.")
        if not isinstance(judge, JudgeConfig | None):
            raise invalid("judge is a JudgeConfig, such as JudgeConfig(model=...).")
        if on_close is not None and not callable(on_close):
            raise invalid("on_close is a function of the session.")
        require_count("max_history", max_history)
        require_text("fallback", fallback)
        require_text("pending", pending)
        self._settings = AppSettings(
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
            store=None if approvals is None else as_store(approvals),
            approval_seconds=approval_seconds,
        )
        self._router = Router()
        self._sessions: dict[str, Session[D]] = {}
        self._tools: dict[str, Tool] = {}
        self._declare([*self._settings.tools, *(tool for state in self.states for tool in state.tools)])

    @property
    def states(self) -> States:
        return self._settings.states

    @property
    def sessions(self) -> Mapping[str, Session[D]]:
        """The open sessions by id."""
        return MappingProxyType(self._sessions)

    @property
    def approvals(self) -> Approvals:
        """Where the held calls of this app's sessions are listed and settled."""
        return self._settings.approvals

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
        """Add a skill. Use it as a decorator, with or without options.

        Args:
            function: An async function of the chat.
            name: By default, the function's.
            description: What the model picks the skill by. By default, its docstring.
            states: The states in which it may start. By default, all.
            tools: More tools, for this skill and those that it awaits.
            rules: More rules for the replies of this skill and those that it awaits.
            routed: If false, no message is routed to it, and it runs only when another skill awaits it.
        """

        def add(function: Any) -> Skill[..., Any]:
            skill: Skill[..., Any] = Skill(self._settings, function, name, description, states, tools, rules)
            self.states.require(skill.states)
            self._declare(skill.tools)
            if routed and self._router.skills.setdefault(skill.name, skill) is not skill:
                raise invalid(f'Two skills are named "{skill.name}".', "Pass name=.")
            return skill

        return add if function is None else add(function)

    def handler(self, state: str, *, tools: Iterable[Tool] = (), rules: Rules | None = None) -> _MakesSkill:
        """Give a state a skill of its own. It takes each new message there, so the model is not asked to pick one.

        Args:
            state: The state's name.
            tools: More tools, as for `skill`.
            rules: More rules for its replies, as for `skill`.
        """
        if not isinstance(state, str):
            raise invalid("handler takes the name of a state.", 'Write @app.handler("billing").')
        self.states.require([state])

        def add(function: Any, /) -> Any:
            if state in self._router.handlers:
                raise invalid(f'The state "{state}" has a handler already.')
            skill: Skill[..., Any] = self.skill(function, states=state, tools=tools, rules=rules, routed=False)
            self._router.handlers[state] = skill
            return skill

        return add

    def gate(
        self, tool: Tool, rules: Rules, *, argument: str | None = None, context: GateContext | None = None
    ) -> None:
        """Put rules in front of every call that a model makes of a tool. All of a tool's gates must allow a call.

        Args:
            tool: The tool.
            rules: They read its arguments, with their defaults and the private ones.
            argument: Check only this one, as a pack for SQL or for replies needs.
            context: A function of the session and the arguments, sync or async, that gives the rules more facts.
        """
        self._declare(as_tools([tool]))
        names = [*tool.parameters["properties"], *tool.private]
        if argument is not None and argument not in names:
            raise invalid(f'"{tool.name}" has no argument "{argument}".', suggest(argument, names))
        if context is not None and not callable(context):
            raise invalid("A gate's context is a function of the session and the arguments.")
        self._settings.gates.setdefault(tool.name, []).append(ToolGate(as_rubric(rules), argument, context))

    def when(self, condition: Rules | str) -> Callable[[R], R]:
        """Add a reflex that runs, before any skill, on each message that meets a condition.

        Args:
            condition: Rules that the message passes, or a sentence that the model finds true of it.
        """
        return self._reflex(condition, fires_on=True)

    def unless(self, condition: Rules | str) -> Callable[[R], R]:
        """Add a reflex that runs, before any skill, on each message that does not meet a condition.

        Args:
            condition: Rules of which the message fails one, or a sentence that the model finds false of it.
        """
        return self._reflex(condition, fires_on=False)

    def session(self, id: str | None = None, *, data: D | None = None) -> Session[D]:
        """The open session with this id, or else a new one.

        Args:
            id: The conversation's name, under which its approvals are kept. By default, a random one.
            data: What a new session starts with a copy of.
        """
        if id is None:
            id = os.urandom(16).hex()
        require_text("A session's id", id)
        if id in self._sessions:
            return self._sessions[id]
        dialogue = Dialogue(id, self._settings, self._initial(data), self.states.first, StepLog())
        dialogue.log.add("state", name=dialogue.state.name)
        return self._open(dialogue, None)

    def restore(self, saved: str | bytes) -> Session[D]:
        """Open a saved session. A paused skill is not resumed: the next message starts anew. Approvals still stand.

        Args:
            saved: What `Session.save` returned.
        """
        dialogue, paused_skill = saved_session.load(saved, self._settings)
        if dialogue.id in self._sessions:
            raise RulewrightError(f'The session "{dialogue.id}" is open.', code="session.open", hint="Close it first.")
        return self._open(dialogue, paused_skill)

    async def close(self) -> None:
        """Close every open session."""
        closing = [session.close() for session in self._sessions.values()]
        for failure in await asyncio.gather(*closing, return_exceptions=True):
            if failure is not None:
                raise failure

    def _open(self, dialogue: Dialogue, interrupted: str | None) -> Session[D]:
        session: Session[D] = Session(dialogue, self._router, self._sessions.pop, interrupted)
        self._sessions[session.id] = session
        return session

    def _initial(self, data: D | None) -> Any:
        kind = self._settings.data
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

    def _reflex(self, condition: Rules | str, *, fires_on: bool) -> Callable[[R], R]:
        if isinstance(condition, str):
            require_text("A condition", condition)
        built = condition if isinstance(condition, str) else as_rubric(condition)

        def add(function: R) -> R:
            require_async(function, "A reflex")
            self._router.reflexes.append(Reflex(built, fires_on, function))
            return function

        return add
