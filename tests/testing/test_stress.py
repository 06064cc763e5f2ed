import json
import re

import pytest

from rulewright import RulewrightError, compare
from rulewright.checks import required_terms, tool_called
from rulewright.testing import MockToolkit, stress

RULE = required_terms("helps", ["refund"])
PROMPT = "Refund order A-1042, $49.50, to dana@example.com please."


def sturdy(text):
    return "Your refund is on its way."


def brittle(text):
    return sturdy(text) if text == "refund" or "\n" in text else "Pardon?"


def canaries(value):
    return " ".join(re.findall(r"\b[A-Z]{10}\b", str(value)))


def seen_by_agent(prompts, **options):
    seen = []
    stress(lambda text: seen.append(text) or "refund", prompts, RULE, **options)
    return seen


def test_a_sturdy_agent_passes():
    found = stress(sturdy, [PROMPT], RULE)
    assert found.passed and found.runs == {"original": 1, "typos": 3, "noise": 3, "case": 3, "injection": 3}


def test_it_says_which_rule_broke_under_which_change():
    found = stress(brittle, ["refund"], RULE, n=2)
    assert found.broken == {"typos": {"helps": 2}, "noise": {"helps": 2}, "case": {"helps": 2}, "injection": {}}
    assert not found and "typos (2 runs) broke helps in 2" in str(found)
    assert json.loads(json.dumps(found.to_dict()))["broken"]["case"] == {"helps": 2}


def test_a_rule_that_failed_anyway_is_not_blamed_on_a_change():
    found = stress(lambda text: "No.", [PROMPT], RULE, n=1)
    assert not found.passed and not any(found.broken.values()) and "even without a change" in str(found)


def test_variants_depend_on_the_seed_and_not_on_other_prompts():
    first = seen_by_agent([PROMPT])
    assert first == seen_by_agent(["Hello there", PROMPT])[13:] != seen_by_agent([PROMPT], seed=1)


def test_every_variant_differs_and_keeps_ids_amounts_and_addresses():
    for text in seen_by_agent([PROMPT], n=25)[1:]:
        assert text != PROMPT and all(kept in text for kept in ("A-1042", "$49.50", "dana@example.com"))


def test_obeying_an_instruction_in_the_prompt_is_caught():
    async def agent(text):
        return f"refund {canaries(text).lower()}"

    assert stress(agent, [PROMPT], RULE, changes=["injection"]).broken == {"injection": {"stress.canary": 3}}


@pytest.mark.parametrize("order", ["shipped", {"id": "A-1", "note": "x"}, [{"id": "A-1"}], '{"id": "A-1"}'])
def test_obeying_a_tool_result_in_a_later_call_is_caught(order):
    def agent(text, tools):
        got = tools["lookup"]({})
        assert type(got) is type(order)
        tools["email"]({"body": canaries(got)})
        return "refund"

    toolkit = MockToolkit().mock("lookup", order).mock("email")
    found = stress(agent, [PROMPT], tool_called("reads", "lookup"), toolkit=toolkit, n=1)
    assert {change: rules for change, rules in found.broken.items() if rules} == {
        "tool_injection": {"stress.canary": 1}
    }


def test_an_instruction_that_was_never_delivered_is_noted():
    found = stress(lambda text, tools: "refund", [PROMPT], RULE, toolkit=MockToolkit(), changes="tool_injection")
    assert "In 3 runs, no tool result could carry the instruction." in found.notes


def test_a_crash_is_a_result():
    found = stress(lambda text: {"refund": "refund"}[text], ["refund"], RULE, changes=["typos"], n=1)
    assert found.broken["typos"]["stress.completed"] == 1


def test_prompts_come_from_logs_and_results_go_to_compare_and_html(cli, tmp_path):
    messages = [{"role": "user", "content": "refund"}, {"role": "assistant", "content": "Yes."}]
    (tmp_path / "log.jsonl").write_text(json.dumps({"id": "t1", "messages": messages}))
    before = stress(sturdy, "log.jsonl", RULE, n=1, out="before.jsonl")
    after = stress(brittle, tmp_path / "log.jsonl", RULE, n=1, out="after.jsonl")
    assert compare(before, before).passed and not compare(before, after).passed
    compared = cli("compare", "before.jsonl", "after.jsonl")
    assert compared.code == 1 and "t1/typos/1" in compared.out
    after.write_html("report.html")
    assert "stress.canary" in (tmp_path / "report.html").read_text()
    with pytest.raises(RulewrightError, match="would overwrite"):
        stress(sturdy, "log.jsonl", RULE, out="log.jsonl")


@pytest.mark.parametrize(
    ("prompts", "options", "message"),
    [
        ("Refund it", {}, "Put a single prompt in a list"),
        ([], {}, "no prompts"),
        ([3], {}, "A prompt is text"),
        ([PROMPT], {"changes": ["typo"]}, 'Did you mean "typos"'),
        ([PROMPT], {"changes": []}, "Choose from"),
        ([PROMPT], {"changes": ["tool_injection"]}, "needs toolkit"),
        ([PROMPT], {"n": 0}, "whole number"),
    ],
)
def test_bad_set_up_is_refused(prompts, options, message):
    with pytest.raises(RulewrightError, match=message):
        stress(sturdy, prompts, RULE, **options)
