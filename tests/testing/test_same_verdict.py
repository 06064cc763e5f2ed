import json
from random import Random

from rulewright import load_pack
from rulewright.testing import MockToolkit
from rulewright.traces import flush

ASSERTIONS = {
    "tool_was_called": (["a"], "trajectory.tool_called", {"tool": "a"}),
    "tool_not_called": (["b"], "trajectory.tool_not_called", {"tool": "b"}),
    "tool_called_with": (["a", {"n": 1}], "trajectory.tool_called", {"tool": "a", "arguments": {"n": 1}}),
    "tool_called_before": (["a", "b"], "trajectory.tool_order", {"tools": ["a", "b"]}),
    "tool_call_count": (["a", 2], "trajectory.tool_call_count", {"tool": "a", "minimum": 2, "maximum": 2}),
    "output_contains": (["R-7."], "text.regex", {"pattern": r"R-7\."}),
    "output_matches": ([r"\d"], "text.regex", {"pattern": r"\d"}),
}


def test_each_assertion_gives_the_verdict_of_eval(cli, tmp_path, monkeypatch):
    random = Random(1)

    def agent(text, tools):
        for _ in range(random.randrange(5)):
            tools[random.choice("ab")]({"n": random.choice([1, 1.0, "1", True, 2])})
        return random.choice(["It is R-7.", "It is R-7!", "No.", "", None, {"id": "R-7."}])

    monkeypatch.setenv("RULEWRIGHT_TRACE_FILE", str(tmp_path / "log.jsonl"))
    runs = [MockToolkit().mock("a").mock("b").run_callable(agent, "Go") for _ in range(60)]
    flush()
    rules = [{"id": id, "check": kind, "with": params} for id, (_, kind, params) in ASSERTIONS.items()]
    (tmp_path / "pack.yaml").write_text(json.dumps({"name": "acme/same", "version": "1.0.0", "rules": rules}))
    cli("eval", "./", "log.jsonl", "--out", "results.jsonl", "--workers", 1)

    rows = [json.loads(line) for line in (tmp_path / "results.jsonl").read_text().splitlines()]
    pack, seen = load_pack(tmp_path), set()
    for run, row in zip(runs, rows, strict=True):
        statuses = {each["rule_id"]: each["status"] for each in row["results"]}
        assert statuses == {id: "pass" if getattr(run, id)(*given[0]) else "fail" for id, given in ASSERTIONS.items()}
        assert run.check(pack).passed == row["passed"]
        seen |= statuses.items()
    assert len(seen) == 2 * len(ASSERTIONS)
