"""Two people, each with a home folder and a project, type the commands of docs/registry.md."""

import re
import shlex
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "registry.md"
BLOCK = re.compile(r"((?:<!-- [^\n]* -->\n)*)^```(\w*)\n(.*?)^```", re.M | re.S)
COMMAND = re.compile(r"^\$ rulewright (.*)\n((?:[^$\n].*\n)*)", re.M)


def is_shown(line, output):
    """`...` stands for a digest or the start of a path, and columns may be wider."""
    pattern = r"\S*".join(r" +".join(map(re.escape, re.split(" +", part))) for part in line.split("..."))
    return re.search(f"^{pattern}$", output, re.M)


def test_publishing_pulling_adapting_a_looser_release_and_a_reviewed_upgrade(cli, tmp_path, monkeypatch):
    fingerprint = ""
    typed = []
    for comments, language, text in BLOCK.findall(PAGE.read_text(encoding="utf-8")):
        marks = dict(re.findall(r"<!-- (as|file|not run):? ?(\S*) -->", comments))
        if person := marks.get("as"):
            (tmp_path / person).mkdir(exist_ok=True)
            monkeypatch.chdir(tmp_path / person)
            monkeypatch.setenv("RULEWRIGHT_HOME", str(tmp_path / f"home-of-{person}"))
        if "not run" in marks:
            continue
        if "file" in marks:
            Path(marks["file"]).parent.mkdir(exist_ok=True)
            Path(marks["file"]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, PAGE.name, "exec"), {})
        for command, shown in COMMAND.findall(text):
            done = cli(*shlex.split(command.replace("FINGERPRINT", fingerprint)))
            output = done.out + done.err
            assert done.code == (2 if shown.startswith("error") else 0), f"{command}\n{output}"
            if command.startswith("key new"):
                fingerprint = done.out.strip()
            for line in shown.replace("FINGERPRINT", fingerprint).splitlines():
                assert is_shown(line, output), f"{command}\n{line}\n{output}"
            typed.append(command.split()[0])
    assert {"push", "pull", "sync", "test", "list", "vet", "remove", "recover"} <= set(typed)
