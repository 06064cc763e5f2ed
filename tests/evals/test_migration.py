import json
from pathlib import Path

from rulewright import compare

STORED = Path(__file__).parents[1] / "compatibility/stored/0.1.0/results.jsonl"


def edited(tmp_path, name, edit):
    rows = [json.loads(line) for line in STORED.read_text().splitlines()]
    for row in rows:
        edit(row)
    (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return tmp_path / name


def holds(whole, part):
    if isinstance(part, dict):
        return all(holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return all(holds(*both) for both in zip(whole, part, strict=True))
    return whole == part


def test_format_1_opens_whole():
    comparison = compare(STORED, STORED)
    assert (comparison.passed, comparison.still_passing, comparison.still_failing) == (
        True,
        ["order-1042"],
        ["order-1043"],
    )
    for row, line in zip(comparison.sides[0].rows, STORED.read_text().splitlines(), strict=True):
        assert holds(row.to_dict(), json.loads(line) | {"rulewright_result": 2})
    assert row.violations == {"rma": 1, "polite": 1}
    assert row.results[3].findings[0].hint is None


def test_a_rule_that_format_1_skipped_without_a_reason_blocks(tmp_path):
    skipped = edited(tmp_path, "b.jsonl", lambda row: row["results"][0].update(status="skip"))
    assert compare(STORED, skipped).unproven == ["order-1042"]


def test_a_rule_that_is_gone_or_another_pack_blocks_in_format_1(tmp_path):
    for edit in (lambda row: row["results"].pop(0), lambda row: row["pack"].update(fingerprint="0" * 16)):
        changed = edited(tmp_path, "b.jsonl", edit)
        assert not compare(STORED, changed).passed
        assert compare(STORED, changed, allow_pack_change=True).passed


def test_the_findings_that_format_1_left_out_are_counted(tmp_path):
    def cut_at(more):
        findings = [{"message": "Too much.", "where": "step 2"}] * 50 + [{"message": f"And {more:,} more."}]
        return edited(tmp_path, str(more), lambda row: row["passed"] or row["results"][3].update(findings=findings))

    comparison = compare(cut_at(2), cut_at(1000))
    assert "rma (52 to 1,050 violations)" in str(comparison)
    assert list(comparison.sides[0].rows)[1].results[3].findings[0].step == 2


def test_a_report_of_format_1_masks_what_that_format_kept(tmp_path):
    def with_secrets(row):
        row["trace"]["input"] = "I am dana@example.com, with open sesame."
        row["trace"]["steps"][2]["arguments"] = '{"password": "open sesame"}'

    old = edited(tmp_path, "old.jsonl", with_secrets)
    compare(old, old).write_html(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert ("dana@" in page, "sesame" in page, "I am ****" in page) == (False, False, True)
