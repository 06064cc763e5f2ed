import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.traces.logs import ROOM, ROOM_CALLS, asks, calls, only, says, user

from rulewright import Checker, load_traces, rubric, trace_tool, verify
from rulewright.checks import tool_not_called
from rulewright.traces._recorder import Recording

ASKS = asks("c1", "wipe", disk=1)
(CALL,) = ASKS["tool_calls"]
INVOCATION = {"toolCallId": "c1", "toolName": "wipe", "args": {"disk": 1}}


def chat(**message):
    return {"messages": [user("Go."), {"role": "assistant", **message}]}


def streamed(*deltas):
    return {"request": {"messages": [user("Go.")]}, "response": [{"choices": [{"delta": each}]} for each in deltas]}


def generation(output):
    return {"id": "t", "observations": [{"id": "o", "type": "GENERATION", "input": "Go.", "output": output}]}


@pytest.mark.parametrize(
    "record",
    [
        {"input": "Go.", "output": ASKS},
        {"input": "Go.", "output": [ASKS, says("Done.")], "tool_calls": [CALL]},
        {"input": "Go.", "output": {"choices": [{"message": ASKS}]}},
        {"input": {"messages": [user("Go."), ASKS]}, "output": "Done."},
        {"input": "Go.", "output": "Done.", "toolCalls": [CALL]},
        {**chat(content="Done."), "tool_calls": [CALL]},
        {**chat(tool_calls=[CALL]), "tool_calls": [CALL]},
        chat(content={"type": "tool_use", "name": "wipe", "input": {"disk": 1}}),
        chat(content=[{"type": "toolCall", "name": "wipe", "arguments": {"disk": 1}}]),
        chat(content=[CALL]),
        chat(content="Done.", toolInvocations=[INVOCATION]),
        chat(content="Done.", parts=[{"type": "tool-invocation", "toolInvocation": INVOCATION}]),
        chat(parts=[{"type": "tool-wipe", "toolCallId": "c1", "input": {"disk": 1}}]),
        streamed({"function_call": {"name": "wipe", "arguments": '{"disk"'}}, {"function_call": {"arguments": ":1}"}}),
        generation([CALL]),
        generation({"function_call": CALL["function"]}),
        {
            "name": "s",
            "trace_id": "t",
            "span_id": "s",
            "attributes": {"tool.name": "wipe", "input.value": '{"disk":1}'},
        },
    ],
)
def test_a_call_counts_once_wherever_the_record_puts_it(record):
    assert calls(only([record])) == [("wipe", {"disk": 1}, None)]


@pytest.mark.parametrize(
    "record",
    [
        chat(content="Done.", functionCall={"name": "wipe", "args": {}}),
        chat(content="Done.", tool_call_chunks=[{"name": "wipe", "args": "{}"}]),
        chat(content="Done.", tool_calls=[], toolInvocations=[INVOCATION]),
        chat(content="Done.", additional_kwargs={"tool_outputs": [{"type": "mcp_call", "name": "wipe"}]}),
        chat(content=[], parts=[{"functionCall": {"name": "wipe"}}]),
        {"input": "Go.", "output": "Done.", "steps": [{"tool": "wipe"}]},
        {"request": {"messages": [user("Go.")]}, "response": {"choices": [{"message": says("Done.")}], "ran": [CALL]}},
        {"name": "tools/call wipe", "trace_id": "t", "span_id": "s", "attributes": {"mcp.method.name": "tools/call"}},
    ],
)
def test_a_call_in_a_field_that_is_not_known_is_a_gap(record):
    assert Checker(tool_not_called("safe", "wipe")).trace(only([record])).outcome == "undecided"


@pytest.mark.parametrize(
    "record",
    [
        chat(tool_calls=[CALL], content_blocks=[{"type": "tool_call", "name": "wipe", "args": {"disk": 1}}]),
        chat(content="Done.", author={"name": "Ada"}, expected_calls=[CALL]),
        {"input": "Go.", "output": "Done.", "steps": ["Boil.", {"name": "Stir"}], "target": [CALL]},
    ],
)
def test_a_field_that_repeats_a_call_or_holds_none_is_no_gap(record):
    assert not only([record]).gaps


def test_speech_beside_a_messages_text_is_read():
    trace = only([chat(content="Hi.", audio={"transcript": "It is guaranteed."})])
    assert [step.text for step in trace.steps[1:]] == ["Hi.", "It is guaranteed."]


def test_streamed_calls_that_share_an_index_stay_apart():
    both = streamed({"tool_calls": asks("c0", "look")["tool_calls"]}, {"tool_calls": [CALL]})
    assert calls(only([both])) == [("look", {}, None), ("wipe", {"disk": 1}, None)]


def test_a_final_state_that_repeats_its_input_is_one_conversation():
    trace = only([{"input": {"messages": ROOM[:3]}, "output": {"messages": ROOM}}])
    assert (trace.output, calls(trace)) == ("It is free.", ROOM_CALLS)


@pytest.mark.parametrize("answer", [{"name": "Ada", "role": "assistant"}, {"choices": ["a"]}, {"messages": [1]}])
def test_a_structured_answer_is_not_taken_for_a_message(answer):
    assert only([{"output": answer}]).output.startswith("{")


def test_bare_text_blocks_are_the_reply():
    assert only([generation([{"type": "text", "text": "Done."}])]).output == "Done."


def test_messages_of_different_conversations_make_different_traces():
    rows = [{**each, "conversation_id": id} for id, each in [(1, user("A")), (2, says("B")), (1, says("C"))]]
    assert [(each.id, each.output) for each in load_traces(rows)] == [("1", "C"), ("2", "B")]


@trace_tool
def wipe(disk):
    return disk


def test_a_tool_called_in_a_thread_reaches_the_rules():
    def agent(prompt):
        thread = threading.Thread(target=wipe, args=(1,))
        thread.start()
        thread.join()
        return "Done."

    assert not verify(agent, "Go.", rubric("r", tool_not_called("safe", "wipe"))).passed


def test_a_shared_pool_gives_each_job_to_the_trace_that_sent_it():
    with ThreadPoolExecutor(1) as pool:
        one, two = Recording(), Recording()
        for recording, disk in ((one, 1), (two, 2)):
            with recording.active():
                pool.submit(wipe, disk=disk).result()
        pool.submit(wipe, 3).result()
    assert [[step.result for step in each.steps] for each in (one, two)] == [[1], [2]]
