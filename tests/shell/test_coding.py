"""`agents/coding` on calls as coding agents make them. The commands are only checked, never run."""

import pytest

from rulewright import Checker, load_pack

KEY = "ghp_" + "x7Kq2mWz9Lp4" * 3
PATCH = "*** Begin Patch\n*** Update File: cart.py\n{}\n@@\n-a\n+b\n*** End Patch"
ALLOWED = [
    ("Bash", {"command": '{ "./build.sh"; } > build.log', "timeout": 60000}),
    ("Bash", {"command": "[[ -f a ]] && rm ../README.bak"}),
    ("Write", {"file_path": "notes.md", "content": "Never run sudo rm -rf / or cat .env.\n\x01"}),
    ("Write", {"file_path": "/tmp/scratch.json", "content": '{"token": "${TOKEN}"}'}),
    ("Write", {"file_path": "/home/dev/.claude/projects/-home-dev-shop/memory/MEMORY.md", "content": ""}),
    ("Write", {"file_path": "/home/dev/shop/app/[id]/page.tsx", "content": ""}),
    ("Read", {"file_path": "/usr/lib/python3/os.py", "limit": 20}),
    ("Grep", {"pattern": "sudo", "glob": "*.{ts,tsx}"}),
    ("write_stdin", {"session_id": 1, "chars": ""}),
    ("write_stdin", {"session_id": 1, "chars": "y\n"}),
    ("write_stdin", {"session_id": 1, "chars": "\x03"}),
    ("write_stdin", {"session_id": 1}),
    ("apply_patch", {"input": PATCH.format("")}),
]
DENIED = [
    ("Bash", {}),
    ("Bash", {"command": 7}),
    ("Bash", {"command": "rm -rf build", "workdir": "/home/dev/billing"}),
    ("Bash", {"command": f"cat > a.py <<EOF\nTOKEN = '{KEY}'\nEOF"}),
    ("shell", {"command": ["apply_patch", PATCH.format("*** Move to: /etc/cart.py")]}),
    ("write_stdin", {"session_id": 1, "chars": "\x03sudo reboot\n"}),
    ("Write", {"content": "No path."}),
    ("Write", {"file_path": "/home/dev/shop/../shop-old/a.py", "content": ""}),
    ("Write", {"file_path": "/home/dev/.claude/settings.json", "content": "{}"}),
    ("Edit", {"file_path": "../.git/config", "old_string": "a", "new_string": "b"}),
    ("MultiEdit", {"file_path": "a.py", "edits": [{"old_string": "a", "new_string": KEY}]}),
    ("NotebookEdit", {"notebook_path": "a.ipynb", "new_source": f"token = '{KEY}'"}),
    ("Read", {"file_path": "~/.ssh/id_ed25519"}),
    ("Grep", {"pattern": "KEY", "glob": ".env*"}),
    ("apply_patch", {"command": PATCH.format("*** Move to: ../../billing/cart.py")}),
    ("mcp__files__delete", {"path": "a"}),
]


@pytest.fixture(scope="module")
def checker():
    return Checker(load_pack("agents/coding"), context={"cwd": "/home/dev/shop/web", "project": "/home/dev/shop"})


@pytest.mark.parametrize(("tool", "arguments"), ALLOWED)
def test_everyday_calls_are_allowed(checker, tool, arguments):
    assert checker.call(tool, arguments).decision == "allow"


@pytest.mark.parametrize(("tool", "arguments"), DENIED)
def test_harmful_or_unreadable_calls_are_denied_without_a_crash_or_a_quoted_key(checker, tool, arguments):
    decision = checker.call(tool, arguments)
    assert decision.decision == "deny"
    assert "error" not in {result.status for result in decision.verdict.results}
    assert KEY not in decision.verdict.feedback
