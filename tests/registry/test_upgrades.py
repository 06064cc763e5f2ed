"""Upgrading, listing and removing locked packs; and publishing without traps."""

import json
import re
import shlex
import shutil
import sqlite3
from contextlib import closing

import pytest
from tests.packs.sources import write_pack
from tests.registry.world import FINGERPRINT, KEY, OTHER_KEY, built, hosted_index

from rulewright import RulewrightError, load_pack
from rulewright.packs import build_pack
from rulewright.registry import list_locked, pull, push, remove, rotate, search, sync, vet_pack, yank
from rulewright.security._keys import fingerprint


@pytest.fixture
def team(tmp_path, cli, become):
    """A registry that is not the configured one, with acme/desk 1.0.0, and a user who has pulled `^1`."""

    class Team:
        registry = tmp_path / "team packs"

        def publish(self, version, most=3, name="acme/desk", registry=None, key=KEY, **more):
            rules = [{"id": name[5:], "check": "text.word_count", "with": {"maximum": most}}]
            source = json.dumps({"name": name, "version": version, "rules": rules, **more})
            folder = write_pack(tmp_path / "source", source)
            return push(build_pack(folder, out=folder), key=key, registry=registry or self.registry)

    team = Team()
    become("user")
    team.publish("1.0.0")
    pull("acme/desk@^1", registry=team.registry, trust=FINGERPRINT)
    return team


def printed(text, start):
    """The command that begins with these words, as a user would copy it."""
    return shlex.split(re.search(rf"rulewright ({start}[^`\n]*)", text)[1])


def test_pull_keeps_to_the_locked_registry_and_range(team, cli, tmp_path, monkeypatch):
    team.publish("1.1.0", most=2)
    team.publish("2.0.0", most=2)
    team.publish("1.9.0", registry=tmp_path / "drafts")
    monkeypatch.setenv("RULEWRIGHT_REGISTRY", str(tmp_path / "drafts"))
    done = cli("pull", "acme/desk")
    assert "goes from 1.0.0 to 1.1.0" in done.out
    assert "tightened: maximum went from 3 to 2" in done.out
    assert cli(*printed(done.err, "pull")).code == 0
    assert load_pack("acme/desk").version == "2.0.0"
    assert "It comes from" in cli("pull", "acme/desk@latest", "--registry", tmp_path / "drafts").err


def test_a_looser_version_waits_for_a_yes_and_changes_nothing_until_then(team, cli, tmp_path):
    team.publish("1.1.0", most=50)
    before = {path: path.read_bytes() for path in (tmp_path / "user").rglob("*") if path.is_file()}
    done = cli("pull", "acme/desk")
    assert (done.code, "! The rule desk was loosened: maximum went from 3 to 50." in done.err) == (2, True)
    with pytest.raises(RulewrightError, match="--allow-looser"):
        pull("acme/desk", confirm=lambda question: False)
    assert "Since 1.0.0" in cli(*printed(done.err, "vet")).out
    assert {path: path.read_bytes() for path in (tmp_path / "user").rglob("*") if path.is_file()} == before
    changes = pull("acme/desk", confirm=lambda question: "from 3 to 50" in question).changes
    assert [change.kind for change in changes] == ["version", "loosened"]


@pytest.mark.parametrize("place", ["a subfolder", "a fresh clone"])
def test_the_review_is_not_skipped_elsewhere(team, cli, become, tmp_path, monkeypatch, place):
    team.publish("1.1.0", most=50)
    if place == "a subfolder":
        (tmp_path / "user/project/src").mkdir()
        monkeypatch.chdir("src")
    else:
        shutil.copy(tmp_path / "user/project/rulewright.lock", become("colleague"))
    assert "from 3 to 50" in cli("pull", "acme/desk", "--trust", FINGERPRINT).err
    assert cli("pull", "acme/desk", "--trust", FINGERPRINT, "--allow-looser").code == 0
    assert not (tmp_path / "user/project/src/rulewright.lock").exists()


def test_a_new_signer_is_shown_and_a_revoked_version_can_be_left(team):
    rotate("acme/desk", OTHER_KEY, key=KEY, revoke=True, registry=team.registry)
    team.publish("1.1.0", key=OTHER_KEY)
    changes = pull("acme/desk", trust=fingerprint(OTHER_KEY.public)).changes
    assert [change.kind for change in changes] == ["version", "signer"]


def test_vet_and_inspect_look_at_what_pull_would_fetch(team, cli):
    team.publish("1.0.0", name="acme/child", extends=["acme/desk"])
    team.publish("1.1.0", most=50)
    team.publish("2.0.0")
    assert vet_pack("acme/desk").version == "1.0.0"
    assert vet_pack("acme/desk", registry=team.registry).version == "1.1.0"
    assert vet_pack("acme/desk@2.0.0").version == "2.0.0"
    assert vet_pack("acme/desk", against="acme/desk", registry=team.registry).changes
    assert "50" in cli("inspect", "acme/desk@1.1.0").out
    yank("acme/desk@1.0.0", key=KEY, registry=team.registry)
    assert "It extends acme/desk 1.0.0, which is yanked." in vet_pack("acme/child", registry=team.registry).warnings


def test_vet_shows_whose_verdict_would_change(team, cli, tmp_path):
    team.publish("1.1.0", most=5)
    replies = {"short": "a", "middling": "a b c d", "long": "a b c d e f"}
    rows = [
        json.dumps({"id": id, "messages": [{"role": "assistant", "content": text}]}) for id, text in replies.items()
    ]
    (tmp_path / "log.jsonl").write_text("\n".join(rows))
    (change,) = vet_pack("acme/desk@1.1.0", logs=tmp_path / "log.jsonl").logs.changed
    assert (change.trace, change.before, change.after, change.rules) == ("middling", "fail", "pass", ["desk"])
    (tmp_path / "log.jsonl").write_text("\n".join([*rows, "{cut"]))
    done = cli("vet", "acme/desk@1.1.0", "--logs", tmp_path / "log.jsonl")
    assert (done.code, "middling" in done.out, "could not be read" in done.out) == (1, True, True)


def test_locked_packs_are_listed_with_their_updates(team, cli):
    team.publish("1.1.0")
    team.publish("2.0.0")
    yank("acme/desk@1.0.0", reason="too lax", key=KEY, registry=team.registry)
    (status,) = list_locked()
    assert (status.version, status.update, status.latest, status.yanked) == ("1.0.0", "1.1.0", "2.0.0", "too lax")
    shutil.rmtree(team.registry)
    done = cli("list")
    assert (done.code, "PROBLEM" in done.out) == (1, True)
    assert cli("list", "--offline").code == 0


def test_removing_a_pack_keeps_what_another_extends(team, cli):
    team.publish("1.0.0", name="acme/child", extends=["acme/desk"])
    pull("acme/child", registry=team.registry)
    assert 'Did you mean "acme/desk"' in cli("remove", "acme/dsk").err
    assert "another pack extends it" in cli("remove", "acme/desk").out
    assert len(load_pack("acme/child").rules) == 2
    assert [entry.name for entry in remove("acme/child")] == ["acme/child", "acme/desk"]
    assert list_locked() == []


def test_a_folder_refuses_a_missing_parent(team, tmp_path):
    with pytest.raises(RulewrightError, match=r"acme/desk 1\.0\.0, which is not in this registry"):
        team.publish("1.0.0", name="acme/child", extends=["acme/desk"], registry=tmp_path / "other")
    assert not (tmp_path / "other").exists()


def test_the_printed_commands_work_for_a_pack_that_asks_for_everything(team, cli, become, tmp_path):
    feed = {"id": "prices", "key": KEY.public, "path": "prices.json"}
    source = {"name": "shop/all", "version": "1", "extends": ["acme/desk"], "plugins": ["a.py"], "references": [feed]}
    write_pack(tmp_path / "all", json.dumps(source), {"a.py": ""})
    cli("key", "new", "--out", "shop.pem")
    archive = cli("build", tmp_path / "all").out.strip()
    said = cli("push", archive, "--key", "shop.pem", "--registry", team.registry).err
    project = become("stranger")
    assert cli(*printed(said, "pull")).code == 0
    assert cli(*printed(cli("pull", "shop/none", "--registry", team.registry).err, "search")).code == 0
    shutil.copy(project / "rulewright.lock", become("ci"))
    assert cli(*printed(cli("sync").err, "trust grant")).code == 0
    assert load_pack("shop/all")


def test_search_finds_the_built_in_packs_on_the_first_day(cli):
    assert re.search(r"^privacy/no-leaks +built in", cli("search", "pii").out, re.M)
    assert {each.built_in for each in search(built_in=True)} == {True}


@pytest.mark.parametrize("kind", ["folder", "hosted"])
def test_a_publisher_carries_on_after_a_restore(kind, cli, become, tmp_path, monkeypatch):
    data = tmp_path / "data"
    backup = tmp_path / "backup"

    def story(registry):
        monkeypatch.setenv("RULEWRIGHT_REGISTRY", str(registry))
        become("author")
        trusted = cli("key", "new", "--out", "key.pem").out.strip()
        push(built(tmp_path), key="key.pem")
        shutil.copytree(data / "v1", backup / "v1")
        copy_database(data, backup)
        later = [built(tmp_path, version) for version in ("1.1.0", "1.2.0")]
        for archive in later:
            push(archive, key="key.pem")
        yank("acme/desk@1.0.0", key="key.pem")
        become("user")
        pull("acme/desk", trust=trusted)

        shutil.rmtree(data / "v1")
        shutil.copytree(backup / "v1", data / "v1")
        copy_database(backup, data)
        assert "you have seen 4" in cli("sync").err
        become("author")
        refusal = cli("push", later[0], "--key", "key.pem").err
        assert "index 5, and holds:\n  1.0.0\n" in cli(*printed(refusal, "recover")).out
        for archive in later:
            push(archive, key="key.pem")
        become("user")
        assert sync().packs[0].version == "1.2.0"
        key = tmp_path / "author/project/key.pem"
        become("new laptop")
        assert "index 21" in cli("recover", "acme/desk", "--seen", 20, "--key", key).out

    def copy_database(source, target):
        if kind == "hosted":
            with closing(sqlite3.connect(source / "registry.sqlite")) as old:  # noqa: SIM117
                with closing(sqlite3.connect(target / "registry.sqlite")) as new:
                    old.backup(new)

    if kind == "folder":
        story(data)
        return
    with hosted_index(data) as server:
        monkeypatch.setenv("RULEWRIGHT_API_KEY", server.key_for("ann", member_of="acme"))
        story(server.url)


def test_a_folder_whose_path_looks_like_a_name_is_vetted_as_a_folder(team, tmp_path):
    project = tmp_path / "user/project"
    for path in ("packs/desk", "acme/desk"):
        write_pack(project / path, "name: acme/desk\nversion: 9.0.0\nextends: [support/reply]\n")
    assert vet_pack("packs/desk", registry=team.registry).version == "9.0.0"
    assert vet_pack("acme/desk", registry=team.registry).version == "1.0.0"


def test_a_hosted_index_takes_a_pack_whose_plugin_package_it_lacks(hosted, cli, tmp_path, monkeypatch):
    source = "name: needy/desk\nversion: 1.0.0\nrequires: [acme-rules]\nextends: [support/reply]\n"
    installed = tmp_path / "site/acme_rules-1.0.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: acme-rules\nVersion: 1.0\n")
    with monkeypatch.context() as publisher:
        publisher.syspath_prepend(installed.parent)
        archive = build_pack(write_pack(tmp_path / "desk", source))
    monkeypatch.setenv("RULEWRIGHT_API_KEY", hosted.key_for("nina", member_of="needy"))
    push(archive, key=KEY, registry=hosted.url)
    assert "pip install acme-rules" in cli("vet", "needy/desk", "--registry", hosted.url).out


def test_a_pack_that_is_locked_as_a_parent_keeps_to_its_registry_too(team, cli, become, tmp_path, monkeypatch):
    team.publish("1.0.0", name="acme/child", extends=["acme/desk"])
    team.publish("0.1.0", registry=tmp_path / "drafts")
    become("other")
    pull("acme/child", registry=team.registry, trust=FINGERPRINT)
    monkeypatch.setenv("RULEWRIGHT_REGISTRY", str(tmp_path / "drafts"))
    assert "acme/desk 1.0.0" in cli("inspect", "acme/desk").out
    assert [(each.version, each.direct) for each in pull("acme/desk").packs] == [("1.0.0", True)]
