"""Misses and false alarms of the detectors on model-labelled cases: python benchmarks/detectors.py [--errors]"""

import argparse
import json
import random
import re
import string
from pathlib import Path

from rulewright import Artifact, check, checks, rubric

CASES = Path(__file__).parent / "cases" / "detectors.jsonl"
CONSTRUCTORS = {
    "text.secret_free": checks.secret_free,
    "text.pii_free": checks.pii_free,
    "text.url_hosts": checks.url_hosts,
    "text.forbidden_terms": checks.forbidden_terms,
    "grounding.facts": checks.grounded_facts,
    "media.table_totals": checks.table_totals,
}
ALPHABETS = {
    "alnum": string.ascii_letters + string.digits,
    "upper": string.ascii_uppercase + "234567",
    "hex": "0123456789abcdef",
    "digits": string.digits,
}


def text_of(case: dict) -> str:
    """Fill each slot such as «hex 32» with random characters, so that the file holds nothing like a live key."""
    draw = random.Random(case["id"])
    return re.sub(
        r"«(\w+) (\d+)»", lambda slot: "".join(draw.choices(ALPHABETS[slot[1]], k=int(slot[2]))), case["text"]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--errors", action="store_true", help="list the mistakes")
    arguments = parser.parse_args()
    groups: dict[str, list[tuple[bool, bool]]] = {}
    for line in CASES.read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        rules = rubric("detectors", CONSTRUCTORS[case["check"]]("rule", **case["with"]))
        table = Artifact.from_bytes(case["csv"].encode(), name="table.csv") if "csv" in case else None
        verdict = check(text_of(case), rules, context=case.get("context"), artifact=table)
        # An undecided case is a mistake on either side.
        correct = verdict.outcome == ("pass" if case["right"] else "fail")
        for group in (case["group"], "all"):
            groups.setdefault(group, []).append((case["right"], correct))
        if arguments.errors and not correct:
            print(case["id"], verdict.outcome, repr(case.get("csv") or text_of(case)))
            for finding in verdict.results[0].findings:
                print("   ", finding.message)
    groups["all"] = groups.pop("all")
    for group, marks in groups.items():
        caught = [correct for right, correct in marks if not right]
        alarms = [not correct for right, correct in marks if right]
        print(f"{group:24} caught {sum(caught)} of {len(caught)}, false alarms {sum(alarms)} of {len(alarms)}")


if __name__ == "__main__":
    main()
