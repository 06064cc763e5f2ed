"""Run the airline pack on tau-bench's recorded conversations.

python benchmarks/tau_bench.py DATA/tau_bench/airline.jsonl [--findings]
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from rulewright import check, load_pack, load_traces

PACK = Path(__file__).with_name("airline")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--findings", action="store_true", help="print every finding")
    arguments = parser.parse_args()
    rewards = {row["id"]: row["reward"] for row in map(json.loads, arguments.log.read_text().splitlines())}
    rules = load_pack(PACK)
    findings, conversations, undecided, outcomes = Counter(), Counter(), Counter(), Counter()
    for trace in load_traces(arguments.log):
        verdict = check(trace.output or "", rules, trace=trace)
        outcomes[verdict.passed, rewards[trace.id] == 1] += 1
        for result in verdict.results:
            undecided[result.rule_id] += result.status in ("abstain", "error")
            conversations[result.rule_id] += result.status == "fail"
            findings[result.rule_id] += len(result.findings) * (result.status == "fail")
            for finding in result.findings if arguments.findings else ():
                print(f"{result.rule_id} {trace.id} {finding.where}: {finding.message}")
    print(f"{'rule':28}findings  conversations  undecided")
    for id in findings:
        print(f"{id:28}{findings[id]:>8}{conversations[id]:>15}{undecided[id]:>11}")
    for passed, name in ((True, "pass the pack"), (False, "break a rule")):
        total = outcomes[passed, True] + outcomes[passed, False]
        print(f"{total} conversations {name}; {outcomes[passed, True]} of them achieved their task")


if __name__ == "__main__":
    main()
