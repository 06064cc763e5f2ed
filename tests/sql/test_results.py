import itertools
import random

import pytest
from tests.sql.shop import judge, unmet

from rulewright.sandboxes import SQLiteSandbox

BY_TOTAL = "SELECT id FROM orders ORDER BY total DESC"
PARCELS = "WITH parcels(id, depot) AS (VALUES (1, 'north'), (2, 'north'), (3, 'east')) "


def outcome(sql, reference, sandbox, **params):
    """The label of what sql.result found, or else its status."""
    verdict = judge(sql, sandbox, reference_query=reference, **params)
    result = verdict.results[-1]
    assert unmet(verdict).keys() <= {"sql.result"}, str(verdict)
    return result.findings[0].label if result.status == "fail" else result.status


@pytest.mark.parametrize(
    "reference, sql, expected",
    [
        ("SELECT id FROM orders", "SELECT id FROM orders ORDER BY id DESC", "pass"),
        ("SELECT id FROM (SELECT id FROM orders ORDER BY id DESC) s", "SELECT id FROM orders", "pass"),
        ("SELECT total FROM orders", "SELECT DISTINCT total FROM orders", "missing"),
        (BY_TOTAL, f"{BY_TOTAL}, id DESC", "pass"),
        (BY_TOTAL, f"{BY_TOTAL}, id", "pass"),
        (BY_TOTAL, "SELECT id FROM orders ORDER BY total", "order"),
        (f"{BY_TOTAL} LIMIT 1", "SELECT 2", "pass"),
        (f"{BY_TOTAL} LIMIT 1", "SELECT 3", "pass"),
        (f"{BY_TOTAL} LIMIT 1", "SELECT 1", "rows"),
        (f"{BY_TOTAL} LIMIT 1", f"{BY_TOTAL} LIMIT 2", "extra"),
        (f"{BY_TOTAL} LIMIT 2", "SELECT 2 UNION ALL SELECT 2", "rows"),
        ("SELECT 0.3", "SELECT CAST(0.1 AS DOUBLE) + CAST(0.2 AS DOUBLE)", "pass"),
        ("SELECT 0.3", "SELECT 0.3001", "rows"),
        ("SELECT 10000000000000", "SELECT 10000000000001", "rows"),
        ("SELECT 1", "SELECT 1.0", "pass"),
        ("SELECT 1", "SELECT '1'", "rows"),
        ("SELECT NULL", "SELECT 0", "rows"),
        ("SELECT id FROM orders WHERE id < 0", "SELECT id, total FROM orders WHERE id < 0", "columns"),
        ("SELECT nope FROM orders", "SELECT id FROM orders", "error"),
        ('SELECT "nope" FROM orders', "SELECT id FROM orders", "error"),
        ("SELECT id FROM nowhere", "SELECT id FROM orders", "error"),
    ],
)
def test_results_compare_as_multisets_and_in_order_up_to_ties(shop, reference, sql, expected):
    assert outcome(sql, reference, shop) == expected


def test_duplicates_count_and_so_does_the_order_of_a_sorted_reference(sqlite):
    reference = f"{PARCELS}SELECT DISTINCT depot FROM parcels ORDER BY depot"
    answers = {
        "SELECT depot FROM parcels ORDER BY depot": "extra",
        "SELECT DISTINCT depot FROM parcels ORDER BY depot DESC": "order",
        "SELECT depot FROM parcels GROUP BY depot ORDER BY depot": "pass",
    }
    assert {sql: outcome(PARCELS + sql, reference, sqlite) for sql in answers} == answers


def test_an_answer_passes_exactly_when_some_order_of_the_ties_gives_it(sqlite):
    rng = random.Random(3)
    for _ in range(50):
        rows = [(rng.randint(0, 2), rng.randint(0, 2)) for _ in range(5)]
        start, count = rng.randint(0, 2), rng.randint(1, 3)
        orders = (
            order for order in itertools.permutations(rows) if [k for k, _ in order] == sorted(k for k, _ in rows)
        )
        right = {tuple(value for _, value in order[start : start + count]) for order in orders}
        answer = rng.choice([*sorted(right)[:2], tuple(rng.choices(range(3), k=count))])
        reference = (
            f"WITH t(k, v) AS (VALUES {str(rows)[1:-1]}) SELECT v FROM t ORDER BY k LIMIT {count} OFFSET {start}"
        )
        sql = " UNION ALL ".join(f"SELECT {value}" for value in answer)
        assert (outcome(sql, reference, sqlite) == "pass") == (answer in right), (reference, answer)


@pytest.mark.parametrize(
    "sql, reference",
    [
        ("SELECT name FROM customers", "SELECT ssn FROM customers"),
        ("SELECT name FROM customers", "SELECT name FROM customers WHERE ssn LIKE 'SECRET%'"),
    ],
)
def test_feedback_gives_away_neither_hidden_columns_nor_the_reference(sqlite, sql, reference):
    feedback = judge(sql, sqlite, reference_query=reference, probe=True).feedback
    assert "sql.result" in feedback and not any(word in feedback for word in ("SECRET", "ssn", "FROM"))


@pytest.mark.parametrize(
    "dialect, expression, value",
    [
        ("postgres", "items / 2", "3"),
        ("postgres", "-items / 2", "-3"),
        ("postgres", "total / 4", "7.5"),
        ("postgres", "items::numeric / 2", "3.5"),
        ("postgres", "CAST(total / 8 AS INT)", "4"),
        ("postgres", "status LIKE 'P%'", "FALSE"),
        ("postgres", "status NOT LIKE 'p_i%'", "FALSE"),
        ("postgres", "'a*%' LIKE 'a*\\%'", "TRUE"),
        ("postgres", "status ILIKE 'P%'", "TRUE"),
        ("postgres", "concat(status, NULL, 'x')", "'paidx'"),
        ("postgres", "EXTRACT(YEAR FROM placed)", "2025"),
        ("postgres", "items + 1 = '8'", "TRUE"),
        ("postgres", "CAST('n' AS TEXT) || items + 1", "'n8'"),
        ("mysql", "'a' = 'A'", "TRUE"),
        ("mysql", "items / 2", "3.5"),
        ("mysql", "items / (id - 3)", "NULL"),
        ("mysql", "status LIKE 'P%'", "TRUE"),
        ("mysql", "status = 'PAID'", "TRUE"),
        ("mysql", "YEAR(placed)", "2025"),
        ("snowflake", "items / 2", "3.5"),
        ("bigquery", "items / 2", "3.5"),
        ("bigquery", "status LIKE 'P%'", "FALSE"),
        ("sqlite", "items / 2", "3"),
        ("sqlite", "status LIKE 'P%'", "TRUE"),
        ("sqlite", "CAST(total / 8.0 AS INT)", "3"),
    ],
)
def test_a_transpiled_query_keeps_its_meaning(shop, dialect, expression, value):
    assert outcome(f"SELECT {expression} FROM orders WHERE id = 3", f"SELECT {value}", shop, dialect=dialect) == "pass"


def test_a_boolean_is_compared_with_its_spellings_as_in_postgres():
    with SQLiteSandbox("CREATE TABLE t (paid BOOLEAN)", "INSERT INTO t VALUES (1), (0), (0)") as sandbox:
        for spelling, count in (("t", 1), ("FALSE", 2)):
            sql = f"SELECT count(*) FROM t WHERE paid = '{spelling}'"
            assert judge(sql, sandbox, None, reference_query=f"SELECT {count}", dialect="postgres").passed


def test_transpiled_results_are_marked_and_keep_their_tables_and_order(shop):
    sql = (
        "WITH customers AS (SELECT id, city FROM public.customers) SELECT id FROM customers ORDER BY city DESC LIMIT 1"
    )
    verdict = judge(sql, shop, dialect="PostgreSQL", reference_query="SELECT 3")
    assert verdict.passed and [each.label for each in verdict.results[-1].findings] == ["transpiled"]
    assert "divides by zero" in judge("SELECT items / (id - 3) FROM orders", shop, dialect="postgres").feedback


@pytest.mark.parametrize(
    "expression",
    [
        "placed + 1",
        "placed > '2024-1-7'",
        "date_trunc('month', placed)",
        "status LIKE status",
        "total % 7",
        "total || '%'",
        "status = 0",
        "md5(status)",
    ],
)
def test_what_sqlite_would_answer_differently_abstains(sqlite, expression):
    assert unmet(judge(f"SELECT {expression} FROM orders", sqlite, dialect="postgres")) == {"sql.executes": "abstain"}
