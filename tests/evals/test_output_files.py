import contextlib
import os
import sqlite3
import subprocess
import sys

import pytest
from tests.evals.logs import BAD, GOOD, RULES, many, run, write_log

from rulewright import evaluate


def test_a_stopped_run_leaves_the_earlier_results(tmp_path):
    def records():
        yield from many(250)
        raise KeyboardInterrupt

    (out := tmp_path / "results.jsonl").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        evaluate(records(), RULES, out=out, workers=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("flag", ["--out", "--html", "--junit", "--markdown"])
def test_no_output_overwrites_a_log(cli, tmp_path, flag):
    before = write_log(tmp_path / "log.jsonl", many(2)).read_text()
    assert cli("eval", "privacy/no-leaks", ".", flag, "log.jsonl").code == 2
    assert (tmp_path / "log.jsonl").read_text() == before


@pytest.mark.parametrize("command", [["eval"], ["receipt", "from-trace"]])
@pytest.mark.parametrize("out", ["pack/pack.yaml", "logs/log.jsonl"])
def test_no_output_overwrites_the_pack_or_a_file_in_a_folder_of_logs(cli, tmp_path, command, out):
    cli("init", "a/b", "pack")
    (tmp_path / "logs").mkdir()
    write_log(tmp_path / "logs/log.jsonl", many(1))
    before = (tmp_path / out).read_text()
    assert "file.overwrite" in cli(*command, "./pack", "logs", "--out", out).err
    assert (tmp_path / out).read_text() == before


@pytest.mark.parametrize(
    "command",
    [
        ["check", "privacy/no-leaks", "log.jsonl", "--receipt"],
        ["eval", "privacy/no-leaks", "log.jsonl", "--out"],
        ["receipt", "from-trace", "privacy/no-leaks", "log.jsonl", "--out"],
    ],
)
def test_no_output_overwrites_the_database(cli, tmp_path, command):
    write_log(tmp_path / "log.jsonl", many(1))
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE orders (id)")
    before = (tmp_path / "shop.db").read_bytes()
    assert "file.overwrite" in cli(*command, "shop.db", "--db", "shop.db").err
    assert (tmp_path / "shop.db").read_bytes() == before
    assert cli(*command, "new.jsonl", "--db", "shop.db").code in (0, 1)


def test_a_report_that_cannot_be_written_is_refused_before_the_run(cli, tmp_path):
    write_log(tmp_path / "log.jsonl", many(1))
    done = cli("eval", "privacy/no-leaks", "log.jsonl", "--out", "r.jsonl", "--html", "log.jsonl/new/r.html")
    assert (done.code, "is not a folder" in done.err, (tmp_path / "r.jsonl").exists()) == (2, True, False)


def test_results_and_reports_are_private_to_their_owner(cli, tmp_path):
    write_log(tmp_path / "log.jsonl", many(1))
    (tmp_path / "r.jsonl").touch(0o644)
    cli("eval", "privacy/no-leaks", "log.jsonl", "--out=r.jsonl", "--html=r.html", "--junit=r.xml", "--markdown=r.md")
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("r.*")] == [0o600] * 4


def test_results_that_go_to_a_device_still_reach_the_reports():
    assert [row.id for row in run({"a": BAD}, out=os.devnull).results] == ["a"]


def compare_in_a_process(folder, *flags, stdout):
    run({"a": GOOD}, out=folder / "a.jsonl")
    command = [sys.executable, "-m", "rulewright", "compare", "a.jsonl", "a.jsonl", *flags]
    return subprocess.run(command, cwd=folder, stdout=stdout, stderr=subprocess.DEVNULL, timeout=100).returncode


def test_reports_are_written_though_nobody_reads_the_summary(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as closed:
        compare_in_a_process(tmp_path, "--markdown", "r.md", stdout=closed)
    assert "1 still passing" in (tmp_path / "r.md").read_text()


def test_the_file_behind_standard_output_is_not_replaced(tmp_path):
    (summary := tmp_path / "summary.md").write_text("earlier")
    with summary.open("a") as stdout:
        assert compare_in_a_process(tmp_path, "--markdown", "/dev/stdout", stdout=stdout) == 2
    assert summary.read_text() == "earlier"
