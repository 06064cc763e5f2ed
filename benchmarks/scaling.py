"""Each main job at a usual size and at ten times that: python benchmarks/scaling.py

Time is the median processor time of this process. Memory is the peak of Python's allocations, in a separate call.
"""

import asyncio
import json
import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path

import evals
import text_speed
import workbooks

import rulewright as rw
from rulewright import checks
from rulewright.dialogue import App, ScriptedModel
from rulewright.packs import build_pack, sql_safe
from rulewright.receipts import make_receipt, verify_receipt
from rulewright.sandboxes import SQLiteSandbox


def reply(size, folder):
    rules, text = rw.load_pack("support/reply", max_words=10**6), text_speed.reply(1, size)
    return lambda: rw.verify(lambda request: text, "Answer.", rules)


def far_reading_pattern(size, folder):
    rules = rw.rubric("markup", checks.regex("tags", "<.*>|<", present=False))
    return lambda: rw.check("<" * size, rules).failures


def json_document(size, folder):
    line = {"sku": "ABC-1000", "name": "kettle", "quantity": 1, "price": 19.9}
    text = json.dumps({"status": "paid", "note": "", "lines": [line] * size})
    rules = rw.rubric("order", checks.json_schema("shape", text_speed.ORDER))
    return lambda: rw.check(text, rules)


def stream(size, folder):
    rules, text = rw.load_pack("support/reply", max_words=10**6), text_speed.reply(1, size * 4)
    return lambda: "".join(rw.guard_stream((text[at : at + 4] for at in range(0, len(text), 4)), rules)) == text


def gate(size, folder):
    rules = rw.rubric("order", checks.expr("sum", 'sum(output["lines"]) <= context["limit"]'))
    return lambda: rw.gate({"lines": [19.9] * size}, rules, context={"limit": 10**6})


def query(size, folder):
    seed = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < {size}) INSERT INTO t SELECT i FROM n"
    sandbox, rules = SQLiteSandbox("CREATE TABLE t (id INTEGER)", seed), sql_safe(reference_query="SELECT id FROM t")
    return lambda: rw.check("SELECT id FROM t ORDER BY id DESC", rules, sandbox=sandbox)


def grounding(size, folder):
    source = text_speed.reply(1, size)
    rules, text = rw.rubric("grounded", checks.grounded_facts()), source[: source.index(". ", size // 10) + 1]
    return lambda: rw.check(text, rules, context=source)


def grounded_turns(size, folder):
    steps = []
    for n in range(size):
        steps.append(rw.Step(kind="tool", name="price", result={"id": n, "total": n + 0.5}))
        steps.append(rw.Step(kind="model", text=f"Item {n} costs ${n}.50."))
    rules = rw.rubric("grounded", checks.grounded_facts(scope="turns"))
    return lambda: rw.check(steps[-1].text, rules, trace=rw.Trace(steps=tuple(steps)))


def trajectory(size, folder):
    calls = [rw.Step(kind="tool", name=name, arguments={"id": n}) for n in range(size // 2) for name in ("get", "put")]
    rules = rw.rubric("conduct", checks.preceded_by("read", "put", "get", same="id"), checks.no_loops("loops"))
    return lambda: rw.check("Done.", rules, trace=rw.Trace(steps=tuple(calls)))


def unpaired(size, folder):
    calls = [{"id": f"c{n}", "name": "find", "arguments": {"id": n}} for n in range(size)]
    results = [{"role": "tool", "tool_call_id": f"r{n}", "name": "other", "content": "ok"} for n in range(size)]
    row = {"messages": [{"role": "assistant", "tool_calls": calls}, *results]}
    return lambda: len(next(rw.load_traces([row])).tool_calls) == 2 * size


def unpaired_checked(size, folder):
    turns = [
        {"role": "assistant", "tool_calls": [{"id": f"c{n}", "name": "find", "args": {"id": n}}]} for n in range(size)
    ]
    results = [{"role": "tool", "tool_call_id": f"r{n}", "name": "other", "content": "ok"} for n in range(size)]
    checker = rw.Checker([checks.no_loops("loops"), checks.tool_not_called("safe", "refund")])
    return lambda: checker.trace(turns + results).results


def workbook(size, folder):
    workbooks.write(path := folder / f"{size}.xlsx", size)
    rules = rw.load_pack("office/deliverable")
    return lambda: rw.check(None, rules, artifact=rw.Artifact.from_path(path)).failures


def short_cells(size, folder):
    rules = rw.load_pack("office/deliverable")
    data = workbooks.short_cells(size)
    return lambda: rw.check(None, rules, artifact=rw.Artifact.from_bytes(data, name="flags.csv")).passed


def small_runs(size, folder):
    rules = rw.load_pack("office/deliverable")
    data = workbooks.small_runs(size)
    return lambda: rw.check(None, rules, artifact=rw.Artifact.from_bytes(data, name="runs.docx")).passed


def log(size, folder):
    evals.write_log(path := folder / f"{size}.jsonl", size)
    rules = rw.load_pack("support/reply")
    return lambda: rw.evaluate(path, rules, keep=False, workers=1).total == size


def pack(size, folder):
    rules = [{"id": f"r{n}", "check": "text.forbidden_terms", "with": {"terms": [f"term{n}"]}} for n in range(size)]
    source = {"name": "acme/many", "version": "1.0.0", "rules": rules, "tests": [{"output": "Fine.", "expect": "pass"}]}
    (folder / "pack.yaml").write_text(json.dumps(source))
    return lambda: rw.load_pack(build_pack(folder, out=folder), allow_unsigned=True)


def receipt(size, folder):
    verdict = rw.check(text_speed.reply(1, size), checks.pii_free())
    return lambda: verify_receipt(make_receipt(verdict, include_content=True))


def conversation(size, folder):
    async def talk():
        app = App(ScriptedModel(default="It is on its way."), rules=checks.word_count("short", maximum=9))

        @app.skill
        async def answer(chat):
            await chat.reply()

        session = app.session()
        return all([(await session.send("Where is it?")).error is None for _ in range(size)])

    return lambda: asyncio.run(talk())


JOBS = [
    ("`verify` a reply", 1000, "characters", reply),
    ("Forbid `<.*>\\|<` in a run of `<`", 20_000, "characters", far_reading_pattern),
    ("`check` JSON against a schema", 30, "items", json_document),
    ("`guard_stream`", 500, "chunks", stream),
    ("`gate` with an expression", 20, "amounts", gate),
    ("Compare a query's result", 1000, "rows", query),
    ("Ground a reply in a source ten times as long", 5000, "characters", grounding),
    ("Ground each turn of a conversation", 60, "turns", grounded_turns),
    ("Check a trajectory", 50, "calls", trajectory),
    ("Load unanswered calls and unmatched results", 1000, "of each", unpaired),
    ("Check them, with each call in a turn of its own", 300, "of each", unpaired_checked),
    ("Check a workbook", 200, "rows", workbook),
    ("Check a CSV of short cells", 5000, "rows", short_cells),
    ("Check a Word file of small runs", 5000, "runs", small_runs),
    ("`evaluate` a log", 500, "traces", log),
    ("Build and load a pack", 20, "rules", pack),
    ("Make and verify a receipt with content", 2000, "characters", receipt),
    ("Hold a conversation", 20, "turns", conversation),
]


def measure(work):
    times = []
    for _ in range(6):
        start = time.process_time()
        assert work()
        times.append(time.process_time() - start)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return statistics.median(times[1:]), peak


def main():
    print("| Job | Usual size | Time | At ten times the size: time | and memory |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for title, size, unit, prepare in JOBS:
            (time1, peak1), (time10, peak10) = (measure(prepare(n, Path(folder))) for n in (size, size * 10))
            print(
                f"| {title} | {size:,} {unit} | {time1 * 1e3:.3g} ms | ×{time10 / time1:.1f} | ×{peak10 / peak1:.1f} |"
            )


if __name__ == "__main__":
    main()
