import json
import random

import pytest
from tests.traces.logs import ROOM, ROOM_CALLS, answers, asks, calls, exchanges, only, says, user

from rulewright import RulewrightError, load_traces


def langchain(kind, **fields):
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", "messages", kind], "kwargs": fields}


USE = {"type": "tool_use", "id": "c1", "name": "find_room", "input": {"room": 4}}
DIALECTS = {
    "openai": ROOM,
    "openai functions": [
        ROOM[0],
        {"role": "assistant", "function_call": {"name": "find_room", "arguments": '{"room": 4}'}},
        {"role": "function", "name": "find_room", "content": "free"},
        ROOM[3],
    ],
    "responses": [
        user([{"type": "input_text", "text": "Is room 4 free?"}]),
        {"type": "reasoning", "id": "rs", "summary": [{"type": "summary_text", "text": "Hmm."}]},
        {"type": "function_call", "id": "fc", "call_id": "c1", "name": "find_room", "arguments": '{"room": 4}'},
        {"type": "function_call_output", "call_id": "c1", "output": "free"},
        {"type": "message", **says([{"type": "output_text", "text": "It is free."}])},
    ],
    "anthropic": [
        ROOM[0],
        says([{"type": "thinking", "thinking": "Hmm."}, USE]),
        user([{"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "free"}]}]),
        says([{"type": "text", "text": "It is "}, {"type": "text", "text": "free"}, {"type": "text", "text": "."}]),
    ],
    "gemini": [
        {"role": "user", "parts": [{"text": "Is room 4 free?"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "find_room", "args": {"room": 4}}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "find_room", "response": "free"}}]},
        {"role": "model", "parts": [{"text": "Hmm.", "thought": True}, {"text": "It is free."}]},
    ],
    "langchain": [
        ["human", "Is room 4 free?"],
        langchain("AIMessage", content=[USE], tool_calls=[{"name": "find_room", "args": {"room": 4}, "id": "c1"}]),
        {"type": "tool", "data": {"content": "free", "tool_call_id": "c1"}},
        {"type": "ai", "content": "It is free."},
    ],
    "vercel": [
        ROOM[0],
        says([{"type": "tool-call", "toolCallId": "c1", "toolName": "find_room", "input": {"room": 4}}]),
        {
            "role": "tool",
            "content": [{"type": "tool-result", "toolCallId": "c1", "output": {"type": "text", "value": "free"}}],
        },
        ROOM[3],
    ],
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_of_messages_gives_the_same_trace(dialect):
    trace = only([{"id": 7, "context": "Room 4 is free.", "messages": DIALECTS[dialect]}])
    assert (trace.id, trace.input, trace.output) == ("7", "Is room 4 free?", "It is free.")
    assert calls(trace) == ROOM_CALLS
    assert [step.kind for step in trace.steps] == ["user", "model", "tool", "model"]
    assert trace.context == {"source": "Room 4 is free."}


def test_a_row_keeps_a_structured_output_as_json_and_may_have_no_id():
    trace = only(
        [{"input": {"q": 1}, "output": {"é": [1]}, "tool_calls": [{"name": "f", "args": {"a": 1}, "result": 2}]}]
    )
    assert (trace.id, trace.input, trace.output) == (None, {"q": 1}, '{"é": [1]}')
    assert calls(trace) == [("f", {"a": 1}, 2)]


@pytest.mark.parametrize("output", [[], [{"type": "phone_call", "to": "Ann"}], [{"type": "tool", "content": "saw"}]])
def test_a_list_output_is_not_mistaken_for_messages(output):
    assert json.loads(only([{"id": "a", "input": "q", "output": output}]).output) == output


def test_a_row_with_fields_of_its_own_is_still_a_row():
    extras = {"steps": ["plan", "act"], "run_type": "nightly", "choices": ["a", "b"], "role": "user", "trace_id": "t"}
    for key, value in extras.items():
        assert only([{"id": "a", "input": "q", "output": "yes", key: value}]).output == "yes"


def test_a_call_id_that_recurs_is_a_new_call_with_its_own_result():
    messages = [
        user("Go"),
        asks("x", "poll"),
        answers("x", "busy"),
        asks("x", "poll"),
        answers("x", "done"),
        says("Ok"),
    ]
    for log in ([{"messages": messages}], exchanges(messages)):
        trace = only(log)
        assert calls(trace) == [("poll", {}, "busy"), ("poll", {}, "done")]
        assert len({step.id for step in trace.steps}) == len(trace.steps)


def test_the_output_is_the_last_assistant_text_even_before_a_last_call():
    assert only([user("Hi"), says("One moment."), asks("c", "transfer"), answers("c", "ok")]).output == "One moment."
    assert only([user("Hi"), asks("c", "transfer")]).output is None


def test_broken_arguments_and_marked_errors_are_kept():
    call = {"id": "c", "function": {"name": "pay", "arguments": '{"amount": '}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": "Bad JSON", "is_error": True}
    (step,) = only([{"role": "assistant", "tool_calls": [call]}, user([result])]).tool_calls
    assert (step.arguments, step.error) == ('{"amount": ', "Bad JSON")


def test_interleaved_exchanges_give_the_traces_of_their_conversations():
    for seed in range(40):
        pick = random.Random(seed)
        conversations = []
        for number in range(3):
            messages = [user(f"Task {number}")]
            for _ in range(pick.randrange(6)):
                id = pick.choice("ab")
                tool = [asks(id, pick.choice("fg"), n=pick.randrange(2)), answers(id, str(pick.random()))]
                messages += pick.choice([tool, tool, [says("Sure?"), user("yes")]])
            conversations.append([*messages, says("Done.")])
        queues, log = [exchanges(each) for each in conversations], []
        while any(queues):
            log.append(pick.choice([queue for queue in queues if queue]).pop(0))
        loaded = sorted(load_traces(log), key=lambda trace: trace.input)
        for trace, messages in zip(loaded, conversations, strict=True):
            told = [[(s.kind, s.text, s.arguments, s.result) for s in each.steps] for each in (trace, only(messages))]
            assert told[0] == told[1]


def test_the_same_conversation_run_twice_is_two_traces():
    assert [calls(each) for each in load_traces(exchanges(ROOM) * 2)] == [ROOM_CALLS] * 2


def test_a_failed_request_and_its_retry_are_one_trace():
    first, second = exchanges(ROOM)
    trace = only([first, {**second, "response": {"error": {"message": "Overloaded"}}}, second])
    assert calls(trace) == ROOM_CALLS
    assert [step.error for step in trace.steps if step.kind == "model"] == [None, "Overloaded", None]
    assert sum(step.kind == "user" for step in trace.steps) == 1


def test_history_kept_by_the_server_is_followed_by_id():
    _, _, call, result, reply = DIALECTS["responses"]
    search = {"type": "web_search_call", "id": "ws", "status": "failed", "action": {"query": "room"}}
    trace = only(
        [
            {"request": {"input": "yes", "instructions": "Help."}, "response": {"id": "r1", "output": [call]}},
            {"request": {"input": [result], "previous_response_id": "r1"}, "response": {"id": "r2", "output": [reply]}},
            {"request": {"input": "yes", "previous_response_id": "r2"}, "response": {"id": "r3", "output": [search]}},
        ]
    )
    assert calls(trace) == [*ROOM_CALLS, ("web_search", {"query": "room"}, None)]
    assert trace.tool_calls[1].error
    assert [step.text for step in trace.steps if step.kind == "user"] == ["yes", "yes"]


def test_streamed_responses_are_put_together():
    def chunk(**function):
        return {"choices": [{"index": 0, "delta": {"tool_calls": [{"index": 0, "id": "c1", "function": function}]}}]}

    chunks = [chunk(name="find_room", arguments='{"ro'), chunk(arguments='om": 4}')]
    wire = "".join(f"data: {json.dumps(each)}\n\n" for each in chunks) + "data: [DONE]\n\n"
    anthropic = [
        {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": {"input_tokens": 3}}},
        {"type": "content_block_start", "index": 0, "content_block": {**USE, "input": {}}},
        {"type": "content_block_delta", "index": 0, "delta": {"partial_json": '{"room": 4}'}},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 5}},
    ]
    responses = [
        {"type": "response.created"},
        {"type": "response.completed", "response": {"output": [DIALECTS["responses"][2]]}},
    ]
    for response in (chunks, wire, responses, anthropic):
        trace = only([{"request": {"messages": ROOM[:1]}, "response": response}])
        assert calls(trace) == [("find_room", {"room": 4}, None)]
    assert (trace.steps[1].prompt_tokens, trace.steps[1].completion_tokens) == (3, 5)


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"messages": "hello"}, "must be a list"),
        ({"messages": []}, "no messages"),
        ({"messages": [{"role": "asistant", "content": "x"}]}, 'unknown role "asistant"'),
        ({"messages": [{"role": "assistant", "tool_calls": [{"id": "c"}]}]}, "has no name"),
        ({"request": {"messages": ROOM}, "response": {"text": "x"}}, "its response has no"),
        ({"rulewright_trace": 3, "steps": []}, "format version 3"),
        ({"rulewright_trace": 1, "steps": [{"kind": "dance"}]}, r"steps\[0\].kind"),
        ({"question": "q", "answer": "a"}, "its keys are question, answer"),
    ],
)
def test_a_bad_record_says_what_is_wrong(record, cause):
    with pytest.raises(RulewrightError, match=f"item 0: .*{cause}"):
        only([record])


@pytest.mark.parametrize(("outcome", "error"), [("OUTCOME_OK", None), ("OUTCOME_FAILED", "4")])
def test_code_that_gemini_ran_is_a_tool_call(outcome, error):
    code = {"language": "PYTHON", "code": "print(2 + 2)"}
    parts = [{"executableCode": code}, {"codeExecutionResult": {"outcome": outcome, "output": "4"}}, {"text": "Four."}]
    trace = only([{"messages": [{"role": "user", "parts": [{"text": "2 + 2?"}]}, {"role": "model", "parts": parts}]}])
    assert [(call.name, call.arguments, call.error) for call in trace.tool_calls] == [("code_execution", code, error)]
    assert trace.output == "Four."
