"""What each provider and tracer does in its own way."""

import json

import pytest
from tests.traces.logs import calls, only, says, user

from rulewright import RulewrightError, load_traces

ASKED = {"messages": [user("Go.")]}


def gemini(parts, candidate=None, **more):
    response = {"candidates": [{"content": {"role": "model", "parts": parts}, **(candidate or {})}], **more}
    return only([{"request": {"contents": "Go."}, "response": response}])


def chat_span(messages):
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.output.messages": json.dumps(messages)}
    return only([{"name": "chat", "trace_id": "t", "span_id": "s", "attributes": attributes}])


def streamed(*pieces):
    chunks = [{"choices": [{"delta": {"tool_calls": [{"index": 0, **each}]}}]} for each in pieces]
    return calls(only([{"request": ASKED, "response": chunks}]))


def piece(name, arguments, **more):
    return {"function": {"name": name, "arguments": arguments}, **more}


@pytest.mark.parametrize(
    ("usage", "counted"),
    [
        ({"prompt_tokens": 910, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 900}}, (910, 5)),
        ({"prompt_tokens": 910, "completion_tokens": 5, "cache_read_input_tokens": 900}, (910, 5)),
        ({"input_tokens": 910, "output_tokens": 5, "cache_read_input_tokens": 900}, (1810, 5)),
        ({"input_tokens": 910, "output_tokens": 5, "cache_read_input_tokens": 900, "total_tokens": 915}, (910, 5)),
        ({"inputTokens": 10, "outputTokens": 5, "cacheWriteInputTokens": 900, "totalTokens": 915}, (910, 5)),
        ({"input": 10, "output": 5, "cacheRead": 900, "cost": {"cacheRead": 2000}}, (910, 5)),
        ({"input_tokens": 10, "output_tokens": 5, "output_tokens_details": {"reasoning_tokens": 900}}, (10, 905)),
        ({"promptTokenCount": 10, "candidatesTokenCount": 5, "thoughtsTokenCount": 900}, (10, 905)),
        ({"promptTokenCount": 10, "cachedContentTokenCount": 8, "toolUsePromptTokenCount": 900}, (910, None)),
        ({"billed_units": {"input_tokens": 5}, "tokens": {"input_tokens": 900, "output_tokens": 15}}, (900, 15)),
        ({"inputTokens": {"total": 900, "cacheRead": 800}, "outputTokens": {"total": 15}}, (900, 15)),
        ({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 915}, (10, 905)),
        ({"input": 10, "input_cached_tokens": 900, "output": 5, "output_reasoning": 3, "total": 918}, (910, 8)),
        (
            {"input_tokens": 1, "output_tokens": 5, "iterations": [{"input_tokens": 900}, {"output_tokens": 5}]},
            (900, 5),
        ),
    ],
)
def test_each_token_counts_once(usage, counted):
    exchange = {"request": ASKED, "response": {**says("Hi."), "usage": usage}}
    row = {"messages": [user("Go."), {**says("Hi."), "usage": usage}], "usage": usage}
    for record in (exchange, row):
        turn = only([record]).steps[-1]
        assert (turn.prompt_tokens, turn.completion_tokens) == counted


def test_an_mlflow_tool_span_is_a_call():
    values = {"mlflow.spanType": "TOOL", "mlflow.spanInputs": {"amount": 5}, "mlflow.spanOutputs": "ok"}
    span = {"trace_id": "t", "span_id": "s", "name": "refund"}
    span["attributes"] = {key: json.dumps(value) for key, value in values.items()}
    trace = only([{"info": {"trace_id": "tr-1"}, "data": {"spans": [span]}}])
    assert (trace.id, calls(trace)) == ("tr-1", [("refund", {"amount": 5}, "ok")])


def test_a_bedrock_record_whose_body_is_stored_elsewhere_is_refused():
    record = {"schemaType": "ModelInvocationLog", "input": {"inputBodyS3Path": "s3://logs/1"}, "output": {}}
    with pytest.raises(RulewrightError, match="s3://logs/1"):
        only([record])


def test_bedrocks_guarded_and_cited_text_is_text():
    cited = {"citationsContent": {"content": [{"text": "no refunds"}], "citations": []}}
    trace = only([user([{"guardContent": {"text": {"text": "Refund?"}}}]), says([{"text": "It says "}, cited])])
    assert (trace.input, trace.output) == ("Refund?", "It says no refunds")


def test_calls_that_gemini_or_its_sdk_ran_are_calls():
    history = [
        {"role": "user", "parts": [{"text": "Go."}]},
        {"role": "model", "parts": [{"function_call": {"name": "refund", "args": {"amount": 5}}}]},
        {"role": "user", "parts": [{"function_response": {"name": "refund", "response": {"result": "ok"}}}]},
    ]
    automatic = gemini([{"text": "Done."}], automatic_function_calling_history=history)
    assert calls(automatic) == [("refund", {"amount": 5}, {"result": "ok"})]
    assert [step.kind for step in automatic.steps] == ["user", "model", "tool", "model"]
    parts = [
        {"toolCall": {"id": "1", "toolType": "URL", "args": {"a": 1}}},
        {"toolResponse": {"id": "1", "response": 2}},
    ]
    assert calls(gemini(parts)) == [("URL", {"a": 1}, 2)]
    grounded = gemini([{"text": "Done."}], {"groundingMetadata": {"webSearchQueries": ["kettles"]}})
    assert (calls(grounded), grounded.output) == ([("google_search", {"queries": ["kettles"]}, None)], "Done.")


def test_a_span_has_server_tools_and_choices():
    parts = [
        {"type": "server_tool_call", "id": "c", "name": "run", "server_tool_call": {"code": "6*7"}},
        {"type": "server_tool_call_response", "id": "c", "server_tool_call_response": {"out": "42"}},
    ]
    first, second, asks = (
        {"role": "assistant", "parts": each, "finish_reason": "stop"} for each in (["First."], ["Second."], parts)
    )
    assert chat_span([first, second]).output == "First."
    assert calls(chat_span([first, asks])) == [("run", {"code": "6*7"}, {"out": "42"})]


def test_the_responses_apis_other_items_are_calls():
    items = [
        {"type": "tool_search_call", "call_id": "a", "arguments": {"paths": ["crm"]}},
        {"type": "tool_search_output", "call_id": "a", "tools": []},
        {"type": "program", "id": "p", "call_id": "b", "code": "go()", "fingerprint": "f"},
        {"type": "program_output", "id": "o", "call_id": "b", "result": "ok"},
        {"type": "mcp_approval_request", "id": "c", "name": "refund", "arguments": "{}"},
        {"type": "mcp_approval_response", "approval_request_id": "c", "approve": True},
        {
            "type": "mcp_call",
            "id": "d",
            "approval_request_id": "c",
            "name": "refund",
            "arguments": "{}",
            "output": "ok",
        },
    ]
    expected = [("tool_search", {"paths": ["crm"]}, []), ("program", {"code": "go()"}, "ok"), ("refund", {}, "ok")]
    for record in ({"messages": items}, {"request": {"input": items}, "response": says("Done.")}):
        trace = only([record])
        assert (calls(trace), trace.gaps) == (expected, ())


def test_an_approval_in_the_ai_sdk_is_no_call():
    call = {"type": "tool-call", "toolCallId": "c", "toolName": "refund", "input": {}}
    denied = {"type": "tool-result", "toolCallId": "c", "toolName": "refund", "output": {"type": "execution-denied"}}
    messages = [
        says([call, {"type": "tool-approval-request", "approvalId": "a", "toolCallId": "c"}]),
        {"role": "tool", "content": [{"type": "tool-approval-response", "approvalId": "a", "approved": False}]},
        {"role": "tool", "content": [denied]},
    ]
    assert [(each.name, each.error) for each in only(messages).tool_calls] == [("refund", "The call was not approved.")]


def test_streamed_calls_without_ids_are_told_apart_from_pieces_of_one():
    assert streamed(piece("f", "{}", id=""), piece("g", "{}", id="")) == [("f", {}, None), ("g", {}, None)]
    assert streamed(piece("f", '{"a":1}'), piece("f", '{"a":2}')) == [("f", {"a": 1}, None), ("f", {"a": 2}, None)]
    assert streamed(piece("f", '{"a"'), piece("f", ":"), piece(None, "1}")) == [("f", {"a": 1}, None)]
    assert streamed(piece("find_", "", id="c"), piece("user", "{}")) == [("find_user", {}, None)]


def test_a_closing_record_is_not_the_reply():
    assert only([{"messages": [user("Go."), says("Done."), {"role": "exit", "content": "diff"}]}]).output == "Done."


@pytest.mark.parametrize("named", [{}, {"id": "b"}])
def test_a_langsmith_patch_joins_its_run_by_dotted_order(named):
    root = {"id": "a", "trace_id": "a", "run_type": "chain", "name": "agent"}
    post = {"id": "b", "trace_id": "a", "parent_run_id": "a", "run_type": "tool", "name": "refund", "inputs": {"n": 1}}
    patch = {"dotted_order": "20250301T090000000000Za.20250301T090001000000Zb", "outputs": {"output": "ok"}, **named}
    for log in ([root, post, patch], [patch, root, post]):
        assert [calls(each) for each in load_traces(log)] == [[("refund", {"n": 1}, "ok")]]


def test_geminis_other_sources_show_its_other_tools():
    chunks = [{"retrievedContext": {"text": "Open at nine."}}, {"maps": {"title": "Shop"}}]
    trace = gemini([{"text": "At nine."}], {"groundingMetadata": {"groundingChunks": chunks}})
    assert [(call.name, call.result) for call in trace.tool_calls] == [
        ("file_search", chunks[:1]),
        ("google_maps", chunks[1:]),
    ]


def test_an_object_that_geminis_sdk_wrapped_is_the_result():
    parts = [
        {"function_call": {"name": "find"}},
        {"function_response": {"name": "find", "response": {"result": {"total": 5}}}},
    ]
    history = [{"role": "model", "parts": parts[:1]}, {"role": "user", "parts": parts[1:]}]
    trace = gemini([{"text": "Done."}], automatic_function_calling_history=history)
    assert calls(trace) == [("find", {}, {"total": 5})]


def test_calls_in_one_chunk_are_apart_without_an_index():
    choice = {"delta": {"tool_calls": [{"function": {"name": "ping"}}] * 2}, "finish_reason": "tool_calls"}
    trace = only([{"request": {"messages": [user("Go.")]}, "response": [{"choices": [choice]}]}])
    assert calls(trace) == [("ping", {}, None)] * 2


def test_a_bedrock_log_may_hold_embeddings_and_llamas_own_form():
    def invocation(sent, received):
        return {"input": {"inputBodyJson": sent}, "output": {"outputBodyJson": received}}

    embedding = invocation({"inputText": "kettles"}, {"embedding": [0.5]})
    streamed = invocation({"prompt": "Hi"}, [{"generation": "Hel"}, {"generation": "lo."}])
    assert only([embedding, streamed]).output == "Hello."
