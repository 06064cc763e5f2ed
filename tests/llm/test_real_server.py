"""The protocol against a real server, which RULEWRIGHT_TEST_BASE_URL names. A very small model is enough."""

import asyncio
import json
import os

import pytest

from rulewright import AgentRequest, Budget, JudgeConfig, averify, check, verify
from rulewright.checks import json_field_enum, json_schema, judge, word_count
from rulewright.llm import LLM, tool

BASE_URL = os.environ.get("RULEWRIGHT_TEST_BASE_URL")
MODEL = os.environ.get("RULEWRIGHT_TEST_MODEL", "small")

pytestmark = pytest.mark.skipif(not BASE_URL, reason="RULEWRIGHT_TEST_BASE_URL names no server")


def model(max_tokens=40):
    return LLM(MODEL, BASE_URL, temperature=0, max_tokens=max_tokens)


def test_a_reply_is_verified_with_its_usage():
    run = asyncio.run(averify(model(), "What is the capital of France?", word_count(maximum=30)))
    assert run.passed and "Paris" in run.output
    assert run.iterations[0].usage == "reported" and run.total_tokens > 0


def test_a_stream_reports_usage_and_its_cut():
    chunks = list(model(5)(AgentRequest("Tell a long story.", streaming=True)))
    assert sum(bool(each.content) for each in chunks) > 1
    assert (chunks[-1].truncated, chunks[-1].usage, chunks[-1].completion_tokens) == (True, "reported", 5)


def test_the_token_limit_fails_a_reply():
    run = verify(model(3), "Tell a long story.", word_count(maximum=30), budget=Budget(1))
    assert [result.rule_id for result in run.verdict.failures] == ["output.truncated"]


def test_constraints_bind_the_model():
    shape = {"type": "object", "properties": {"code": {"type": "string"}}, "additionalProperties": False}
    rules = [json_schema("shape", shape), json_field_enum("code", "code", ["zq-7", "zq-8"])]
    run = verify(model(), "Say hello.", rules, constrain=True, budget=Budget(1))
    assert json.loads(run.output)["code"] in ("zq-7", "zq-8")
    assert (run.passed, run.constraints["applied"]) == (True, "json_schema")


def test_the_judge_gets_structured_output():
    config = JudgeConfig(MODEL, base_url=BASE_URL, timeout=600, options={"max_tokens": 80})
    [call] = check("Thank you, and have a good day!", judge("tone", "It is polite."), judge=config).judge.calls
    assert (call.error, call.usage, call.constraints) == (None, "reported", {"applied": "json_schema", "refused": []})


def test_tools_and_their_results_are_accepted():
    @tool
    def weather(city: str):
        """The weather in a city."""

    call = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    history = [
        {"role": "user", "content": "How is the weather in Oslo?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call_1", "content": "Snow."},
    ]
    message = model(12).chat(history, [weather])
    assert message.content or message.tool_calls
