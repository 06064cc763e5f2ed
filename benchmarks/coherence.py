"""Precision and recall of reasoning/coherence on model-labelled cases: python benchmarks/coherence.py [--nli]"""

import argparse
import json
from pathlib import Path

from rulewright import check, load_pack

CASES = Path(__file__).parent / "cases" / "coherence.jsonl"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nli", action="store_true", help="find contradictions with the NLI model")
    parser.add_argument("--errors", action="store_true", help="list the mistakes on the tuning half")
    arguments = parser.parse_args()
    pack = load_pack("reasoning/coherence", nli=arguments.nli)
    cases = [json.loads(line) for line in CASES.read_text(encoding="utf-8").splitlines()]
    for split in ("tuning", "held_out"):
        chosen = [case for case in cases if case["split"] == split]
        verdicts = [check(case["output"], pack, context=case["context"], input=case["input"]) for case in chosen]
        if broken := [result for verdict in verdicts for result in verdict.results if result.status == "error"]:
            raise SystemExit(str(broken[0].findings[0]))
        print(f"{split}: {len(chosen)} cases")
        for number, rule in enumerate(pack.rules):
            name = rule.id.removeprefix("coherence.")
            flagged = {at for at, verdict in enumerate(verdicts) if verdict.results[number].status == "fail"}
            wanted = {at for at, case in enumerate(chosen) if name in case["fails"]}
            right = len(flagged & wanted)
            print(
                f"  {name:20} precision {right}/{len(flagged)} ({right / max(len(flagged), 1):.0%})"
                f"  recall {right}/{len(wanted)} ({right / len(wanted):.0%})"
            )
            for at in sorted(flagged ^ wanted) if arguments.errors and split == "tuning" else ():
                print(f"    {'missed' if at in wanted else 'false'}: {chosen[at]['context']} | {chosen[at]['output']}")


if __name__ == "__main__":
    main()
