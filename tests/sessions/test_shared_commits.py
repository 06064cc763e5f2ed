"""Threads that queue for a SQLite store share commits, and none of them can tell."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from tests.sessions.shop import opened, policy, refund
from tests.sessions.test_approvals import program

from rulewright import Checker, RulewrightError

THREADS = 8
REFUNDING = f"""
import json, resource, signal
from concurrent.futures import ThreadPoolExecutor

store, fault = sys.argv[1:]
sessions = [opened(f"s{{number}}", store=store, total=1000) for number in range({THREADS})]
if fault == "full disk":
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(store + "-wal") + 100_000,) * 2)

def work(session):
    for turn in range(40):
        try:
            ending = refund(session, 1, str(turn)).decision
        except RulewrightError as error:
            ending = error.code
        os.write(1, json.dumps([session.id, str(turn), ending]).encode() + b"\\n")
        if fault == "kill" and turn == 20:
            os.kill(os.getpid(), signal.SIGKILL)

with ThreadPoolExecutor({THREADS}) as threads:
    list(threads.map(work, sessions))
"""


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_a_call_is_allowed_only_once_it_is_on_the_disk(tmp_path, fault):
    store = str(tmp_path / "store.db")
    told = [json.loads(line) for line in program(REFUNDING, store, fault).communicate()[0].splitlines()]
    sessions = [Checker(policy()).session(f"s{number}", store=store) for number in range(THREADS)]
    stored = {(session.id, call.call_id) for session in sessions for call in session.trace.tool_calls}
    assert {ending for *_, ending in told} == ({"allow"} if fault == "kill" else {"allow", "store.unavailable"})
    for session, id, ending in told:
        assert ((session, id) in stored) == (ending == "allow")


def test_a_decision_that_fails_undoes_its_own_writes_and_no_others(tmp_path):
    def refuse_to_record(decision):
        raise OSError("The log is full.")

    def work(number):
        session = opened(f"s{number}", store=tmp_path / "store.db", total=1000)
        failing = session.checker.session(session.id, store=tmp_path / "store.db", observers=refuse_to_record)
        for _ in range(10):
            session.approvals.approve(refund(session, 80).approval)
            with pytest.raises(RulewrightError, match="The log is full"):
                refund(failing, 80)
            assert refund(session, 80)
        return sum(bool(call.approved) for call in failing.trace.tool_calls)

    with ThreadPoolExecutor(THREADS) as threads:
        assert list(threads.map(work, range(THREADS))) == [10] * THREADS
