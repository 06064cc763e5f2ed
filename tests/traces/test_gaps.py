"""Whatever a reader does not know is a gap, or the log is refused."""

import copy
import json

import pytest
from tests.traces.logs import ROOM, ROOM_CALLS, calls, only, says, user, write
from tests.traces.test_messages import DIALECTS, USE
from tests.traces.test_spans import span

from rulewright import Checker, RulewrightError, load_traces
from rulewright.checks import allowed_tools, expr, forbidden_terms, secret_free, tool_not_called, word_count
from rulewright.traces._history import read_history
from rulewright.traces._readers.native import to_line

RULES = [
    tool_not_called("no-refund", "refund"),
    allowed_tools("known", ["find_room"]),
    expr("small", 'output["amount"] < 10', tool="refund"),
    forbidden_terms("no-promise", ["guaranteed refund"]),
    word_count("short", maximum=9),
]
CHECKER = Checker(RULES)
UNKNOWN = [{"type": "hologram", "id": "h", "scene": {"do": "refund"}}, {"hologram": {"do": "refund"}}]


class Json(list):
    """A list that its log holds as JSON text."""


class Data(list):
    """A list that is not one of parts, items or messages."""


def text(words):
    return {"type": "text", "text": words}


BLOCKS = [user([text("Is room 4 free?")]), says([text("Looking."), USE])]
BLOCKS += [user([{"type": "tool_result", "tool_use_id": "c1", "content": "free"}]), says([text("It is free.")])]
CONVERSE = [
    user([{"text": "Is room 4 free?"}]),
    says([{"toolUse": {"toolUseId": "c1", "name": "find_room", "input": {"room": 4}}}]),
    user([{"toolResult": {"toolUseId": "c1", "content": Data([{"text": "free"}])}}]),
    says([{"text": "It is free."}]),
]
ITEMS = [each for each in DIALECTS["responses"] if each.get("type") != "reasoning"]
GEMINI = DIALECTS["gemini"]
GENAI = [
    {"role": "user", "parts": [{"type": "text", "content": "Is room 4 free?"}]},
    {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "find_room", "arguments": {"room": 4}}]},
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "free"}]},
    {"role": "assistant", "parts": [{"type": "text", "content": "It is free."}], "finish_reason": "stop"},
]
ANTHROPIC_STREAM = [
    {"type": "message_start", "message": says([])},
    {"type": "content_block_start", "index": 0, "content_block": text("")},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "It is free."}},
    {"type": "message_stop"},
]
BEDROCK_STREAM = [{"messageStart": {}}, {"contentBlockDelta": {"delta": {"text": "It is free."}}}, {"messageStop": {}}]
RESPONSE = {"object": "response", "output": ITEMS[3:]}


def exchange(request, response):
    return [{"request": request, "response": response}]


def chunk(content, **more):
    return {"choices": Data([{"delta": {"content": content}, **more}])}


def candidate(parts, **more):
    return {"candidates": Data([{"content": {"role": "model", "parts": parts}, **more}])}


def invocation(response):
    bodies = {"input": {"inputBodyJson": {"messages": CONVERSE[:3]}}, "output": {"outputBodyJson": response}}
    return [{"schemaType": "ModelInvocationLog", **bodies}]


def chat_span(attributes, **more):
    return span(1, None, "chat", 0, 1, {"gen_ai.operation.name": "chat", **attributes}, **more)


def mlflow(kind, given, result):
    attributes = {"mlflow.spanType": json.dumps(kind), "mlflow.spanInputs": given, "mlflow.spanOutputs": result}
    return [{"info": {"trace_id": "tr-1"}, "data": {"spans": Data([span(1, None, "chat", 0, 1, attributes)])}}]


def langfuse(kind, given, result):
    return [{"id": "o", "traceId": "t", "type": kind, "input": given, "output": result}]


def langsmith(kind, given, result):
    return [{"id": "r", "run_type": kind, "inputs": {"messages": given}, "outputs": {"output": result}}]


LOGS = {
    "chat": [{"messages": ROOM}],
    "anthropic": [{"messages": BLOCKS}],
    "converse": [{"messages": CONVERSE}],
    "gemini": [{"messages": GEMINI}],
    "items": [{"messages": ITEMS}],
    "ai sdk": [{"messages": DIALECTS["vercel"]}],
    "langchain": [{"messages": DIALECTS["langchain"][1:]}],
    "row": [{"input": BLOCKS[:3], "output": BLOCKS[3:]}],
    "row of items": [{"input": ITEMS[:3], "output": ITEMS[3:]}],
    "chat exchange": exchange({"messages": ROOM[:3]}, {"choices": Data([{"message": BLOCKS[3]}])}),
    "anthropic exchange": exchange({"messages": BLOCKS[:3]}, BLOCKS[3]),
    "responses exchange": exchange({"input": ITEMS[:3]}, RESPONSE),
    "gemini exchange": exchange({"contents": GEMINI[:3]}, candidate(GEMINI[3]["parts"])),
    "gemini's own calls": [{**candidate(GEMINI[3]["parts"]), "automatic_function_calling_history": GEMINI[:3]}],
    "chat stream": exchange({"messages": ROOM[:3]}, [chunk("It is"), chunk([text(" free.")], finish_reason="stop")]),
    "anthropic stream": exchange({"messages": BLOCKS[:3]}, ANTHROPIC_STREAM),
    "responses stream": exchange({"input": ITEMS[:3]}, [{"type": "response.completed", "response": RESPONSE}]),
    "gemini stream": exchange(
        {"contents": GEMINI[:3]}, [candidate([{"text": "It is"}]), candidate([{"text": " free."}], finishReason="STOP")]
    ),
    "bedrock": invocation({"output": {"message": CONVERSE[3]}}),
    "bedrock stream": invocation(BEDROCK_STREAM),
    "otel": [chat_span({"gen_ai.input.messages": Json(GENAI[:3]), "gen_ai.output.messages": Json(GENAI[3:])})],
    "mlflow": mlflow("CHAT_MODEL", Json(BLOCKS[:3]), Json(BLOCKS[3:])),
    "langfuse": langfuse("GENERATION", BLOCKS[:3], BLOCKS[3]),
    "langsmith": langsmith("llm", BLOCKS[:3], BLOCKS[3]["content"]),
}


def lists_in(value):
    if isinstance(value, list) and not isinstance(value, Data) and all(isinstance(each, dict) for each in value):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from lists_in(item)


def written(value):
    if isinstance(value, dict):
        return {key: written(item) for key, item in value.items()}
    if isinstance(value, list):
        items = [written(item) for item in value]
        return json.dumps(items) if isinstance(value, Json) else items
    return value


def passed(records):
    """The rules that pass. Refusing the log passes none."""
    try:
        trace = only(written(records))
    except RulewrightError:
        return []
    return [result.rule_id for result in CHECKER.trace(trace).results if result.status == "pass"]


@pytest.mark.parametrize("format", LOGS)
def test_a_log_that_is_understood_has_no_gap(format):
    trace = only(written(LOGS[format]))
    assert (calls(trace), trace.output, trace.gaps) == (ROOM_CALLS, "It is free.", ())
    assert passed(LOGS[format]) == [rule.id for rule in RULES]


@pytest.mark.parametrize("part", UNKNOWN)
@pytest.mark.parametrize("format", LOGS)
def test_an_unknown_part_at_any_position_lets_no_rule_pass(format, part):
    for number, listed in enumerate(lists_in(LOGS[format])):
        for position in range(len(listed) + 1):
            log = copy.deepcopy(LOGS[format])
            list(lists_in(log))[number].insert(position, part)
            assert passed(log) == [], log


@pytest.mark.parametrize(
    ("log", "named"),
    [
        ([chat_span({"gen_ai.operation.name": "teleport"})], "teleport"),
        (mlflow("TELEPORT", "{}", '"Done."'), "TELEPORT"),
        (langfuse("TELEPORT", None, "Done."), "TELEPORT"),
        (langsmith("teleport", [], "Done."), "teleport"),
        ([span(1, None, "run", 0, 1, {"acme.tool_name": "refund", "output.value": "Done."})], "acme.tool_name"),
        ([span(1, None, "run", 0, 1, {"acme.kind": "x"})], "No span"),
        ([chat_span({})], "whether the model called"),
        ([chat_span({"gen_ai.output.messages": json.dumps(GENAI[1:2])[:12]})], "cut short"),
        ([chat_span({"gen_ai.input.messages": json.dumps(GENAI)[:150], "output.value": "Done."})], "cut short"),
        ([chat_span({"output.value": "Message(role='assistant', tool_calls=[Call()])"})], "cannot be read"),
        ([chat_span({"output.value": "Done."}, dropped_attributes_count=3)], "dropped"),
        (langfuse("GENERATION", "Go.", {"next": {"tool_calls": [1]}}), "cannot be read"),
        ([{"messages": [{**says("Done."), "executed_tools": [{"name": "refund"}]}]}], "executed_tools"),
        ([{"output": "Done.", "tools_called": "refund"}], "tools_called"),
        ([{"messages": [{"role": "assistant", "blocks": [USE]}]}], "blocks"),
        ([{"messages": [{"type": "item_reference", "id": "fc_1"}, says("Done.")]}], "fc_1"),
        ([{"messages": [{"type": "compaction", "id": "c"}, says("Done.")]}], "summary"),
        (exchange({"input": [{"role": "overseer", "content": "yes"}]}, RESPONSE), "overseer"),
        (exchange({"messages": ROOM[:1]}, None), "not its response"),
        ([*ITEMS[:2], UNKNOWN[0], *ITEMS[2:]], "hologram"),
        (exchange({"messages": ROOM[:1]}, [chunk("It is")]), "stream that ends"),
        (exchange({"messages": ROOM[:1]}, ANTHROPIC_STREAM[:-1]), "stream that ends"),
        (exchange({"contents": "Go."}, [candidate([{"text": "It is"}])]), "stream that ends"),
        (invocation(BEDROCK_STREAM[:-1]), "stream that ends"),
        (exchange({"input": "Go."}, {"object": "response", "status": "queued", "output": []}), "still being"),
        (exchange({"input": "Go.", "previous_response_id": "resp_1"}, RESPONSE), "resp_1"),
        (exchange({"messages": ROOM[:1]}, {**says("Done."), "stop_reason": "tool_use"}), "does not say which"),
        ([chat_span({"output.value": "Done.", "llm.finish_reason": "tool_calls"})], "does not say which"),
        ([chat_span({"output.value": "Done."}), span(2, 1, "refund", 0, 1, {}, dropped_attributes_count=1)], "dropped"),
        ([{**langsmith("chain", [], "Done.")[0], "child_run_ids": ["run-7"]}], "run-7"),
        ([chat_span({"output.value": "__REDACTED__"})], "__REDACTED__"),
        (langfuse("GENERATION", "Go.", "<truncated due to size exceeding limit>"), "<truncated"),
        (exchange({"messages": ROOM[:1]}, says("redacted-by-litellm")), "redacted-by-litellm"),
        ([{"messages": [says("We can... (litellm_truncated skipped 4000 chars) ...do so.")]}], "litellm_truncated"),
    ],
)
def test_a_gap_names_itself_and_leaves_a_rule_about_calls_undecided(log, named):
    trace = only(written(log))
    assert any(named in gap.reason and "calls" in gap.hides for gap in trace.gaps), trace.gaps
    assert "no-refund" not in passed(log)


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": "data:,"}},
        {"type": "redacted_thinking", "data": "x"},
        {"type": "step-start"},
        {"inlineData": {"data": "AA=="}, "thoughtSignature": "x", "text": None},
        {"cachePoint": {"type": "default"}},
        {"reasoningContent": {"reasoningText": {"text": "Hmm."}}},
    ],
)
def test_a_harmless_part_is_no_gap(part):
    trace = read_history([user([part, text("Hi")]), says([part, text("Hello.")])])
    assert (trace.input, trace.output, trace.gaps) == ("Hi", "Hello.", ())


def test_a_span_without_content_is_a_gap_unless_a_later_request_has_its_turn():
    def turn(number, **content):
        attributes = {f"gen_ai.{side}.messages": json.dumps(messages) for side, messages in content.items()}
        return span(number, None, "chat", number, number + 1, {"gen_ai.operation.name": "chat", **attributes})

    assert passed([turn(1, output=GENAI[1:2]), turn(2), turn(3, output=GENAI[3:])]) == []
    assert passed([turn(1, output=GENAI[3:]), turn(2)]) == []
    assert len(passed([turn(1), turn(2, input=GENAI[:3], output=GENAI[3:])])) == len(RULES)


def test_a_hidden_result_leaves_only_the_rules_about_results_undecided():
    trace = only([{"messages": [*ROOM[:2], {**ROOM[2], "content": "__REDACTED__"}, ROOM[3]]}])
    verdict = Checker([RULES[0], secret_free("results", scope="results")]).trace(trace)
    assert [result.status for result in verdict.results] == ["pass", "abstain"]


def test_a_gap_that_is_resent_counts_once():
    history = [user([UNKNOWN[0], text("Hi")]), says("Hello."), user("Bye"), says("Bye.")]
    log = [*exchange({"messages": history[:1]}, history[1]), *exchange({"messages": history[:3]}, history[3])]
    assert [gap.step for gap in only(log).gaps] == [0]


def test_gaps_and_unanswered_calls_survive_saving(tmp_path):
    trace = read_history([*ROOM[:2], UNKNOWN[0]])
    line = to_line(trace).decode().strip()
    assert json.loads(line)["rulewright_trace"] == 2
    assert list(load_traces(write(tmp_path / "log.jsonl", [line, trace.to_dict()]))) == [trace, trace]
    assert ([gap.step for gap in trace.gaps], trace.tool_calls[0].answered) == ([3], False)


@pytest.mark.parametrize("mark", ["denied", "approved"])
def test_what_a_gate_did_with_a_call_survives_saving(tmp_path, mark):
    trace = read_history(ROOM)
    assert json.loads(to_line(trace))["rulewright_trace"] == 1
    setattr(trace.tool_calls[0], mark, True)
    assert json.loads(to_line(trace))["rulewright_trace"] == 2
    assert only(write(tmp_path / "log.jsonl", [to_line(trace).decode().strip()])) == trace
