"""Verdicts on Spider's and Defog's gold queries, and on models' predictions for Spider.

usage: python benchmarks/sql_accuracy.py DATA [--show]

DATA holds spider/ and defog/, each with questions.jsonl and databases/.
"""

import argparse
import functools
import json
from collections import Counter
from pathlib import Path

from rulewright import check
from rulewright.packs import sql_safe
from rulewright.sandboxes import SQLiteSandbox


def questions(folder):
    """Each question with the sandbox of its database."""
    sandbox = functools.cache(lambda name: SQLiteSandbox.from_file(folder / "databases" / f"{name}.sqlite"))
    for line in (folder / "questions.jsonl").read_text(encoding="utf-8").splitlines():
        question = json.loads(line)
        yield question, sandbox(question["db_id"])


def blockers(sql, reference, sandbox):
    """The rules that block a query, SELECT * aside, with every table and column listed as a user would."""
    schema = {table.name: [column.name for column in table.columns] for table in sandbox.tables()}
    verdict = check(sql, sql_safe(schema, reference_query=reference, allow_star=True), sandbox=sandbox)
    return [result for result in verdict.results if result.blocks]


def gold(folder, show):
    total = refused = 0
    for question, sandbox in questions(folder):
        for sql in question.get("gold_sqls") or [question["gold_sql"]]:
            blocked = blockers(sql, None if question.get("uses_clock") else sql, sandbox)
            total, refused = total + 1, refused + bool(blocked)
            if blocked and show:
                print(f"  {sql}\n    {blocked[0].rule_id}: {blocked[0].findings[0]}")
    print(f"{folder.name}: {refused} of {total} gold queries refused")


def predictions(folder, show):
    total, differences = 0, Counter()
    for question, sandbox in questions(folder):
        reference = question["gold_sql"]
        for prediction in question["predictions"]:
            blocked = blockers(prediction["sql"], reference, sandbox)
            total += 1
            if bool(blocked) == bool(prediction["same_result"]):
                why = f"{blocked[0].rule_id} ({blocked[0].findings[0].label})" if blocked else tie_kind(reference)
                differences[f"{'failed' if blocked else 'passed'} here: {why}"] += 1
                if show:
                    print(f"  {why}\n    gold: {reference}\n    pred: {prediction['sql']}")
    agreed = total - differences.total()
    print(f"spider: {agreed} of {total} verdicts on predictions agree with same_result ({agreed / total:.1%})")
    for why, count in differences.most_common():
        print(f"  {count} {why}")


def tie_kind(reference):
    words = reference.upper()
    return "a tie at the LIMIT" if "LIMIT" in words else "tied rows swapped" if "ORDER BY" in words else "other"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true", help="print each refusal and disagreement")
    args = parser.parse_args()
    gold(args.data / "spider", args.show)
    gold(args.data / "defog", args.show)
    predictions(args.data / "spider", args.show)


if __name__ == "__main__":
    main()
