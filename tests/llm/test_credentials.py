import asyncio
import json
import logging
import pickle
import traceback

import keyring
import pytest
from tests.llm.mock_server import Failure, MockServer

from rulewright import AgentError, JudgeConfig, RulewrightError, check, rule, verify
from rulewright.checks import word_count
from rulewright.llm import LLM, ModelError
from rulewright.security._credentials import resolve

KEY = "sk_test_Zq81xWv7Lm3"


@pytest.fixture(autouse=True)
def model_key(monkeypatch):
    monkeypatch.setenv("MODEL_KEY", f" {KEY}\n")


def test_a_reference_is_resolved_from_the_environment_or_the_keychain(monkeypatch):
    monkeypatch.setattr(keyring, "get_password", lambda *entry: {("acme", "team/model"): "stored"}.get(entry))
    assert (resolve("env:MODEL_KEY"), resolve("keyring:acme/team/model")) == (KEY, "stored")
    with pytest.raises(RulewrightError, match="keyring set acme other"):
        resolve("keyring:acme/other")


@pytest.mark.parametrize(
    ("reference", "told"), [("env:NOT_SET_2", "NOT_SET_2 is not set"), ("keyring:acme/model", "No OS keychain")]
)
def test_a_missing_key_is_named_before_any_request(server, reference, told):
    with pytest.raises(RulewrightError, match=told):
        LLM("mock", server.url, reference)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda url: resolve(KEY),
        lambda url: resolve(f"env:{KEY}"),
        lambda url: resolve(f"keyring:{KEY}"),
        lambda url: LLM("m", url, KEY),
        lambda url: LLM("m", url, api_key=KEY),
        lambda url: LLM("m", KEY),
        lambda url: LLM("m", url.replace("//", f"//me:{KEY}@")),
        lambda url: LLM("m", f"{url}?key={KEY}"),
        lambda url: JudgeConfig("m", base_url=url, api_key_ref=KEY),
    ],
)
def test_a_key_in_the_wrong_place_is_refused_and_not_repeated(server, mistake):
    with pytest.raises(RulewrightError) as caught:
        mistake(server.url)
    assert KEY not in str(caught.value)


def test_a_key_that_no_header_can_carry_is_not_repeated(monkeypatch):
    monkeypatch.setenv("MODEL_KEY", f"{KEY}\nmore")
    with pytest.raises(RulewrightError, match="line break") as caught:
        resolve("env:MODEL_KEY")
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(("reference", "sent"), [(None, None), ("env:MODEL_KEY", f"Bearer {KEY}")])
def test_nothing_meant_for_openai_reaches_another_server(server, monkeypatch, reference, sent):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: ambient\nauthorization: Bearer ambient")
    llm = LLM("mock", server.will("One.", "Two.").url, reference)
    llm.chat("Hi")
    asyncio.run(llm.achat("Hi"))
    assert [headers.get("authorization") for headers in server.headers] == [sent, sent]
    assert "ambient" not in json.dumps(server.headers)


def test_the_default_server_and_key_come_from_the_environment_together(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.will("Hello.").url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    LLM("mock").chat("Hi")
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"


def test_a_rotated_key_is_used_at_once(server, monkeypatch):
    llm = LLM("mock", server.will("Hello.").url, "env:MODEL_KEY")
    monkeypatch.setenv("MODEL_KEY", "rotated")
    llm.chat("Hi")
    assert server.headers[0]["authorization"] == "Bearer rotated"


def test_a_redirect_is_not_followed(server, llm):
    with MockServer("Hello.") as elsewhere:
        server.will(Failure(307, headers={"Location": f"{elsewhere.url}/chat/completions"}))
        with pytest.raises(ModelError, match="Redirects are not followed"):
            llm.chat("Hi")
    assert not elsewhere.requests


def test_a_key_that_the_server_echoes_is_in_no_error_result_or_log(server, caplog):
    caplog.set_level(logging.DEBUG)
    server.default = Failure(401, f"Incorrect API key provided: {KEY}")
    llm = LLM("mock", server.url, "env:MODEL_KEY")
    with pytest.raises(AgentError, match="Check the key in env:MODEL_KEY") as caught:
        verify(llm, "Hi", word_count(minimum=1))
    judge = JudgeConfig("mock", base_url=server.url, api_key_ref="env:MODEL_KEY")
    verdict = check("Hi", rule("tone", "judge", criteria="Kind."), judge=judge)
    assert "401" in str(verdict)
    shown = [*traceback.format_exception(caught.value), verdict.to_dict(), llm, pickle.dumps(llm), judge, caplog.text]
    assert KEY not in repr(shown)
