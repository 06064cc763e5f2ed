import json

import pytest
from tests.packs.sources import HEAD, RULES, SIMPLE, publish, write_pack

TERMS = "  - {id: terms, check: text.forbidden_terms, with: {terms: [scam, fraud]}}\n"
BOTH = HEAD + RULES + TERMS


def vet(cli, *arguments):
    done = cli("vet", *arguments, "--format", "json")
    return done.code, json.loads(done.out)


def test_a_well_tested_signed_pack_passes_strictly(cli, tmp_path):
    code, report = vet(cli, publish(cli, write_pack(tmp_path / "desk")), "--strict")
    assert (code, report["signature"]["status"], report["mutants"], report["unnoticed"]) == (0, "good", 3, [])
    assert list(report["milliseconds"]) == ["short"]


def test_weak_cases_are_warnings_unless_strict(cli, tmp_path):
    write_pack(tmp_path, BOTH + "tests: [{output: a, expect: pass}, {output: a b c d, fails: [short]}]")
    code, report = vet(cli, ".")
    assert (code, report["never_failed"]) == (0, ["terms"])
    assert report["unnoticed"] == ["short: maximum lowered by 1", "terms: dropped"]
    done = cli("vet", ".", "--strict")
    assert (done.code, "No case fails the rule terms." in done.out) == (1, True)


def test_an_expressions_comparison_is_mutated(cli, tmp_path):
    rules = """rules: [{id: cap, check: expr, with: {expr: 'output["n"] <= 5'}}]\n"""
    write_pack(tmp_path, HEAD + rules + "tests: [{output: {n: 1}, expect: pass}, {output: {n: 9}, fails: [cap]}]")
    assert vet(cli, ".")[1]["unnoticed"] == ['cap: "<= 5" changed to <']


def test_a_failing_case_exits_1(cli, tmp_path):
    write_pack(tmp_path, SIMPLE.replace("maximum: 3", "maximum: 9"))
    assert vet(cli, ".")[0] == 1


@pytest.mark.parametrize(
    ("later", "change"),
    [
        (HEAD + RULES, "The rule terms was removed."),
        (BOTH.replace("maximum: 3", "maximum: 5"), "The rule short was loosened: maximum went from 3 to 5."),
        (BOTH.replace(", fraud", ""), 'The rule terms was loosened: terms lost ["fraud"].'),
        (
            BOTH.replace("id: terms,", "id: terms, severity: warning,"),
            "The rule terms was loosened: it is now only a warning.",
        ),
        (
            BOTH.replace("id: terms,", "id: terms, when: 'False',"),
            "The rule terms was loosened: it now runs only when False.",
        ),
        (
            BOTH.replace("fraud]", "fraud], match: exact"),
            'The rule terms was changed: match went from "word" to "exact".',
        ),
        (BOTH + "plugins: [code.py]", "It newly asks to run its own Python code, with all of your rights."),
        (BOTH.replace("maximum: 3", "minimum: 1, maximum: 2").replace("fraud", "fraud, con"), None),
    ],
    ids=range(8),
)
def test_what_a_new_version_lets_through_is_reported(cli, tmp_path, later, change):
    write_pack(tmp_path / "old", BOTH)
    write_pack(tmp_path / "new", later, {"code.py": ""})
    assert vet(cli, "new", "--against", "old")[1]["changes"] == ([change] if change else [])
