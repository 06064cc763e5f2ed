import json
import math
import os
import random

import pytest
from tests.evals.logs import BAD, CAP, GOOD, RULES, refunds, run, write_log

from rulewright import RulewrightError, compare, evaluate, load_pack, rubric, rule
from rulewright.checks import expr, forbidden_terms, grounded_facts, pii_free, word_count
from rulewright.evals import RegressionError


def test_cases_are_matched_by_id_in_any_order():
    comparison = compare(
        run({"a": GOOD, "b": BAD, "c": BAD, "d": GOOD}), run({"d": GOOD, "c": BAD, "b": GOOD, "a": BAD})
    )
    assert (comparison.regressed, comparison.fixed) == (["a"], ["b"])
    assert (comparison.still_failing, comparison.still_passing) == (["c"], ["d"])
    promise = next(each for each in comparison.rules if each.rule_id == "promise")
    assert (promise.baseline, promise.candidate, promise.fixed, promise.regressed) == (2, 2, 1, 1)
    assert (bool(comparison), comparison.notes) == (False, [])


def test_a_regression_exits_1_or_raises(cli, tmp_path):
    good, bad = run({"a": GOOD}, out="good.jsonl"), run({"a": BAD}, out="bad.jsonl")
    done = cli("compare", "good.jsonl", "bad.jsonl")
    assert done.code == 1
    assert "a: promise:" in done.out
    fixed = cli("compare", "bad.jsonl", "good.jsonl", "--format", "json")
    assert (fixed.code, json.loads(fixed.out)["fixed"]) == (0, ["a"])
    with pytest.raises(RegressionError, match="Regressed: a") as raised:
        compare(good, bad, fail_on_regression=True)
    assert raised.value.comparison.regressed == ["a"]
    assert compare(bad, good, fail_on_regression=True).passed


def test_a_case_that_is_no_longer_decided_has_regressed():
    assert compare(run({"a": GOOD}), run({"a": None})).regressed == ["a"]


def test_a_dropped_case_blocks_unless_allowed_and_a_new_one_is_reported():
    both, one = run({"a": GOOD, "b": BAD}), run({"a": GOOD})
    assert (compare(both, one).missing, compare(both, one).passed) == (["b"], False)
    assert compare(both, one, allow_missing=True).passed
    assert compare(one, run({"a": GOOD, "b": GOOD})).passed


@pytest.mark.parametrize("output", [BAD, None])
def test_a_new_case_that_does_not_pass_blocks(output):
    comparison = compare(run({"a": GOOD}), run({"a": GOOD, "b": output}), allow_missing=True, allow_pack_change=True)
    assert (comparison.new, comparison.new_failing, comparison.passed) == (["b"], ["b"], False)
    assert "100%" not in str(comparison)


def test_logs_without_ids_are_matched_by_position_saying_so():
    before = evaluate([{"input": "x", "output": GOOD}, {"input": "y", "output": GOOD}], RULES)
    after = evaluate([{"input": "x", "output": GOOD}, {"input": "z", "output": BAD}], RULES)
    comparison = compare(before, after)
    assert (comparison.by_position, comparison.regressed) == (True, ["#2"])
    assert "matched by position" in comparison.notes[0]
    assert "input differs in 1" in comparison.notes[0]


def test_a_bad_record_keeps_its_position_and_blocks():
    before = evaluate([{"output": GOOD}, {"output": BAD}], RULES)
    comparison = compare(before, evaluate([{"what": 1}, {"output": BAD}], RULES), allow_missing=True)
    assert (comparison.still_failing, comparison.regressed, comparison.passed) == (["#2"], [], False)


def test_runs_with_no_id_in_common_are_refused_unless_matched_by_position():
    with pytest.raises(RulewrightError, match="--by-position"):
        compare(run({"a": GOOD}), run({"b": BAD}), allow_missing=True)
    assert compare(run({"a": GOOD}), run({"b": BAD}), by_position=True).regressed == ["#1"]


def test_a_duplicate_id_cannot_hide_a_regression():
    before, after = (evaluate([{"id": "a", "output": each} for each in (GOOD, x, GOOD)], RULES) for x in (GOOD, BAD))
    comparison = compare(before, after)
    assert comparison.regressed == ["a #2"]
    assert "Duplicate ids" in comparison.notes[0]


def test_other_packs_and_other_parameters_are_flagged():
    def made(**params):
        return run({"a": GOOD}, load_pack("support/reply", **params))

    assert compare(made(), made()).same_pack
    assert "different packs" in compare(made(), made(max_words=99)).notes[1]
    assert not compare(made(), run({"a": GOOD})).same_pack
    assert compare(*(run({"a": GOOD}, rule("r", lambda subject: True)) for _ in "ab")).same_pack


@pytest.mark.parametrize("seed", range(4))
def test_the_p_value_is_the_exact_binomial_tail(seed):
    chance = random.Random(seed)
    fixed, regressed = chance.randint(0, 25), chance.randint(0, 25)
    outputs = [(BAD, GOOD)] * fixed + [(GOOD, BAD)] * regressed + [(GOOD, GOOD)] * 3
    comparison = compare(*(run(dict(enumerate(side, 1))) for side in zip(*outputs, strict=True)))
    tail = sum(math.comb(fixed + regressed, k) for k in range(min(fixed, regressed) + 1))
    assert comparison.p_value == pytest.approx(min(1, 2 * tail / 2 ** (fixed + regressed)))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: "", "holds no results"),
        (lambda text: text[:-30], "b.jsonl:1\n  This result is damaged"),
        (lambda text: text.replace('"passed":false', '"passed":true'), "does not agree"),
        (lambda text: '{"rulewright_result": 3}', "Upgrade Rulewright"),
        (lambda text: '{"id": "a", "output": "x"}', "rulewright eval PACK LOG --out"),
    ],
)
def test_a_file_that_is_not_whole_results_is_refused(cli, tmp_path, spoil, message):
    run({"a": BAD}, out="a.jsonl")
    (tmp_path / "b.jsonl").write_text(spoil((tmp_path / "a.jsonl").read_text()))
    done = cli("compare", "a.jsonl", "b.jsonl")
    assert done.code == 2
    assert message in done.err


def test_results_saved_on_windows_are_read(tmp_path):
    before = run({"a": GOOD, "b": BAD}, out=tmp_path / "a.jsonl")
    (tmp_path / "b.jsonl").write_bytes(
        b"\xef\xbb\xbf" + (tmp_path / "a.jsonl").read_bytes().replace(b"\n", b"\r\n\r\n")
    )
    assert compare(before, tmp_path / "b.jsonl").counts["still_failing"] == 1


def test_a_failing_case_that_breaks_another_rule_blocks(tmp_path):
    leak = "Ask dana@example.com."
    comparison = compare(run({"a": BAD, "b": BAD, "c": BAD}), run({"a": f"{BAD} {leak}", "b": leak, "c": BAD}))
    assert (comparison.passed, comparison.regressed, comparison.to_dict()["worsened"]) == (False, [], ["a", "b"])
    assert "Worsened: a (Failing before, and now worse on pii), b (" in str(comparison)
    comparison.write_junit(tmp_path / "r.xml")
    assert 'failures="2" errors="0" skipped="1"' in (tmp_path / "r.xml").read_text()


@pytest.mark.parametrize(
    "second", [word_count("second", maximum=1, after=["first"]), word_count("second", maximum=3, severity="warning")]
)
def test_a_new_warning_or_a_rule_that_was_held_back_is_not_a_worsening(second):
    rules = [forbidden_terms("first", ["guaranteed"]), second]
    after = GOOD if second.after else f"{BAD} Really."
    comparison = compare(run({"a": BAD}, rules), run({"a": after}, rules))
    assert (comparison.still_failing, comparison.passed) == (["a"], True)


def test_more_violations_of_a_rule_that_already_failed_block():
    def logged(count):
        return evaluate([refunds("a", *[900] * count)], CAP)

    assert "cap (1 to 4 violations)" in str(compare(logged(1), logged(4)))
    assert compare(logged(60), logged(61)).worsened == ["a"]
    assert compare(logged(4), logged(4)).passed
    assert compare(logged(4), logged(1)).passed


@pytest.mark.parametrize("before", ["It takes 30 days.", "It takes 45 days."])
@pytest.mark.parametrize("rest", ["", " Call 4111 1111 1111 1111."])
def test_a_rule_that_lost_its_evidence_blocks_whatever_the_flags(before, rest):
    pack = load_pack("profiles/standard")
    baseline = evaluate([{"id": "a", "output": before + rest, "context": "30 days"}], pack)
    comparison = compare(baseline, run({"a": f"It takes 45 days.{rest}"}, pack), allow_pack_change=True)
    assert (comparison.passed, comparison.unproven) == (False, ["a"])
    assert "No longer checked by reply.grounded" in str(comparison)
    assert not any(each.fixed for each in comparison.rules)


def test_a_failure_that_became_undecided_blocks():
    before = evaluate([{"id": "a", "output": "In 45 days.", "context": "30 days"}], grounded_facts())
    assert compare(before, run({"a": "In 45 days."}, grounded_facts())).unproven == ["a"]


def test_a_rule_whose_own_condition_is_now_false_is_named_and_does_not_block():
    rules = word_count("short", maximum=9, when="'ships' in text")
    comparison = compare(run({"a": GOOD}, rules), run({"a": BAD}, rules))
    assert (comparison.passed, "short (1 case)" in comparison.notes[0]) == (True, True)


def test_a_reply_that_no_longer_needs_a_tool_has_lost_no_timings():
    step = {"kind": "tool", "name": "find", "arguments": {}}
    timed, untimed, direct = (
        evaluate([{"id": "a", "output": GOOD, "context": GOOD, "steps": steps}], load_pack("profiles/standard"))
        for steps in ([step | {"start": 0, "end": 1}], [step], [])
    )
    assert (compare(timed, direct).passed, compare(timed, untimed).passed) == (True, False)


def test_a_renamed_tool_cannot_slip_from_under_its_rule():
    comparison = compare(evaluate([refunds("a", 900)], CAP), evaluate([refunds("a", 900, tool="shop__refund")], CAP))
    assert (comparison.passed, "no rule guards shop__refund" in comparison.doubts[0]) == (False, True)


@pytest.mark.parametrize(("undecided", "passed"), [(2, True), (3, False)])
def test_a_candidate_that_is_mostly_undecided_blocks(undecided, passed):
    both = run({n + 1: None if n < undecided else GOOD for n in range(4)})
    assert compare(both, both).passed is passed


def policy(*more, limit="50", **options):
    cap = expr("cap", 'output["amount"] <= limit', tool="refund", **options)
    return rubric("desk", cap, word_count("length", maximum=9), *more, facts={"limit": limit})


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        (rubric("desk", word_count("length", maximum=9)), "no longer has: cap"),
        (policy(severity="warning"), "only warnings: cap"),
        (policy(limit="5000"), "were changed: cap"),
        (policy(when='output["amount"] < 60'), "were changed: cap"),
    ],
)
def test_a_weakened_rule_blocks_until_the_change_is_accepted(cli, changed, said):
    evaluate([refunds("a", 5)], policy(), out="before.jsonl")
    evaluate([refunds("a", 900)], changed, out="after.jsonl")
    refused, accepted = (cli("compare", "before.jsonl", "after.jsonl", *flag) for flag in ([], ["--allow-pack-change"]))
    assert (refused.code, accepted.code) == (1, 0)
    assert said in refused.out and said in accepted.out


@pytest.mark.parametrize("changed", [policy(pii_free()), policy(hint="Offer less.")])
def test_an_added_rule_or_a_new_hint_needs_no_flag(changed):
    comparison = compare(evaluate([refunds("a", 5)], policy()), evaluate([refunds("a", 5)], changed))
    assert (comparison.passed, comparison.same_pack) == (True, False)


def test_accepting_a_change_of_pack_accepts_no_regression():
    assert not compare(run({"a": GOOD}), run({"a": BAD}, RULES.rules[1:]), allow_pack_change=True).passed


def test_a_changed_pack_blocks_though_the_baseline_lost_its_last_line(tmp_path):
    evaluate([refunds("a", 5), refunds("b", 5)], policy(), out=tmp_path / "a.jsonl")
    (tmp_path / "a.jsonl").write_text((tmp_path / "a.jsonl").read_text().splitlines()[0])
    assert not compare(tmp_path / "a.jsonl", evaluate([refunds("a", 900)], policy(limit="5000"))).passed


def test_two_logs_are_compared_in_one_step(cli, tmp_path):
    (tmp_path / "main").mkdir()
    write_log(tmp_path / "main/log.jsonl", [{"id": "a", "output": "You have 30 days."}])
    write_log(tmp_path / "branch.jsonl", [{"id": "a", "output": "You have 45 days."}])
    (tmp_path / "policy.md").write_text("Returns: 30 days.")
    checking = ("--pack", "profiles/standard", "--context", "policy.md")
    cli("eval", "profiles/standard", "main", "--context", "policy.md", "--out", "results.jsonl")
    for baseline in ("main", "results.jsonl"):
        done = cli("compare", baseline, "branch.jsonl", *checking, "--format", "json")
        assert (done.code, json.loads(done.out)["regressed"]) == (1, ["a"])
    assert cli("compare", "main", "main", *checking).code == 0
    assert "file.overwrite" in cli("compare", "main", "branch.jsonl", *checking, "--html", "main/log.jsonl").err
    assert "--pack" in cli("compare", "main", "branch.jsonl").err
    assert "--context is for checking logs" in cli("compare", "results.jsonl", "results.jsonl", *checking[2:]).err
    assert compare([{"output": GOOD}], [{"output": BAD}], rules=RULES).regressed == ["#1"]
    results = evaluate([{"output": GOOD}], RULES)
    with pytest.raises(RulewrightError, match="applied to nothing"):
        compare(results, results, rules=RULES)


def test_every_report_names_a_case_that_was_matched_by_position(tmp_path):
    comparison = compare(run({"old-1": GOOD}), run({"new-1": BAD}), by_position=True)
    comparison.write_junit(tmp_path / "r.xml")
    for report in (str(comparison), comparison.to_markdown(), (tmp_path / "r.xml").read_text()):
        assert "#1 (new-1)" in report


def test_two_runs_that_decided_nothing_do_not_pass():
    blind = run({"a": None}, min_pass_rate=0)
    assert (blind.passed, blind.health, compare(blind, blind).passed) == (False, "incomplete", False)


def test_a_rule_that_neither_run_could_decide_is_named():
    partly = run({"a": None, "b": GOOD})
    assert compare(partly, partly).notes == [
        "Undecided in both runs, where a regression could hide: output.missing (1 case)."
    ]


def logged(cases):
    """Each word is an id or a dash, an input, and + if it passes."""
    records = [
        {"id": id.strip("-") or None, "input": q, "output": GOOD if ok == "+" else BAD} for id, q, ok in cases.split()
    ]
    return evaluate(records, RULES)


@pytest.mark.parametrize(
    ("before", "after", "passed"),
    [
        ("ax+", "ax+ ax!", False),
        ("ax+", "ax+ ay!", False),
        ("ax! ay+", "ay! ax+", False),
        ("-x! -y+", "-y! -x+", False),
        ("-y+", "-x+ -y!", False),
        ("ax!", "ax! ax!", False),
        ("ax+", "ax+ bx+", True),
        ("-x+", "-x+ -y+", True),
        ("-x+ -x!", "-x+ -x!", True),
        ("-x+ -y+", "-y+ -x+", True),
        ("-x! -y+", "-z! -y+", True),
    ],
)
def test_reordering_or_repeating_a_case_cannot_hide_its_regression(before, after, passed):
    comparison = compare(logged(before), logged(after))
    assert (comparison.regressed, comparison.passed) == ([], passed)


@pytest.mark.parametrize("lost", range(3))
def test_a_baseline_that_lost_a_line_cannot_hide_a_regression(tmp_path, lost):
    whole = run(dict.fromkeys("abc", GOOD), out=tmp_path / "whole.jsonl")
    lines = (tmp_path / "whole.jsonl").read_text().splitlines(keepends=True)
    (cut := tmp_path / "cut.jsonl").write_text("".join(lines[:lost] + lines[lost + 1 :]))
    comparison = compare(cut, run({**dict.fromkeys("abc", GOOD), "abc"[lost]: BAD}))
    assert (comparison.passed, "cut or edited" in comparison.notes[0]) == (False, True)
    assert compare(cut, whole).passed


def test_joined_results_are_a_whole_baseline(tmp_path):
    for id in "ab":
        run({id: GOOD}, out=tmp_path / id)
    (joined := tmp_path / "joined").write_bytes((tmp_path / "a").read_bytes() + (tmp_path / "b").read_bytes())
    comparison = compare(joined, run({"a": GOOD, "b": GOOD}))
    assert (comparison.passed, comparison.notes) == (True, [])


def test_a_run_whose_file_was_overwritten_is_not_compared_with_its_successor(tmp_path):
    before, after = (run({"a": text}, out=tmp_path / "results.jsonl") for text in (GOOD, BAD))
    with pytest.raises(RulewrightError, match="overwritten"):
        compare(before, after)


def test_a_baseline_from_a_pipe_is_in_the_report(cli, tmp_path):
    run({"a": GOOD}, out="a.jsonl")
    run({"a": BAD}, out="b.jsonl")
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write((tmp_path / "a.jsonl").read_bytes())
    with os.fdopen(reading):
        assert cli("compare", f"/dev/fd/{reading}", "b.jsonl", "--html", "r.html").code == 1
    assert GOOD in (tmp_path / "r.html").read_text()
