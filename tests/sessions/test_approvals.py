import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from tests.sessions.shop import asks_refunds, opened, policy, refund

from rulewright import Approvals, Checker, RulewrightError, rule


def program(code, *arguments):
    prelude = "import os, sys\nfrom rulewright import *\nfrom tests.sessions.shop import *\n"
    command = [sys.executable, "-c", prelude + code, *arguments]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True)


def test_a_held_call_is_approved_from_the_command_line_and_runs_once(cli, own_home):
    session = opened(total=1000)
    assert not list(own_home.iterdir())
    held = refund(session, 80)
    assert (held.decision, bool(held), refund(session, 80).approval) == ("approval", False, held.approval)
    assert held.approval in held.feedback
    assert '"amount": 80' in cli("approvals", "list").out
    assert cli("approvals", "approve", held.approval, "--by", "night shift").code == 0
    allowed = session.call("refund", '{"amount": 80.0, "order_id": "A1"}')
    assert (allowed.decision, allowed.approved_by) == ("allow", "night shift")
    assert refund(session, 80).approval != held.approval
    assert "already used" in cli("approvals", "approve", held.approval).err
    listed = json.loads(cli("approvals", "list", "--all", "--format", "json").out)["approvals"]
    assert [(each["status"], each["by"]) for each in listed] == [("used", "night shift"), ("pending", None)]
    assert all(file.stat().st_mode & 0o077 == 0 for file in own_home.iterdir())


def test_an_approval_is_for_those_arguments_that_session_and_that_policy():
    Approvals().approve(refund(opened(), 80).approval)
    assert not refund(opened(), 81)
    assert not refund(opened("another"), 80)
    assert not refund(opened(limit=49), 80)
    assert refund(opened(), 80)


def test_an_approval_covers_only_the_rules_that_were_shown():
    often = rule("often", "expr", tool="refund", expr="len(calls) < 2", on_fail="approval")
    session = opened("t", often)
    session.approvals.approve(refund(session, 80).approval)
    assert refund(session, 1)
    assert refund(session, 80).held.rules == ("large", "often")


def test_an_approval_never_overrides_a_denial():
    session = opened()
    session.add(asks_refunds(a=80, b=50))
    held = refund(session, 80, "a")
    assert refund(session, 50, "b")
    session.approvals.approve(held.approval)
    assert refund(session, 80, "a").decision == "deny"


def test_a_refusal_reaches_the_agent_and_can_withdraw_an_approval():
    session = opened()
    id = refund(session, 80).approval
    session.approvals.approve(id)
    session.approvals.deny(id, note="Offer a voucher.")
    refused = refund(session, 80)
    assert (refused.decision, "Offer a voucher." in refused.feedback) == ("deny", True)
    with pytest.raises(RulewrightError, match="already denied"):
        session.approvals.approve(id)


def test_an_approval_expires(monkeypatch):
    session = opened(approval_seconds=60)
    approved, waiting = refund(session, 80).approval, refund(session, 70).approval
    session.approvals.approve(approved)
    later = time.time() + 61
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(RulewrightError, match="expired"):
        session.approvals.approve(waiting)
    assert refund(session, 80).approval not in (approved, None)


def test_outside_a_session_a_held_call_has_no_id():
    decision = Checker(policy()).call("refund", {"order_id": "A1", "amount": 80}, opened().trace)
    assert (decision.decision, decision.approval) == ("approval", None)


def test_the_approver_sees_everything_and_nothing_is_hidden_in_it(cli):
    opened().call("refund", {"order_id": "A1", "amount": 80, "to": "kim@example.com", "memo": "a\u200b\u202e\x1b[2K"})
    shown = cli("approvals", "list").out
    assert "kim@example.com" in shown
    assert r"a\u200b\u202e\u001b[2K" in shown


def test_listing_writes_nothing_and_an_unknown_id_is_an_error(cli, own_home):
    assert cli("approvals", "list").code == 0
    assert cli("approvals", "approve", "ap-0").code == 2
    assert not list(own_home.iterdir())


def test_processes_that_race_use_an_approval_once_and_keep_to_the_total(location):
    session = opened(store=location, total=200)
    session.approvals.approve(refund(session, 80).approval)
    code = """session = Checker(policy()).session("ticket", store=sys.argv[1])
print([amount for amount in [80] + [7] * 12 if refund(session, amount)])"""
    paid = [amount for each in [program(code, location) for _ in range(3)] for amount in json.load(each.stdout)]
    assert (paid.count(80), paid.count(7)) == (1, 17)


def test_threads_with_sessions_of_their_own_use_an_approval_once():
    sessions = [opened() for _ in range(8)]
    Approvals().approve(refund(sessions[0], 80).approval)
    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(lambda session: refund(session, 80), sessions))) == 1


def test_a_kill_during_a_decision_neither_spends_nor_loses_the_approval(location):
    session = opened(store=location)
    session.approvals.approve(refund(session, 80).approval)
    code = """die = lambda decision: os.kill(os.getpid(), 9)
session = Checker(policy()).session("ticket", store=sys.argv[1], observers=die)
refund(session, 80)"""
    assert program(code, location).wait() == -signal.SIGKILL
    assert [refund(session, 80).decision for _ in range(2)] == ["allow", "deny"]


def test_kills_at_any_moment_lose_no_approval_that_was_confirmed_and_double_none(tmp_path):
    code = """store = sys.argv[1]
for number in range(int(sys.argv[2]), 10**6):
    session = opened(f"s{number}", store=store)
    id = refund(session, 80).approval
    session.approvals.approve(id)
    print(id, flush=True)
    refund(session, 80)"""
    store = str(tmp_path / "store.db")
    for round in range(3):
        child = program(code, store, str(round * 10_000))
        confirmed = [child.stdout.readline().strip() for _ in range(2)]
        time.sleep(0.003 * round)
        os.kill(child.pid, signal.SIGKILL)
        for id in [*confirmed, *child.communicate()[0].split()]:
            session = Checker(policy()).session(Approvals(store).get(id).session, store=store)
            refund(session, 80)
            assert sum(bool(step.approved) for step in session.trace.tool_calls) == 1


def test_a_store_that_is_locked_damaged_newer_or_full_allows_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_MAX_STORE_SECONDS", "1")
    session = opened(store=tmp_path / "store.db")
    other = sqlite3.connect(tmp_path / "store.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    with pytest.raises(RulewrightError, match="locked"):
        refund(session, 50)
    other.execute("ROLLBACK")
    assert [bool(refund(session, 50)) for _ in range(3)] == [True, True, False]

    other.execute("UPDATE rulewright_format SET version = 99")
    other.execute("VACUUM INTO ?", [str(tmp_path / "newer.db")])
    (tmp_path / "damaged.db").write_text("Not a database. " * 20)
    for name, words in [("newer.db", "Upgrade"), ("damaged.db", "not a database"), ("damaged.db/x", "cannot be used")]:
        with pytest.raises(RulewrightError, match=words):
            opened(store=tmp_path / name)

    code = """import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
session = opened(store=sys.argv[1])
resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))
try:
    refund(session, 1)
except RulewrightError as error:
    print(error.code)"""
    assert program(code, str(tmp_path / "full.db")).communicate()[0] == "store.unavailable\n"


def test_a_server_that_is_down_is_named_without_its_password():
    import socket

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(RulewrightError, match="cannot be used") as raised:
            opened(store=f"postgresql://shop:hunter22@127.0.0.1:{unused.getsockname()[1]}/shop")
    assert "hunter22" not in str(raised.value)


def test_the_example_pays_once(capfd):
    from rulewright.examples import refund_policy

    refund_policy.main()
    assert "Payments: [80]" in capfd.readouterr().out
