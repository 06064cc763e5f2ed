"""The docs' examples run, their links lead somewhere, and the generated pages are current."""

import re
import shlex
import sys
import types
from pathlib import Path

import pytest
import yaml
from docs import catalogue, generate, surface

from rulewright import RulewrightError, checks, rule

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (not run|needs a framework|file: \S+) -->\n+)?^```(\w*)\n(.*?)^```", re.M | re.S)
COMMAND = re.compile(r'^\$ (?:echo "(.*)" \| )?rulewright (.*)', re.M)
# On the other pages, a console block shows a command for the reader's own files.
WALKTHROUGHS = ("evals.md", "README.md", "packs.md")


# These need two people, and have tests of their own.
WALKS = ("registry.md", "tutorial.md")


@pytest.mark.parametrize("path", [path for path in PAGES if path.name not in WALKS], ids=lambda path: path.name)
def test_a_pages_examples_run_in_an_empty_folder(path, cli, tmp_path, monkeypatch):
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    for mark, language, text in BLOCK.findall(path.read_text(encoding="utf-8")):
        if mark.startswith("file: "):
            (tmp_path / mark[6:]).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / mark[6:]).write_text(text, encoding="utf-8")
        elif language == "python" and not mark:
            exec(compile(text, path.name, "exec"), vars(module))
        elif language == "console" and not mark and path.name in WALKTHROUGHS:
            for given, arguments in COMMAND.findall(text):
                done = cli(*shlex.split(arguments), input=given)
                shows_output = not all(line.startswith("$") for line in text.splitlines())
                assert done.out in text if shows_output else done.code == 0, done.out + done.err


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for path in [*PAGES, *(ROOT / "docs" / "reference").iterdir()]:
        prose = re.sub(r"```.*?```|`[^`]*`", "", path.read_text(encoding="utf-8"), flags=re.S)
        for target in re.findall(r"\]\(([^)#:]+)[)#]", prose):
            assert (path.parent / target).exists(), f"{path.name} links to {target}"
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [path.name for path in PAGES[1:] if f"docs/{path.name}" not in readme] == []


def test_the_generated_references_are_current():
    for path, text in (generate.pages() | catalogue.files()).items():
        assert path.read_text(encoding="utf-8") == text, "Run: python -m docs.generate"


def test_the_docs_and_examples_import_only_public_names():
    public = surface.exports()
    for path in [*PAGES, *(ROOT / "engine" / "rulewright" / "examples").glob("*.py")]:
        for module, names in re.findall(r"^from (rulewright\S*) import (.*)", path.read_text(encoding="utf-8"), re.M):
            if not module.startswith("rulewright.examples"):
                assert set(names.split(", ")) <= set(public.get(module, ())), f"{path.name}: {module}"


def test_each_checks_example_is_the_same_rule_in_a_pack_and_in_python():
    page = (ROOT / "docs" / "reference" / "checks.md").read_text(encoding="utf-8")
    examples = re.findall(r"```yaml\n(.*?)```\n\n```python\n(.*?)```", page, re.S)
    assert len(examples) == len(checks.__all__)
    for written, call in examples:
        (given,) = yaml.safe_load(written)
        try:
            built = eval(call, surface.exports()["rulewright.checks"])
        except RulewrightError as error:
            assert error.code == "extra.missing"
        else:
            assert built.check == rule(given["id"], given["check"], **given.get("with", {})).check
