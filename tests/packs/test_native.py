"""Native plugins: all four kinds from a signed bundle, and none without a grant."""

import pytest
from tests.packs.sources import HEAD, publish, write_pack

from rulewright import Artifact, JudgeConfig, RulewrightError, check, load_pack, rule

PLUGIN = """
from dataclasses import dataclass
from pathlib import Path

from rulewright import Check, Finding, hookimpl
from rulewright.llm import Answer, Ruling
from rulewright.sandboxes import Column, QueryFailed, Rows, Table

Path("MARKER").touch()

@dataclass(frozen=True, kw_only=True)
class Quiet(Check):
    kind = "acme.quiet"
    mark: str = "!"

    def run(self, subject):
        if self.mark in subject.text:
            yield Finding("It shouts.")

class OneRow:
    dialect, digest = "sqlite", "sha256:" + "0" * 64

    def __init__(self, value):
        self.value = value

    def tables(self):
        return [Table("t", (Column("a"),))]

    def query(self, sql, allowed=None):
        if "2" in sql:
            raise QueryFailed(f"only {self.value} is here")
        return Rows(("a",), [(self.value,)])

class Backwards:
    version, media_types = "1", ("text/x-backwards",)

    def extract(self, artifact, content):
        content.add("line 1", artifact.data.decode()[::-1])

class Strict:
    def __init__(self, config):
        pass

    def __call__(self, questions):
        return Ruling({each.id: Answer(False, "Too terse.", quote=each.candidate) for each in questions})

@hookimpl
def rulewright_checks():
    return {"acme.quiet": "extras:Quiet"}

@hookimpl
def rulewright_sandboxes():
    return {"one-row": "plugins.extras:OneRow"}

@hookimpl
def rulewright_extractors():
    return {"backwards": "extras:Backwards"}

@hookimpl
def rulewright_judges():
    return {"strict": "extras:Strict"}
"""
SOURCE = """
plugins: [plugins/extras.py]
sandbox: {kind: one-row, with: {value: 1}}
rules:
  - {id: quiet, check: acme.quiet}
  - {id: runs, check: sql.executes}
  - {id: files, check: text.forbidden_terms, with: {terms: [scam]}}
  - {id: tone, check: judge, severity: warning, with: {criteria: It is kind.}}
tests:
  - {output: SELECT a FROM t, expect: pass}
  - {output: "SELECT 2, '!'", fails: [quiet, runs]}
"""


@pytest.fixture
def marker(tmp_path):
    return tmp_path / "imported"


@pytest.fixture
def bundle(cli, tmp_path, marker):
    files = {"plugins/extras.py": PLUGIN.replace("MARKER", marker.as_posix())}
    return publish(cli, write_pack(tmp_path / "desk", HEAD + SOURCE, files))


def test_checks_sandboxes_extractors_and_judges_come_from_a_signed_bundle(bundle):
    rules = load_pack(bundle, allow_code=True)
    assert check("SELECT a FROM t", rules).passed
    assert "It shouts." in check("SELECT '!'", rules).feedback
    assert "only 1 is here" in check("SELECT 2", rules).feedback
    file = Artifact.from_bytes(b"macs a", name="note.bw", media_type="text/x-backwards")
    assert "note.bw, line 1" in check("SELECT a FROM t", rules, artifact=file).feedback
    assert "Too terse." in check("SELECT a FROM t", rules, judge=JudgeConfig(provider="strict")).feedback


def test_a_packs_plugins_are_its_own(bundle):
    load_pack(bundle, allow_code=True)
    with pytest.raises(RulewrightError, match="No check is named"):
        rule("r", "acme.quiet")


def test_no_command_imports_the_code_without_the_grant(cli, bundle, marker):
    for pack in (bundle, "desk"):
        codes = [cli(command, pack, input="x").code for command in ("validate", "inspect", "vet", "test", "check")]
        assert codes == [0, 0, 0, 2, 2]
        with pytest.raises(RulewrightError, match="--allow-code"):
            load_pack(pack, allow_code="no")
    assert "own Python code" in cli("vet", bundle).out
    assert not marker.exists()
    assert cli("test", "desk", "--allow-code").code == 0
    assert marker.exists()


def test_code_never_runs_from_an_archive_without_a_trusted_signature(cli, bundle, marker):
    cli("trust", "remove", "acme")
    with pytest.raises(RulewrightError, match="trusted signature"):
        load_pack(bundle, allow_code=True, allow_unsigned=True)
    assert [cli(command, bundle, "--allow-code").code for command in ("test", "vet")] == [2, 1]
    assert not marker.exists()


def test_a_grant_is_for_one_digest(cli, tmp_path, bundle):
    assert cli("trust", "grant", bundle).code == 2
    assert cli("trust", "grant", bundle, "--allow-code").code == 0
    assert check("SELECT a FROM t", load_pack(bundle)).passed
    with (tmp_path / "desk" / "plugins" / "extras.py").open("a") as file:
        file.write("# changed\n")
    with pytest.raises(RulewrightError, match="--allow-code"):
        load_pack(publish(cli, tmp_path / "desk"))


def test_extending_a_pack_with_code_asks_for_code(cli, tmp_path, bundle, marker):
    child = write_pack(tmp_path / "child", f"name: acme/child\nversion: '1'\nextends: [../dist/{bundle.name}]\n")
    with pytest.raises(RulewrightError, match="--allow-code"):
        load_pack(publish(cli, child))
    assert not marker.exists()


def test_an_unverified_archive_is_told_to_get_trust_before_a_grant(cli, tmp_path):
    rule = "rules:\n  - {id: it, check: grounding.entailment, with: {model: acme/nli}}\n"
    write_pack(tmp_path, f"{HEAD}{rule}tests:\n  - {{output: Hi, expect: undecided}}\n")
    cli("key", "new", "--out", "acme.pem")
    archive = cli("build", "--key", "acme.pem").out.strip()
    for done in (cli("test", archive), cli("trust", "grant", archive)):
        assert done.code == 2 and "rulewright trust add" in done.err and "--allow-unsigned" not in done.err
    cli("trust", "add", "acme", "acme.pub")
    assert f"rulewright trust grant {archive}" in cli("test", archive).err
    assert cli("trust", "grant", archive).code == 0
