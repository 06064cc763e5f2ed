import json

import pytest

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
