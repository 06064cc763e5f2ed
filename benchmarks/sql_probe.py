"""How many wrong queries the probe catches among those that give the right rows by luck.

usage: python benchmarks/sql_probe.py DATA/spider [--every N] [--show]

Each distinct gold query gets one-token edits, which mostly change its meaning, and rewrites, which never do.
"""

import argparse
import re
import statistics
import time
from collections import Counter
from pathlib import Path

import sqlglot
from sql_accuracy import questions
from sql_equivalents import why_equivalent
from sqlglot import exp

from rulewright import check
from rulewright.checks import sql_result

EDITS = {
    "> to >=": (r"(?<![<>!=-])>(?!=)", ">="),
    ">= to >": (r">=", ">"),
    "< to <=": (r"<(?![=>])", "<="),
    "<= to <": (r"<=", "<"),
    "= to !=": (r"(?<![<>!])=", "!="),
    "= to >=": (r"(?<![<>!])=", ">="),
    "DISTINCT dropped": (r"\bDISTINCT\b", ""),
    "DISTINCT added": (r"^SELECT\b(?!\s+(DISTINCT|(count|min|max|avg|sum)\s*\())", "SELECT DISTINCT"),
    "AND to OR": (r"\bAND\b", "OR"),
    "OR to AND": (r"\bOR\b", "AND"),
    "DESC to ASC": (r"\bDESC\b", "ASC"),
    "MAX to MIN": (r"\bMAX(?=\s*\()", "MIN"),
    "MIN to MAX": (r"\bMIN(?=\s*\()", "MAX"),
    "AVG to SUM": (r"\bAVG(?=\s*\()", "SUM"),
    "JOIN to LEFT JOIN": (r"(?<!LEFT )\bJOIN\b", "LEFT JOIN"),
    "UNION to UNION ALL": (r"\bUNION\b(?!\s+ALL)", "UNION ALL"),
    "INTERSECT to UNION": (r"\bINTERSECT\b", "UNION"),
    "NOT dropped": (r"\bNOT\b", ""),
    "a number plus one": (r"(?<![\w.])\d+(?![\w.])", lambda number: str(int(number[0]) + 1)),
}
MIRRORED = {exp.GT: exp.LT, exp.LT: exp.GT, exp.GTE: exp.LTE, exp.LTE: exp.GTE, exp.EQ: exp.EQ, exp.And: exp.And}


def edits(sql):
    """Each kind of edit, at its last place outside quotes."""
    blanked = re.sub(r"'[^']*'|\"[^\"]*\"", lambda quoted: "_" * len(quoted[0]), sql)
    for name, (pattern, new) in EDITS.items():
        for found in list(re.finditer(pattern, blanked, re.I))[-1:]:
            yield name, sql[: found.start()] + (new(found) if callable(new) else new) + sql[found.end() :]


def rewrites(sql):
    """The same question asked another way, often with another plan and so another order of rows."""
    tree = sqlglot.parse_one(sql, "sqlite")
    for node in reversed(list(tree.find_all(*MIRRORED))):
        node.replace(MIRRORED[type(node)](this=exp.paren(node.expression), expression=exp.paren(node.this)))
    for select in tree.find_all(exp.Select):
        joins = select.args.get("joins") or []
        if joins and not joins[0].side and not select.is_star:
            first, second = select.args["from_"].this, joins[0].this
            select.args["from_"].set("this", second)
            joins[0].set("this", first)
            joins[0].set("kind", "CROSS")
    yield tree.sql("sqlite")
    tree = sqlglot.parse_one(sql, "sqlite")
    for table in list(tree.find_all(exp.Table)):
        backwards = f"(SELECT * FROM {table.this.sql('sqlite')} ORDER BY rowid DESC LIMIT -1)"
        table.replace(
            sqlglot.parse_one(f"SELECT 1 FROM {backwards} AS {table.alias_or_name}", "sqlite").args["from_"].this
        )
    yield tree.sql("sqlite")


def probe(sql, reference, sandbox, times):
    """None if the sample data already tells the two apart, and else the verdict with the probe."""
    if not check(sql, sql_result("r", reference), sandbox=sandbox).passed:
        return None
    start = time.perf_counter()
    verdict = check(sql, sql_result("r", reference, probe=True), sandbox=sandbox)
    times.append(time.perf_counter() - start)
    return verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth query only")
    parser.add_argument("--show", action="store_true", help="print each miss and false alarm")
    args = parser.parse_args()
    golds = {(q.get("gold_sql") or q["gold_sqls"][0], sandbox): None for q, sandbox in questions(args.data)}
    made, lucky, caught, alarms, edit_times, rewrite_times = 0, Counter(), Counter(), 0, [], []
    harmless, harmless_caught = Counter(), 0
    for gold, sandbox in list(golds)[:: args.every]:
        for name, sql in edits(gold):
            made += 1
            if (verdict := probe(sql, gold, sandbox, edit_times)) is not None:
                lucky[name] += 1
                caught[name] += bool(verdict.failures)
                if why := why_equivalent(name, sql, sandbox.tables()):
                    harmless[why] += 1
                    harmless_caught += bool(verdict.failures)
                if args.show and why and verdict.failures:
                    print(f"caught, though equivalent ({why}): {sql}\n  {verdict}")
                elif args.show and not why and not verdict.failures:
                    print(f"missed ({name}, {verdict.results[0].status}): {sql}")
        for sql in rewrites(gold):
            if (verdict := probe(sql, gold, sandbox, rewrite_times)) is not None and not verdict.passed:
                alarms += 1
                if args.show:
                    print(f"false alarm: {gold}\n  {sql}\n  {verdict}")
    print("| Edit | Same rows on the sample | Caught by the probe |\n| --- | --- | --- |")
    for name, count in lucky.most_common():
        print(f"| {name} | {count} | {caught[name]} |")
    print(f"{lucky.total()} of {made} edits ({lucky.total() / made:.1%}) give the same rows on the sample data.")
    print(f"The probe catches {caught.total()} of those ({caught.total() / lucky.total():.1%}).")
    print(f"{harmless.total()} are equivalent by their form, and it fails {harmless_caught} of those:")
    for why, count in harmless.most_common():
        print(f"  {count} {why}")
    hits, total = caught.total() - harmless_caught, lucky.total() - harmless.total()
    print(f"Of the others it catches {hits} of {total} ({hits / total:.1%}).")
    print(f"It blocks {alarms} of {len(rewrite_times)} equivalent rewrites.")
    medians = [statistics.median(times) * 1e3 for times in (edit_times, rewrite_times)]
    print("Median time: {:.0f} ms on edits, {:.0f} ms on rewrites, where it tries every database.".format(*medians))


if __name__ == "__main__":
    main()
