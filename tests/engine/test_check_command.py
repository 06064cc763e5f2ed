import json

import pytest
from tests.llm.mock_server import MockServer
from tests.media import files
from tests.packs.sources import HEAD, write_pack

GOOD = "Here is the timeline for your order. " + "We will write to you again very soon. " * 5
BAD = "Sorry!\n您好 you get a **Guaranteed** refund. Write to dana@example.com."


def test_a_good_reply_exits_0(cli):
    done = cli("check", "support/reply", input=GOOD)
    assert (done.code, done.out) == (0, "Passed support/reply (4 passed).\n")


def test_each_finding_is_marked_under_its_line_and_personal_data_is_masked(cli, tmp_path):
    (tmp_path / "reply.txt").write_text(BAD, encoding="utf-8")
    done = cli("check", "support/reply", "reply.txt")
    lines = done.out.splitlines()
    at = lines.index("  --> reply.txt:2:16")
    assert lines[at + 1].startswith("  2 | 您好 you get a **Guaranteed** refund. Write to ****")
    assert lines[at + 2] == "    | " + " " * 17 + "^" * 19
    assert "dana" not in done.out
    assert (done.code, lines[-1]) == (1, "Did not pass support/reply (4 failed).")


def test_json_format_is_the_verdicts_dict(cli):
    done = cli("check", "support/reply", "-", "--format", "json", "--param", "min_words=1", input="A timeline.")
    assert (done.code, json.loads(done.out)["passed"]) == (0, True)


def test_a_reply_cannot_send_control_codes_to_the_terminal(cli):
    assert "\x1b" not in cli("check", "support/reply", input="\x1b]0;x\x07 guaranteed refund").out


def test_a_file_saved_on_windows_gives_the_same_verdict(cli, tmp_path):
    (tmp_path / "reply.txt").write_bytes(GOOD.replace(". ", ".\r\n").encode("utf-8-sig"))
    assert cli("check", "support/reply", "reply.txt").code == 0


def test_an_oversized_reply_does_not_pass(cli, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_MAX_OUTPUT_BYTES", str(len(GOOD)))
    done = cli("check", "support/reply", input=GOOD + "é")
    assert done.code == 1
    assert "RULEWRIGHT_MAX_OUTPUT_BYTES" in done.out


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["support/replies"], "support/reply"),
        (["support/reply", "absent.txt"], "absent.txt"),
        (["support/reply", "latin.txt"], "UTF-8"),
        (["support/reply", "--param", "min_words"], "K=V"),
        (["support/reply", "--param", "min_word=3"], "min_words"),
        (["support/reply", "--context", "context.json"], "context.json:2"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(cli, tmp_path, arguments, named):
    (tmp_path / "latin.txt").write_bytes("café".encode("latin-1"))
    (tmp_path / "context.json").write_text('{"a":\n nope}')
    done = cli("check", *arguments, input=GOOD)
    assert (done.code, done.out) == (2, "")
    assert named in done.err


@pytest.fixture
def pack_of(tmp_path):
    return lambda rule: write_pack(tmp_path / "desk", f"{HEAD}rules:\n  - {{id: it, {rule}}}\n")


def test_a_judge_decides_the_judged_rules_and_without_one_they_block(cli, pack_of):
    pack = pack_of("check: judge, with: {criteria: It is courteous.}")
    with MockServer({"pass": False, "quote": "Go away"}, {"pass": True}) as server:
        flags = ("--judge-model", "big", "--judge-base-url", server.url)
        assert "fail[it]" in cli("check", pack, *flags, input="Go away.").out
        assert cli("check", pack, *flags, input="Hello.").code == 0
        assert cli("check", pack, *flags[2:], input="Hello.").code == 2
    assert [request["model"] for request in server.requests] == ["big", "big"]
    alone = cli("check", pack, input="Hello.")
    assert alone.code == 1 and "abstain[it]" in alone.out and "--judge-model" in alone.out


def test_now_sets_the_clock(cli, pack_of):
    pack = pack_of("check: expr, with: {expr: now.year == 2020}")
    assert cli("check", pack, "--now", "2020-03-10T12:00:00Z", input="Hi").code == 0
    assert cli("check", pack, "--now", "2021-03-10T12:00:00Z", input="Hi").code == 1


@pytest.mark.parametrize(
    "source",
    [
        files.text_file("{{ shop }} takes returns for 30 days.", "policy.md"),
        files.text_file('{"text": "Returns take 30 days."}\n{"text": "We open early."}\n', "passages.jsonl"),
        files.text_file('{"source": "Returns take 30 days."}', "context"),
        files.workbook([["Returns", "30 days"]]),
    ],
    ids=lambda source: source.name,
)
def test_any_kind_of_source_grounds_a_reply(cli, tmp_path, pack_of, source):
    (tmp_path / source.name).write_bytes(source.data)
    arguments = ("check", pack_of("check: grounding.facts"), "--context", source.name)
    assert cli(*arguments, input="You have 30 days.").code == 0
    assert "fail[it]" in cli(*arguments, input="You have 45 days.").out


def test_the_bytes_of_a_document_that_cannot_be_read_are_no_source(cli, tmp_path, pack_of):
    (tmp_path / "policy.pdf").write_text("%PDF-1.4\n45 0 obj")
    done = cli("check", pack_of("check: grounding.facts"), "--context", "policy.pdf", input="It is 45.")
    assert done.code == 2 and "policy.pdf" in done.err


def test_one_cause_of_many_abstentions_is_told_once(cli, tmp_path):
    (tmp_path / "draft.csv").write_bytes(b"")
    done = cli("check", "office/deliverable", "draft.csv")
    assert done.code == 1 and done.out.count("abstain[") == 1
    assert "abstain[file.errors, file.totals, file.placeholders, file.pii" in done.out


def test_a_receipt_never_replaces_the_packs_source(cli, pack_of):
    source = pack_of("check: text.pii_free") / "pack.yaml"
    assert cli("check", source.parent, "--receipt", source, input="Hi").code == 2
    assert source.read_text().startswith(HEAD)
