import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.conformance.script import TURNS, Conformance


class TestHook(Conformance):
    """It plays Codex, which cannot ask, with the settings that the hook prints."""

    @pytest.fixture(autouse=True)
    def keep_cli(self, cli):
        self.cli = cli

    def drive(self, stage):
        command = ["hook", str(stage.pack), *["--shadow"] * stage.shadow]
        settings = json.loads(self.cli(*command, "--agent", "codex", "--print-config").out)
        assert list(settings["hooks"]) == ["PreToolUse", "PostToolUse"]

        def send(call, name, is_parallel, **more):
            event = {"hook_event_name": name, "session_id": "s", "turn_id": "t", "cwd": str(stage.folder), **more}
            event |= {"tool_name": call.name, "tool_input": call.arguments, "tool_use_id": call.id}
            if not is_parallel:  # Only calls that race need processes of their own.
                done = self.cli(*command, input=json.dumps(event))
                assert done.code == 0, done.err
                return done.out
            program = [sys.executable, "-m", "rulewright", *command]
            return subprocess.run(program, input=json.dumps(event), capture_output=True, text=True, check=True).stdout

        def make(call, is_parallel):
            answer = send(call, "PreToolUse", is_parallel)
            if "The approval's id is" in answer:
                stage.approve()
                answer = send(call, "PreToolUse", is_parallel)
            if answer:
                refusal = json.loads(answer)["hookSpecificOutput"]
                assert refusal["permissionDecision"] == "deny"
                return call.id, refusal["permissionDecisionReason"]
            result = stage.run(call)
            assert send(call, "PostToolUse", is_parallel, tool_response=result) == ""
            return call.id, result

        told = {}
        with ThreadPoolExecutor() as threads:
            for turn in TURNS:
                told.update(threads.map(make, turn, [len(turn) > 1] * len(turn)))
        return told
