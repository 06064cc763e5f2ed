import asyncio
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from tests.engine.agents import says, statuses

from rulewright import Abstain, Check, Feed, Finding, RulewrightError, acheck, check, rubric, rule
from rulewright.checks import forbidden_terms, json_schema, valid_json, word_count


@dataclass(frozen=True, kw_only=True)
class MaxLines(Check):
    kind = "test.max_lines"
    limit: int

    def run(self, subject):
        if subject.text.count("\n") >= self.limit:
            yield Finding("Too many lines.")


async def async_rule(subject):
    return True


def abstains(subject):
    raise Abstain("Nothing to compare with.")


@pytest.mark.parametrize(
    "function",
    [
        lambda subject: 1 / 0 > 0,
        lambda subject: sys.exit(0),
        lambda subject: None,
        lambda subject: 1,
        lambda subject: "fine",
        lambda subject: "",
        lambda subject: {},
        lambda subject: iter([True]),
        async_rule,
    ],
)
def test_a_function_that_crashes_or_gives_no_verdict_never_passes(function):
    verdict = check("hi", rule("r", function))
    assert (statuses(verdict), verdict.passed, verdict.feedback) == (["error"], False, "")
    assert not verdict


def test_a_warning_is_reported_and_does_not_block():
    verdict = check("hi", [says("oak", severity="warning"), rule("open", abstains, severity="warning")])
    assert verdict.passed
    assert [len(verdict.failures), len(verdict.abstentions)] == [1, 1]
    assert "warning oak:" in str(verdict)


def test_a_rules_hint_replaces_the_checks():
    assert check("hi", says("oak", hint="Ask a forester.")).failures[0].findings[0].hint == "Ask a forester."


def test_a_rule_is_made_from_a_kind_a_class_or_an_instance():
    rules = [rule("a", "text.word_count", maximum=1), rule("b", MaxLines, limit=1), rule("c", MaxLines(limit=1))]
    assert statuses(check("one\ntwo", rules)) == ["fail"] * 3
    assert statuses(asyncio.run(acheck("one", rules))) == ["pass"] * 3


@pytest.mark.parametrize(
    ("make", "says_this"),
    [
        (lambda: rule("r", "text.word_cont"), 'Did you mean "text.word_count"'),
        (lambda: rule("r", "text.word_count", maximun=3), 'Did you mean "maximum"'),
        (lambda: word_count("r", maximum=3, severty="warning"), 'Did you mean "severity"'),
        (lambda: rule("r", "text.word_count", maximum="3"), "expected `int"),
        (lambda: rule("r", "text.word_count", maximum=True), "expected `int"),
        (lambda: rule("r", MaxLines), 'needs the parameter "limit"'),
        (lambda: rule("r", MaxLines(limit=1), limit=2), "already built"),
        (lambda: rule("r", 7), "a kind, a Check or a function"),
        (lambda: says("a", severity="warn"), 'Did you mean "warning"'),
        (lambda: says("a", at="reply"), "JSONPath"),
        (lambda: says("a", at=""), "JSONPath"),
        (lambda: says("a", at="$[?@.a==1e999]"), "JSONPath"),
        (lambda: Feed("a", path="~\0", key="A" * 43 + "="), "null character"),
        (lambda: says("a", at="$[?match(@, '(a+)+')]"), "Regex filters"),
        (lambda: says("a", at="$[?@ =~ /a/]"), "Regex filters"),
        (lambda: says(""), "non-empty"),
        (lambda: rubric("r"), "no rules"),
        (lambda: rubric(says("a")), "name"),
        (lambda: rubric("r", says("a"), says("a")), 'Two rules have the id "a"'),
        (lambda: rubric("r", [says("a")]), "not a rule"),
        (lambda: rubric("r", says("a", after=["b"]), says("b")), "not an earlier rule"),
        (lambda: check("hi", []), "no rules"),
        (lambda: check("hi", "support/reply"), "load_pack"),
        (lambda: check(None, says("a")), "not None"),
        (lambda: check("hi", says("a"), context=[1]), "mapping or a string"),
        (lambda: check("hi", says("a"), now=datetime(2026, 1, 1)), "time zone"),
    ],
)
def test_bad_set_up_says_what_is_wrong(make, says_this):
    with pytest.raises(RulewrightError, match=says_this):
        make()


def test_a_check_sees_the_input_the_context_and_one_clock():
    seen = []
    look = [
        rule(name, lambda subject: seen.append((subject.input, subject.context, subject.now)) is None) for name in "ab"
    ]
    check("hi", look, input="question", context="policy")
    assert seen[0] == seen[1]
    assert seen[0][:2] == ("question", {"source": "policy"})
    check("hi", look[0], now=datetime(2020, 1, 1, tzinfo=UTC))
    assert seen[-1][2].year == 2020


@pytest.mark.parametrize(
    ("when", "status"),
    [
        (lambda subject: True, "fail"),
        (lambda subject: False, "skip"),
        (lambda subject: None, "error"),
        (lambda subject: subject.context["missing"], "error"),
        (lambda subject: subject.json["kind"] == "x", "abstain"),
        (abstains, "abstain"),
    ],
)
def test_a_condition_that_cannot_be_decided_is_never_taken_as_false(when, status):
    verdict = check("hi", says("oak", when=when))
    assert (statuses(verdict), verdict.passed) == ([status], status == "skip")


@pytest.mark.parametrize(
    ("first", "behind"),
    [
        (says("a"), "skip"),
        (says("a", severity="warning"), "abstain"),
        (says("a", on_fail="approval"), "abstain"),
        (rule("a", abstains, severity="warning"), "abstain"),
        (says("a", when=lambda subject: False), "fail"),
    ],
)
def test_a_rule_is_skipped_only_behind_a_denial(first, behind):
    verdict = check("-", [first, says("b", after=["a"]), says("c", after=["b"])])
    assert statuses(verdict)[1] == behind
    assert statuses(verdict)[2] in ("skip", "abstain")
    assert not verdict.passed


def test_a_rule_waits_for_the_kind_it_builds_on_wherever_that_is_listed():
    verdict = check("{", [json_schema("shape", {"type": "object"}), says("a", at="$.a"), valid_json()])
    assert statuses(verdict) == ["skip", "skip", "fail"]


def test_at_checks_every_match_and_points_into_the_original_text():
    text = '{"a/b": [{"note": "fine"}, {"note": "caf\\u00e9 \\ud83d\\ude00\\n\\"scam\\""}, {"note": "a scam"}]}'
    findings = check(text, forbidden_terms("r", ["scam"], at="$['a/b'][*].note")).failures[0].findings
    assert [finding.path for finding in findings] == ["/a~1b/1/note", "/a~1b/2/note"]
    assert [text[slice(*finding.span)] for finding in findings] == ["scam", "scam"]


@pytest.mark.parametrize("text", ['{"other": "x"}', "[]", '"{\\"reply\\": \\"x\\"}"', "not JSON"])
def test_at_without_a_match_fails(text):
    assert statuses(check(text, forbidden_terms("r", ["scam"], at="$.reply"))) == ["fail"]


def test_one_cause_is_said_once_in_the_feedback():
    assert check("{", [says("a", at="$.a"), says("b", at="$.b")]).feedback.count("cut off") == 1


def test_numbers_keep_every_digit():
    exact = rule("r", lambda subject: subject.json == [0.1, Decimal("50.000000000000000001")])
    assert check([0.1, Decimal("50.000000000000000001")], exact).passed


@pytest.mark.parametrize(("depth", "passed"), [(200, True), (201, False), (100_000, False)])
def test_json_may_nest_two_hundred_deep(depth, passed):
    assert statuses(check("[" * depth + "]" * depth, valid_json())) == ["pass" if passed else "fail"]


def test_an_output_past_the_limit_fails_unread_and_the_limit_can_be_raised(monkeypatch):
    anything = rule("r", lambda subject: True)
    at_limit = "é" * (8 << 20)
    assert check(at_limit, anything).passed
    assert "RULEWRIGHT_MAX_OUTPUT_BYTES" in check(at_limit + "x", anything).feedback
    monkeypatch.setenv("RULEWRIGHT_MAX_OUTPUT_BYTES", str(17 << 20))
    assert check(at_limit + "x", anything).passed


def test_half_a_surrogate_pair_is_a_failure_and_not_a_crash():
    assert statuses(check("a\ud83d", forbidden_terms("r", ["scam"]))) == ["fail"]
    assert statuses(check('{"a": "\\ud83d"}', forbidden_terms("r", ["scam"], at="$.a"))) == ["fail"]


def test_a_rubric_pickles_and_is_safe_between_threads():
    terms = ["scam"]
    rules = rubric("r", forbidden_terms("terms", terms), json_schema("shape", {"type": "string"}))
    terms.clear()
    copy = pickle.loads(pickle.dumps(rules))
    texts = ['"a scam"', '"fine"', "1"] * 50
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: check(text, copy).passed, texts)) == [False, True, False] * 50
    assert pickle.loads(pickle.dumps(check("1", rules))) == check("1", rules)
