import os
import signal
import socket
import subprocess
import sys
import threading

import pytest
from tests.evals.logs import RULES, many, write_log

from rulewright import RulewrightError, evaluate, rule

SCRIPT = """
import os
from dataclasses import dataclass
from functools import cached_property
from rulewright import Check, Finding, evaluate, load_pack, rule

@dataclass(frozen=True)
class Elsewhere(Check):
    pid: int

    @cached_property
    def message(self):
        return "It ran in the caller."

    def run(self, subject):
        if os.getpid() == self.pid:
            yield Finding(self.message)

print("started")
rules = [rule("pid", Elsewhere(os.getpid())), rule("says", lambda subject: bool(subject.text))]
print(evaluate("log.jsonl", [*rules, *load_pack("./pack", allow_code=True).rules], workers=2).counts["pass"])
"""
PLUGIN = """
from dataclasses import dataclass
from rulewright import Check, Finding, hookimpl

@dataclass(frozen=True)
class Ships(Check):
    kind = "acme.ships"

    def run(self, subject):
        if "ships" not in subject.text:
            yield Finding("No date.")

@hookimpl
def rulewright_checks():
    return {"acme.ships": Ships}
"""


@pytest.fixture
def scheduler():
    """A Dask scheduler on loopback."""
    quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": quiet}
    with pytest.importorskip("distributed").LocalCluster(n_workers=0, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture
def two_workers(scheduler, tmp_path):
    """Worker processes with no nanny, which would spend seconds on replacing a dead one and on closing."""
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address, "--nthreads=1"]
    flags = ["--no-nanny", "--no-dashboard", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
    workers = [subprocess.Popen([*command, *flags, f"--local-directory={tmp_path}"]) for _ in range(2)]
    try:
        scheduler.wait_for_workers(2, timeout=100)
        yield workers
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def test_results_are_the_same_bytes_for_any_number_of_workers(cli, tmp_path):
    records = many(60, padding=10_000)
    write_log(tmp_path / "log.jsonl", [*records[:40], "{broken", *records[40:]])
    write_log(tmp_path / "more.jsonl", [{"output": "Mail dana@example.com"}])
    runs = [cli("eval", "support/reply", "log.jsonl", "more.jsonl", "--out", n, "--workers", n) for n in (1, 2)]
    assert runs[0] == runs[1]
    assert "log.jsonl:41: This is not valid JSON" in runs[1].out
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_a_script_with_no_main_guard_sends_its_own_rules_and_a_packs_plugins(tmp_path):
    write_log(tmp_path / "log.jsonl", many(28, padding=10_000))
    (pack := tmp_path / "pack").mkdir()
    (pack / "ships.py").write_text(PLUGIN)
    (pack / "pack.yaml").write_text(
        "{name: a/b, version: '1', plugins: [ships.py], rules: [{id: s, check: acme.ships}]}"
    )
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=100)
    assert (done.stdout.split(), done.stderr) == (["started", "24"], "")


def test_workers_end_when_their_caller_is_killed(tmp_path):
    write_log(tmp_path / "log.jsonl", many(4, padding=70_000))
    script = (
        "import os, rulewright as r\n"
        "r.evaluate('log.jsonl', r.rule('r', bool), workers=2, on_progress=lambda *_: os.kill(os.getpid(), 9))"
    )
    # This returns only when every process that shares the output has gone.
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, timeout=60)
    assert done.returncode == -signal.SIGKILL


def test_a_small_log_starts_no_process():
    pid = os.getpid()
    assert evaluate(many(50), rule("here", lambda subject: os.getpid() == pid), workers=8).passed


def test_rules_that_cannot_travel_stay_here_unless_workers_were_asked_for(monkeypatch):
    monkeypatch.setattr("rulewright.evals._workers._SECONDS_ALONE", 0)
    lock = threading.Lock()
    rules = rule("free", lambda subject: not lock.locked())
    assert evaluate(many(450), rules).counts["pass"] == 450
    with pytest.raises(RulewrightError, match="cannot be sent to a worker"):
        evaluate(many(450), rules, workers=2)


def test_a_batch_that_kills_its_worker_is_reported_and_the_rest_are_checked(tmp_path):
    pid = os.getpid()
    fatal = rule("fatal", lambda subject: subject.trace.id != "t0" or os.getpid() == pid or os._exit(1))
    log = write_log(tmp_path / "log.jsonl", many(4, padding=70_000))
    evaluation = evaluate(log, fatal, workers=2, min_pass_rate=0)
    assert [row.label for row in evaluation.results] == [f"{log}:1-2", "t2", "t3"]
    assert "worker that had them died" in evaluation.errors[0]
    assert not evaluation.passed


def test_a_dask_cluster_loses_no_result_when_a_worker_is_killed(scheduler, two_workers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers keep their own working folder.
    write_log(tmp_path / "log.jsonl", many(100, padding=10_000))
    victim = two_workers[0].pid

    def survives(subject):
        if os.getpid() == victim:
            os.kill(victim, signal.SIGKILL)  # In the middle of a batch.
        return True

    rules = [*RULES.rules, rule("survives", survives)]
    evaluate("log.jsonl", rules, out="cluster.jsonl", scheduler=scheduler.scheduler_address)
    assert two_workers[0].wait(10) == -signal.SIGKILL
    assert evaluate("log.jsonl", rules, out="here.jsonl", workers=1).total == 100
    assert (tmp_path / "cluster.jsonl").read_bytes() == (tmp_path / "here.jsonl").read_bytes()


def test_a_cluster_without_workers_is_an_error_and_not_a_wait(scheduler, monkeypatch):
    monkeypatch.setattr("rulewright.evals._pools._SECONDS_WITHOUT_WORKERS", 0.1)
    with pytest.raises(RulewrightError, match="no worker"):
        evaluate(many(2), RULES, scheduler=scheduler.scheduler_address)


def test_a_scheduler_that_does_not_answer_is_an_error(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("rulewright.evals._pools._SECONDS_TO_CONNECT", 0.1)
    with socket.socket() as deaf, pytest.raises(RulewrightError, match="Cannot reach"):
        deaf.bind(("127.0.0.1", 0))
        evaluate(many(2), RULES, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
