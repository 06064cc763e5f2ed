"""Discovery, with third-party packages that are really built and installed."""

import json
import os
import subprocess
import sys

import pytest
from uv import find_uv_bin

HOOK = """
from rulewright import hookimpl

@hookimpl
def rulewright_checks():
    return {table!r}
"""
PO_NUMBER = '''
from dataclasses import dataclass
from rulewright import Check, Finding

@dataclass(frozen=True, kw_only=True)
class PoNumber(Check):
    """Require a purchase order number."""

    kind = "acme.po_number"
    prefix: str = "PO-"

    def run(self, subject):
        if self.prefix not in subject.text:
            yield Finding("There is no purchase order number.")
'''
OTHER_HOOKS = "".join(
    f"\n@hookimpl\ndef rulewright_{group}():\n    return {{'acme': 'acme_absent:Thing'}}\n"
    for group in ("sandboxes", "extractors", "judges", "log_readers")
)
ACME = {"acme.po_number": "acme_orders:PoNumber", "acme.lost": "acme_absent:Lost", "acme.twice": "acme_orders:PoNumber"}
PACKAGES = {
    "acme": {"acme": HOOK.format(table=ACME) + OTHER_HOOKS, "acme_orders": PO_NUMBER},
    "alpha": {"alpha": "raise RuntimeError('no licence file')"},
    "twin": {"twin": HOOK.format(table={"acme.twice": "twin:Other"})},
}
PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "{name}"
version = "1"
entry-points.rulewright.{name} = "{name}"
[tool.hatch.build]
include = ["*.py"]
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Run Python with the three packages installed."""
    root = tmp_path_factory.mktemp("plugins")
    for name, modules in PACKAGES.items():
        (root / name).mkdir()
        (root / name / "pyproject.toml").write_text(PROJECT.format(name=name))
        for module, source in modules.items():
            (root / name / f"{module}.py").write_text(source)
    install = [find_uv_bin(), "pip", "install", "-q", "--offline", "--no-build-isolation", "-p", sys.executable]
    subprocess.run([*install, "--target", "site", *(f"./{name}" for name in PACKAGES)], cwd=root, check=True)
    environment = {**os.environ, "PYTHONPATH": str(root / "site")}
    return lambda *args: subprocess.run([sys.executable, *args], env=environment, capture_output=True, text=True)


def test_a_plugin_works_beside_broken_ones_and_each_fault_names_its_plugin(python):
    script = """
import sys
from rulewright import RulewrightError, check, rule
rule("n", "text.word_count", maximum=1)
print("acme_orders" in sys.modules)
po = rule("po", "acme.po_number", prefix="P/")
print(check("P/7", po).passed, check("PO-7", po).passed)
for kind in ("alpha.thing", "acme.lost", "acme.twice"):
    try:
        rule("r", kind)
    except RulewrightError as error:
        print(error)
"""
    imported_early, verdicts, unknown, lost, twice = python("-c", script).stdout.splitlines()
    assert (imported_early, verdicts) == ("False", "True False")
    assert 'The plugin "alpha" did not load (RuntimeError: no licence file)' in unknown
    assert 'plugin "acme"' in lost
    assert '"acme"' in twice and '"twin"' in twice


def test_plugins_lists_all_five_hooks_and_every_problem(python):
    done = python("-m", "rulewright", "plugins", "--format", "json")
    listing = json.loads(done.stdout)
    others = {group: ["acme"] for group in ("sandboxes", "extractors", "judges", "log_readers")}
    assert listing["plugins"]["acme"] == {"checks": sorted(ACME), **others}
    assert "text.word_count" in listing["plugins"]["rulewright"]["checks"]
    assert (done.returncode, len(listing["problems"])) == (2, 2)


def test_checks_describes_a_plugins_kind_from_its_class(python):
    shown = python("-m", "rulewright", "checks", "acme.po_number").stdout
    assert "Require a purchase order number." in shown
    assert ["prefix", "string", '"PO-"'] in [line.split() for line in shown.splitlines()]


def test_every_built_in_plugin_and_check_loads(cli):
    assert cli("plugins").code == 0
    listed = cli("checks")
    assert "text.word_count" in listed.out
    assert "Not usable" not in listed.out
