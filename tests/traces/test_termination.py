import os
import signal
import subprocess
import sys
import time

import pytest

COMMAND = ["-m", "rulewright", "eval", "support/reply", "log.jsonl", "--out", "out/results.jsonl"]
PROGRAM = "import rulewright as r; r.evaluate('log.jsonl', r.load_pack('support/reply'), out='out/results.jsonl')"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="It needs signals and named pipes.")
@pytest.mark.parametrize("arguments", [COMMAND, ["-c", PROGRAM]], ids=["command", "library"])
def test_sigterm_leaves_the_old_file_and_no_partial_one(tmp_path, arguments):
    os.mkfifo(tmp_path / "log.jsonl")  # Nothing is written to it, so the run waits with its output open.
    (out := tmp_path / "out").mkdir()
    (out / "results.jsonl").write_text("old")
    with subprocess.Popen([sys.executable, *arguments], cwd=tmp_path) as process:
        while not list(out.glob(".partial-*")):
            assert process.poll() is None
            time.sleep(0.02)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert [(each.name, each.read_text()) for each in out.iterdir()] == [("results.jsonl", "old")]
