"""The finite state machine of a conversation."""

import re
from collections.abc import Iterable, Iterator

from rulewright.core.errors import RulewrightError, suggest
from rulewright.dialogue.declaring import as_names, as_rubrics, as_tools, invalid
from rulewright.llm.tools import Tool
from rulewright.runtime.build import Rules

_NAME = re.compile(r"\w[\w .-]*")


class State:
    """A stage of a conversation: where it may go `to`, the `tools` that exist only here, and `rules` for replies."""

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
        self.name, self.to, self.instructions = name, as_names(to), instructions
        self.tools, self.rubrics = as_tools(tools), as_rubrics(rules)


class States:
    """The states of an app. A session starts in the first. It prints as a Mermaid diagram."""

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
            lines += [f"{alias[each.name]} --> {end}" for end in [alias[name] for name in each.to] or ["[*]"]]
        return "\n    ".join(["stateDiagram-v2", *lines])

    __str__ = mermaid
