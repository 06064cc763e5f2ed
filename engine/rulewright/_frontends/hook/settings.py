"""The settings that attach the hook. Claude Code and Codex read the same shape."""

import shlex
from collections.abc import Sequence
from typing import Any

from rulewright._core.limits import limit
from rulewright._core.rule import Rubric
from rulewright._frontends.hook.event import AFTER, BEFORE, FAILED
from rulewright._frontends.needs import reads_history

FILES = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json"}

# If the program is gone or is killed, the status is not 2. Codex also ignores a 2 that comes without a reason.
_OR_BLOCK = "|| { echo 'Rulewright could not check this call.' >&2; exit 2; }"


def hook_settings(command: Sequence[str], rubric: Rubric, agent: str) -> dict[str, Any]:
    events = [BEFORE]
    if reads_history(rubric):
        events.append(AFTER)
    if agent == "claude-code" and any(rule.scope == "results" for rule in rubric.rules):
        events.append(FAILED)
    # An agent runs the call if it gives up on a hook, so the hook must give up first.
    handler = {"type": "command", "command": f"{shlex.join(command)} {_OR_BLOCK}", "timeout": 2 * limit("hook_seconds")}
    return {"hooks": {event: [{"matcher": "*", "hooks": [handler]}] for event in events}}
