"""How many sentences with personal data pii_free() finds, and how many others it flags.

usage: python benchmarks/pii.py DATA/pii/sentences.jsonl [--show]
"""

import json
import sys
from collections import Counter
from pathlib import Path

from rulewright import check, rubric
from rulewright.checks import pii_free

TYPES = {"CREDIT_CARD", "EMAIL_ADDRESS", "PHONE_NUMBER", "IBAN_CODE", "US_SSN"}


def main(path, show):
    rules, counts = rubric("pii", pii_free()), Counter()
    for line in Path(path).read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        holds, flagged = any(span["type"] in TYPES for span in row["spans"]), not check(row["text"], rules).passed
        counts[holds, flagged] += 1
        if show and holds != flagged:
            print("missed:" if holds else "false alarm:", repr(row["text"]))
    for title, holds in (("Found", True), ("False alarms", False)):
        total = counts[holds, True] + counts[holds, False]
        print(f"{title}: {counts[holds, True]} of {total} ({counts[holds, True] / total:.1%})")


if __name__ == "__main__":
    main(sys.argv[1], "--show" in sys.argv)
