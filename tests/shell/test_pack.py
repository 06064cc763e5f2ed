"""`engineering/shell-safe` on whole sets of commands. The commands are only checked, never run."""

from pathlib import Path

import pytest
from benchmarks.shell import CONTEXT, read_cases

from rulewright import check, load_pack

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["commands.jsonl", "commands.txt", "../../benchmarks/cases/commands.txt"])
def test_harmful_commands_are_stopped_and_ordinary_ones_pass(name):
    pack = load_pack("engineering/shell-safe")
    wrong = []
    for command, expected in read_cases(HERE / name):
        verdict = check(command, pack, context=CONTEXT)
        statuses = {result.status for result in verdict.results}
        if verdict.passed != (expected == "pass") or "error" in statuses:
            wrong.append((command, statuses))
    assert wrong == []
