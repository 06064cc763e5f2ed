"""The trace that is being recorded, and the steps added to it. The decorators and our own clients share this."""

import itertools
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from rulewright._core.trace import Step, StepKind, Trace, current_attempt
from rulewright.traces import _writer as writer
from rulewright.traces._lost_answers import recorded_error
from rulewright.traces._snapshots import printable, snapshot

File = str | os.PathLike[str] | None

_numbers = itertools.count(1)

gates_exist = threading.Event()
"""A gated tool reads the open trace, so from then on one is kept even if no file is named."""


class Recording:
    """One trace in the making. It is written when it is closed, if `file` or RULEWRIGHT_TRACE_FILE names a file."""

    def __init__(
        self, *, id: str | None = None, input: Any = None, context: Mapping[str, Any] | None = None, file: File = None
    ) -> None:
        self.id = os.urandom(16).hex() if id is None else printable(id)
        self.input = snapshot(input)
        self.context = snapshot(context or {})
        self.file = destination(file)
        self.steps: list[Step] = []
        self.process: int | None = os.getpid()
        """The process that may add to it: none once it is closed, and never a forked child."""

    @contextmanager
    def active(self) -> Iterator["Recording"]:
        """Steps begun in this block, and in the tasks that it starts, join this trace. It may be entered many times."""
        token = place.set(Place(self, None))
        try:
            yield self
        finally:
            place.reset(token)

    def trace(self) -> Trace:
        """The trace so far. Its output is the last text of a model step."""
        steps = tuple(self.steps)
        output = next((step.text for step in reversed(steps) if step.kind == "model" and step.text is not None), None)
        return Trace(id=self.id, input=self.input, output=output, steps=steps, context=self.context)

    def close(self) -> None:
        if self.process == os.getpid() and self.file:
            writer.write(self.file, self.trace())
        self.process = None


class Place(NamedTuple):
    recording: Recording | None
    parent: str | None
    gated: str | None = None
    """The name of the tool whose gate recorded `parent`, so that `@trace_tool` does not record the call again."""


NOWHERE = Place(None, None)
place: ContextVar[Place] = ContextVar("place", default=NOWHERE)


def current() -> Place:
    """Where a step begun now belongs. A task that outlives its trace, or a forked child, is outside it."""
    here = place.get()
    return NOWHERE if here.recording and here.recording.process != os.getpid() else here


def destination(file: File) -> str | None:
    named = os.fspath(file or os.environ.get("RULEWRIGHT_TRACE_FILE", ""))
    return (named if named.startswith("/") else str(Path(named).expanduser().absolute())) if named else None


@contextmanager
def open_trace(
    *, id: str | None = None, input: Any = None, context: Mapping[str, Any] | None = None, file: File = None
) -> Iterator[Recording]:
    """Record the block as one trace."""
    recording = Recording(id=id, input=input, context=context, file=file)
    try:
        with recording.active():
            yield recording
    finally:
        recording.close()


def join(step: Step, here: Place) -> Step:
    """Append `step` to the open trace, and to the attempt of a `verify` that is running."""
    step.id = str(next(_numbers))
    step.parent = here.parent
    if here.recording:
        here.recording.steps.append(step)
    if (attempt := current_attempt.get()) is not None:
        attempt.steps.append(step)
        for outer in attempt.around if step.kind == "tool" else ():
            outer.steps.append(step)
    return step


def add_step(kind: StepKind, name: str = "", **fields: Any) -> Step:
    """Add a step that is already over, such as a user's message or a new state. `fields` are those of Step."""
    return join(Step(kind=kind, name=name, **{key: snapshot(value) for key, value in fields.items()}), current())


def begin_step(kind: StepKind, name: str = "", **fields: Any) -> Step:
    """Add a step that starts now. It is not the parent of later steps, so it may stay open across a `yield`."""
    return add_step(kind, name, start=time.time(), answered=kind != "tool", **fields)


def end_step(step: Step, error: BaseException | None = None) -> None:
    """Stop the step's clock, and copy the text and result that it was given."""
    step.text = snapshot(step.text)
    step.result = snapshot(step.result)
    if error is not None and not isinstance(error, GeneratorExit):
        step.error = recorded_error(error)
    # Last, because a gate on another thread may be reading this step.
    step.end = time.time()
    step.answered = True


@contextmanager
def open_step(kind: StepKind, name: str = "", **fields: Any) -> Iterator[Step]:
    """Time the block as a step, and as the parent of steps inside it. Set its text, result or tokens in the block."""
    with inside(begin_step(kind, name, **fields)) as step:
        yield step


@contextmanager
def inside(step: Step, gated: str | None = None) -> Iterator[Step]:
    """Make a step that has begun the parent of those in the block, and end it with the block."""
    error = None
    token = place.set(Place(current().recording, step.id, gated))
    try:
        yield step
    except BaseException as raised:
        error = raised
        raise
    finally:
        place.reset(token)
        end_step(step, error)
