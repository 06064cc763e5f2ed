"""What the pytest plugin adds to a run of 100 tests that does not use it. The target is under 30 ms."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 21
TESTS = "import pytest\n\n@pytest.mark.parametrize('n', range(100))\ndef test_n(n):\n    assert n >= 0\n"


def cpu_seconds(folder: str, *options: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-m", "pytest", "-q", *options]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_plain.py").write_text(TESTS)
        pairs = [(cpu_seconds(folder), cpu_seconds(folder, "-p", "rulewright.testing.plugin")) for _ in range(ROUNDS)]
    alone = statistics.median(without for without, _ in pairs)
    added = statistics.median(loaded - without for without, loaded in pairs)
    print(f"pytest alone: {alone * 1000:.0f} ms of CPU. The plugin adds {added * 1000:.1f} ms ({added / alone:.1%}).")


if __name__ == "__main__":
    main()
