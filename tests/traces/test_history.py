import json
import random
from datetime import date
from decimal import Decimal
from types import SimpleNamespace

import pytest
from openai.types.chat import ChatCompletion, ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall
from tests.traces.logs import ROOM, ROOM_CALLS, answers, asks, calls, exchanges, only, says, user
from tests.traces.test_messages import DIALECTS

from rulewright import RulewrightError
from rulewright.traces._history import Conversation, read_history
from rulewright.traces._results import error_in, read_result


def block(text):
    return {"type": "text", "text": text}


WRAPPERS = {
    "data": lambda data: data,
    "json": json.dumps,
    "json twice": lambda data: json.dumps(json.dumps(data)),
    "str": str,
    "block": lambda data: json.dumps(block(json.dumps(data))),
    "blocks": lambda data: [block(json.dumps(data))],
    "blocks with a picture": lambda data: [block(str(data)), {"type": "image", "data": "AA=="}],
    "mcp": lambda data: {"content": [block(json.dumps(data))], "isError": False},
    "mcp as text": lambda data: json.dumps({"content": [block(json.dumps(data))]}),
    "mcp object": lambda data: SimpleNamespace(content=[SimpleNamespace(**block(json.dumps(data)))], is_error=False),
    "mcp repr": lambda data: f"CallToolResult(content=[TextContent(type='text', text={json.dumps(data)!r})])",
    "mcp str": lambda data: f"meta=None content=[TextContent(type='text', text={json.dumps(data)!r})] isError=False",
    "structured": lambda data: {"content": [block("See the data.")], "structuredContent": data},
    "tool message": lambda data: {"type": "tool", "content": str(data), "tool_call_id": "c", "status": "success"},
    "tool message repr": lambda data: f"ToolMessage(content={json.dumps(data)!r}, tool_call_id='c')",
    "tool message str": lambda data: f"content={json.dumps(data)!r} name='find' tool_call_id='c'",
    "json-rpc": lambda data: json.dumps({"jsonrpc": "2.0", "result": {"content": [block(json.dumps(data))]}}),
    "bedrock": lambda data: {"toolResult": {"toolUseId": "c", "content": [{"json": data}], "status": "success"}},
    "gemini": lambda data: {"function_response": {"name": "find", "response": data}, "text": None},
    "bytes": lambda data: json.dumps(data).encode(),
    "ai sdk": lambda data: {"type": "json", "value": data},
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_result_has_the_same_data_and_error_in_any_wrapper(wrapper):
    wrap, order = WRAPPERS[wrapper], {"total": 9.5, "paid": False, "error": None, "error_count": 3}
    assert read_result(wrap(order)) == (order, None)
    assert read_result(wrap({"error": "No such order."}))[1] == "No such order."
    for data, fails in ((order, False), ({"error": "Gone."}, True), ({"success": False}, True)):
        (call,) = read_history([asks("c", "find"), answers("c", wrap(data))]).tool_calls
        assert bool(call.error) == bool(error_in(wrap(data))) == fails
        assert read_result(call.result)[0] == data


@pytest.mark.parametrize(
    "data",
    [
        "42",
        "[Link] text",
        "Error rate: 2%",
        "content='a'",
        None,
        [],
        {"content": []},
        [{"text": "a"}],
        {"status": "failed"},
    ],
)
def test_a_tools_own_data_is_left_alone(data):
    assert read_result(data) == (data, None)


@pytest.mark.parametrize(
    "value",
    [
        KeyError("A1"),
        {"content": [], "isError": True},
        {"type": "tool", "content": "No.", "tool_call_id": "c", "status": "error"},
        {"result": {"error": "No."}},
        '{"error": "cut o',
        [block("Looking."), block('{"error": "No."}')],
    ],
)
def test_an_error_is_found_however_it_is_reported(value):
    assert read_result(value)[1]


def test_the_str_of_a_dict_may_hold_decimals_and_dates():
    data, _ = read_result(str({"total": Decimal("9.50"), "on": date(2025, 3, 1), "owed": -1}))
    assert data == {"total": 9.5, "on": "datetime.date(2025, 3, 1)", "owed": -1}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_history_is_read_as_its_log_is(dialect):
    messages, conversation = DIALECTS[dialect], Conversation()
    answered = [step for message in messages for step in conversation.add(message)]
    logged = only([{"messages": messages}])
    assert conversation.trace() == read_history(messages) == read_history({"messages": messages}) == logged
    assert answered == logged.tool_calls


def test_any_plain_history_is_read_as_its_log_is():
    for seed in range(200):
        pick = random.Random(seed).choice
        messages = []
        for _ in range(8):
            id = pick(["a", "b", ""])
            options = [user(pick(["", "yes"])), says(pick([None, "", "Hi."])), asks(id, pick("fg"), n=1)]
            options += [answers(id, pick(["", "ok", "Error: no", '{"ok": false}'])), {**says("Hi."), "refusal": None}]
            messages.append(pick(options))
        assert read_history(messages) == only([{"messages": messages}])


def test_the_sdks_own_objects_are_read():
    message = ChatCompletionMessage(**ROOM[1])
    choice = {"index": 0, "finish_reason": "tool_calls", "message": message}
    response = ChatCompletion(id="r", created=0, model="m", object="chat.completion", choices=[choice])
    item = ResponseFunctionToolCall(**DIALECTS["responses"][2])
    for turn in (message, response, item, {"role": "assistant", "tool_calls": message.tool_calls}):
        trace = read_history([ROOM[0], turn, *ROOM[2:]])
        assert (calls(trace), trace.gaps) == (ROOM_CALLS, ())
    assert calls(read_history(exchanges(ROOM))) == ROOM_CALLS


@pytest.mark.parametrize("history", ["Hello", 7, [7], [{"role": "asistant"}], [{"content": "Hi"}], {"chat": ROOM}])
def test_a_history_that_cannot_be_read_is_refused(history):
    with pytest.raises(RulewrightError):
        read_history(history)


def test_a_refused_message_leaves_a_gap():
    conversation = Conversation()
    with pytest.raises(RulewrightError, match="has no name"):
        conversation.add(user("Hi"), {"role": "assistant", "tool_calls": [{"id": "c"}]})
    assert "calls" in conversation.gaps[0].hides


@pytest.mark.parametrize(
    "text", ['{"a": 1, "a": 2}', '{"a": {"b": 1, "b": 2}}', '{"a": NaN}', '{"a": 1e999}', "{'a': 1}"]
)
def test_doubtful_arguments_stay_text(text):
    call = {"id": "c", "type": "function", "function": {"name": "pay", "arguments": text}}
    messages = [{"role": "assistant", "tool_calls": [call]}]
    assert read_history(messages).tool_calls[0].arguments == only(messages).tool_calls[0].arguments == text


def test_a_result_never_answers_a_call_with_another_id():
    asked, unseen = read_history([asks("a", "find"), answers("b", None)]).tool_calls
    assert (asked.call_id, asked.answered) == ("a", False)
    assert (unseen.call_id, unseen.name, unseen.answered) == ("b", "", True)
