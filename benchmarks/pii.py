"""How many sentences with personal data pii_free() finds, and how many others it flags.

usage: python benchmarks/pii.py DATA/pii/sentences.jsonl [--show] [--ner [MODEL]] [--every N] [--types TYPE ...]
"""

import argparse
import json
import time
from pathlib import Path

from rulewright import check, rubric
from rulewright.checks import pii_free
from rulewright.checks._pii.detection import DEFAULT_MODEL

FORMATTED = {"CREDIT_CARD", "EMAIL_ADDRESS", "PHONE_NUMBER", "IBAN_CODE", "US_SSN"}
FREE_TEXT = {"name": {"PERSON"}, "address": {"STREET_ADDRESS"}}


def report(title, rows, flags, types, show):
    outcomes = {True: [], False: []}
    for row, flagged in zip(rows, flags, strict=True):
        holds = any(span["type"] in types for span in row["spans"])
        outcomes[holds].append(flagged)
        if show and holds != flagged:
            print("missed:" if holds else "false alarm:", repr(row["text"]))
    for what, holds in (("found", True), ("false alarms", False)):
        flagged = outcomes[holds]
        print(f"{title}, {what}: {sum(flagged)} of {len(flagged)} ({sum(flagged) / len(flagged):.1%})")


def labels_found(text, rules):
    (result,) = check(text, rules).results
    assert result.status in ("pass", "fail"), result
    return {finding.label for finding in result.findings}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path)
    parser.add_argument("--show", action="store_true", help="print each wrong sentence")
    parser.add_argument("--ner", nargs="?", const=DEFAULT_MODEL, help="also measure names and addresses")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="give the model only every Nth sentence")
    parser.add_argument("--types", nargs="+", choices=FREE_TEXT, default=list(FREE_TEXT), help="what the model finds")
    args = parser.parse_args()
    rows = [json.loads(line) for line in args.sentences.read_text(encoding="utf-8").splitlines()]
    rules = rubric("pii", pii_free())
    report("Formatted data", rows, [bool(labels_found(row["text"], rules)) for row in rows], FORMATTED, args.show)
    if args.ner:
        rules = rubric("pii", pii_free(types=args.types, model=args.ner))
        rows = rows[:: args.every]
        labels_found("Load the model.", rules)
        start = time.process_time()
        found = [labels_found(row["text"], rules) for row in rows]
        print(f"{(time.process_time() - start) / len(rows):.2f} s of processor time for a sentence")
        for label in args.types:
            report(label.capitalize(), rows, [label in labels for labels in found], FREE_TEXT[label], args.show)


if __name__ == "__main__":
    main()
