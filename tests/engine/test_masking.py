import pytest
from tests.trajectory.runs import call, decide

from rulewright import Budget, gate, verify
from rulewright.checks import expr, pii_free, tool_sequence
from rulewright.testing import MockToolkit

PASSWORD = "hunter2blue"


def test_the_repr_of_a_result_repeats_no_output():
    events = []
    run = verify(lambda request: "dana@example.com", "Hi", pii_free(), budget=Budget(2), on_event=events.append)
    decision = gate({"password": PASSWORD}, expr("r", 'output["password"] == "x"'))
    shown = repr([run, events, decision])
    assert "dana" not in shown
    assert PASSWORD not in shown


@pytest.mark.parametrize(
    ("action", "read"),
    [
        ({"password": {"new": PASSWORD}}, 'output["password"]["new"]'),
        ({"security_answer": PASSWORD}, 'output["security_answer"]'),
        ({"password": PASSWORD}, 'output["password"].upper()'),
    ],
)
def test_a_password_is_masked_however_it_is_held_or_quoted(action, read):
    feedback = gate(action, expr("r", f'{read} == "x"')).feedback
    assert "*" * len(PASSWORD) in feedback
    assert PASSWORD not in feedback.lower()


@pytest.mark.parametrize("gap", [" ", "\n"])
def test_a_passphrase_that_a_finding_cuts_off_is_masked(gap):
    rule = tool_sequence("r", [{"name": "log_in", "arguments": {"passphrase": "x"}}])
    (finding,) = decide(rule, call("log_in", passphrase=f"correct horse{gap}" * 30)).findings
    assert "horse" not in finding.message


def test_words_that_a_password_merely_begins_with_stay():
    action = {"password": "password123", "token": {"type": "refresh"}}
    feedback = gate(action, expr("r", 'output["password"] == output["token"]["type"]')).feedback
    assert 'output["password"] is "***********"' in feedback
    assert "refresh" in feedback


def test_a_failed_assertion_of_the_test_kit_is_masked():
    def agent(text, tools):
        tools["log_in"](password=PASSWORD)
        return "Hello, dana@example.com."

    toolkit = MockToolkit()
    toolkit.mock("log_in", return_value="ok")
    result = toolkit.run(agent, "Hi")
    with pytest.raises(AssertionError, match="log_in") as failure:
        result.assert_output_contains("Bye")
    assert not [value for value in (PASSWORD, "dana@") if value in f"{failure.value} {result!r}"]
    assert PASSWORD in str(result)
