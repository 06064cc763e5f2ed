import asyncio

import pytest
from tests.llm.mock_server import Failure

from rulewright import JudgeConfig, averify, load_traces, trace, verify
from rulewright.checks import judge, word_count
from rulewright.llm import ModelError
from rulewright.traces import flush


def model_steps(path):
    flush()
    [recorded] = load_traces(path)
    return [step for step in recorded.steps if step.kind == "model"]


@pytest.mark.parametrize("loop", [verify, lambda *given, **more: asyncio.run(averify(*given, **more))])
def test_the_models_calls_are_steps_of_a_trace_and_the_judges_are_not(server, llm, tmp_path, loop):
    server.will("Far too many words.", "Hello.", {"pass": True})
    rules = [word_count(maximum=2), judge("tone", "It is courteous.")]

    @trace(file=tmp_path / "log.jsonl")
    def agent(prompt):
        return loop(llm, prompt, rules, judge=JudgeConfig("mock", base_url=server.url)).output

    agent("Greet.")
    steps = [(step.name, step.text, step.completion_tokens) for step in model_steps(tmp_path / "log.jsonl")]
    assert steps == [("mock", "Far too many words.", 5), ("mock", "Hello.", 5)]


def test_a_failed_call_is_recorded_with_its_error(server, llm, tmp_path):
    server.will(Failure(404))
    with pytest.raises(ModelError):
        trace(lambda prompt: llm.chat(prompt), file=tmp_path / "log.jsonl")("Hi")
    assert "404" in model_steps(tmp_path / "log.jsonl")[0].error


def test_an_untraced_agent_does_not_seem_to_have_a_trace(server, llm):
    server.will("Hello.")
    assert verify(llm, "Hi", word_count(maximum=2)).verdict.subject.trace is None
