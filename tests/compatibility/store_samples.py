"""Write a file of each stored format with this release: python -m tests.compatibility.store_samples

The folder is named after the release and never changes afterwards, so later releases prove that they open it.
"""

import asyncio
import contextlib
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path

import yaml
from tests.packs.sources import write_pack
from tests.registry.world import file_server, hosted_index

from rulewright import Checker, Feed, check, rubric, trace, trace_tool
from rulewright.checks import expr, feed_contains
from rulewright.dialogue import App, ScriptedModel, State, States
from rulewright.feeds import sign_feed
from rulewright.receipts import ReceiptChain
from rulewright.traces import flush
from rulewright.traces._readers.native import to_line

STORED = Path(__file__).with_name("stored")
PACK = """
format_version: 1
name: acme/returns
version: 1.0.0
description: Replies of the returns desk.
params:
  max_words: {type: integer, default: 8}
extends: [privacy/no-leaks]
checks:
  acme.rma_number: rma_number.py
rules:
  - {id: length, check: text.word_count, with: {maximum: {param: max_words}}}
  - {id: rma, check: acme.rma_number}
  - {id: polite, check: expr, with: {expr: '"!" not in text'}}
tests:
  - {output: RMA-1042 is booked., expect: pass}
  - {output: Booked!, fails: [rma, polite]}
"""
RMA_NUMBER = """
def check(subject, params):
    return [] if "RMA-" in subject["text"] else [{"message": "There is no RMA number."}]
"""
NATIVE_PACK = """
name: acme/native
version: 1.0.0
plugins: [plugin.py]
rules:
  - {id: length, check: text.word_count, with: {maximum: 8}}
tests:
  - {output: Booked., expect: pass}
"""


@dataclass
class Account:
    refunded: Decimal = Decimal(0)


def desk():
    states = States(State("start", to="billing"), State("billing"))
    app = App(ScriptedModel(default="I have refunded it."), data=Account, states=states)

    @app.skill
    async def refund(chat):
        chat.goto("billing")
        chat.data.refunded += Decimal("19.90")
        await chat.reply()
        await chat.ask("Anything else?")

    return app


def article_rules(**source):
    feed = Feed("help", key="acme.pub", max_age="36500d", **source)
    return rubric("help", feed_contains("known", "help", "articles"), references=[feed])


def run(*arguments, ok=(0,)):
    done = subprocess.run([sys.executable, "-m", "rulewright", *arguments], capture_output=True, text=True)
    assert done.returncode in ok, done.stderr
    return done.stdout


def publish(key):
    write_pack(Path("source"), PACK, {"rma_number.py": RMA_NUMBER})
    native = write_pack(key.parent / "native", NATIVE_PACK, {"plugin.py": ""})
    for folder, name in (("source", "returns"), (native, "native")):
        run("build", folder, "--key", key, "--out", "archives")
        run("push", f"archives/acme-{name}.rlpack", "--key", key, "--tag", "stable", "--registry", "registry")


def pull():
    run("trust", "add", "acme", "acme.pub")
    with file_server("registry") as url:
        run("pull", "acme/returns@stable", "--registry", url)
        run("pull", "acme/native@^1", "--allow-code", "--registry", url)


def host(key):
    data = key.parent / "server"
    with hosted_index(data) as server:
        os.environ["RULEWRIGHT_API_KEY"] = api_key = server.key_for("publisher", member_of="acme")
        run("push", "archives/acme-returns.rlpack", "--key", key, "--tag", "stable", "--registry", server.url)
    shutil.copytree(data / "v1", "server/v1")
    with contextlib.closing(sqlite3.connect(data / "registry.sqlite")) as database:
        database.execute("VACUUM INTO 'server/registry.sqlite'")
    Path("sample-api-key.txt").write_text(api_key)  # It opens this sample and nothing else.


def record(key):
    @trace_tool
    def book(order):
        return {"rma": f"RMA-{order}"}

    for order, reply in ((1042, "RMA-1042 is booked."), (1043, "Booked!")):

        @trace(file="traces.jsonl", id=f"order-{order}")
        def agent(message, order=order, reply=reply):
            book(order)
            return reply

        agent("Take my kettle back.")
    assert flush()
    run("eval", "acme/returns", "traces.jsonl", "--out", "results.jsonl", ok=(1,))
    Path("reply.txt").write_text("Booked!")
    run(
        "check",
        "acme/returns",
        "reply.txt",
        "--receipt",
        "receipt.json",
        "--save-content",
        "content.json",
        "--key",
        key,
        ok=(1,),
    )


def refunds():
    return Checker(
        [
            expr("total", 'output["amount"] + sum(c["arguments"]["amount"] for c in calls) <= 100', tool="refund"),
            expr("large", 'output["amount"] <= 50', tool="refund", on_fail="approval"),
        ]
    )


def decide(key):
    chain = ReceiptChain("decisions.jsonl", key=key)
    session = refunds().session("ticket-7", store="sessions.db", approval_seconds=9e8, observers=chain)
    session.add({"role": "user", "content": "Refund me."})
    session.result(session.call("refund", {"amount": 30}).call_id, "paid")
    session.approvals.approve(session.call("refund", {"amount": 60}).approval, by="supervisor")
    session.approvals.store.close()
    Path("decisions.jsonl.lock").unlink(missing_ok=True)
    Path("gated-trace.jsonl").write_bytes(to_line(session.trace))


def waive():
    report = Path("results.jsonl").read_text()
    entries = [
        {"finding": id, "reason": "Reviewed.", "expires": "2999-01-01"} for id in re.findall(r"f-\w{12}", report)
    ]
    Path("waivers.yaml").write_text(yaml.safe_dump({"rulewright_waivers": 1, "waivers": entries}))


def feed(key):
    Path("help.feed.json").write_bytes(sign_feed({"articles": ["KB-12"]}, id="help", version=7, key=key))
    assert check("KB-12", article_rules(path="help.feed.json", last_known_good="36500d"))


async def converse():
    session = desk().session("visitor-1")
    await session.send("I was charged twice.")
    Path("session.json").write_text(session.save())
    await session.close()


if __name__ == "__main__":
    (folder := STORED / version("rulewright")).mkdir(parents=True)
    with contextlib.chdir(folder), tempfile.TemporaryDirectory() as scratch:
        os.environ["RULEWRIGHT_HOME"] = scratch  # The publisher's, which would hold a path of this machine.
        run("key", "new", "--out", key := Path(scratch, "acme.pem"))
        shutil.copy(key.with_suffix(".pub"), ".")
        publish(key)
        host(key)
        os.environ["RULEWRIGHT_HOME"] = "home"
        pull()
        record(key)
        decide(key)
        waive()
        feed(key)
        asyncio.run(converse())
        shutil.rmtree("home/locks")
