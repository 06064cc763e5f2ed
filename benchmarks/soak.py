"""64 clients against two replicas of `rulewright serve`, one of which is killed midway.

    python benchmarks/soak.py STORE [--seconds 60]

STORE is a `postgresql://` URL, such as `.ci/postgres` prints, or a SQLite file. The run leaves its sessions there.
Four clients at a time share a session. They race for what is left of its order and for one approval, and try to
refund the order of another session. Exits 1 if a total is overspent, a session sees another's order, an approval is
used twice, an allowed call is not in the store, or the surviving replica fails a request. In a run of a minute or
more, its memory must also grow by less than 2% in the last quarter.
"""

import argparse
import http.client
import itertools
import json
import os
import random
import secrets
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from serve import PACK, started

from rulewright import Checker, load_pack

CLIENTS = 64
IN_A_SESSION = 4
TURNS_IN_A_SESSION = 8
TOTAL = 150
LARGE = 60
MOST_GROWTH = 1.02
APPROVER = secrets.token_urlsafe()
# Large orders and a lower limit fill a replica's cache of sessions early in the run, even on a slow machine.
SESSION_BYTES = 16 << 20
ORDER = {"total": TOTAL, "note": "Leave it at the door. " * 10_000}
NEEDS_APPROVAL = """
  - id: refund.large
    check: expr
    tool: refund
    with: {expr: 'output["amount"] <= 50'}
    on_fail: approval
"""


class Refund(NamedTuple):
    session: str
    order: str
    amount: int
    call_id: str
    approval: str | None


class Run:
    def __init__(self, ports: list[int], seconds: float) -> None:
        self.ports = ports
        self.until = time.monotonic() + seconds
        self.name = secrets.token_hex(4)
        self.turns = [itertools.count() for _ in range(CLIENTS // IN_A_SESSION)]
        self.is_killing = False
        self.paid: list[Refund] = []
        self.answers: list[str] = []
        self.faults: list[str] = []


class Client:
    def __init__(self, run: Run, number: int) -> None:
        self.run = run
        self.group = number // IN_A_SESSION
        self.random = random.Random(number)
        self.connections = [http.client.HTTPConnection("127.0.0.1", port, timeout=60) for port in run.ports]

    def work(self) -> None:
        while time.monotonic() < self.run.until:
            generation, turn = divmod(next(self.run.turns[self.group]), TURNS_IN_A_SESSION)
            session = self.session(self.group, generation)
            if turn == 0:
                self.look_up(session)
            self.refund(session, session, self.random.randint(1, 30))
            self.refund(session, self.session((self.group + 1) % len(self.run.turns), generation), 1)
            if approval := self.refund(session, session, LARGE):
                self.post(f"approvals/{approval}/approve", {})
                self.refund(session, session, LARGE)

    def session(self, group: int, generation: int) -> str:
        """It is also the id of the session's one order."""
        return f"{self.run.name}-{group}-{generation}"

    def look_up(self, session: str) -> None:
        call = self.post("calls", {"session": session, "name": "get_order", "arguments": {"order_id": session}})
        if call.get("allowed"):
            self.post("results", {"session": session, "id": call["call_id"], "value": ORDER})

    def refund(self, session: str, order: str, amount: int) -> str | None:
        """Returns the approval that the call waits for, if any."""
        arguments = {"order_id": order, "amount": amount}
        answer = self.post("calls", {"session": session, "name": "refund", "arguments": arguments})
        if answer.get("allowed"):
            self.run.paid.append(Refund(session, order, amount, answer["call_id"], answer["approval"]))
        return answer["approval"] if answer.get("decision") == "approval" else None

    def post(self, route: str, body: dict[str, Any]) -> dict[str, Any]:
        replica = 1 if self.run.is_killing else self.random.randrange(2)
        connection = self.connections[replica]
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {APPROVER}"}
        try:
            connection.request("POST", f"/v1/{route}", json.dumps(body), headers)
            answer = json.load(connection.getresponse())
        except (OSError, http.client.HTTPException, ValueError) as error:
            connection.close()
            self.run.answers.append("lost")
            if replica == 1 or not self.run.is_killing:
                self.run.faults.append(f"A live replica gave no answer: {error!r}")
            return {}
        if "error" in answer and answer["error"]["code"] != "approval.settled":
            self.run.faults.append(f"A request failed: {answer['error']}")
        self.run.answers.append(answer.get("decision", "other"))
        return answer


def audit(run: Run, pack: Path, store: str) -> list[str]:
    """What the clients were allowed, beside what the store holds, which includes calls whose answers were lost."""
    faults = [f"{each} crossed a session." for each in run.paid if each.order != each.session]
    uses = Counter(each.approval for each in run.paid if each.amount == LARGE)
    faults += [f"The approval {id} was used {count} times." for id, count in uses.items() if count > 1 or not id]
    if not uses:
        faults.append("No approval was used, so the run shows nothing.")
    checker = Checker(load_pack(pack))
    for session in {each.session for each in run.paid}:
        calls = checker.session(session, store=store).trace.tool_calls
        stored = {call.call_id: call.arguments["amount"] for call in calls if call.name == "refund" and not call.denied}
        paid = [each for each in run.paid if each.session == session]
        faults += [f"{each} is not in the store." for each in paid if stored.get(each.call_id) != each.amount]
        if max(sum(stored.values()), sum(each.amount for each in paid)) > TOTAL:
            faults.append(f"The session {session} overspent.")
    return faults


def soak(run: Run, doomed: psutil.Process, survivor: psutil.Process, seconds: float) -> list[float]:
    """Returns the survivor's memory in MiB after each eighth of the run."""
    memory = []
    with ThreadPoolExecutor(CLIENTS) as threads:
        clients = [threads.submit(Client(run, number).work) for number in range(CLIENTS)]
        for eighth in range(1, 9):
            time.sleep(max(0, run.until - seconds * (8 - eighth) / 8 - time.monotonic()))
            memory.append(survivor.memory_info().rss / (1 << 20))
            if eighth == 4:
                run.is_killing = True
                doomed.kill()
        for client in clients:
            client.result()
    return memory


def main(store: str, seconds: float) -> int:
    os.environ["RULEWRIGHT_APPROVER_TOKEN"] = APPROVER
    os.environ["RULEWRIGHT_MAX_SESSION_BYTES"] = str(SESSION_BYTES)
    os.environ.pop("RULEWRIGHT_SERVER_TOKEN", None)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pack.yaml").write_text((PACK / "pack.yaml").read_text() + NEEDS_APPROVAL)
        command = ("-m", "rulewright", "serve", folder, "--port", "0", "--store", store)
        with started(*command) as (doomed, first), started(*command) as (survivor, second):
            run = Run([first, second], seconds)
            memory = soak(run, doomed, survivor, seconds)
        faults = run.faults + audit(run, Path(folder), store)
    if seconds >= 60 and memory[-1] > MOST_GROWTH * memory[-3]:
        faults.append("The memory has not levelled off.")
    print(f"Requests: {len(run.answers):,} {dict(Counter(run.answers))}")
    print(f"Sessions that paid: {len({each.session for each in run.paid}):,}")
    print(f"Approvals used: {sum(each.amount == LARGE for each in run.paid):,}")
    print("The survivor's memory, in MiB:", *(f"{each:.0f}" for each in memory))
    print(*faults[:20] or ["No fault."], sep="\n")
    return bool(faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store")
    parser.add_argument("--seconds", type=float, default=60)
    sys.exit(main(**vars(parser.parse_args())))
