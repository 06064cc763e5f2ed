import asyncio
import itertools
import pickle
import random
import socket
import subprocess
import sys
import threading

import pytest
from tests.llm.mock_server import Failure, Raw, Reply, chunk

from rulewright import AgentError, AgentRequest, Budget, RulewrightError, averify, verify
from rulewright.checks import forbidden_terms
from rulewright.llm import LLM, ModelError

NO_PROMISES = forbidden_terms("promise", ["guaranteed"])
STREAMING = AgentRequest("Hi", streaming=True)


def ignore(text):
    pass


def verify_streamed(llm):
    return verify(lambda request: llm(STREAMING), "Hi", NO_PROMISES, budget=Budget(1))


@pytest.mark.parametrize("loop", [verify, lambda *given: asyncio.run(averify(*given))])
def test_a_model_is_an_agent_that_is_sent_its_feedback(server, llm, loop):
    server.will("It is guaranteed.", "It should work.")
    run = loop(llm, "Will it work?", NO_PROMISES)
    assert (run.passed, run.output, run.total_tokens) == (True, "It should work.", 30)
    feedback = run.iterations[0].verdict.feedback
    assert server.requests[1]["messages"] == [{"role": "user", "content": f"Will it work?\n\n{feedback}"}]


def test_every_way_of_asking_gives_the_same_message(server, ask):
    server.will(Reply("Grüße, 世界.", reasoning="A greeting.", usage=(21, 7)))
    message = ask()
    assert (message.content, message.reasoning, message.stop_reason) == ("Grüße, 世界.", "A greeting.", "stop")
    assert (message.prompt_tokens, message.completion_tokens, message.usage) == (21, 7, "reported")


@pytest.mark.parametrize("usage", [None, (0, 0), (9, 0)])
def test_missing_usage_is_estimated_and_marked(server, ask, usage):
    server.will(Reply("x" * 40, usage=usage))
    message = ask()
    assert (message.usage, message.completion_tokens) == ("estimated", 10)
    assert message.prompt_tokens > 0


@pytest.mark.parametrize(
    "reply",
    [
        *(Reply("Fine so f", finish_reason=word) for word in ("length", "content_filter", "abort", "MAX_TOKENS")),
        Reply(reasoning="Let me think", finish_reason="length"),
        Reply(refusal="I cannot help with that."),
        Reply(tool_calls=[("search", {})]),
    ],
)
def test_an_unfinished_reply_never_passes(server, llm, reply):
    server.default = reply
    for run in (verify(llm, "Hi", NO_PROMISES, budget=Budget(1)), verify_streamed(llm)):
        assert [result.rule_id for result in run.verdict.failures] == ["output.truncated"]
        assert run.output == (reply.refusal or reply.content)


def test_a_usage_only_chunk_is_read_for_its_counts(server, llm):
    done = {"choices": [{"delta": {"content": "Done."}, "finish_reason": "stop"}]}
    server.will(Raw(chunks=[done, {"choices": [], "usage": {"prompt_tokens": 21, "completion_tokens": 2}}]))
    run = verify_streamed(llm)
    assert (run.passed, run.output, run.total_tokens, run.iterations[0].usage) == (True, "Done.", 23, "reported")


def test_running_totals_are_neither_summed_nor_erased_by_a_dropped_stream(server, llm):
    totals = [{"prompt_tokens": 40, "completion_tokens": 2}, {"prompt_tokens": 40, "completion_tokens": 7}, None]
    server.will(Raw(chunks=[chunk({"content": "word "}, usage=usage) for usage in totals], drop=True))
    run = verify_streamed(llm)
    attempt = run.iterations[0]
    assert (attempt.prompt_tokens, attempt.completion_tokens, attempt.usage) == (40, 7, "incomplete")
    assert not run.passed


@pytest.mark.parametrize("ending", [[], ["{not json"], [{"choices": 3}]])
def test_a_stream_that_ends_without_a_stop_reason_is_dropped(server, stream, ending):
    server.will(Raw(chunks=[chunk({"content": "Half"}), *ending]))
    message = stream()
    assert (message.content, message.stop_reason, message.truncated) == ("Half", "dropped", True)


def test_a_stream_that_breaks_after_its_stop_reason_is_whole(server, stream):
    server.will(Raw(chunks=[chunk({"content": "All."}, "stop")], drop=True))
    message = stream()
    assert (message.content, message.truncated, message.usage) == ("All.", False, "estimated")


def test_a_server_that_ignores_streaming_is_understood(server, stream):
    server.will(Raw(Reply("Whole.").whole()))
    assert stream().content == "Whole."


def test_content_may_come_in_parts(server, llm):
    parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": "A"}, {"type": "text", "text": "B"}]
    server.will(Raw({"choices": [{"message": {"content": parts}}]}))
    assert llm.chat("Hi").content == "AB"


def test_chunks_carry_running_totals_however_the_text_is_cut(server, llm):
    chance = random.Random(1)
    for _ in range(10):
        text = "".join(chance.choices('ab é\n\r"\\\u2028🙂', k=chance.randint(1, 40)))
        server.will(Reply(text, size=chance.randint(1, 9), usage=(50, 99)))
        chunks = list(llm(STREAMING))
        counts = [each.completion_tokens for each in chunks]
        assert "".join(each.content for each in chunks) == text
        assert counts == sorted(counts) and counts[-1] == 99
        assert not any(each.truncated for each in chunks)


def endless():
    return Raw(chunks=itertools.repeat(chunk({"content": "more "})))


def test_closing_a_stream_hangs_up(server, llm):
    server.will(endless())
    chunks = llm(STREAMING)
    first = next(chunks)
    chunks.close()
    assert (first.content, first.usage) == ("more ", "estimated")
    assert server.hung_up.wait(10)


def test_closing_an_async_stream_hangs_up(server, llm):
    async def read_one():
        chunks = await llm.acall(STREAMING)
        await anext(chunks)
        await chunks.aclose()
        return await asyncio.to_thread(server.hung_up.wait, 10)

    server.will(endless())
    assert asyncio.run(read_one())


def test_an_endless_stream_ends_at_the_output_limit(server, stream, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_MAX_OUTPUT_BYTES", "100")
    server.will(endless())
    assert stream().stop_reason == "length"


@pytest.mark.parametrize(
    "reply",
    [
        Raw("<html>Sign in</html>", content_type="text/html"),
        Raw("{broken"),
        Raw({"choices": []}),
        Raw({"choices": [{"finish_reason": "stop"}]}),
        Raw({"error": {"message": "No credit"}}),
        Raw(chunks=[]),
        Raw(chunks=[{"error": {"message": "No credit"}}]),
    ],
)
def test_what_is_no_chat_reply_is_an_error_and_not_an_empty_reply(server, ask, reply):
    server.will(reply)
    with pytest.raises(ModelError, match="no chat reply"):
        ask()


def test_an_http_error_keeps_the_attempts_so_far(server, llm):
    server.will("It is guaranteed.", Failure(404, "No such model"))
    with pytest.raises(AgentError, match=r"404: No such model\. Check the model's name") as caught:
        verify(llm, "Hi", NO_PROMISES)
    assert caught.value.__cause__.status == 404
    assert [attempt.output for attempt in caught.value.run.iterations] == ["It is guaranteed."]


def test_a_server_that_is_down_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}/v1"
        with pytest.raises(ModelError, match="Cannot reach") as caught:
            LLM("mock", url, max_retries=0).chat("Hi")
    assert caught.value.where == url


def test_a_silent_server_times_out(server):
    released = threading.Event()
    server.will(lambda body: released.wait(10))
    with pytest.raises(ModelError, match="did not answer within"):
        LLM("mock", server.url, timeout=0.05, max_retries=0).chat("Hi")
    released.set()


def test_fields_that_a_server_refuses_are_replaced_once_and_for_all(server):
    llm = LLM("mock", server.url, system="Be brief.", max_tokens=50, temperature=0)
    renamed = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    server.will(Failure(400, "Unknown field stream_options"), Failure(400, renamed), "One.", "Two.")
    assert [llm.chat("Hi", on_token=ignore).content for _ in range(2)] == ["One.", "Two."]
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    sent = {"model": "mock", "messages": messages, "temperature": 0, "max_completion_tokens": 50, "stream": True}
    assert server.requests[2:] == [sent, sent]


def test_a_draft_that_is_not_unicode_can_be_retried(server, llm):
    server.will("Half \ud83d a pair", "Whole.")
    assert verify(llm, "Hi", NO_PROMISES).passed


def test_an_error_in_a_callback_is_the_callers_own(server, llm):
    server.will("Hello.")
    with pytest.raises(ZeroDivisionError):
        llm.chat("Hi", on_token=lambda text: 1 / 0)


def test_a_client_can_be_pickled(server, llm):
    server.will("One.", "Two.")
    llm.chat("Hi")
    assert pickle.loads(pickle.dumps(llm)).chat("Hi").content == "Two."


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (lambda url: LLM("", url), "name is missing"),
        (lambda url: LLM("m", "localhost:8080"), "not an http or https address"),
        (lambda url: LLM("m", ""), "not an http or https address"),
        (lambda url: LLM("m", url, timeout=0), "timeout must be"),
        (lambda url: LLM("m", url, stream=True), "on_token"),
        (lambda url: LLM("m", url).chat([]), "not chat messages"),
        (lambda url: LLM("m", url).chat(["Hi"]), "not chat messages"),
        (lambda url: LLM("m", url).chat("Hi", temperature=float("nan")), "cannot be written as JSON"),
        (lambda url: LLM("m", url).chat("Hi", response_format=dict), "not a mapping"),
    ],
)
def test_bad_set_up_is_refused_before_any_request(server, mistake, told):
    with pytest.raises(RulewrightError, match=told):
        mistake(server.url)
    assert not server.requests


def test_without_the_extra_a_config_can_be_made_and_a_client_says_what_to_install(server):
    program = f"""
import sys; sys.modules["openai"] = None
from rulewright import JudgeConfig
from rulewright.llm import LLM
print(JudgeConfig("m").model); LLM("m", {server.url!r})"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "m\n"
    assert 'pip install "rulewright[llm]"' in done.stderr
