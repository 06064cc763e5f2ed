"""Two people, each with a home folder and a project, type the commands of a page.

With RULEWRIGHT_TEST_INSTALL set to the programs' folder of an environment, they use what is installed there.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
INSTALL = os.environ.get("RULEWRIGHT_TEST_INSTALL")
BLOCK = re.compile(r"((?:<!-- [^\n]* -->\n)*)^```(\w*)\n(.*?)^```", re.M | re.S)
COMMAND = re.compile(r"^\$ (rulewright|python) (.*)\n((?:(?!\$ ).*\n)*)", re.M)


def is_shown(line, output):
    """`...` stands for a digest or the start of a path, and columns may be wider."""
    pattern = r"\S*".join(r" +".join(map(re.escape, re.split(" +", part))) for part in line.split("..."))
    return re.search(f"^{pattern}$", output, re.M)


def run(program, arguments, cli):
    if program == "rulewright" and not INSTALL:
        done = cli(*arguments)
        return done.code, done.out, done.err
    command = [Path(INSTALL, program) if INSTALL else sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return done.returncode, done.stdout, done.stderr


def walk(page, cli, folder, monkeypatch):
    """Follow the page, and return the first word of each command that was typed."""
    fingerprint = ""
    typed = set()
    for comments, language, text in BLOCK.findall((DOCS / page).read_text(encoding="utf-8")):
        marks = dict(re.findall(r"<!-- (as|file|exit|not run):? ?(\S*) -->", comments))
        if person := marks.get("as"):
            (folder / person).mkdir(exist_ok=True)
            monkeypatch.chdir(folder / person)
            monkeypatch.setenv("HOME", str(folder / f"home-of-{person}"))
            for name in ("RULEWRIGHT_HOME", "XDG_DATA_HOME"):
                monkeypatch.delenv(name, raising=False)
        if "not run" in marks:
            continue
        if "file" in marks:
            Path(marks["file"]).parent.mkdir(exist_ok=True)
            Path(marks["file"]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page, "exec"), {})
        for program, command, shown in COMMAND.findall(text):
            code, out, err = run(program, shlex.split(command.replace("FINGERPRINT", fingerprint)), cli)
            assert code == int(marks.get("exit", 2 if shown.startswith("error") else 0)), f"{command}\n{out}{err}"
            if command.startswith("key new"):
                fingerprint = out.strip()
            for line in filter(None, shown.replace("FINGERPRINT", fingerprint).splitlines()):
                assert is_shown(line, out + err), f"{command}\n{line}\n{out}{err}"
            typed.add(command.split()[0])
    return typed


def test_the_tutorial_works_as_written(cli, tmp_path, monkeypatch):
    assert {"test", "eval", "agent.py", "push", "pull", "reply.py"} <= walk("tutorial.md", cli, tmp_path, monkeypatch)


def test_publishing_pulling_adapting_a_looser_release_and_a_reviewed_upgrade(cli, tmp_path, monkeypatch):
    typed = walk("registry.md", cli, tmp_path, monkeypatch)
    assert {"push", "pull", "sync", "test", "list", "vet", "remove", "recover"} <= typed
