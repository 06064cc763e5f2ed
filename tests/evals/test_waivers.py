import json
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from tests.evals.logs import BAD, CAP, GOOD, RULES, chat, exchange, many, refunds, run, write_log

from rulewright import Abstain, Finding, RulewrightError, Trace, compare, evaluate, rule
from rulewright._core.trace import TraceGap
from rulewright.checks import expr, forbidden_terms, word_count


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ids(evaluation):
    return [id for row in evaluation.results for each in row.finding_ids.values() for id in each]


def waive(findings, expires="2999-01-01"):
    entries = "".join(
        f"  - finding: {id}\n    reason: Agreed with the customer.\n    expires: {expires}\n" for id in findings
    )
    Path("waivers.yaml").write_text(f"rulewright_waivers: 1\nwaivers:\n{entries}")
    return "waivers.yaml"


def with_all_waived(log, rules):
    (row,) = evaluate([log], rules, waivers=waive(ids(evaluate([log], rules)))).results
    return row


def test_a_finding_is_waived_by_the_id_that_eval_prints(cli, tmp_path):
    write_log(tmp_path / "log.jsonl", [{"id": "a", "output": "Mail help@example.com"}])
    command = ("eval", "privacy/no-leaks", "log.jsonl")
    (id,) = re.findall(r"\[(f-\w+)\]", cli(*command).out)
    done = cli(*command, "--waivers", waive([id]), "--out", "r.jsonl", "--junit", "r.xml")
    assert (done.code, f"Applied: 1 waiver ({id})." in done.out) == (0, True)
    (waived,) = json.loads(Path("r.jsonl").read_text())["waived"]
    assert (waived["rule_id"], waived["reason"], waived["expires"]) == (
        "privacy.pii",
        "Agreed with the customer.",
        "2999-01-01",
    )
    assert "Waived until 2999-01-01" in Path("r.xml").read_text()
    assert "file.overwrite" in cli(*command, "--waivers", "waivers.yaml", "--out", "waivers.yaml").err


@pytest.mark.parametrize("log", [refunds("a", 9000), refunds("b", 51), refunds("a", 51, 51), refunds("a", 51, 900)])
def test_a_waiver_covers_no_other_finding(log):
    waivers = waive(ids(evaluate([refunds("a", 51)], CAP)))
    assert evaluate([refunds("a", 5, 51)], CAP, waivers=waivers).passed
    (row,) = evaluate([log], CAP, waivers=waivers).results
    assert (row.status, row.violations) == ("fail", {"cap": 1})


def test_a_waiver_lapses_when_the_reply_changes():
    waivers = waive(found := ids(run({"a": "It is not guaranteed."})))
    evaluation = run({"a": "It is now guaranteed."}, waivers=waivers)
    assert (evaluation.passed, evaluation.waivers.unused) == (False, found)
    assert "Matched no finding: 1 waiver" in str(evaluation)


def test_a_waiver_holds_through_its_last_day_whatever_time_the_rules_see():
    found = ids(run({"a": BAD}))
    assert run({"a": BAD}, waivers=waive(found, datetime.now(UTC).date())).passed
    evaluation = run({"a": BAD}, waivers=waive(found, "2021-01-01"), now=datetime(2020, 1, 1, tzinfo=UTC))
    assert (evaluation.passed, evaluation.to_dict()["waivers"]) == (
        False,
        {"applied": [], "expired": found, "unused": []},
    )
    assert "Expired: 1 waiver" in evaluation.to_markdown()


@pytest.mark.parametrize(("most", "status"), [(2, "fail"), (9, "pass")])
def test_a_rule_that_stood_behind_a_waived_finding_is_run(most, status):
    rules = [forbidden_terms("first", ["guaranteed"]), word_count("second", maximum=most, after=["first"])]
    row = with_all_waived({"output": BAD}, rules)
    assert (row.status, [each.status for each in row.results]) == (status, ["pass", status])


def test_a_rule_that_was_held_back_on_one_call_only_is_run_on_it():
    rules = [CAP, expr("round", 'output["amount"] % 5 == 0', tool="refund", after=["cap"])]
    assert with_all_waived(refunds("a", 5, 51), rules).violations == {"round": 1}


def half_read(subject):
    yield Finding("Wrong.")
    raise Abstain("The rest is unreadable.")


def one_unreadable(subject):
    if subject.json["amount"] == 5:
        raise Abstain("No rate is known.")
    return False


@pytest.mark.parametrize(
    ("log", "rules"),
    [
        ({"output": GOOD}, rule("own", half_read)),
        (refunds("a", 5, 51), rule("own", one_unreadable, tool="refund")),
        (Trace(output=BAD, gaps=(TraceGap("A turn is unreadable.", frozenset(["replies"]), 0),)), RULES.rules[1]),
    ],
)
def test_what_a_failure_left_undecided_does_not_pass_once_it_is_waived(log, rules):
    row = with_all_waived(log, rules)
    assert (row.status, len(row.waived)) == ("undecided", 1)


def test_findings_that_were_never_shown_cannot_be_waived():
    assert with_all_waived(refunds("a", *range(100, 152)), CAP).violations == {"cap": 2}
    assert ids(run({"a": None, "b": "\ud800"})) == []


def test_a_waived_call_is_still_one_that_a_gate_would_deny():
    row = with_all_waived(chat("a", exchange(1, "refund", {"amount": 51})), CAP)
    assert (row.passed, [step.gate for step in row.trace.steps if step.gate]) == (True, ["would_deny"])


def test_workers_and_compare_apply_waivers(tmp_path):
    log = write_log(tmp_path / "log.jsonl", many(8, padding=40_000))
    waivers = waive(ids(evaluate(log, RULES, workers=1)))
    assert evaluate(log, RULES, waivers=waivers, workers=2).rules["promise"].waived == 2
    comparison = compare(run({"t0": GOOD}), log, rules=RULES, waivers=waivers)
    assert (comparison.passed, "The candidate has 2 waived findings." in comparison.notes) == (True, True)


ID = "f-0123456789ab"


@pytest.mark.parametrize(
    ("entries", "said"),
    [
        (f"[{{finding: {ID}, expires: 2999-01-01}}]", "missing required field `reason`"),
        (f"[{{finding: {ID}, reason: ' ', expires: 2999-01-01}}]", "waivers[0].reason"),
        (f"[{{finding: {ID}, reason: Fine}}]", "missing required field `expires`"),
        (f"[{{finding: {ID}, reason: Fine, expires: never}}]", "waivers[0].expires"),
        ("[{finding: '*', reason: Fine, expires: 2999-01-01}]", "waivers[0].finding"),
        (f"[&w {{finding: {ID}, reason: Fine, expires: 2999-01-01}}, *w]", "waived twice"),
    ],
)
def test_a_waiver_without_a_finding_a_reason_and_an_expiry_is_refused(entries, said):
    Path("waivers.yaml").write_text(f"rulewright_waivers: 1\nwaivers: {entries}")
    with pytest.raises(RulewrightError, match=re.escape(said)):
        run({"a": GOOD}, waivers="waivers.yaml")


@pytest.mark.parametrize(
    ("text", "said"), [("waivers: []", "not a file of waivers"), ("rulewright_waivers: 2", "Upgrade Rulewright")]
)
def test_a_file_of_another_kind_or_version_is_named(text, said):
    Path("waivers.yaml").write_text(text)
    with pytest.raises(RulewrightError, match=said):
        run({"a": GOOD}, waivers="waivers.yaml")


def test_a_file_saved_on_windows_is_read():
    path = Path(waive(ids(run({"a": BAD}))))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert run({"a": BAD}, waivers=path).passed
