"""What each release stored opens whole, and a format from a later release is refused by name."""

import contextlib
import json
import re
import shutil
import sqlite3
import zipfile
from decimal import Decimal
from pathlib import Path

import pytest
from tests.compatibility.store_samples import STORED, Account, article_rules, desk, refunds
from tests.registry.world import hosted_index

from rulewright import RulewrightError, check, compare, evaluate, load_pack, load_traces, registry
from rulewright.receipts import read_content, replay_receipt, verify_log

ARCHIVE = "archives/acme-returns.rlpack"


@pytest.fixture(autouse=True, params=[each for each in sorted(STORED.iterdir()) if each.is_dir()], ids=lambda p: p.name)
def stored(request, tmp_path, monkeypatch, own_home):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RULEWRIGHT_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("rulewright.feeds._store._copies", {})


def failed(pack, text="Booked! Write to dana@example.com."):
    return [result.rule_id for result in check(text, load_pack(pack)).failures]


@pytest.mark.parametrize("pack", ["./source", ARCHIVE, "acme/returns"])
def test_a_source_an_archive_and_a_locked_pack(pack, cli):
    assert failed(pack) == ["privacy.pii", "rma", "polite"]
    assert cli("test", pack).code == 0


def test_the_trust_store_keeps_keys_grants_and_serials():
    assert check("Booked.", load_pack("acme/native")).passed
    before = json.loads(Path("home/trust.json").read_text())
    registry.pull("acme/returns", registry="registry")
    after = json.loads(Path("home/trust.json").read_text())
    assert all(after[part].items() >= before[part].items() for part in ("keys", "grants", "serials"))


def test_a_lockfile_syncs_from_a_folder_registry():
    shutil.rmtree("home")
    assert [each.name for each in registry.sync(registry="registry").packs] == ["acme/native", "acme/returns"]
    assert failed("acme/returns", "Booked.") == ["rma"]
    assert [each.name for each in registry.search("returns desk", registry="registry")] == ["acme/returns"]


def test_a_servers_database_keeps_its_accounts_and_private_packs(tmp_path, monkeypatch):
    with hosted_index(tmp_path / "server") as server:
        assert registry.search(registry=server.url) == []
        monkeypatch.setenv("RULEWRIGHT_API_KEY", Path("sample-api-key.txt").read_text())
        assert registry.pull("acme/returns", registry=server.url).packs[0].version == "1.0.0"
        assert registry.create("acme/returns", visibility="public", registry=server.url) == "public"


def test_traces_and_results():
    first, second = load_traces("traces.jsonl")
    assert (first.id, first.input, second.output) == ("order-1042", "Take my kettle back.", "Booked!")
    assert [(call.name, call.arguments, call.result) for call in first.tool_calls] == [
        ("book", {"order": 1042}, {"rma": "RMA-1042"})
    ]
    comparison = compare("results.jsonl", evaluate("traces.jsonl", load_pack("acme/returns")))
    assert (list(comparison.still_passing), list(comparison.still_failing)) == (["order-1042"], ["order-1043"])


def test_a_receipt_and_its_content():
    replay = replay_receipt("receipt.json", key="acme.pub", content=read_content("content.json"))
    assert (replay.status, replay.verification.trusted) == ("confirmed", True)
    assert not replay.verification.receipt.passed


def test_a_feed_and_its_cached_copy(monkeypatch):
    def seen():
        verdict = check("KB-12", article_rules(path="help.feed.json", last_known_good="36500d"))
        return verdict.passed, [(each["status"], each["version"]) for each in verdict.to_dict()["references"]]

    (sample,) = Path("home/feeds").iterdir()
    sample = sample.rename("sample")
    assert seen() == (True, [("fresh", 7)])
    # A copy is filed under the feed's absolute path, which differs from where the sample was made.
    sample.replace(*Path("home/feeds").iterdir())
    Path("help.feed.json").unlink()
    monkeypatch.setattr("rulewright.feeds._store._copies", {})
    assert seen() == (True, [("last_known_good", 7)])


def test_a_saved_session():
    session = desk().restore(Path("session.json").read_text())
    assert (session.id, session.state, session.interrupted) == ("visitor-1", "billing", "refund")
    assert session.data == Account(Decimal("19.90"))
    said = [message["content"] for message in session.history]
    assert said == ["I was charged twice.", "I have refunded it.", "Anything else?"]


def needs(file):
    if not Path(file).exists():
        pytest.skip("that release did not have this format")


def test_a_store_keeps_its_totals_and_approvals():
    needs("sessions.db")
    session = refunds().session("ticket-7", store="sessions.db")
    assert [(each.status, each.by) for each in session.approvals.list(None)] == [("approved", "supervisor")]
    assert [session.call("refund", {"amount": amount}).decision for amount in (60, 11, 10)] == [
        "allow",
        "deny",
        "allow",
    ]


def test_a_chain_of_receipts_and_a_trace_with_a_held_call():
    needs("decisions.jsonl")
    assert [each.receipt.outcome for each in verify_log("decisions.jsonl", key="acme.pub")] == ["allow", "approval"]
    (trace,) = load_traces("gated-trace.jsonl")
    assert [call.denied for call in trace.tool_calls] == [False, True]


def test_waivers(cli):
    needs("waivers.yaml")
    assert cli("eval", "acme/returns", "traces.jsonl", "--waivers", "waivers.yaml").code == 0


def from_a_later_release(data):
    later, count = re.subn(rb'((?:format_version|rulewright_(?:trace|result|session))"?: ?)\d\b', rb"\g<1>99", data)
    assert count
    return later


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("source/pack.yaml", "test ./source"),
        ("rulewright.lock", "sync --registry registry"),
        ("home/trust.json", "trust list"),
        ("registry/v1/acme/returns/index.json", "pull acme/returns --registry registry"),
        ("registry/v1/listing.jsonl", "search returns --registry registry"),
        ("traces.jsonl", "eval acme/returns traces.jsonl"),
        ("results.jsonl", "compare results.jsonl results.jsonl"),
        ("receipt.json", "receipt verify receipt.json"),
        ("content.json", "receipt replay receipt.json --content content.json"),
    ],
)
def test_a_later_format_is_named_and_left_alone(file, command, cli):
    Path(file).write_bytes(later := from_a_later_release(Path(file).read_bytes()))
    done = cli(*command.split())
    assert done.code != 0 and "format version 99" in done.out + done.err
    assert Path(file).read_bytes() == later


def test_a_later_archive_database_feed_and_session_are_named(cli):
    with zipfile.ZipFile(ARCHIVE) as old, zipfile.ZipFile("later.rlpack", "w") as new:
        for member in old.infolist():
            data = old.read(member)
            new.writestr(member, from_a_later_release(data) if member.filename == "manifest.json" else data)
    assert "format version 99" in cli("validate", "later.rlpack").err

    with contextlib.closing(sqlite3.connect("server/registry.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "format version 99" in cli("registry", "key", "list", "--data", "server").err

    Path("later.feed.json").write_bytes(from_a_later_release(Path("help.feed.json").read_bytes()))
    assert "format version 99" in str(check("KB-12", article_rules(path="later.feed.json")))

    with pytest.raises(RulewrightError, match="format version 99"):
        desk().restore(from_a_later_release(Path("session.json").read_bytes()))
