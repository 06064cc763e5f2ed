"""Restarts, reloads and faults, each with a server of its own."""

import json
import shutil
import signal
import sqlite3
import time
from contextlib import closing

from tests.llm.mock_server import Failure, MockServer
from tests.serve.conftest import SHOP
from tests.serve.servers import AS_APPROVER, BOTH_TOKENS, error_of, serving
from tests.serve.test_decisions import LOOK_UP, PACK, opened, refund

from rulewright import Approvals


def test_sessions_and_approvals_outlive_a_killed_server(location):
    with serving(SHOP, "--store", location, **BOTH_TOKENS) as first:
        session = opened(first)
        assert refund(first, 30, session=session)["allowed"]
        assert first.settle(refund(first, 70, session=session)["approval"]).is_success
        first.process.kill()
    with serving(SHOP, "--store", location) as second:
        assert refund(second, 70, session=session)["allowed"]
        assert not refund(second, 1, session=session)["allowed"]


def test_a_reload_takes_every_change_or_none(tmp_path, own_home):
    pack = shutil.copytree(SHOP, tmp_path / "shop") / "pack.yaml"
    context = tmp_path / "context.json"
    context.write_text('{"ceiling": 5}')
    with serving(pack.parent, "--context", context, **BOTH_TOKENS) as server:

        def allowed():
            payment = server.ask("calls", name="pay", arguments={"to": "x", "amount": 6})
            return refund(server, 55, history=LOOK_UP)["allowed"], payment["allowed"]

        assert allowed() == (False, False)
        assert not list(own_home.iterdir()), "With a history, nothing is stored."
        session = opened(server)
        assert refund(server, 50, session=session)["allowed"]
        before = server.get("/v1/packs").json()

        pack.write_text(pack.read_text().replace("default: 50", "default: 55"))
        context.write_text('{"ceiling": 6')
        assert error_of(server.post("/v1/reload")) == (403, "auth.approver")
        assert error_of(server.post("/v1/reload", headers=AS_APPROVER)) == (409, "reload.failed")
        assert (allowed(), server.get("/v1/packs").json()) == ((False, False), before)

        context.write_text('{"ceiling": 6}')
        assert server.post("/v1/reload", headers=AS_APPROVER).json() != before
        assert allowed() == (True, True)
        assert refund(server, 51, session=session)["decision"] == "deny"

        pack.write_text("rules: [")
        server.process.send_signal(signal.SIGHUP)
        deadline = time.monotonic() + 30
        while server.log.count("the old ones still apply") < 2:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert allowed() == (True, True)


def test_a_fault_of_the_server_is_never_a_decision(tmp_path):
    store = tmp_path / "sessions.db"
    with serving(SHOP, "--store", store, RULEWRIGHT_MAX_STORE_SECONDS=1) as server:
        call = {"session": opened(server), "name": "get_order", "arguments": {}}
        held = refund(server, 80, session=call["session"])["approval"]
        assert error_of(server.settle(held)) == (403, "auth.approver"), "It has no approver's token."
        with closing(sqlite3.connect(store, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            locked = server.post("/v1/calls", json=call)
            database.execute("INSERT INTO rulewright_events VALUES ('torn', 0, '{\"at\": \"dana@example.com\"}')")
            database.execute("COMMIT")
        assert error_of(locked) == (503, "store.unavailable")
        assert str(tmp_path) not in locked.text
        assert error_of(server.post("/v1/calls", json=call | {"session": "torn"})) == (500, "server.fault")
        assert "ValueError" in server.log and "dana@" not in server.log
        assert server.ask("calls", **call)["allowed"]


def test_a_session_that_left_the_cache_is_read_again():
    with serving(SHOP, RULEWRIGHT_MAX_SESSION_BYTES=10_000) as server:
        session = opened(server)
        assert refund(server, 50, session=session)["allowed"]
        for _ in range(20):
            opened(server)
        assert [refund(server, 50, session=session)["allowed"] for _ in range(2)] == [True, False]


def test_a_slow_judge_holds_up_no_other_request(tmp_path):
    rules = [{"id": "kind", "check": "judge", "with": {"criteria": "It is kind."}}]
    (tmp_path / "pack.yaml").write_text(json.dumps({"name": "acme/judged", "version": "1.0.0", "rules": rules}))

    def ask_meanwhile(_):
        meanwhile.append(server.get("/health", timeout=20).status_code)
        return Failure(400)

    meanwhile = []
    with (
        MockServer(default=ask_meanwhile) as model,
        serving(tmp_path, "--judge-model", "mock", "--judge-base-url", model.url) as server,
    ):
        answer = server.ask("check", output="Hello.")
    assert (set(meanwhile), answer["outcome"], answer["allowed"]) == ({200}, "undecided", False)


def test_shadow_mode_says_what_the_rules_say_and_allows_everything(tmp_path):
    with serving(SHOP, "--shadow", "--log", tmp_path / "log") as server:
        for where in ({"history": LOOK_UP}, {"session": opened(server)}):
            for amount, expected in [(80, "approval"), (800, "deny")]:
                answer = refund(server, amount, **where)
                assert (answer["decision"], answer["allowed"], answer["shadow"]) == (expected, True, True)
        reply = server.ask("check", pack=PACK, output="No.")
        assert (reply["outcome"], reply["allowed"], reply["feedback"]) == ("fail", True, "")
        assert (tmp_path / "log").read_text().count("would deny 'refund'") == 2
        assert Approvals().list() == []
