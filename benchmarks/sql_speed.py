"""SQL workloads for speed.py: three attempts on 100,000 rows. No query is ever asked twice."""

import itertools

from workload import Workload, part

DDL = "CREATE TABLE orders (id INTEGER PRIMARY KEY, region INTEGER NOT NULL, total REAL NOT NULL);"
SEED = """
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
INSERT INTO orders SELECT i, i * 7919 % 20, i * 31 % 997 FROM n;
"""
SCHEMA = {"orders": ["id", "region", "total"]}


def three_attempts(tool, queries, calls):
    """`queries(n)` gives a reference and three answers: a star, the wrong rows, and the right ones in other words."""
    # With its default limit, rubricloop refuses to scan this table.
    limits = {"max_steps": 10**9} if tool.__name__ == "rubricloop" else {}
    sandbox = part(tool, "sandboxes").SQLiteSandbox(ddl=DDL, seed_sql=SEED, **limits)
    numbers = itertools.count(10, 2)

    def call():
        reference, *answers = queries(next(numbers))
        rules = part(tool, "packs").sql_safe(schema=SCHEMA, reference_query=reference)
        run = tool.verify(lambda request: answers[request.iteration - 1], "Write the query.", rules, sandbox=sandbox)
        assert run.passed and len(run.iterations) == 3

    return [call] * calls


def lookup(n):
    return (
        f"SELECT total FROM orders WHERE id = {n}",
        f"SELECT * FROM orders WHERE id = {n}",
        f"SELECT total FROM orders WHERE id = {n + 1}",
        f"SELECT o.total FROM orders AS o WHERE o.id = {n}",
    )


def scan(n):
    return (
        f"SELECT region, SUM(total) FROM orders WHERE id > {n} GROUP BY region",
        f"SELECT * FROM orders WHERE id > {n} LIMIT 10",
        f"SELECT region, AVG(total) FROM orders WHERE id > {n} GROUP BY region",
        f"SELECT o.region, SUM(o.total) FROM orders AS o WHERE o.id > {n} GROUP BY o.region",
    )


WORKLOADS = {
    "sql-lookup": Workload("SQL, 3 attempts on 100,000 rows: key lookup", lambda tool: three_attempts(tool, lookup, 5)),
    "sql-scan": Workload("SQL, 3 attempts on 100,000 rows: GROUP BY scan", lambda tool: three_attempts(tool, scan, 2)),
}
