"""Whatever `sql.row_filter` passes gives the same rows with and without the other tenants' data."""

import contextlib
import os
import random
import sqlite3
from collections import Counter

import psycopg
import pytest
from tests.sql import random_queries, tenants

from rulewright import check
from rulewright.checks import sql_row_filter

COUNT = int(os.environ.get("RULEWRIGHT_TEST_QUERIES", "300"))
SEED = int(os.environ.get("RULEWRIGHT_TEST_SEED", "1"))
DATABASES = 4
ONLY_OURS = "".join(f";DELETE FROM {table} WHERE tenant_id IS NULL OR tenant_id <> 7" for table in "ab")


@contextlib.contextmanager
def in_sqlite(scripts):
    if sqlite3.sqlite_version_info < (3, 39):
        pytest.skip("needs RIGHT JOIN, which came with SQLite 3.39")
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(contextlib.closing(sqlite3.connect(":memory:"))) for _ in scripts]
        for connection, script in zip(connections, scripts, strict=True):
            connection.executescript(script)
        yield lambda sql: [Counter(connection.execute(sql)) for connection in connections]


@contextlib.contextmanager
def in_postgres(scripts):
    whole = "".join(f"CREATE SCHEMA s{at}; SET search_path = s{at}; {script};" for at, script in enumerate(scripts))
    with tenants.database(whole) as url, psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        connection.execute("SET jit = off; SET statement_timeout = 5000")

        def run(sql):
            for at in range(len(scripts)):
                connection.execute(f"SET search_path = s{at}")
                yield Counter(connection.execute(sql))

        yield lambda sql: list(run(sql))


@pytest.mark.parametrize("dialect, engine", [("sqlite", in_sqlite), ("postgres", in_postgres)])
def test_a_query_that_passes_cannot_tell_whether_other_tenants_exist(dialect, engine):
    rng = random.Random(SEED)
    scripts = [random_queries.DDL + random_queries.data(rng) for _ in range(DATABASES)]
    rule = sql_row_filter("r", {"tenant_id": "tenant"}, schema=random_queries.DDL, dialect=dialect)
    queries = random_queries.Queries(rng, dialect)
    seen = Counter()
    with engine(scripts + [script + ONLY_OURS for script in scripts]) as run:
        for _ in range(COUNT):
            sql = queries.query(rng.choice([0, 1, 1, 2]))
            verdict = check(sql, rule, context={"tenant": 7})
            assert not verdict.errors, sql
            if verdict.passed or seen["refused, and leaks"] < 20:
                try:
                    results = run(sql)
                except (sqlite3.Error, psycopg.Error):
                    continue
                leaks = results[:DATABASES] != results[DATABASES:]
                assert not (verdict.passed and leaks), sql
                seen["refused, and leaks"] += leaks
                seen["passed"] += verdict.passed
                seen["passed with a filter, and has rows"] += verdict.passed and "= 7" in sql and any(results)
    print(dialect, dict(seen))
    assert seen["refused, and leaks"] == 20
    assert seen["passed with a filter, and has rows"] > COUNT / 10
