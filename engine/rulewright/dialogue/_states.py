"""The finite state machine of a conversation."""

import re
from collections.abc import Iterable, Iterator

from rulewright._core.errors import RulewrightError, suggest
from rulewright._runtime.build import Rules
from rulewright.dialogue._validation import as_names, as_rubrics, as_tools, invalid
from rulewright.llm._tools import Tool

_NAME = re.compile(r"\w[\w .-]*")


class State:
    """A stage of a conversation. `App.handler` gives it a function of its own.

    Args:
        name: Letters, digits, spaces, dots, `_` and `-`.
        to: The states that it may go to. Without any it is final.
        tools: Tools that exist only in the states that list them.
        rules: What a reply must pass here, beside the app's rules.
        instructions: What is added to the system message here.

    Example:
        from rulewright.dialogue import State

        state = State("identify", to=["help"], instructions="Ask for the order's number.")
    """

    def __init__(
        self,
        name: str,
        *,
        to: str | Iterable[str] = (),
        tools: Iterable[Tool] = (),
        rules: Rules | None = None,
        instructions: str = "",
    ) -> None:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise invalid(f"{name!r} cannot name a state.", "Use letters, digits, spaces, dots, _ and -.")
        self.name = name
        self.to = as_names(to)
        self.instructions = instructions
        self.tools = as_tools(tools)
        self.rubrics = as_rubrics(rules)


class States:
    """The states of an app. It prints as a Mermaid diagram.

    Args:
        states: Every state. A session starts in the first.

    Example:
        from rulewright.dialogue import State, States

        states = States(State("identify", to=["help"]), State("help"))
    """

    def __init__(self, *states: State) -> None:
        if not states or not all(isinstance(each, State) for each in states):
            raise invalid("States takes one State or more.", 'Write States(State("start", to=["end"]), State("end")).')
        self._by_name: dict[str, State] = {}
        for each in states:
            if each.name in self._by_name:
                raise invalid(f'Two states are named "{each.name}".')
            self._by_name[each.name] = each
        for each in states:
            self.require(each.to)
        self.first = states[0]

    def require(self, names: Iterable[str]) -> None:
        """Refuse a name that is not a state's."""
        for name in names:
            if name not in self._by_name:
                hint = suggest(name, self._by_name)
                raise RulewrightError(f'No state is named "{name}".', code="state.unknown", hint=hint)

    def __getitem__(self, name: str) -> State:
        self.require([name])
        return self._by_name[name]

    def __iter__(self) -> Iterator[State]:
        return iter(self._by_name.values())

    def mermaid(self) -> str:
        # Aliases, because a name may hold a space or be one of Mermaid's keywords.
        alias = {each.name: f"s{number}" for number, each in enumerate(self)}
        lines = [f'state "{name}" as {short}' for name, short in alias.items()] + ["[*] --> s0"]
        for each in self:
            ends = [alias[name] for name in each.to] or ["[*]"]
            lines += [f"{alias[each.name]} --> {end}" for end in ends]
        return "\n    ".join(["stateDiagram-v2", *lines])

    __str__ = mermaid
