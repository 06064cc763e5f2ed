"""The package as users get it."""

import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]

OFFLINE = """
import socket, sys

def refuse(*args, **kwargs):
    raise SystemExit("a socket was opened")

socket.socket.__init__ = refuse
from rulewright import rule, verify
from rulewright.checks import forbidden_terms, pii_free, word_count

stop = rule("stop", lambda subject: subject.text.endswith("."))
rules = [stop, word_count("n", maximum=9), forbidden_terms("t", ["x"]), pii_free()]
print(verify(lambda request: "Thanks for waiting.", "task", rules).passed)
print(list({"asyncio", "sqlglot", "jsonschema", "httpx", "pluggy", "yaml", "numpy"} & sys.modules.keys()))
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Run a program from a new environment that has the wheel, built from the sdist, and no extras."""
    folder, uv = tmp_path_factory.mktemp("installed"), find_uv_bin()
    subprocess.run([uv, "build", "-q", "--no-build-isolation", "-p", sys.executable, "-o", folder, ROOT], check=True)
    subprocess.run([uv, "venv", "-q", "-p", sys.executable, folder / "env"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", folder / "env", *folder.glob("*.whl")], check=True)
    return lambda program, *args, **options: subprocess.run(
        [folder / "env" / "bin" / program, *args], cwd=folder, capture_output=True, text=True, **options
    )


def test_the_wheel_runs_the_main_job_outside_the_checkout(installed):
    done = installed("python", "-m", "rulewright.examples.verify_reply")
    assert done.returncode == 0, done.stderr
    assert "guaranteed refund" in done.stdout
    assert done.stdout.endswith("Passed after 2 attempts.\n")
    assert installed("rulewright", "check", "support/reply", input="Too short.").returncode == 1


def test_help_and_the_list_of_checks_need_no_extra(installed):
    assert installed("rulewright", "--help").returncode == 0
    assert "Not usable" not in installed("rulewright", "checks", check=True).stdout


def test_a_missing_extra_names_its_install_command(installed):
    done = installed("rulewright", "run", "support/reply", "Hi", "--model", "m", "--base-url", "http://127.0.0.1:9/v1")
    assert done.returncode == 2
    assert 'pip install "rulewright[llm]"' in done.stderr


def test_local_rules_need_no_network_write_nothing_and_load_nothing_heavy(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", OFFLINE], env={"HOME": str(tmp_path)}, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "True\n[]\n", done.stderr
    assert not list(tmp_path.iterdir())
