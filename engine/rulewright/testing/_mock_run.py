"""One run of an agent among mocks: it answers the tool calls, records the steps and remembers what went wrong."""

import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from rulewright._core.agent import AgentResponse
from rulewright._core.callables import awaited
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.trace import Step, current_attempt
from rulewright._core.values import as_tuple, detach
from rulewright._runtime.review import as_text
from rulewright.testing._mocks import Arguments, Mock, MockError, written
from rulewright.testing._result import AgentResult, masked_run, trajectory
from rulewright.testing._waiting import wait_for
from rulewright.traces._fields import decoded
from rulewright.traces._recorder import Recording, add_step, begin_step, current, end_step, open_step
from rulewright.traces._snapshots import snapshot

answering: ContextVar[bool] = ContextVar("answering", default=False)
"""True inside a mock's own function, which may call a real tool on purpose."""


class MockRun:
    def __init__(self, mocks: Mapping[str, Mock], input: Any, alter: Callable[[Any], Any] | None = None) -> None:
        """`alter` changes each result on its way to the agent."""
        self.answers = {name: start() for name, start in mocks.items()}
        self.input = input
        self.recording = Recording(input=input)
        self.problems: list[str] = []
        self._alter = alter or (lambda result: result)
        self._asked: dict[str, tuple[str, Any]] = {}
        self._lock = threading.Lock()
        self._undo = ExitStack()

    def __enter__(self) -> None:
        self._outer = current_attempt.get()
        self._undo.callback(self.recording.close)
        self._undo.callback(current_attempt.reset, current_attempt.set(None))
        self._undo.callback(answering.reset, answering.set(False))
        self._undo.enter_context(self.recording.active())
        add_step("user", text=written(self.input))

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        """The run ends in a MockError if there was a problem, whatever the agent made of that."""
        __tracebackhide__ = True
        self._undo.close()
        if self._outer is not None:
            self._outer.steps += self.recording.steps
        if self.problems and isinstance(error, Exception | None):
            raise self._failure() from None if isinstance(error, MockError) else error
        if isinstance(error, Exception):
            trace = self.recording.trace()
            error.add_note(masked_run(trajectory(trace, None), trace))

    def finish(self, reply: Any, raw: Any) -> AgentResult:
        """Record the agent's reply as its last turn, unless a model step has just said the same."""
        reply = reply if isinstance(reply, AgentResponse) else AgentResponse(reply)
        text = "" if reply.content is None else as_text(reply.content)
        turns = [step for step in self.recording.steps if step.kind == "model"]
        if not turns or turns[-1].text != text:
            step = add_step("model", text=text)
            if not turns and (reply.prompt_tokens or reply.completion_tokens):
                step.prompt_tokens = reply.prompt_tokens
                step.completion_tokens = reply.completion_tokens
        trace = self.recording.trace()
        files = as_tuple(reply.artifacts)
        return AgentResult(output=text, trace=trace, raw=raw, artifacts=files, truncated=reply.truncated)

    def name_of(self, *names: str) -> str:
        """Of the names that a framework has for one tool, the first that is mocked, or else the last."""
        return next((name for name in names if name in self.answers), names[-1])

    def call(self, name: str, arguments: Arguments) -> Any:
        with self._tool_step(name, arguments) as step:
            result = self.answers[name](detach(arguments))
            if inspect.isawaitable(result):
                result = wait_for(result, f'The side_effect of "{name}" is async, so the agent must await the tool.')
            step.result = result = self._alter(result)
            return result

    async def acall(self, name: str, arguments: Arguments) -> Any:
        with self._tool_step(name, arguments) as step:
            result = self.answers[name](detach(arguments))
            step.result = result = self._alter(await awaited(result))
            return result

    def fail(self, problem: str) -> MockError:
        self.problems.append(problem)
        return MockError(problem)

    def begin_model(self, name: str) -> Step:
        with self._joined():
            return begin_step("model", name)

    @contextmanager
    def model_step(self, name: str) -> Iterator[Step]:
        step = self.begin_model(name)
        try:
            yield step
        except BaseException as error:
            end_step(step, error)
            raise
        end_step(step)

    def asked(self, id: str, name: str, arguments: Any) -> None:
        """The model asked for a call, which the framework may refuse before it reaches a mock."""
        with self._lock:
            self._asked[id] = name, decoded(arguments)

    def unanswered(self, id: str | None) -> tuple[str, Any] | None:
        """Take the name and arguments of a call that the model asked for, if no mock has seen it."""
        with self._lock:
            return self._asked.pop(id or "", None)

    def refused(self, name: str, arguments: Any, why: str) -> None:
        """Record a call that the framework turned down. It counts as a failed call, as it does in a log."""
        with self._joined():
            add_step("tool", name, arguments=arguments, error=why)
        if name not in self.answers:
            self.problems.append(self._unmocked(name))

    @contextmanager
    def _tool_step(self, name: str, arguments: Arguments) -> Iterator[Step]:
        self._reached(name, snapshot(arguments))
        with self._joined(), open_step("tool", name, arguments=arguments) as step:
            token = answering.set(True)
            try:
                if name not in self.answers:
                    raise MockError(self._unmocked(name))
                yield step
            except MockError as error:
                self.problems.append(str(error))
                raise
            except BaseException as error:
                if isinstance(error, AssertionError) or type(error).__name__ == "Failed":  # The second is pytest.fail.
                    self.problems.append(f'An assertion in the mock of "{name}" failed: {error}')
                elif isinstance(error, RulewrightError) and error.code.startswith("testing."):
                    self.problems.append(f'The mock of "{name}" could not answer. {error}')
                raise
            finally:
                answering.reset(token)

    def _reached(self, name: str, arguments: Any) -> None:
        with self._lock:
            if ids := [id for id, call in self._asked.items() if call[0] == name]:
                del self._asked[next((id for id in ids if self._asked[id][1] == arguments), ids[0])]

    @contextmanager
    def _joined(self) -> Iterator[None]:
        """A thread that the agent started has no trace of its own accord."""
        if current().recording is self.recording:
            yield
        else:
            with self.recording.active():
                yield

    def _unmocked(self, name: str) -> str:
        return f'The agent called "{name}", which is not mocked. {suggest(name, self.answers)}'

    def _failure(self) -> MockError:
        trace = self.recording.trace()
        return MockError(masked_run("\n".join([*dict.fromkeys(self.problems), "", trajectory(trace, None)]), trace))
