import json

import pytest
from tests.llm.mock_server import Failure, MockServer, Reply

PACK = """\
name: acme/desk
version: 1.0.0
description: Replies of the desk.
rules:
  - {id: promise, check: text.forbidden_terms, with: {terms: [guaranteed]}}
"""
JUDGED = "  - {id: tone, check: judge, with: {criteria: It is courteous.}}\n"


@pytest.fixture
def run(cli, server, tmp_path):
    def command(*more, rules="", prompt="Will it work?", input=None):
        (tmp_path / "desk").mkdir(exist_ok=True)
        (tmp_path / "desk/pack.yaml").write_text(PACK + rules)
        return cli("run", "./desk", prompt, "--model", "mock", "--base-url", server.url, *more, input=input)

    return command


def test_only_the_reply_that_passed_is_on_standard_output(server, run):
    server.will("It is guaranteed.", "It should.")
    done = run()
    assert (done.code, done.out) == (0, "It should.\n")
    assert "fail[promise]" in done.err
    assert "Passed after 2 attempts and 30 tokens." in done.err


def test_a_reply_that_failed_is_not_printed_as_a_result(server, run):
    server.will(Reply("It sh", finish_reason="length"))
    done = run("--max-iterations", 1, "--max-reply-tokens", 2)
    assert (done.code, done.out, server.requests[0]["max_tokens"]) == (1, "", 2)
    assert "truncated" in done.err


def test_json_has_every_attempt_and_the_prompt_can_be_piped(server, run):
    server.will("It is guaranteed.")
    done = run("--format", "json", "--max-tokens", 10, prompt="-", input="Piped?")
    assert (done.code, json.loads(done.out)["stop_reason"]) == (1, "token_budget")
    assert server.requests[0]["messages"] == [{"role": "user", "content": "Piped?"}]


def test_a_refused_constraint_is_noted(server, run):
    server.will(Failure(400, "No formats here"), "{}")
    done = run("--constrain", rules="  - {id: json, check: json.valid}\n")
    assert (done.code, done.out) == (0, "{}\n")
    assert "json_object was refused" in done.err


def test_the_models_key_goes_to_the_judge_only_on_the_same_server(server, run, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "secret")
    flags = ("--api-key-ref", "env:MODEL_KEY", "--judge-model", "big")
    server.will("Go away.", {"pass": False, "quote": "Go away"}, "Hello.")
    assert "judge_escalation" in run(*flags, "--judge-mode", "escalate", rules=JUDGED).err
    assert (server.requests[1]["model"], server.headers[1]["authorization"]) == ("big", "Bearer secret")
    with MockServer({"pass": True}) as other:
        assert run(*flags, "--judge-base-url", other.url, rules=JUDGED).code == 0
    assert "authorization" not in other.headers[0]


@pytest.mark.parametrize(
    ("flags", "given", "told"),
    [
        ((), {"rules": JUDGED}, 'The rule "tone" needs a judge'),
        (("--judge-mode", "retry"), {}, "--judge-model"),
        (("--api-key-ref", "sk-raw"), {}, "never as the key itself"),
        ((), {"prompt": " "}, "The prompt is empty"),
    ],
)
def test_bad_set_up_costs_no_request(server, run, flags, given, told):
    done = run(*flags, **given)
    assert (done.code, server.requests) == (2, [])
    assert told in done.err and "sk-raw" not in done.err


def test_a_servers_error_is_a_set_up_error(server, run):
    server.will(Failure(401, "Who are you?"))
    done = run()
    assert done.code == 2
    assert "error[model.http]" in done.err and "No key was sent" in done.err
