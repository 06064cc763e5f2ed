import base64
import copy
import json
import random

import pytest
from tests.traces.logs import ROOM, ROOM_CALLS, answers, asks, calls, load_all, only, says, user, write

from rulewright import Trace, load_traces

TRACE, T0 = "ab" * 16, 1_750_000_000


def span(number, parent, name, start, end, attributes, **more):
    times = {"start_time": (T0 + start) * 10**9, "end_time": (T0 + end) * 10**9}
    ids = {"trace_id": TRACE, "span_id": f"{number:016x}", "parent_span_id": parent and f"{parent:016x}"}
    return {"name": name, **ids, **times, "attributes": attributes, **more}


def genai(sent, reply):
    messages = {"gen_ai.input.messages": json.dumps(sent), "gen_ai.output.messages": json.dumps([reply])}
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.usage.input_tokens": 10,
        "gen_ai.usage.output_tokens": 2,
    } | messages


def dotted(value, key):
    if not isinstance(value, dict | list):
        return {} if value is None else {key: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {path: leaf for name, item in items for path, leaf in dotted(item, f"{key}.{name}").items()}


def openinference(sent, reply):
    def wrapped(message):
        return {"message": {**message, "tool_calls": [{"tool_call": each} for each in message.get("tool_calls", [])]}}

    lists = {"input_messages": list(map(wrapped, sent)), "output_messages": [wrapped(reply)]}
    return {"openinference.span.kind": "LLM"} | dotted({**lists, "token_count": {"prompt": 10, "completion": 2}}, "llm")


def openllmetry(sent, reply):
    usage = {"prompt_tokens": 10, "completion_tokens": 2}
    return {"llm.request.type": "chat"} | dotted({"prompt": sent, "completion": [reply], "usage": usage}, "gen_ai")


def tool(name, arguments, result):
    call = {"gen_ai.tool.call.arguments": json.dumps(arguments), "gen_ai.tool.call.result": result}
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, **call}


def room_spans(model=genai):
    return [
        span(4, 1, "chat", 3, 4, model(ROOM[:3], ROOM[3])),
        span(3, 1, "execute_tool", 1, 3, tool("find_room", {"room": 4}, "free")),
        span(2, 1, "chat", 0, 1, model(ROOM[:1], ROOM[1])),
        span(1, None, "agent", 0, 4, {}),
    ]


def otlp(spans, top="resourceSpans", scope="scopeSpans", spell=str):
    def typed(value):
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    listed = [
        {
            "name": each["name"],
            "traceId": spell(TRACE),
            "spanId": spell(each["span_id"]),
            "parentSpanId": spell(each["parent_span_id"] or ""),
            "startTimeUnixNano": str(each["start_time"]),
            "endTimeUnixNano": str(each["end_time"]),
            "attributes": [{"key": key, "value": typed(value)} for key, value in each["attributes"].items()],
        }
        for each in spans
    ]
    return {top: [{"resource": {}, scope: [{"spans": listed}]}]}


def jaeger(spans):
    listed = [
        {
            "operationName": each["name"],
            "traceID": TRACE,
            "spanID": each["span_id"],
            "references": [{"refType": "CHILD_OF", "spanID": each["parent_span_id"]}] * bool(each["parent_span_id"]),
            "startTime": each["start_time"] // 1000,
            "duration": (each["end_time"] - each["start_time"]) // 1000,
            "tags": [{"key": key, "value": value} for key, value in each["attributes"].items()],
        }
        for each in spans
    ]
    return {"data": [{"traceID": TRACE, "spans": listed, "processes": {}}]}


def console(each):
    ids = {key: f"0x{each.pop(key)}" for key in ("trace_id", "span_id")}
    return {**each, "context": ids, "parent_span_id": None, "parent_id": f"0x{each['parent_span_id']}"}


def run(id, kind, name, start, end, inputs, outputs):
    times = {"start_time": f"2025-06-15T15:06:4{start}", "end_time": f"2025-06-15T15:06:4{end}Z"}
    parent = None if id == TRACE else TRACE
    return {
        "id": id,
        "parent_run_id": parent,
        "run_type": kind,
        "name": name,
        "inputs": inputs,
        "outputs": outputs,
    } | times


def generation(message):
    return {
        "generations": [[{"message": message}]],
        "llm_output": {"token_usage": {"prompt_tokens": 10, "completion_tokens": 2}},
    }


RUNS = [
    run(TRACE, "chain", "agent", 0, 4, {"messages": ROOM[:1]}, {"messages": ROOM}),
    run("2", "llm", "Chat", 0, 1, {"messages": [ROOM[:1]]}, generation(ROOM[1])),
    run("3", "tool", "find_room", 1, 3, {"input": "{'room': 4}"}, {"output": "free"}),
    run("4", "llm", "Chat", 3, 4, {"messages": [ROOM[:3]]}, generation(ROOM[3])),
]
POSTS = [{**each, "trace_id": TRACE, "outputs": None, "end_time": None} for each in RUNS]
PATCHES = [{"trace_id": TRACE} | {key: each[key] for key in ("id", "outputs", "end_time")} for each in RUNS]


def observation(id, kind, name, start, end, input, output):
    times = {"startTime": f"2025-06-15T15:06:4{start}.000Z", "endTime": f"2025-06-15T15:06:4{end}.000Z"}
    usage = {"input": 10, "output": 2}
    return {
        "id": id,
        "traceId": TRACE,
        "type": kind,
        "name": name,
        "input": input,
        "output": output,
        "usage": usage,
    } | times


OBSERVATIONS = [
    observation("4", "GENERATION", "chat", 3, 4, json.dumps(ROOM[:3]), "It is free."),
    observation("3", "SPAN", "find_room", 1, 3, '{"room": 4}', '"free"'),
    observation("2", "GENERATION", "chat", 0, 1, {"messages": ROOM[:1]}, ROOM[1]),
]

LOGS = {
    "flat genai": room_spans(),
    "flat openinference": room_spans(openinference),
    "flat openllmetry": room_spans(openllmetry),
    "exported twice": room_spans() * 2,
    "console": list(map(console, room_spans())),
    "otlp": [otlp(room_spans())],
    "otlp in batches": [otlp([each]) for each in room_spans()],
    "tempo": [
        otlp(
            room_spans(),
            "batches",
            "instrumentationLibrarySpans",
            lambda id: base64.b64encode(bytes.fromhex(id)).decode(),
        )
    ],
    "tempo v2": [{"trace": otlp(room_spans(openinference))}],
    "jaeger": [jaeger(room_spans())],
    "langsmith flat": RUNS,
    "langsmith flat, children first": RUNS[::-1],
    "langsmith nested": [{**RUNS[0], "child_runs": RUNS[1:]}],
    "langsmith rows": [{"operation": "patch", **each} for each in PATCHES]
    + [{"operation": "post", **each} for each in POSTS],
    "langsmith batches": [{"post": POSTS}, {"post": [], "patch": PATCHES}],
    "langfuse api": [{"id": TRACE, "observations": OBSERVATIONS}],
    "langfuse download": [{"trace": {"id": TRACE}, "observations": OBSERVATIONS}],
    "langfuse page": [{"data": OBSERVATIONS, "meta": {}}],
    "langfuse rows": OBSERVATIONS,
}


@pytest.mark.parametrize("name", LOGS)
def test_every_export_of_a_run_gives_its_calls_reply_times_and_tokens(name, tmp_path):
    trace = only(write(tmp_path / "log.jsonl", LOGS[name]))
    assert (trace.id, trace.input, trace.output) == (TRACE, "Is room 4 free?", "It is free.")
    assert calls(trace) == ROOM_CALLS
    assert [step.kind for step in trace.steps if step.kind != "span"] == ["user", "model", "tool", "model"]
    assert trace.tool_calls[0].seconds == pytest.approx(2)
    assert sum((step.prompt_tokens or 0) + (step.completion_tokens or 0) for step in trace.steps) == 24
    assert {step.parent for step in trace.steps} <= {None, *(step.id for step in trace.steps)}


def test_messages_in_span_events_are_read():
    events = [
        {"name": "gen_ai.user.message", "attributes": {"content": '[{"text": "Is room 4 free?"}]'}},
        {
            "name": "gen_ai.choice",
            "attributes": {"message": '[{"toolUse": {"toolUseId": "c", "name": "f", "input": {}}}]'},
        },
    ]
    trace = only([span(1, None, "chat", 0, 1, {"gen_ai.operation.name": "chat"}, events=events)])
    assert (trace.input, calls(trace)) == ("Is room 4 free?", [("f", {}, None)])


def test_a_call_that_two_tracers_saw_counts_once():
    spans = room_spans()
    inner = [{**each, "span_id": f"inner{at}", "parent_span_id": each["span_id"]} for at, each in enumerate(spans[:3])]
    trace = only(spans + inner)
    assert calls(trace) == ROOM_CALLS
    assert sum(step.prompt_tokens or 0 for step in trace.steps) == 20


def test_a_tool_run_again_or_with_other_values_is_another_call():
    again = span(5, 1, "execute_tool", 2, 3, tool("find_room", {"room": 4}, "free"))
    assert calls(only([*room_spans(), again])) == ROOM_CALLS * 2
    for id in ("", "c1"):
        other = span(3, 1, "execute_tool", 1, 3, tool("find_room", {"room": 5}, "taken") | {"gen_ai.tool.call.id": id})
        assert ("find_room", {"room": 5}, "taken") in calls(only([room_spans()[2], other]))


@pytest.mark.parametrize(
    ("asked", "label", "logged", "start"),
    [
        ("find_room", "Tool: find_room", "{'room': 4}", 1),
        ("find_room", "find_room", '{"args": [], "kwargs": {"room": 4}}', 1),
        ("find_room", "find_room", '{"room": "4", "floor": 1}', 1),
        ("find_room", "find_room", '{"room": 4}', 4),
        ("transfer_to_room_desk", "handoff to Room Desk", None, 1),
    ],
)
def test_a_span_is_matched_to_its_call_however_it_is_labelled(asked, label, logged, start):
    said = [ROOM[0], asks("c1", asked, room=4), *ROOM[2:]]
    spans = [
        span(1, None, "chat", 0, 1, genai(said[:1], said[1])),
        span(2, None, label, start, start + 1, {"openinference.span.kind": "TOOL", "input.value": logged}),
        span(3, None, "chat", 3, 4, genai(said[:3], said[3])),
    ]
    assert calls(only(spans)) == [(asked, {"room": 4}, "free")]


def test_a_failed_span_is_a_failed_call():
    spans = room_spans()
    spans[1]["status"] = {"code": 2, "message": "Timed out"}
    assert only(spans).tool_calls[0].error == "Timed out"


def test_what_an_agent_tells_a_helper_is_not_the_users_word():
    delegation = [user("Book it"), asks("d", "helper", task="yes"), answers("d", "Done"), says("Booked.")]
    trace = only(
        [
            span(1, None, "chat", 0, 1, genai(delegation[:1], delegation[1])),
            span(2, None, "helper", 1, 4, tool("helper", {"task": "yes"}, "Done")),
            span(3, 2, "chat", 2, 3, genai([user("yes")], says("Done"))),
            span(4, None, "chat", 4, 5, genai(delegation[:3], delegation[3])),
        ]
    )
    assert [step.text for step in trace.steps if step.kind == "user"] == ["Book it"]
    assert trace.output == "Booked."


def test_retrieved_passages_are_the_source_and_an_agents_span_can_hold_the_reply():
    agent = {"openinference.span.kind": "AGENT", "input.value": "Open?", "output.value": "Until six."}
    search = {"openinference.span.kind": "RETRIEVER", "retrieval.documents.0.document.content": "We close at six."}
    trace = only([span(1, None, "agent", 0, 2, agent), span(2, 1, "search", 0, 1, search)])
    assert (trace.input, trace.output, trace.tool_calls) == ("Open?", "Until six.", [])
    assert trace.context == {"source": [["We close at six."]]}


@pytest.mark.parametrize("name", ["otlp", "langsmith nested", "langfuse download"])
def test_a_row_may_carry_a_context(name):
    assert only([{**LOGS[name][0], "context": {"limit": 5}}]).context == {"limit": 5}


def test_a_damaged_record_is_a_trace_or_an_error_and_never_a_crash():
    pick = random.Random(8)
    for _ in range(400):
        log = copy.deepcopy(pick.choice(list(LOGS.values())))
        holder = log
        while True:
            key = pick.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key] and pick.random() < 0.9):
                break
            holder = holder[key]
        holder[key] = pick.choice([None, 7, 7 if holder is log else "x", [], {}, [7], {"a": []}, True])
        traces, errors = load_all(log)
        assert traces or errors
        assert all(isinstance(each, Trace) and isinstance(each.output, str | None) for each in traces)
        assert all(each.where.startswith("item ") for each in errors)


def test_a_trace_survives_its_own_dict():
    trace = only(LOGS["otlp"])
    assert list(load_traces([trace.to_dict(), trace])) == [trace, trace]
