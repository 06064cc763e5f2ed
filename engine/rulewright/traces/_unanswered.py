"""Pairing results with the calls that they answer, in constant time however many calls go unanswered."""

from collections.abc import Hashable
from dataclasses import dataclass

from rulewright._core.trace import Step


@dataclass(slots=True)
class _Turn:
    """A queue of one turn's calls. There are several for each call, and even an empty deque takes 600 bytes."""

    calls: list[Step]
    first: int = 0


class Waiting:
    """Calls that have no result yet."""

    def __init__(self) -> None:
        self._open: set[int] = set()
        self._by_id: dict[str, Step | None] = {}
        """None where an id was given to two waiting calls."""
        self._unindexed: list[tuple[str, Step]] = []
        self._turns: dict[Hashable, list[_Turn]] = {}
        """For each way to ask for a call, the calls turn by turn. It is built only for logs whose ids do not do."""

    def add(self, call_id: str, step: Step) -> None:
        self._open.add(id(step))
        self._unindexed.append((call_id, step))
        if call_id:
            self._by_id[call_id] = None if call_id in self._by_id else step

    def knows(self, call_id: str) -> bool:
        return call_id in self._by_id

    def holds(self, step: Step) -> bool:
        return id(step) in self._open

    def drop(self, step: Step) -> None:
        self._open.discard(id(step))

    def take(self, call_id: str, name: str) -> Step | None:
        """The call that a result answers: by id, or else by name, and the first such call of the latest turn.

        A result that has only an id never answers a call with another id.
        """
        step = self._by_id.get(call_id)
        if step is not None and id(step) in self._open:
            del self._by_id[call_id]
        elif (step := self._search(call_id, name)) is None:
            return None
        self._open.discard(id(step))
        return step

    def _search(self, call_id: str, name: str) -> Step | None:
        self._index()
        keys: list[Hashable] = [("both", call_id, name), ("id", call_id)] if call_id else []
        if name:
            keys.append(("name", name))
        else:
            keys.append(("id", "") if call_id else "any")
        return next(filter(None, map(self._first_of_latest_turn, keys)), None)

    def _index(self) -> None:
        for call_id, step in self._unindexed:
            if not self.holds(step):
                continue
            for key in (("both", call_id, step.name), ("id", call_id), ("name", step.name), "any"):
                turns = self._turns.setdefault(key, [])
                if turns and turns[-1].calls[-1].parent == step.parent:
                    turns[-1].calls.append(step)
                else:
                    turns.append(_Turn([step]))
        self._unindexed.clear()

    def _first_of_latest_turn(self, key: Hashable) -> Step | None:
        turns = self._turns.get(key)
        while turns:
            turn = turns[-1]
            if self.holds(turn.calls[turn.first]):
                return turn.calls[turn.first]
            turn.first += 1
            if turn.first == len(turn.calls):
                turns.pop()
        return None
