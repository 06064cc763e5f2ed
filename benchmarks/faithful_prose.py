"""How often grounding.facts flags model-labelled prose about JSON records: python benchmarks/faithful_prose.py"""

import itertools
import json
import sys
from pathlib import Path

from timing import median_seconds

from rulewright import check, rubric
from rulewright.checks import grounded_facts

CASES = Path(__file__).parent / "cases" / "faithful_prose.jsonl"
RULES = rubric("facts", grounded_facts())


def main() -> None:
    records = [json.loads(line) for line in CASES.read_text(encoding="utf-8").splitlines()]
    batches = dict.fromkeys(record["batch"] for record in records)
    for split, label in itertools.product(batches, ("faithful", "unfaithful")):
        chosen = [record for record in records if record["batch"] == split]
        cases = [(reply, {"source": record["source"]}) for record in chosen for reply in record[label]]
        verdicts = [check(reply, RULES, context=context) for reply, context in cases]
        flagged = sum(not verdict.passed for verdict in verdicts)
        print(f"{split} batch, {label}: {flagged} of {len(cases)} flagged ({flagged / len(cases):.1%})")
        for verdict in verdicts if "--errors" in sys.argv else ():
            if verdict.passed != (label == "faithful"):
                print(f"  {verdict.output[:200]!r}", *(each.message for each in verdict.results[0].findings))
    short = {"source": {"order": "A-1042", "total": 59.9, "eta": "2025-03-11"}}
    seconds = median_seconds(
        lambda: check("Order A-1042 ($59.90) arrives on March 11.", RULES, context=short), calls=50
    )
    print(f"a short reply and tool result: {seconds * 1e6:.0f} µs")


if __name__ == "__main__":
    main()
