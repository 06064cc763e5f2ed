import asyncio
import contextvars
import inspect
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from tests.traces.logs import calls, load_all

from rulewright import averify, load_traces, rubric, trace, trace_tool, verify
from rulewright.checks import tool_called, tool_not_called
from rulewright.traces import flush
from rulewright.traces._recorder import add_step, open_step, open_trace


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_TRACE_FILE", str(tmp_path / "logs" / "traces.jsonl"))

    def read():
        assert flush()
        return list(load_traces(tmp_path / "logs"))

    return read


@trace_tool
def echo(value):
    return value


@trace_tool(name="echo")
async def aecho(value):
    await asyncio.sleep(0)
    return value


def test_a_run_is_recorded_with_parents_times_and_errors(recorded):
    class Desk:
        @trace_tool
        def pay(self, amount, *notes, **more):
            raise ValueError("declined")

    @trace
    def plan():
        echo(1)

    @trace(id=lambda question, context: question.lower())
    def agent(question, context):
        plan()
        with pytest.raises(ValueError, match="declined"):
            Desk().pay(Decimal("1.5"), "now", to="Ann")
        return {"paid": False}

    assert agent("Pay", {"limit": 1}) == {"paid": False}
    (run,) = recorded()
    assert (run.id, run.input, run.output, run.context) == ("pay", "Pay", '{"paid": false}', {"limit": 1})
    _, root, planning, echoed, paid, _ = run.steps
    assert (planning.parent, echoed.parent, paid.parent) == (root.id, planning.id, root.id)
    assert (paid.arguments, paid.error) == ({"amount": 1.5, "notes": ["now"], "to": "Ann"}, "ValueError: declined")
    assert root.start <= echoed.start <= echoed.end <= root.end


def test_nothing_is_written_unless_a_file_is_named(tmp_path, monkeypatch, own_home):
    monkeypatch.chdir(tmp_path)
    assert trace(lambda: echo("x"))() == "x"
    assert flush()
    assert [*tmp_path.iterdir(), *own_home.iterdir()] == []


def test_later_changes_to_a_value_do_not_change_the_record(recorded):
    basket = {"items": [1]}
    trace(lambda: echo(basket)["items"].append(2))()
    assert calls(recorded()[0]) == [("echo", {"value": {"items": [1]}}, {"items": [1]})]


def test_no_value_and_no_disk_can_break_the_agent(recorded, tmp_path, caplog):
    class Unprintable:
        def __repr__(self):
            raise RuntimeError

    cycle, numbers = [], iter([1, 2])
    cycle.append(cycle)
    awkward = [Unprintable(), cycle, numbers, "\ud800", float("nan"), {(1, 2): b"\xff"}, 10**5000]
    assert all(trace(lambda value: echo(value))(each) is each for each in awkward)
    assert (len(recorded()), next(numbers)) == (len(awkward), 1)
    assert trace(lambda: "fine", file=tmp_path, id=lambda: 1 / 0)() == "fine"
    assert not flush()
    assert "could not be written" in caplog.text


def test_concurrent_runs_keep_their_own_steps(recorded):
    @trace
    async def task(name):
        await asyncio.gather(aecho(name), asyncio.to_thread(echo, name))
        return name

    @trace
    def threaded(name):
        helpers.submit(contextvars.copy_context().run, echo, name).result()
        return echo(name)

    async def many():
        await asyncio.gather(*(task(f"task {number}") for number in range(30)))

    asyncio.run(many())
    with ThreadPoolExecutor(4) as pool, ThreadPoolExecutor(2) as helpers:
        list(pool.map(threaded, [f"thread {number}" for number in range(30)]))
    runs = recorded()
    assert len({run.id for run in runs}) == 60
    assert all([call.result for call in run.tool_calls] == [run.input] * 2 for run in runs)


def test_interleaved_generators_keep_their_own_steps_and_protocol(recorded):
    @trace
    def stream(name):
        try:
            yield echo((yield echo(name)))
        except KeyError:
            yield "!"
        return 5

    assert inspect.isgeneratorfunction(stream)
    one, two = stream("a"), stream("b")
    assert [next(one), next(two), one.send("c"), two.throw(KeyError())] == ["a", "b", "c", "!"]
    echo("outside")
    with pytest.raises(StopIteration, match="5"):
        next(one)
    two.close()
    told = [(run.output, [call.result for call in run.tool_calls]) for run in recorded()]
    assert told == [(None, ["outside"]), ("ac", ["a", "c"]), ("b!", ["b"])]


def test_async_generators_and_returned_streams_are_followed_to_their_end(recorded):
    closed = []

    @trace
    async def stream():
        try:
            yield await aecho("a")
            yield await aecho("b")
        finally:
            closed.append(True)

    async def read():
        abandoned = stream()
        await anext(abandoned)
        await abandoned.aclose()
        return [chunk async for chunk in stream()]

    assert inspect.isasyncgenfunction(stream)
    assert (asyncio.run(read()), closed) == (["a", "b"], [True, True])
    assert list(trace(lambda: (echo(each) for each in "xy"))()) == ["x", "y"]
    assert [(run.output, len(run.tool_calls)) for run in recorded()] == [("a", 1), ("ab", 2), ("xy", 2)]


@pytest.mark.parametrize("decorate", [trace, lambda function: function])
def test_a_run_inside_verify_reaches_its_rules(decorate):
    rules = rubric("r", tool_called("looked", "echo", {"value": 2}))

    def agent(request):
        return str(echo(request.iteration))

    async def async_agent(request):
        return str(await aecho(request.iteration))

    for run in (verify(decorate(agent), "Go", rules), asyncio.run(averify(decorate(async_agent), "Go", rules))):
        assert [attempt.passed for attempt in run.iterations] == [False, True]


def test_a_traced_agent_that_calls_nothing_can_be_decided():
    assert verify(trace(lambda request: "Hi"), "Go", rubric("r", tool_not_called("no", "echo"))).passed


def test_clients_can_add_their_own_steps(recorded):
    with open_trace(id="s1", input="Hi") as recording:
        add_step("state", "billing")
        with open_step("model", "small", prompt_tokens=3) as step:
            step.text = "Hello."
    assert recorded() == [recording.trace()]
    assert (recording.trace().output, [step.name for step in recording.steps]) == ("Hello.", ["billing", "small"])


def test_a_line_torn_by_a_crash_costs_no_later_trace(tmp_path):
    (path := tmp_path / "log.jsonl").write_text('{"rulewright_trace": 1, "st')
    trace(lambda: "Hi", file=path)()
    flush()
    traces, errors = load_all(path)
    assert ([each.output for each in traces], len(errors)) == (["Hi"], 1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_forked_workers_and_an_exit_without_flush_lose_and_repeat_nothing(recorded):
    script = """
import multiprocessing
from rulewright import trace

@trace
def agent(name):
    return name

agent("before")
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(agent, list("abcdef"))
agent("last")
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)
    assert sorted(run.output for run in recorded()) == sorted([*"abcdef", "before", "last"])
