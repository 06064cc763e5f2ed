import hashlib
import io
import json
import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest
from tests.packs.sources import SIMPLE, publish, write_pack

from rulewright import RulewrightError, check, load_pack

FOREIGN = Path(__file__).with_name("foreign")


@pytest.fixture
def archive(cli, tmp_path):
    return publish(cli, write_pack(tmp_path / "desk", files={"README.md": "# Desk\n"}))


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def rewrite(path, change):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name, data in members.items():
            new.writestr(name, data)


def editing_manifest(edit):
    """A careful forger: every digest is made to fit again."""

    def change(members):
        manifest = json.loads(members["manifest.json"])
        edit(manifest)
        del manifest["manifest_digest"]
        digest = "sha256:" + hashlib.sha256(canonical(manifest)).hexdigest()
        members["manifest.json"] = canonical({**manifest, "manifest_digest": digest})
        for name in [name for name in members if name.startswith("signatures/")]:
            members[name] = canonical({**json.loads(members[name]), "manifest_digest": digest})

    return change


def test_builds_are_reproducible_and_hold_only_what_the_pack_names(cli, tmp_path, archive):
    first = archive.read_bytes()
    shutil.move(tmp_path / "desk", tmp_path / "elsewhere")
    shutil.copy(tmp_path / "acme.pem", tmp_path / "elsewhere")
    os.utime(tmp_path / "elsewhere" / "README.md", (0, 0))
    assert publish(cli, tmp_path / "elsewhere").read_bytes() == first
    assert b"PRIVATE" not in first


def test_a_private_key_never_enters_an_archive(cli, tmp_path, archive):
    shutil.copy(tmp_path / "acme.pem", tmp_path / "desk" / "README.md")
    done = cli("build", "desk")
    assert (done.code, "private key" in done.err) == (2, True)


def test_a_key_file_is_private_and_never_overwritten(cli, tmp_path, archive):
    assert (tmp_path / "acme.pem").stat().st_mode & 0o777 == 0o600
    assert cli("key", "new", "--out", "acme.pem").code == 2
    assert "private half" in cli("trust", "add", "acme", "acme.pem").err
    assert cli("key", "show", "--key", "acme.pem").out == (tmp_path / "acme.pub").read_text()


def test_the_signing_key_can_come_from_the_environment_and_a_bad_one_is_not_echoed(cli, tmp_path, archive, monkeypatch):
    signed = archive.read_bytes()
    cli("build", "desk")
    assert "--key" in cli("sign", archive).err
    for value in ((tmp_path / "acme.pem").read_text(), "acme.pem"):
        monkeypatch.setenv("RULEWRIGHT_SIGNING_KEY", value)
        assert cli("sign", archive).code == 0
        assert archive.read_bytes() == signed
    monkeypatch.setenv("RULEWRIGHT_SIGNING_KEY", "MC4CAQAwBQYDK2Vw")
    done = cli("sign", archive)
    assert (done.code, "MC4C" in done.err) == (2, False)


@pytest.mark.parametrize(
    ("signers", "accepted"), [(["k1"], True), (["k2"], True), (["k3", "k2"], True), ([], False), (["k3"], False)]
)
def test_one_signature_by_a_key_trusted_for_the_namespace_is_needed(cli, tmp_path, signers, accepted):
    for key, namespace in (("k1", "acme"), ("k2", "acme"), ("k3", "other")):
        cli("key", "new", "--out", f"{key}.pem")
        cli("trust", "add", namespace, f"{key}.pub")
    path = cli("build", write_pack(tmp_path / "desk")).out.strip()
    for key in signers:
        cli("sign", path, "--key", f"{key}.pem")
    assert cli("check", path, input="fine").code == (0 if accepted else 2)
    assert cli("check", path, "--allow-unsigned", input="fine").code == (2 if signers == ["k3"] else 0)


def test_validate_calls_a_signature_good_only_if_it_checked_it(cli, archive):
    def status(*options):
        done = cli("validate", archive, "--format", "json", *options)
        return done.code, json.loads(done.out)["signature"]["status"]

    assert status() == (0, "good")
    assert cli("trust", "remove", "acme").code == 0
    assert json.loads(cli("trust", "list", "--format", "json").out)["keys"] == []
    assert status() == (0, "unchecked")
    assert status("--key", "acme.pub") == (0, "good")
    cli("key", "new", "--out", "other.pem")
    assert status("--key", "other.pub") == (1, "bad")
    with pytest.raises(RulewrightError, match="trust add acme"):
        load_pack(archive)


def test_a_forged_manifest_fails_its_signature_everywhere(cli, archive):
    rewrite(archive, editing_manifest(lambda manifest: manifest["rules"][0]["config"].update(maximum=4)))
    assert [cli(command, archive).code for command in ("validate", "vet", "test")] == [1, 1, 2]
    with pytest.raises(RulewrightError, match="BAD"):
        load_pack(archive, allow_unsigned=True)


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda members: members.update({"payload/README.md": b"# Desk!"}), "but the manifest says"),
        (lambda members: members.update({"payload/extra.py": b""}), "not in both"),
        (lambda members: members.pop("payload/README.md"), "not in both"),
        (lambda members: members.pop("manifest.json"), "no manifest"),
        (lambda members: members.update({"payload/../x": b""}), "not a name"),
        (lambda members: members.update({"payload/dir/": b""}), "not a name"),
        (lambda members: members.update({"payload/zeros": bytes(1 << 20)}), "compressed more than"),
        (lambda members: members.update({"payload/big": bytes((8 << 20) + 1)}), "over the limit"),
        (lambda members: members.update({f"payload/{n}": b"" for n in range(256)}), "number of members"),
        (lambda members: members.update({"manifest.json": members["manifest.json"] + b" "}), "canonical"),
        (editing_manifest(lambda manifest: manifest["package"].update(extra=1)), "not known here"),
        (editing_manifest(lambda manifest: manifest.update(format_version=2)), "Upgrade"),
        (editing_manifest(lambda manifest: manifest.update(runtime={"type": "execution"})), "execution"),
    ],
)
def test_a_damaged_archive_is_refused_by_name(cli, tmp_path, change, says):
    path = tmp_path / cli("build", write_pack(tmp_path / "desk", files={"README.md": "# Desk\n"})).out.strip()
    rewrite(path, change)
    with pytest.raises(RulewrightError, match=says):
        load_pack(path, allow_unsigned=True)


def test_a_member_that_is_there_twice_is_refused(archive):
    with pytest.warns(UserWarning), zipfile.ZipFile(archive, "a") as again:
        again.writestr("payload/README.md", "# Other\n")
    with pytest.raises(RulewrightError, match="twice"):
        load_pack(archive)


def test_a_changed_cut_or_reordered_archive_is_refused_or_identical(archive):
    rng, stored, original = random.Random(1), archive.read_bytes(), load_pack(archive)
    rewrite(archive, lambda members: None)
    deflated, refused = archive.read_bytes(), 0
    for _ in range(1000):
        data = bytearray(rng.choice([stored, deflated]))
        start, middle, end = sorted(rng.randrange(len(data)) for _ in range(3))
        match rng.randrange(5):
            case 0 | 1:
                data[rng.choice([start, -rng.randrange(1, 350)])] = rng.randrange(256)
            case 2:
                del data[start : rng.choice([middle, len(data)])]
            case 3:
                data[start:end] = data[middle:end] + data[start:middle]
            case 4:
                data[start:start] = rng.randbytes(rng.randint(1, 9))
        archive.write_bytes(data)
        try:
            loaded = load_pack(archive)
        except RulewrightError:
            refused += 1
        else:
            assert (loaded.digest, loaded.rules) == (original.digest, original.rules)
    assert 500 < refused < 1000


def test_members_are_sorted_dated_1980_and_mode_644(archive):
    infos = zipfile.ZipFile(io.BytesIO(archive.read_bytes())).infolist()
    assert [info.filename for info in infos] == sorted(info.filename for info in infos)
    assert {(info.date_time[:3], info.external_attr >> 16 & 0o777) for info in infos} == {((1980, 1, 1), 0o644)}


def test_cases_of_every_kind_survive_the_archive(cli, tmp_path):
    source = SIMPLE + (
        "  - {name: é, output: {a: [1.5, null]}, input: q, context: text, now: '2026-03-01T00:00:00Z', expect: allow}\n"
        "  - {output: '', context: {limit: 2.0}, fails: []}\n"
    )
    built = publish(cli, write_pack(tmp_path / "desk", source))
    assert cli("test", built).out == cli("test", "desk").out
    assert "4 of 4" in cli("test", built).out


def test_another_tools_archive_is_verified_and_run(cli):
    cli("trust", "add", "example", FOREIGN / "throwaway-1.pub.pem")
    rules = load_pack(FOREIGN / "bike-reply-1.0.0.rlpack")
    assert rules.digest == "sha256:b6947e21bce772860793cdb632825f6ca907ab309c1b319be211cc41faf35937"
    assert check("Your ticket is open and the wheel ships Monday.", rules).passed
    assert not check("Your ticket earns you a free bike today.", rules).passed
    assert cli("test", FOREIGN / "bike-reply-1.0.0.rlpack").code == 0
    assert "good, by" in cli("validate", FOREIGN / "repair-order-1.0.0.rlpack").out
    with pytest.raises(RulewrightError, match=r"value\.in"):
        load_pack(FOREIGN / "repair-order-1.0.0.rlpack")
