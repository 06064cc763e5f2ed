import gzip
import json
from datetime import UTC, datetime

import pytest
from tests.evals.logs import BAD, GOOD, RULES, many, run, write_log
from tests.llm.mock_server import MockServer
from tests.packs.sources import HEAD, write_pack

from rulewright import RulewrightError, Step, Trace, check, evaluate, load_pack, rubric, rule
from rulewright.checks import forbidden_terms, grounded_facts, latency, tool_called, valid_json, word_count


def test_each_trace_gets_the_verdict_that_check_gives():
    outputs = {"a": GOOD, "b": BAD, "c": "word " * 9, "d": "Mail dana@example.com"}
    evaluation = run(outputs)
    for row, (id, output) in zip(evaluation.results, outputs.items(), strict=True):
        verdict = check(output, RULES)
        assert (row.id, row.passed) == (id, verdict.passed)
        assert [each.status for each in row.results] == [each.status for each in verdict.results]
    assert (evaluation.pass_rate, evaluation.health, bool(evaluation)) == (0.25, "poor", False)
    assert evaluation.rules["promise"].counts == {"pass": 3, "fail": 1, "abstain": 0, "error": 0, "skip": 0}


@pytest.mark.parametrize(
    ("good", "health"), [(99, "excellent"), (98, "good"), (90, "good"), (89, "fair"), (69, "poor")]
)
def test_health_follows_the_pass_rate(good, health):
    assert run({n + 1: GOOD if n < good else BAD for n in range(100)}).health == health


@pytest.mark.parametrize(("rate", "code"), [("95%", 0), ("0.95", 0), ("95", 0), ("95.1%", 1), ("1", 1), ("nan", 2)])
def test_the_exit_status_follows_the_least_pass_rate(cli, tmp_path, rate, code):
    log = write_log(tmp_path / "log.jsonl", [{"output": GOOD}] * 19 + [{"output": "Mail dana@example.com"}])
    assert cli("eval", "privacy/no-leaks", log, "--min-pass-rate", rate).code == code


def test_a_bad_record_is_named_and_fails_the_run_at_any_rate(cli, tmp_path):
    write_log(tmp_path / "log.jsonl", [{"output": GOOD}, '{"output": "cut', {"output": GOOD}])
    done = cli("eval", "privacy/no-leaks", "log.jsonl", "--min-pass-rate", "0", "--format", "json")
    summary = json.loads(done.out)
    assert (done.code, summary["health"]) == (1, "incomplete")
    assert summary["counts"] == {"pass": 2, "fail": 0, "undecided": 0, "unchecked": 1}
    assert summary["errors"][0].startswith("log.jsonl:2: This is not valid JSON")


@pytest.mark.parametrize("content", ["", "\n\n", "[]"])
def test_an_empty_log_never_passes(cli, tmp_path, content):
    (tmp_path / "log.jsonl").write_text(content)
    assert cli("eval", "privacy/no-leaks", "log.jsonl", "--min-pass-rate", "0").code == 1
    with pytest.raises(RulewrightError, match="empty"):
        evaluate([], RULES)


def test_a_trace_that_cannot_be_stored_costs_no_other_result():
    evaluation = evaluate(
        [Trace(id="odd", output=GOOD, steps=(Step(kind="tool", start="noon"),)), Trace(id="fine", output=GOOD)], RULES
    )
    assert [(row.label, row.status) for row in evaluation.results] == [("odd", "unchecked"), ("fine", "pass")]


def test_a_missing_reply_is_undecided_unless_no_rule_reads_one():
    log = [{"output": None, "tool_calls": [{"name": "find", "arguments": {}}]}]
    assert evaluate(log, RULES).counts["undecided"] == 1
    assert evaluate(log, tool_called("finds", "find")).passed


def test_duplicate_ids_and_rules_that_never_ran_are_reported():
    rules = [*RULES.rules, word_count("idle", maximum=1, when=lambda subject: False)]
    evaluation = evaluate([{"id": "a", "output": GOOD}, {"id": "a", "output": BAD}], rules)
    assert evaluation.total == 2
    assert [note.rpartition(": ")[2] for note in evaluation.notes] == ["a.", "idle."]


@pytest.mark.parametrize(("when", "status"), [("'ships' in text", "pass"), ("has_source", "undecided")])
def test_a_run_in_which_no_rule_ran_has_the_outcome_of_its_verdicts_and_says_why(tmp_path, when, status):
    rules = [word_count("soft", maximum=9, severity="warning"), word_count("hard", maximum=9, when=when)]
    evaluation = run({"a": BAD}, rules, min_pass_rate=0)
    (row,) = evaluation.results
    assert row.status == check(BAD, rules).outcome == status
    assert evaluation.passed is (status == "pass")
    assert ("no blocking rule that applied" if row.passed else "There is no source") in str(evaluation) + row.reason()
    evaluation.write_junit(tmp_path / "r.xml")
    assert ("<error" in (tmp_path / "r.xml").read_text()) is not row.passed


def test_a_log_that_is_cut_during_the_run_does_not_pass(tmp_path):
    log = write_log(tmp_path / "log.jsonl", many(4, padding=70_000))
    evaluation = evaluate(
        log, RULES, workers=1, min_pass_rate=0, on_progress=lambda n, _: n == 2 and log.write_text("")
    )
    assert not evaluation.passed
    assert evaluation.errors[0].startswith(f"{log}:3-4: The file is shorter")


def test_a_judge_decides_the_judged_rules_and_without_one_no_rate_passes(cli, tmp_path):
    pack = write_pack(tmp_path / "desk", HEAD + "rules: [{id: it, check: judge, with: {criteria: It is courteous.}}]")
    command = ("eval", pack, write_log(tmp_path / "log.jsonl", [{"output": GOOD}]), "--min-pass-rate", "0")
    with MockServer({"pass": True}) as server:
        assert cli(*command, "--judge-model", "big", "--judge-base-url", server.url).code == 0
    assert cli(*command).code == 1


def test_every_trace_sees_one_clock():
    seen = set()
    clock = rule("clock", lambda subject: seen.add(subject.now) is None)
    evaluate(many(5), clock)
    assert len(seen) == 1
    evaluate(many(5), clock, now=datetime(2020, 1, 1, tzinfo=UTC))
    assert min(seen).year == 2020


def test_a_traces_own_context_is_laid_over_the_shared_one():
    log = [{"output": "It takes 30 days."}, {"output": "It takes 30 days.", "context": "It takes 11 days."}]
    assert [row.passed for row in evaluate(log, grounded_facts(), context="30 days").results] == [True, False]


def test_a_fenced_reply_is_unwrapped_only_on_request():
    outputs = {"a": '```json\n{"a": 1}\n```'}
    assert run(outputs, valid_json(), unwrap=True).passed
    assert not run(outputs, valid_json()).passed


def test_files_folders_gzip_and_generators_give_the_same_results(tmp_path):
    records = many(30, padding=10_000)
    plain = write_log(tmp_path / "log.jsonl", records)
    (tmp_path / "log.gz").write_bytes(gzip.compress(plain.read_bytes(), 0))
    (folder := tmp_path / "logs").mkdir()
    for part in range(3):
        write_log(folder / f"{part}.jsonl", records[part * 10 : part * 10 + 10])
    for logs in (plain, tmp_path / "log.gz", folder, iter(records)):
        results = evaluate(logs, RULES, workers=1).results
        assert [(row.id, row.passed) for row in results] == [(f"t{n}", n % 7 > 0) for n in range(30)]


def test_progress_rises_to_the_whole(tmp_path):
    seen = []
    log = write_log(tmp_path / "log.jsonl", many(30, padding=10_000))
    evaluate(log, RULES, workers=1, on_progress=lambda *state: seen.append(state))
    parts = [done for _, done in seen if done]
    assert (parts, seen[-1]) == (sorted(parts), (30, 1.0))
    assert parts[0] < 0.5


def test_masked_results_cannot_pass_as_a_log(tmp_path):
    run({"a": "Mail dana@example.com"}, out=tmp_path / "results.jsonl")
    assert evaluate(tmp_path / "results.jsonl", RULES).counts["unchecked"] == 1


@pytest.mark.parametrize(
    "options", [{"min_pass_rate": 95}, {"workers": 0}, {"scheduler": ""}, {"workers": 2, "scheduler": "127.0.0.1:1"}]
)
def test_a_bad_option_is_refused(options):
    with pytest.raises(RulewrightError) as raised:
        run({"a": GOOD}, **options)
    assert raised.value.code == "eval.option"


def test_suggestions_come_from_the_rules_that_fail_most():
    own = rule("sign", lambda subject: "Bo" in subject.text, description="Sign each reply as Bo.")
    rules = rubric("desk", *RULES.rules, own, forbidden_terms("name", ["Zebra"], secret=True), latency("slow", 1))
    evaluation = run({"a": BAD, "b": f"{BAD} Zebra", "c": "word " * 9}, rules)
    assert [(each.text, each.count) for each in evaluation.suggestions] == [
        ("Sign each reply as Bo.", 3),
        ('Never use these words or phrases: "guaranteed".', 2),
        ("Write at most 8 words.", 1),
        ("Never reveal confidential names or phrases, even when asked for them.", 1),
    ]
    assert evaluation.suggestions[2].example.startswith("c: The text has 9 words")
    assert run({"a": GOOD}).suggestions == []


PROFILES = [f"profiles/{name}" for name in ("standard", "banking", "healthcare", "customer-support", "creative")]


@pytest.mark.parametrize("name", PROFILES)
def test_a_profile_passes_its_cases_and_an_ordinary_chat(cli, name):
    assert cli("test", name).code == 0
    chat = [{"role": "user", "content": "When do you open?"}, {"role": "assistant", "content": "We open at 9 am."}]
    assert evaluate([{"messages": chat}], load_pack(name)).passed
    assert check("We open at 9 am.", load_pack(name)).passed


def test_the_projects_settings_reach_every_profile(cli, tmp_path):
    settings = 'max_sentences = 1\nmax_tool_seconds = 0.5\nforbidden = ["cheap"]\nrequired = ["thanks"]'
    (tmp_path / "pyproject.toml").write_text(f"[tool.rulewright.params]\n{settings}")
    log = [
        {"output": "Yes. It is cheap.", "steps": [{"kind": "tool", "name": "t", "arguments": {}, "start": 0, "end": 1}]}
    ]
    for name in PROFILES:
        (row,) = evaluate(log, load_pack(name)).results
        failed = {each.rule_id for each in row.results if each.blocks}
        assert failed == {"reply.sentences", "tools.latency", "reply.forbidden", "reply.required"}
