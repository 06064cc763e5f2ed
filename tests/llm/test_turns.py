"""A model's turn goes back as the provider needs it."""

import json
import random

import pytest
from tests.llm.mock_server import Failure, Raw, Reply, chunk

from rulewright import Budget, verify
from rulewright.checks import forbidden_terms
from rulewright.llm import LLM, Message, ModelError, tool

NO_PROMISES = forbidden_terms("promise", ["guaranteed"])
QUESTION = {"role": "user", "content": "Where is A1?"}
CALL = {"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
SIGNED_CALL = CALL | {"extra_content": {"google": {"thought_signature": "c2ln"}}}
THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "Look it up."}]}


@tool
def look_up() -> str:
    """Read an order."""
    return "shipped"


def whole(turn, finish_reason="stop", **more):
    return Raw({"choices": [{"message": turn, "finish_reason": finish_reason}], **more})


def streamed(server, llm, deltas):
    server.will(Raw(chunks=[*map(chunk, deltas), chunk({}, "stop")]))
    return llm.chat("Hi", [look_up], on_token=lambda text: None)


@pytest.mark.parametrize(
    "fields",
    [
        {"tool_calls": [SIGNED_CALL, CALL | {"id": "c2"}]},
        {"tool_calls": [CALL | {"function": CALL["function"] | {"thought_signature": "c2ln"}}]},
        {"reasoning_content": "Look it up."},
        {"reasoning_content": ""},
        {"reasoning": "Hm.", "reasoning_details": [{"type": "reasoning.encrypted", "data": "c2ln"}]},
        {"content": [THOUGHT, {"type": "text", "text": "One moment."}]},
        {"a_field_of_next_year": {"state": [1, 2]}},
    ],
)
def test_a_turn_is_sent_back_whole_also_after_being_stored(server, llm, fields):
    turn = {"role": "assistant", "content": None, "tool_calls": [CALL], **fields}
    server.will(whole(turn | {"refusal": None, "annotations": []}), "Shipped.", "Shipped.")
    message = llm.chat([QUESTION], [look_up])
    for kept in (message, json.loads(json.dumps(message.to_chat()))):
        llm.chat([QUESTION, kept, message.tool_calls[0].reply("shipped")], [look_up])
        assert server.requests[-1]["messages"][1] == turn


def test_streamed_reasoning_is_joined_into_its_signed_blocks(server, llm):
    chance = random.Random(3)
    for indexed in (True, False) * 4:
        blocks = []
        deltas = []
        for number in range(3):
            label = {"type": "reasoning.text", "format": "v1"} | ({"index": number} if indexed else {})
            pieces = chance.choices(["a", "b ", "é"], k=chance.randint(1, 5))
            signature = {"signature": f"s{number}"}
            deltas += [{"reasoning": piece, "reasoning_details": [label | {"text": piece}]} for piece in pieces]
            deltas.append({"reasoning": None, "reasoning_details": [label | signature]})
            blocks.append(label | {"text": "".join(pieces)} | signature)
        sealed = [{"type": "reasoning.encrypted", "index": 0, "data": data} for data in "xy"]
        deltas += [{"reasoning_details": [block]} for block in sealed]
        turn = streamed(server, llm, deltas).to_chat()
        assert turn["reasoning_details"] == blocks + sealed
        assert turn["reasoning"] == "".join(block["text"] for block in blocks)


def test_a_streamed_call_keeps_a_signature_that_comes_late(server, llm):
    late = {"index": 0, "extra_content": SIGNED_CALL["extra_content"]}
    message = streamed(server, llm, [{"tool_calls": [CALL | {"index": 0}]}, {"tool_calls": [late]}])
    assert message.to_chat()["tool_calls"] == [SIGNED_CALL]


def test_reasoning_that_is_streamed_as_content_is_no_part_of_the_reply(server, llm):
    halves = [{"type": "thinking", "thinking": [{"type": "text", "text": text}]} for text in ("Look ", "it up.")]
    message = streamed(server, llm, [*({"content": [half]} for half in halves), {"content": "Done."}])
    assert (message.content, message.reasoning) == ("Done.", "Look it up.")
    assert message.to_chat()["content"] == [THOUGHT, {"type": "text", "text": "Done."}]


def test_a_field_that_the_server_will_not_take_back_is_left_out_of_that_request(server, llm):
    turn = {"role": "assistant", "content": "Hm.", "reasoning_content": "Why?", "reasoning_details": [{"data": "x"}]}
    server.will(Failure(400, "'messages.1' : property 'reasoning_content' is unsupported"), "One.", "Two.")
    for _ in range(2):
        llm.chat([QUESTION, turn, QUESTION])
    sent = [request["messages"][1] for request in server.requests]
    assert ["reasoning_content" in each for each in sent] == [True, False, True]
    assert all("reasoning_details" in each for each in sent)


def test_an_error_about_something_else_costs_no_field_and_no_request(server, llm):
    server.will(Failure(400, "The prompt is too long"))
    with pytest.raises(ModelError, match="too long"):
        llm.chat([QUESTION, {"role": "assistant", "tool_calls": [SIGNED_CALL]}, QUESTION])
    assert len(server.requests) == 1


@pytest.mark.parametrize("nothing", ["", " \n", None, [], [{"type": "text", "text": ""}]])
def test_no_empty_turn_is_sent_and_the_roles_still_alternate(server, llm, nothing):
    server.will("Hello.")
    empty = {"role": "assistant", "content": nothing}
    llm.chat([{"role": "system", "content": nothing}, QUESTION, empty, QUESTION, Message(), QUESTION, empty])
    sent = server.requests[0]["messages"]
    assert [turn["role"] for turn in sent] == ["user", "assistant", "user", "assistant", "user"]
    assert all(turn["content"].strip() for turn in sent)


def test_a_model_that_spent_its_tokens_on_thinking_gets_its_second_attempt(server, llm):
    server.will(Reply(reasoning="Hm", finish_reason="length"), "Sorry.")
    assert verify(llm, "Hi", NO_PROMISES, resend_draft=True).passed
    assert all(turn["content"] for turn in server.requests[1]["messages"])


@pytest.mark.parametrize(
    "reply",
    [
        whole({"content": "", "tool_calls": []}, "tool_calls"),
        whole({"content": [{"type": "text", "text": "See:"}, {"type": "hologram", "text": "guaranteed"}]}),
        whole({"content": [{"type": "text", "text": {"value": "guaranteed"}}]}),
        whole({"content": [{"type": "refusal", "refusal": "No."}]}),
        whole({"content": None, "audio": {"transcript": "guaranteed"}}),
        whole({"content": None, "function_call": CALL["function"]}),
    ],
)
def test_a_turn_that_was_not_read_in_full_never_passes(server, llm, reply):
    server.default = reply
    assert llm.chat("Hi").truncated
    assert not verify(llm, "Hi", NO_PROMISES, budget=Budget(1)).passed


@pytest.mark.parametrize(
    "usage", [{"prompt_tokens": 10, "completion_tokens": 5}, {"prompt_tokens": 10}, {"completion_tokens": 5}, {}]
)
def test_tokens_that_only_the_total_has_are_counted(server, llm, usage):
    server.will(whole({"content": "Yes."}, usage=usage | {"total_tokens": 915}))
    assert llm.chat("Hi").total_tokens == 915


def test_the_model_can_come_from_the_environment(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_MODEL", "theirs")
    assert LLM().model == "theirs"
    monkeypatch.setenv("RULEWRIGHT_MODEL", "ours")
    assert LLM("named").model == "named"
    server.will("Hello.")
    LLM().chat("Hi")
    assert server.requests[0]["model"] == "ours"
