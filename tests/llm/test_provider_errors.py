"""The provider's own reason is shown, and a refusal costs no more than it must."""

import json

import pytest
from tests.llm.mock_server import Failure, Raw, chunk

from rulewright import AgentError, JudgeConfig, RulewrightError, check, rule, verify
from rulewright.checks import forbidden_terms, valid_json
from rulewright.llm import LLM, ModelError

OVERLOADED = {"message": "Upstream overloaded", "code": 502}
WRAPPED = {"message": "Provider returned error", "metadata": {"raw": json.dumps([{"error": OVERLOADED}])}}
HALF = {"content": "Half"}
ERRORS = [
    {"error": OVERLOADED},
    {"error": "Upstream overloaded"},
    {"error": WRAPPED},
    {"object": "error", **OVERLOADED},
    {"error": OVERLOADED, "choices": [{"message": HALF}]},
    {"choices": [{"message": HALF, "error": WRAPPED}]},
    {"choices": [{"message": HALF}], "x_groq": {"error": "Upstream overloaded"}},
]
BESIDE_ITS_LABEL = {"error": "Bad Gateway", "message": "Upstream overloaded"}
JSON_MODE = {"type": "json_object"}


@pytest.mark.parametrize("error", ERRORS)
def test_an_error_in_mid_stream_is_raised_with_its_reason(server, stream, error):
    server.will(Raw(chunks=[chunk(HALF), error]))
    with pytest.raises(ModelError, match=r"ended its reply with an error: [\w :]*Upstream overloaded\."):
        stream()


@pytest.mark.parametrize("error", [*ERRORS, BESIDE_ITS_LABEL])
def test_an_error_in_a_successful_response_is_no_reply(server, llm, error):
    server.will(Raw(error))
    with pytest.raises(AgentError, match=r"an error: [\w :]*Upstream overloaded\."):
        verify(llm, "Hi", forbidden_terms("promise", ["guaranteed"]))


def test_a_key_inside_a_routers_wrapper_is_not_shown(server, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "made/up")
    wrapped = {"message": "Error", "metadata": {"provider_name": "Acme", "raw": r'{"message": "Bad key made\/up"}'}}
    server.will(Raw(chunks=[chunk(HALF), {"error": wrapped}]))
    with pytest.raises(ModelError, match=r"Acme: Bad key \[key\]"):
        LLM("m", server.url, "env:MODEL_KEY").chat("Hi", on_token=print)


@pytest.mark.parametrize(
    "reason",
    [
        "'messages' must contain the word 'json' in some form, to use 'response_format' of type 'json_object'.",
        "Failed to generate JSON. Please adjust your prompt.",
        "Bad request",
    ],
)
def test_one_refusal_does_not_end_json_mode_for_later_prompts(server, llm, reason):
    server.will(Failure(400, reason), "{}", "{}", "{}")
    prompts = ["List it.", "List it as JSON.", "List it."]
    applied = [verify(llm, prompt, valid_json(), constrain=True).constraints["applied"] for prompt in prompts]
    assert applied == [None, "json_object", "json_object"]


def test_a_format_that_the_server_lacks_is_not_offered_again_in_a_request_of_that_kind(server, llm):
    server.will(Failure(400, "response_format is not supported with streaming"), "{}", "{}", "{}")
    llm.chat("One", response_format=JSON_MODE, on_token=print)
    llm.chat("Two", response_format=JSON_MODE, on_token=print)
    llm.chat("Three", response_format=JSON_MODE)
    assert ["response_format" in request for request in server.requests] == [True, False, False, True]


def test_an_error_that_names_another_option_is_not_blamed_on_the_format(server, llm):
    server.will(Failure(400, "seed is out of range"))
    with pytest.raises(ModelError, match="seed is out of range"):
        llm.chat("Hi", response_format=JSON_MODE, seed=-5)
    assert len(server.requests) == 1


def test_a_refused_temperature_costs_the_judge_one_more_request(server):
    server.will(Failure(400, "'temperature' does not support 0 with this model."), {"tone": {"pass": True}})
    polite = rule("tone", "judge", criteria="It is polite.")
    assert check("Hello.", polite, judge=JudgeConfig("m", base_url=server.url)).passed
    assert server.requests[1]["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize("name", ["extra_headers", "default_headers", "extra_query", "api_key_ref", "timeout"])
def test_a_setting_of_the_client_is_never_posted_in_the_body(server, llm, name):
    with pytest.raises(RulewrightError, match="not an option"):
        llm.chat("Hi", **{name: {"X-Key": "made-up"}})
    assert not server.requests
