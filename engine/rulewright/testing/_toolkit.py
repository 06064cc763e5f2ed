"""`MockToolkit`: mocked tools, and running an agent with them."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from rulewright._core.errors import RulewrightError
from rulewright._core.trace import Trace
from rulewright.testing import _mocks as mocks
from rulewright.testing._adapters.dispatch import arun_agent, run_agent
from rulewright.testing._callables import Agent, arun_function, run_function
from rulewright.testing._mock_run import MockRun
from rulewright.testing._result import AgentResult

if TYPE_CHECKING:
    from rulewright.traces._shares import Logs

_NOT_GIVEN: Any = object()


class MockToolkit:
    """Tools with scripted results. Runs are independent: each starts every sequence from its beginning.

    Example:
        from rulewright.testing import MockToolkit

        toolkit = MockToolkit().mock("get_order", return_value={"total": 80})
        result = toolkit.run_callable(lambda text, tools: tools["get_order"]({"id": 7}), "Where is order 7?")
        result.assert_tool_called_with("get_order", id=7)
    """

    def __init__(self) -> None:
        self._mocks: dict[str, mocks.Mock] = {}

    @classmethod
    def from_trace(cls, trace: "Trace | Logs", *, match_arguments: bool = True) -> Self:
        """A toolkit that replays recorded tool results and errors. Each recorded call answers once.

        Args:
            trace: A `Trace`, or a log that holds one trace.
            match_arguments: A recorded call answers only a call with the same arguments. If false, it answers the next.
        """
        toolkit = cls()
        calls = _one_trace(trace).tool_calls
        for name in dict.fromkeys(call.name for call in calls):
            toolkit._mocks[name] = mocks.replaying(name, [each for each in calls if each.name == name], match_arguments)
        return toolkit

    def mock(
        self,
        name: str,
        return_value: Any = _NOT_GIVEN,
        *,
        sequence: Sequence[Any] | None = None,
        side_effect: Any = None,
        conditional: mocks.Conditions | None = None,
    ) -> Self:
        """Give a tool one behaviour, in place of any that it had. With none, it returns None.

        Args:
            name: The tool.
            return_value: What it returns each time.
            sequence: A result for each call. An exception among them is raised.
            side_effect: A function of the argument dict that gives the result, or an exception to raise.
            conditional: Maps predicates of the argument dict to results. The first that is true wins, and an exception
                is raised.
        """
        if not isinstance(name, str) or not name.strip():
            raise RulewrightError(f"A mock's first argument is the tool's name, not {name!r}.", code="testing.mock")
        given = [] if return_value is _NOT_GIVEN else [mocks.returning(return_value)]
        given += [] if sequence is None else [mocks.in_sequence(name, sequence)]
        given += [] if side_effect is None else [mocks.with_effect(name, side_effect)]
        given += [] if conditional is None else [mocks.on_conditions(name, conditional)]
        if len(given) > 1:
            raise mocks.bad_mock(name, "Give only one of return_value, sequence, side_effect and conditional.")
        self._mocks[name] = given[0] if given else mocks.returning(None)
        return self

    def run_callable(self, agent: Agent, text: Any, *, async_tools: bool = True) -> AgentResult:
        """Call `agent(text, tools)`, where `tools[name]` takes a dict of arguments.

        Args:
            agent: A function of the text and the tools. An async one is run to its end.
            text: What the user says.
            async_tools: Whether an async agent awaits its tools.
        """
        __tracebackhide__ = True
        return run_function(MockRun(self._mocks, text), agent, async_tools)

    async def arun_callable(self, agent: Agent, text: Any, *, async_tools: bool = True) -> AgentResult:
        """`run_callable`, in the running event loop.

        Args:
            agent: A function of the text and the tools. An async one is run to its end.
            text: What the user says.
            async_tools: Whether an async agent awaits its tools.
        """
        __tracebackhide__ = True
        return await arun_function(MockRun(self._mocks, text), agent, async_tools)

    def run(self, agent: Any, text: Any, **options: Any) -> AgentResult:
        """Run an agent of LangGraph, CrewAI, the OpenAI Agents SDK or Semantic Kernel with the mocks for its tools.

        Args:
            agent: The framework's agent, which is left as it was. A plain function is run as by `run_callable`.
            text: What the user says, or a dict for an agent with other inputs.
            options: These go to the framework's own call.
        """
        __tracebackhide__ = True
        return run_agent(MockRun(self._mocks, text), agent, options)

    async def arun(self, agent: Any, text: Any, **options: Any) -> AgentResult:
        """`run`, in the running event loop.

        Args:
            agent: The framework's agent, which is left as it was. A plain function is run as by `run_callable`.
            text: What the user says, or a dict for an agent with other inputs.
            options: These go to the framework's own call.
        """
        __tracebackhide__ = True
        return await arun_agent(MockRun(self._mocks, text), agent, options)


def _one_trace(given: "Trace | Logs") -> Trace:
    if isinstance(given, Trace):
        return given
    from rulewright.traces._loader import load_traces

    traces = list(islice(load_traces(given), 2))
    if len(traces) != 1:
        message = f"A toolkit replays one trace, and the log has {'several' if traces else 'none'}."
        raise RulewrightError(message, code="testing.replay", hint="Pass one of those that load_traces gives.")
    return traces[0]
