"""Time `rulewright hook` as a whole process, beside `python -c pass`, in one run.

usage: python benchmarks/hook.py [PACK]

The rounds alternate. Processor time is shown too, because it suffers less from a busy machine.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 21


def event(tool, arguments, **more):
    fields = {"hook_event_name": "PreToolUse", "session_id": "s", "permission_mode": "default", "cwd": "/home/dev/shop"}
    return json.dumps({**fields, "tool_name": tool, "tool_input": arguments, "tool_use_id": "t", **more}).encode()


COMMAND = {"command": "git status && rm -rf build && make test"}
WORK = {
    "A command, from Claude Code": (event("Bash", COMMAND), False),
    "A command, from Codex": (event("Bash", COMMAND, turn_id="1"), False),
    "A file that is read": (event("Read", {"file_path": "/home/dev/shop/cart.py"}), False),
    "A command that is denied": (event("Bash", {"command": "rm -rf ../billing"}), True),
}


def timed(command, given, environment):
    """Seconds on the clock, seconds of processor time, and the output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    done = subprocess.run(command, input=given, env=environment, stdout=subprocess.PIPE, check=True)
    clock = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return clock, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def main(pack="agents/coding"):
    hook = [str(Path(sys.executable).with_name("rulewright")), "hook", pack]
    print("| Event | `python -c pass` | The hook | Times as long | In processor time |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as home:
        environment = {**os.environ, "RULEWRIGHT_HOME": home, "CLAUDE_PROJECT_DIR": "/home/dev/shop"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        for title, (given, is_denied) in WORK.items():
            rounds = []
            for _ in range(ROUNDS + 1):
                bare = timed([sys.executable, "-c", "pass"], b"", environment)
                ours = timed(hook, given, environment)
                assert bool(ours[2]) == is_denied, ours[2]
                rounds.append((*bare[:2], *ours[:2]))
            bare, bare_processor, ours, processor = map(statistics.median, zip(*rounds[1:], strict=True))
            ratios = f"{ours / bare:.1f} | {processor / bare_processor:.1f}"
            print(f"| {title} | {bare * 1e3:.0f} ms | {ours * 1e3:.0f} ms | {ratios} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
