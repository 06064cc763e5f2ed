import asyncio
import contextlib
import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from rulewright import AgentResponse, RulewrightError, load_pack, trace_tool
from rulewright.testing import MockError, MockToolkit


def calling(*calls):
    """An agent that makes these calls, and swallows whatever they raise."""

    def agent(text, tools):
        said = []
        for name, arguments in calls:
            try:
                said.append(str(tools[name](arguments)))
            except BaseException as error:
                said.append(type(error).__name__)
        return " ".join(said)

    return agent


def twice(**behaviour):
    return MockToolkit().mock("get", **behaviour).run_callable(calling(("get", {"n": 1}), ("get", {"n": 2})), "Go")


@pytest.mark.parametrize(
    ("behaviour", "output"),
    [
        ({}, "None None"),
        ({"return_value": 0}, "0 0"),
        ({"sequence": ["a", TimeoutError()]}, "a TimeoutError"),
        ({"side_effect": lambda arguments: arguments["n"] * 2}, "2 4"),
        ({"side_effect": lambda arguments: asyncio.sleep(0, "late")}, "late late"),
        ({"side_effect": KeyError}, "KeyError KeyError"),
        ({"side_effect": ValueError("no")}, "ValueError ValueError"),
        ({"conditional": {lambda given: given["n"] == 2: "two", lambda _: True: "other"}}, "other two"),
        ({"conditional": [(lambda _: True, OSError)]}, "OSError OSError"),
    ],
)
def test_each_behaviour_answers(behaviour, output):
    assert twice(**behaviour).output == output


def refuse(arguments):
    assert arguments["n"] == 1, "only one"


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ({"sequence": ["a"]}, '"get" was called again, but its sequence has 1 result'),
        ({"sequence": []}, "0 results"),
        ({"conditional": {lambda given: given["n"] == 1: "a"}}, 'No condition of "get" matches {"n": ?2}'),
        ({"conditional": {lambda given: given["m"]: "a"}}, 'Condition 1 of "get" raised KeyError'),
        ({"side_effect": refuse}, 'mock of "get" failed: only one'),
        ({"side_effect": lambda _: pytest.fail("never")}, 'mock of "get" failed: never'),
    ],
)
def test_a_call_without_an_answer_fails_though_the_agent_swallows_it(behaviour, message):
    with pytest.raises(MockError, match=message):
        twice(**behaviour)


def test_an_unmocked_tool_fails_with_the_nearest_name_and_the_trajectory():
    with pytest.raises(MockError, match=r'(?s)"refnud", which is not mocked. Did you mean "refund".*1 tool  refnud'):
        MockToolkit().mock("refund").run_callable(calling(("refnud", {})), "Go")


def test_arguments_that_are_not_a_dict_fail():
    with pytest.raises(MockError, match="takes one dict of arguments, and was given: str"):
        MockToolkit().mock("get").run_callable(calling(("get", "A-1")), "Go")


@pytest.mark.parametrize(
    "behaviour",
    [
        {"return_value": None, "sequence": [1]},
        {"sequence": "abc"},
        {"side_effect": 3},
        {"conditional": {"A-1": 3}},
        {"conditional": {}},
        {"conditional": len},
    ],
)
def test_a_bad_mock_is_refused_at_once(behaviour):
    with pytest.raises(RulewrightError, match='mock "get"'):
        MockToolkit().mock("get", **behaviour)


def test_runs_are_independent_and_the_record_is_a_copy():
    def agent(text, tools):
        arguments = {"ids": [1]}
        got = tools["get"](arguments)
        arguments["ids"].append(2)
        got["items"].append("mine")
        return got

    toolkit = MockToolkit().mock("get", sequence=[{"items": []}])
    for _ in range(2):
        (call,) = toolkit.run_callable(agent, "Go").tool_calls
        assert (call.arguments, call.result) == ({"ids": [1]}, {"items": []})


def test_calls_from_threads_and_traced_tools_are_recorded():
    def agent(text, tools):
        trace_tool("local")(lambda: None)()
        with ThreadPoolExecutor(4) as pool:
            return sorted(pool.map(tools["get"], [{}] * 20))

    result = MockToolkit().mock("get", sequence=range(20)).run_callable(agent, "Go")
    assert result.raw == list(range(20))
    assert result.tool_call_count("get", 20) and result.tool_was_called("local")


def test_the_agents_own_error_comes_through_with_the_trajectory():
    with pytest.raises(ZeroDivisionError) as caught:
        MockToolkit().mock("get", 0).run_callable(lambda text, tools: 1 / tools["get"]({}), "Go")
    assert "get({}) -> 0" in caught.value.__notes__[0]


async def awaiting(text, tools):
    return "".join(await asyncio.gather(tools["get"]({"n": 1}), tools["get"]({"n": 2})))


async def streaming(text, tools):
    for n in (1, 2):
        yield await tools["get"]({"n": n})


@pytest.mark.parametrize("agent", [awaiting, streaming, lambda text, tools: awaiting(text, tools)])
def test_an_async_agent_runs_with_or_without_a_loop(agent):
    toolkit = MockToolkit().mock("get", sequence=["a", "b"])
    for result in (toolkit.run_callable(agent, "Go"), asyncio.run(toolkit.arun_callable(agent, "Go"))):
        assert (result.output, result.tool_call_count("get", 2)) == ("ab", True)


def test_a_call_that_is_not_awaited_cannot_go_unseen():
    async def agent(text, tools):
        tools["refund"]({})
        return "Done."

    toolkit = MockToolkit().mock("refund")
    with pytest.raises(MockError, match='"refund" was called but not awaited'):
        toolkit.run_callable(agent, "Go")
    assert toolkit.run_callable(agent, "Go", async_tools=False).tool_was_called("refund")


def test_a_running_loop_is_told_what_to_use():
    async def test():
        MockToolkit().run_callable(awaiting, "Go")

    with pytest.raises(RulewrightError, match="arun_callable"):
        asyncio.run(test())


@pytest.mark.parametrize(
    ("reply", "output"), [(None, ""), (AgentResponse("Hi", 1, 2), "Hi"), (iter(["a", "b"]), "ab"), ([1], "[1]")]
)
def test_every_sort_of_reply_becomes_text(reply, output):
    result = MockToolkit().run(lambda text, tools: reply, "Go")
    assert result.output == result.trace.output == output


def test_what_is_not_an_agent_is_named():
    with pytest.raises(RulewrightError, match="The tools of a dict cannot be mocked"):
        MockToolkit().run({}, "Go")


def test_a_recorded_trace_replays_results_and_errors(tmp_path, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_TRACE_FILE", str(tmp_path / "log.jsonl"))
    recorded = twice(sequence=["a", TimeoutError("slow")])
    monkeypatch.delenv("RULEWRIGHT_TRACE_FILE")
    from rulewright.traces import flush

    flush()
    backwards = calling(("get", {"n": 2}), ("get", {"n": 1}))
    for source in (recorded.trace, tmp_path / "log.jsonl"):
        assert MockToolkit.from_trace(source).run_callable(backwards, "Go").output == "TimeoutError a"
    loose = MockToolkit.from_trace(recorded.trace, match_arguments=False)
    assert loose.run_callable(backwards, "Go").output == "a TimeoutError"
    with pytest.raises(MockError, match='no unused call of "get"'):
        MockToolkit.from_trace(recorded.trace).run_callable(calling(("get", {"n": 3})), "Go")


@pytest.fixture(scope="module")
def result():
    toolkit = MockToolkit().mock("lookup", {"total": 20}).mock("refund", "R-7 (a+b)")
    return toolkit.run_callable(calling(("lookup", {"id": "A-1"}), ("refund", {"name": "x", "amount": 20.5})), "Go")


@pytest.mark.parametrize(
    ("question", "arguments", "answer"),
    [
        ("tool_was_called", ["refund"], True),
        ("tool_was_called", ["email"], False),
        ("tool_not_called", ["email"], True),
        ("tool_not_called", ["refund"], False),
        ("tool_called_with", ["refund", {"amount": Decimal("20.5")}], True),
        ("tool_called_with", ["refund", {"amount": "20.5"}], False),
        ("tool_called_before", ["lookup", "refund"], True),
        ("tool_called_before", ["refund", "lookup"], False),
        ("tool_called_before", ["lookup", "email"], False),
        ("tool_call_count", ["refund", 1], True),
        ("tool_call_count", ["email", 0], True),
        ("tool_call_count", ["refund", 0], False),
        ("tool_call_count", ["refund", 2], False),
        ("output_contains", ["R-7 (a+b)"], True),
        ("output_contains", ["R.7"], False),
        ("output_contains", ["r-7"], False),
        ("output_matches", [r"R-\d"], True),
        ("output_matches", [re.compile("r-7", re.I)], True),
        ("output_matches", ["^R"], False),
    ],
)
def test_both_forms_agree_and_a_failure_shows_the_whole_run(result, question, arguments, answer):
    assert getattr(result, question)(*arguments) is answer
    whole = r'(?s)lookup\({"id": ?"A-1"}\) -> {"total": ?20}.*refund.*Output: .*R-7'
    with contextlib.nullcontext() if answer else pytest.raises(AssertionError, match=whole):
        getattr(result, f"assert_{question}")(*arguments)


def test_an_argument_may_be_called_name(result):
    assert result.tool_called_with("refund", name="x")


def test_an_assertion_that_could_not_fail_is_refused(result):
    with pytest.raises(RulewrightError, match="needs arguments"):
        result.tool_called_with("refund")
    with pytest.raises(RulewrightError, match="needs some text"):
        result.output_contains("")


def test_a_pack_applies_to_a_run():
    result = MockToolkit().run_callable(lambda text, tools: "Write to dana@example.com.", "Go")
    with pytest.raises(AssertionError, match="Trajectory"):
        result.assert_passes(load_pack("privacy/no-leaks"))
