import asyncio
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.receipts.forging import resealed, whitewashed

from rulewright import (
    AgentResponse,
    Artifact,
    Budget,
    Feed,
    JudgeConfig,
    RulewrightError,
    Step,
    Trace,
    averify,
    check,
    guard_stream,
    load_pack,
    rubric,
    rule,
    verify,
)
from rulewright.checks import expr, forbidden_terms, word_count
from rulewright.feeds import sign_feed
from rulewright.packs import RefundOrder, RefundPolicy, check_refund, sql_safe
from rulewright.receipts import make_receipt, read_content, replay_receipt, save_content
from rulewright.sandboxes import SQLiteSandbox

SHORT = rubric("short", word_count("length", maximum=5))


def content_of(verdict):
    return {"output": verdict.output, "input": verdict.subject.input, "context": verdict.subject.context}


def test_a_receipt_replays_in_another_process_with_an_empty_home(cli, tmp_path, pack, keys):
    (tmp_path / "reply.txt").write_text("A refund is guaranteed.\n")
    (tmp_path / "order.json").write_text('{"paid": 19.999999999999999999}')
    shared = ["--param", "max_words=3", "--context", "order.json", "--input", "Refund?"]
    assert cli("build", pack, "--key", keys.pem).code == 0
    assert cli("check", pack, "reply.txt", *shared, "--receipt", "r.json", "--key", keys.pem).code == 1
    auditor = tmp_path / "auditor"
    (auditor / "home").mkdir(parents=True)
    for each in ("r.json", "reply.txt", "order.json", "dist/acme-returns.rlpack", keys.pub):
        shutil.copy(each, auditor)
    env = {name: value for name, value in os.environ.items() if not name.startswith(("RULEWRIGHT_", "XDG_"))}

    def run(*args):
        command = [sys.executable, "-c", "from rulewright.cli.main import main; main()", *args]
        return subprocess.run(command, cwd=auditor, env=env | {"HOME": str(auditor / "home")}, capture_output=True)

    replay = ["receipt", "replay", "r.json", "--pack", "acme-returns.rlpack", "--output", "reply.txt", *shared]
    assert run(*replay).returncode == 2, "the pack's signer is not trusted yet"
    assert run("trust", "add", "acme", "ours.pub").returncode == 0
    done = run(*replay, "--key", "ours.pub")
    assert done.returncode == 0 and b"3 rules of 3 ran again" in done.stdout, done


def test_check_keeps_content_in_the_receipt_or_beside_it(cli, tmp_path):
    args = ["check", "support/reply", "--param", "min_words=1"]
    cli(*args, "--receipt", "log.jsonl", "--include-content", input="The timeline is a day.")
    cli(*args, "--receipt", "log.jsonl", "--include-content", input="No.")
    assert "2 receipts: 2 confirmed." in cli("receipt", "replay", "log.jsonl").out
    cli(*args, "--receipt", "r.json", "--save-content", "c.json", input="No.")
    assert cli("receipt", "replay", "r.json", "--content", "c.json").code == 0
    lacking = cli("receipt", "replay", "r.json", "--param", "min_words=1")
    assert lacking.code == 1 and "output: not given. Pass --output" in lacking.out
    (tmp_path / "r.json").write_text((tmp_path / "r.json").read_text().replace('"fail"', '"pass"'))
    assert cli("receipt", "replay", "r.json", "--content", "c.json").code == 3


def test_a_checked_file_replays_without_an_output(cli, tmp_path, pack):
    (tmp_path / "report.csv").write_text("note\nguaranteed\n")
    assert cli("check", pack, "report.csv", "--receipt", "r.json").code == 1
    assert cli("receipt", "replay", "r.json", "--pack", pack, "--artifact", "report.csv").code == 0


def test_check_refuses_receipt_options_that_would_lose_something(cli, tmp_path, keys):
    (tmp_path / "reply.txt").write_text("Hello.")
    assert cli("check", "support/reply", "reply.txt", "--receipt", "reply.txt").code == 2
    assert (tmp_path / "reply.txt").read_text() == "Hello."
    assert cli("check", "support/reply", "reply.txt", "--key", keys.pem).code == 2


def test_a_signed_but_untrue_receipt_is_caught(failed, keys, pack):
    honest = make_receipt(failed, key=keys.pem)
    assert replay_receipt(honest, pack, key=keys.pub, **content_of(failed)).replayed == ("length", "promises", "tone")
    document = honest.to_dict()
    length, promises, tone = document["results"]
    moved = promises | {"findings": [{"label": None, "span": [0, 1]}]}
    cut = promises | {"status": "skip", "findings": [{"label": "blocked", "span": None}]}

    def lie(outcome, *results):
        return resealed(document | {"outcome": outcome, "results": list(results)}, keys.signing)

    for forged, words in [
        (whitewashed(honest, keys.signing), 'says "pass", and the replay gives "fail"'),
        (lie("pass", length, tone), "leaves this rule out"),
        (lie("pass", length, promises | {"severity": "warning"}, tone), 'severity is "error"'),
        (lie("pass", length, cut, tone), 'says "skip"'),
        (lie("fail", length, moved, tone), "spans"),
        (lie("fail", length, promises, tone, length | {"rule_id": "audit"}), "no such rule"),
    ]:
        replay = replay_receipt(forged, pack, key=keys.pub, **content_of(failed))
        assert replay.verification and replay.status == "differs" and words in replay.differences[0]


@pytest.mark.parametrize("part", ["output", "input", "context"])
def test_other_or_missing_content_is_never_confirmed(failed, part):
    receipt, content = make_receipt(failed), content_of(failed)
    other = replay_receipt(receipt, failed.rubric, **content | {part: f"{content[part]} "})
    assert other.status == "differs" and other.differences[0].startswith(part)
    lacking = replay_receipt(receipt, failed.rubric, **content | {part: None})
    assert (lacking.status, lacking.missing, bool(lacking)) == ("incomplete", (part,), False)


def test_another_pack_or_other_parameters_differ(failed, pack):
    receipt = make_receipt(failed)
    assert "params" in replay_receipt(receipt, load_pack(pack, max_words=99), **content_of(failed)).differences[0]
    (pack / "pack.yaml").write_text((pack / "pack.yaml").read_text().replace("whatever]", "anyway]"))
    assert "pack" in replay_receipt(receipt, pack, **content_of(failed)).differences[0]
    looser = rubric("short", word_count("length", maximum=6))
    assert "not set up as" in replay_receipt(make_receipt(check("Hi", SHORT)), looser, output="Hi").differences[0]


def test_a_receipt_can_neither_choose_a_path_nor_grant_code(failed, pack):
    document = make_receipt(failed).to_dict()
    with pytest.raises(RulewrightError, match="pack's name"):
        replay_receipt(resealed(document | {"pack": document["pack"] | {"name": str(pack)}}))
    (pack / "pack.yaml").write_text((pack / "pack.yaml").read_text() + "plugins: [native.py]\n")
    (pack / "native.py").write_text("")
    receipt = make_receipt(check("Hi", load_pack(pack, allow_code=True)))
    with pytest.raises(RulewrightError, match=r"allow.code"):
        replay_receipt(receipt, pack, output="Hi", content={"params": {"allow_code": True}})
    assert replay_receipt(receipt, pack, output="Hi", allow_code=True)


def test_judges_and_functions_are_listed_and_not_run():
    calls = []
    function = rule("custom", lambda subject: not calls.append(1))
    rules = rubric(
        "mixed",
        *SHORT.rules,
        function,
        word_count("later", maximum=9, after=["custom"]),
        rule("kind", "judge", criteria="It is kind."),
    )
    receipt = make_receipt(check("Hi", rules, judge=JudgeConfig(provider="fixed", options={"kind": True})))
    replay = replay_receipt(receipt, rules, output="Hi")
    assert replay and replay.replayed == ("length",) and set(replay.not_replayable) == {"custom", "later", "kind"}
    assert calls == [1]
    assert replay_receipt(make_receipt(check("Hi", function)), function, output="Hi").status == "incomplete"


def test_a_model_is_never_loaded():
    rules = load_pack("reasoning/coherence", nli=True)
    replay = replay_receipt(make_receipt(check("Hi", rules), include_content=True))
    assert replay.not_replayable == {"coherence.contradiction": "an NLI model decides it"}


def test_runs_that_ended_early_replay_as_far_as_they_can():
    truncated = verify(lambda _: AgentResponse("Half a", truncated=True), "Go", SHORT, budget=Budget(1))
    replay = replay_receipt(make_receipt(truncated, include_content=True), SHORT)
    assert replay and list(replay.not_replayable) == ["output.truncated"]

    async def never(_):
        await asyncio.Event().wait()

    receipt = make_receipt(asyncio.run(averify(never, "Go", SHORT, budget=Budget(max_seconds=0.01))))
    assert (receipt.outcome, receipt.run.attempts, receipt.digests.output) == ("undecided", 0, None)
    assert replay_receipt(receipt, SHORT, input="Go").status == "incomplete"


def test_a_cut_stream_replays_the_rule_that_cut_it():
    rules = rubric("stream", forbidden_terms("ban", ["secret"]), word_count("length", minimum=1))
    stream = guard_stream(iter(["The secret ", "is out. " * 200, "More."]), rules)
    list(stream)
    replay = replay_receipt(make_receipt(stream.verdict, include_content=True), rules)
    assert replay and (replay.replayed, list(replay.not_replayable)) == (("ban",), ["length"])


def test_the_rules_see_the_receipts_clock_and_the_contents_types():
    then = datetime(2020, 3, 10, 23, 30, tzinfo=timezone(timedelta(hours=-5)))
    rules = rubric("typed", expr("due", 'context["due"] > now and context["paid"] * 3 == 0.3'))
    verdict = check("Hi", rules, context={"due": datetime(2020, 4, 1, tzinfo=UTC), "paid": Decimal("0.1")}, now=then)
    receipt = make_receipt(verdict, include_content=True)
    assert verdict.passed and receipt.clock == "2020-03-10T23:30:00-05:00" and replay_receipt(receipt, rules)


def test_a_refund_decision_replays_from_its_receipt_alone():
    now = datetime(2026, 3, 10, tzinfo=UTC)
    order = RefundOrder("A1", "S1", 1000, 0, now - timedelta(days=9))
    decision = check_refund({"order_id": "A1"}, policy=RefundPolicy(30, 500, 2000, ["damaged"]), order=order, now=now)
    assert replay_receipt(make_receipt(decision, include_content=True))


LEAVES = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.decimals(allow_nan=False),
    st.text(st.characters(), max_size=4),
    st.sampled_from(["$decimal", "\ud800", b"\xff", date(2026, 1, 2), time(3, 4), timedelta(1, 2, 3), 10**30]),
)
KEYS = st.sampled_from(["a", "$map", "$opaque", "😀", "\ud800", 1, (1, "b"), date(2026, 1, 2), frozenset([1])])
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner) | st.sets(KEYS), max_leaves=8
)


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(VALUES)
def test_any_data_survives_the_trip_through_a_receipt(value):
    text = json.dumps(make_receipt(check("Hi", SHORT, context={"value": value}), include_content=True).to_dict())
    assert replay_receipt(json.loads(text), SHORT)


def test_values_that_rules_tell_apart_have_different_digests():
    receipt = make_receipt(check("Hi", SHORT, context={"paid": Decimal("5")}))
    for other in ("5", 5, {"$decimal": "5"}, [Decimal("5")]):
        assert replay_receipt(receipt, SHORT, output="Hi", context={"paid": other}).status == "differs"


def test_an_object_that_is_not_data_cannot_be_confirmed():
    context = {"connection": object()}
    receipt = make_receipt(check("Hi", SHORT, context=context), include_content=True)
    assert replay_receipt(receipt, SHORT).missing == replay_receipt(receipt, SHORT, context=context).missing
    assert replay_receipt(receipt, SHORT).missing == ("context",)


def test_a_database_is_confirmed_by_its_digest():
    ddl, rules = "CREATE TABLE t (x INT)", sql_safe()
    with SQLiteSandbox(ddl, "INSERT INTO t VALUES (1)") as ours, SQLiteSandbox(ddl) as other:
        receipt = make_receipt(check("SELECT x FROM t", rules, sandbox=ours), include_content=True)
        assert receipt.passed and replay_receipt(receipt, sandbox=ours)
        assert replay_receipt(receipt, sandbox=other).status == "differs"
    assert replay_receipt(receipt).missing == ("sandbox",)


def test_artifacts_are_confirmed_by_their_bytes():
    rules = forbidden_terms("ban", ["secret"])
    file = Artifact.from_bytes(b"a,b\nsecret,2\n", name="report.csv")
    receipt = make_receipt(check("Attached.", rules, artifact=file), include_content=True)
    assert not receipt.passed and replay_receipt(receipt, rules, artifact=replace(file, name="copy.bin"))
    assert replay_receipt(receipt, rules, artifact=Artifact.from_bytes(b"a,b\n", name=file.name)).status == "differs"
    assert replay_receipt(receipt, rules).missing == ("artifacts",)


def test_feeds_replay_from_their_snapshot_and_are_never_fetched(tmp_path, keys):
    source = tmp_path / "rates.json"
    source.write_bytes(sign_feed({"EUR": 1.1}, id="rates", key=keys.pem))
    feed = Feed("rates", path=source, key=keys.pub)
    rules = rubric("fx", expr("rate", 'output["rate"] == references["rates"]["EUR"]'), references=[feed])
    verdict = check({"rate": 1.1}, rules)
    receipt = make_receipt(verdict)
    save_content(verdict, tmp_path / "content.json")
    assert replay_receipt(receipt, rules, output={"rate": 1.1}).missing == ("feeds",)
    source.unlink()
    content = read_content(tmp_path / "content.json")
    assert receipt.passed and replay_receipt(receipt, rules, content=content)
    content["feeds"]["rates"]["content"] = '{"EUR": 1.2}'
    assert replay_receipt(receipt, rules, content=content).status == "differs"


def test_a_trace_with_no_reply_cannot_be_passed_off(keys):
    trace = Trace(input="Go", steps=(Step(kind="tool", name="pay", arguments={"sum": Decimal("1.50")}, start=1.5),))
    receipt = make_receipt(trace, SHORT, include_content=True)
    assert not receipt.passed and replay_receipt(receipt, SHORT)
    assert "no reply" in replay_receipt(whitewashed(receipt, keys.signing), SHORT).differences[0]


@pytest.mark.parametrize("swap", [{"output": "Fine."}, {"input": "Another question"}, {"trace": None}])
def test_a_receipt_cannot_pair_a_trace_with_another_reply_or_question(keys, swap):
    trace = Trace(input="Go", output="Fine." if "input" in swap else "This one is far too long to pass.")
    told = {"output": "Fine.", "input": "Go", "trace": trace} | swap
    document = make_receipt(check(rules=SHORT, **told), include_content=True).to_dict()
    replay = replay_receipt(resealed(document | {"kind": "trace"}, keys.signing), SHORT, key=keys.pub)
    assert replay.status == "differs" and replay.differences[0].startswith(next(iter(swap)))
