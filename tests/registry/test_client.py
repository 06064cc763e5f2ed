"""The client against registries that are stale, altered or lying."""

import json
import shutil
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace
from tests.packs.sources import write_pack
from tests.registry.world import FINGERPRINT, KEY, OTHER_KEY, built, file_server

from rulewright import RulewrightError, check, load_pack
from rulewright.packs import build_pack
from rulewright.registry import pull, push, revoke, rotate, search, sync, tag, vet_pack, yank
from rulewright.registry._index import read_index, sign_index
from rulewright.security._keys import fingerprint

INDEX = "v1/acme/desk/index.json"
OTHER_FINGERPRINT = fingerprint(OTHER_KEY.public)


def refused(code, call, *arguments, **options):
    with pytest.raises(RulewrightError) as caught:
        call(*arguments, **options)
    assert caught.value.code == code, caught.value
    return caught.value


def resign(folder, signer, **changes):
    index = read_index((folder / INDEX).read_bytes(), "acme/desk", "index")
    (folder / INDEX).write_bytes(sign_index(replace(index, **changes), signer))


@pytest.fixture
def project(folder, become, tmp_path):
    """A user who has pulled version 1.0.0."""
    become("author")
    push(built(tmp_path), key=KEY)
    project = become("user")
    pull("acme/desk", trust=FINGERPRINT)
    return project


def test_a_reference_is_a_version_a_tag_a_range_or_a_digest(project, tmp_path):
    pushed = {each: push(built(tmp_path, each), key=KEY) for each in ("1.2.0", "1.10.0", "1.11.0", "2.0.0", "3.0.0rc1")}
    yank("acme/desk@1.11.0", key=KEY)
    tag("acme/desk@1.2.0", "stable", key=KEY)
    chosen = {
        "": "2.0.0",
        "@stable": "1.2.0",
        "@^1.2": "1.10.0",
        "@~1.2": "1.2.0",
        "@1.x": "1.10.0",
        "@1.11.0": "1.11.0",
    }
    chosen |= {"@>=1.0 <1.5": "1.2.0", "@~=1.0": "1.10.0", f"@{pushed['3.0.0rc1'].digest}": "3.0.0rc1"}
    assert {each: pull(f"acme/desk{each}").packs[0].version for each in chosen} == chosen
    assert len(json.loads((project / "rulewright.lock").read_text())["packs"]) == 1
    assert "stable" in refused("registry.no-version", pull, "acme/desk@stabel").hint
    refused("registry.not-found", pull, "acme/absent")
    refused("pack.name", pull, "../etc")


def test_a_version_is_immutable_and_a_built_in_name_cannot_be_taken(project, tmp_path):
    refused("registry.immutable", push, built(tmp_path, extra="description: Other\n"), key=KEY)
    refused("trust.key-changed", push, built(tmp_path, "1.0.1"), key=OTHER_KEY)
    refused("pack.name", push, built(tmp_path, name="support/reply"), key=KEY)
    refused("pack.name", pull, "support/reply")


def newest_blob(folder):
    bundle = json.loads((folder / INDEX).read_text())["signed"]["versions"]["2.0.0"]["bundle"]
    return folder / "v1/acme/desk/blobs" / f"{bundle[7:]}.rlpack"


def relabel(folder):
    releases = read_index((folder / INDEX).read_bytes(), "acme/desk", "index").versions
    resign(folder, KEY, versions={**releases, "2.0.0": releases["1.0.0"]})


def editing(path, edit):
    return lambda folder: path(folder).write_bytes(edit(path(folder).read_bytes()))


@pytest.mark.parametrize(
    ("code", "harm"),
    [
        ("index.rollback", lambda folder: resign(folder, KEY, serial=0)),
        ("index.expired", lambda folder: resign(folder, KEY, expires=datetime(2020, 1, 1, tzinfo=UTC))),
        ("index.signature", editing(lambda folder: folder / INDEX, lambda data: data.replace(b'"2.0.0"', b'"3.0.0"'))),
        ("index.name", lambda folder: resign(folder, KEY, name="acme/other")),
        (
            "format.newer",
            editing(lambda folder: folder / INDEX, lambda data: data.replace(b'_version": 1', b'_version": 2')),
        ),
        ("blob.digest", editing(newest_blob, lambda data: data[::-1])),
        ("blob.identity", relabel),
        ("download.size", editing(newest_blob, lambda data: data + b"x")),
        ("download.cut-off", editing(newest_blob, lambda data: data[:-1])),
        ("trust.bad", lambda folder: resign(folder, OTHER_KEY, key=OTHER_KEY.public)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("served", [False, True])
def test_a_harmed_registry_is_refused_by_name_and_the_old_state_stays(folder, become, tmp_path, served, code, harm):
    with file_server(folder) as url:
        location = url if served else folder
        become("author")
        push(built(tmp_path), key=KEY)
        machine = become("user").parent
        pull("acme/desk", trust=FINGERPRINT, registry=location)
        before = {path: path.read_bytes() for path in machine.rglob("*") if path.is_file()}
        become("author")
        push(built(tmp_path, "2.0.0"), key=KEY)
        harm(folder)
        become("user")
        refused(code, pull, "acme/desk", registry=location)
    assert {path: path.read_bytes() for path in machine.rglob("*") if path.is_file()} == before
    assert load_pack("acme/desk").version == "1.0.0"


def test_a_changed_key_is_refused_even_with_a_yes(project, folder, become, tmp_path):
    shutil.rmtree(folder)
    become("stranger")
    push(built(tmp_path, "9.0.0"), key=OTHER_KEY)
    become("user")
    refused("trust.key-changed", pull, "acme/desk", confirm=lambda question: True)
    refused("trust.key-changed", sync)


def test_a_new_publisher_is_shown_for_a_yes_or_no(project, become):
    become("newcomer")
    asked = []
    refused("trust.new-publisher", pull, "acme/desk", confirm=lambda question: asked.append(question))
    refused("trust.new-publisher", pull, "acme/desk", trust=OTHER_FINGERPRINT)
    assert FINGERPRINT in asked[0] and "read the output, and nothing else" in asked[0]
    assert pull("acme/desk", confirm=lambda question: True).packs[0].name == "acme/desk"


def test_a_rotated_key_needs_confirmation_and_old_versions_still_load(project, become, tmp_path):
    become("author")
    rotate("acme/desk", OTHER_KEY, key=KEY)
    push(built(tmp_path, "2.0.0"), key=OTHER_KEY)
    become("user")
    sync()
    refused("trust.key-rotated", pull, "acme/desk")
    assert pull("acme/desk", trust=OTHER_FINGERPRINT).packs[0].version == "2.0.0"
    assert pull("acme/desk@1.0.0").packs[0].key == KEY.public


@pytest.mark.parametrize("at_once", [True, False])
def test_a_revocation_fails_sync_and_is_remembered(project, folder, become, at_once):
    earlier = (folder / INDEX).read_bytes()
    become("author")
    rotate("acme/desk", OTHER_KEY, key=KEY, revoke=at_once)
    if not at_once:
        revoke("acme/desk", FINGERPRINT, key=OTHER_KEY)
    shutil.copy(project / "rulewright.lock", become("colleague"))
    refused("trust.revoked", sync)
    become("user")
    refused("trust.revoked", sync)
    (folder / INDEX).write_bytes(earlier)
    refused("trust.revoked", load_pack, "acme/desk")
    refused("trust.revoked", pull, "acme/desk", trust=FINGERPRINT)


def test_a_stranger_cannot_revoke_a_key(project, folder):
    resign(folder, OTHER_KEY, key=OTHER_KEY.public, revoked=(KEY.public,))
    refused("index.invalid", sync)
    assert load_pack("acme/desk").version == "1.0.0"


def test_a_lockfile_trusts_no_key_and_grants_nothing(project, become, tmp_path):
    marker = tmp_path / "imported"
    code = {"extra": "plugins: [code.py]\n", "files": {"code.py": f"open({str(marker)!r}, 'w').close()"}}
    push(built(tmp_path, "2.0.0", **code), key=KEY)
    refused("grant.code", pull, "acme/desk", grant=True, confirm=lambda question: True)
    pull("acme/desk", allow_code=True)
    shutil.copy(project / "rulewright.lock", become("colleague"))
    assert "needs a grant" in sync().warnings[0]
    refused("grant.code", load_pack, "acme/desk")
    refused("trust.new-publisher", pull, "acme/desk@1.0.0")
    assert vet_pack("acme/desk@2.0.0").passed
    assert not marker.exists()
    become("user")
    load_pack("acme/desk")
    assert marker.exists()
    push(built(tmp_path, "2.0.1", **code), key=KEY)
    refused("grant.code", pull, "acme/desk")


def test_the_store_keeps_the_signed_bytes_and_verifies_them_offline(project, folder):
    (stored,), (published,) = (project.parent / "home/store").iterdir(), folder.glob("v1/*/*/blobs/*")
    assert stored.read_bytes() == published.read_bytes()
    stored.write_bytes(stored.read_bytes().replace(b'"maximum":3', b'"maximum":9'))
    refused("store.missing", load_pack, "acme/desk")
    sync()
    shutil.rmtree(folder)
    assert not check("a b c d", load_pack("acme/desk")).passed
    lockfile = project / "rulewright.lock"
    lockfile.write_text(lockfile.read_text().replace(KEY.public, OTHER_KEY.public))
    refused("trust.bad", load_pack, "acme/desk")


def test_pull_also_gets_what_a_pack_extends_at_the_pinned_digest(project, become, tmp_path):
    child = write_pack(project / "child", "name: acme/child\nversion: '1'\nextends: [acme/desk]\n")
    push(build_pack(child), key=KEY)
    push(built(tmp_path, "2.0.0"), key=KEY)
    lockfile = become("colleague") / "rulewright.lock"
    pull("acme/desk", trust=FINGERPRINT)
    pull("acme/child")
    locked = [(each["name"], each["version"], each["direct"]) for each in json.loads(lockfile.read_text())["packs"]]
    assert locked == [("acme/child", "1", True), ("acme/desk", "1.0.0", False), ("acme/desk", "2.0.0", True)]
    shutil.copy(lockfile, become("ci"))
    sync()
    assert not check("a b c d", load_pack("acme/child")).passed


def test_vet_compares_a_reference_with_the_locked_version(project, tmp_path):
    push(built(tmp_path, "2.0.0", extra="plugins: [code.py]\n", files={"code.py": ""}), key=KEY)
    assert "newly asks" in vet_pack("acme/desk@2.0.0").changes[0]


def test_search_survives_a_line_that_a_killed_push_left(project, folder, tmp_path):
    with (folder / "v1/listing.jsonl").open("ab") as listing:
        listing.write(b'\n{"name":"acme/ha')
    push(built(tmp_path, name="acme/till", extra="description: Café receipts\n"), key=KEY)
    assert [each.name for each in search("CAFÉ")] == ["acme/till"]
    assert len(search()) == 2


def test_an_expiry_is_renewed_by_each_change(project, folder, tmp_path):
    push(built(tmp_path), key=KEY, expires_days=7)
    resign(folder, KEY, expires=datetime(2020, 1, 1, tzinfo=UTC))
    refused("index.expired", sync)
    push(built(tmp_path), key=KEY)
    assert sync().warnings == ()


@pytest.mark.parametrize(
    "location", ["http://registry.invalid", "ftp://127.0.0.1", "https://ann:pw@127.0.0.1", "http://[x"]
)
def test_an_unsafe_location_is_refused_before_any_connection(location):
    refused("registry.location", search, registry=location)


def test_a_revoked_key_vouches_for_no_successor_and_its_versions_cannot_be_signed_again(project, become, tmp_path):
    become("author")
    push(built(tmp_path, name="acme/till"), key=KEY)
    rotate("acme/desk", OTHER_KEY, key=KEY, revoke=True)
    refused("registry.immutable", push, built(tmp_path), key=OTHER_KEY)
    push(built(tmp_path, "2.0.0"), key=OTHER_KEY)
    become("user")
    refused("trust.key-changed", pull, "acme/desk", confirm=lambda question: True)
    become("newcomer")
    pull("acme/desk", trust=OTHER_FINGERPRINT)
    refused("trust.revoked", pull, "acme/till", trust=FINGERPRINT)


def test_a_file_past_its_limit_is_refused_with_the_variable_that_raises_it(project, folder, monkeypatch):
    size = (folder / INDEX).stat().st_size
    with monkeypatch.context() as limits:
        limits.setenv("RULEWRIGHT_MAX_INDEX_BYTES", str(size - 1))
        limits.setenv("RULEWRIGHT_MAX_LISTING_BYTES", "9")
        assert "RULEWRIGHT_MAX_INDEX_BYTES" in str(refused("download.size", pull, "acme/desk"))
        assert "RULEWRIGHT_MAX_LISTING_BYTES" in str(refused("download.size", search))
        limits.setenv("RULEWRIGHT_MAX_INDEX_BYTES", str(size))
        refused("upload.size", tag, "acme/desk@1.0.0", "stable", key=KEY)
        assert pull("acme/desk").packs
    (release,) = read_index((folder / INDEX).read_bytes(), "acme/desk", "index").versions.values()
    resign(folder, KEY, versions={"1.0.0": replace(release, size=1 << 30)})
    assert "RULEWRIGHT_MAX_ARCHIVE_BYTES" in str(refused("download.size", pull, "acme/desk"))
