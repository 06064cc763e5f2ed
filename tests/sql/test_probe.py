import pytest
from tests.sql.shop import judge, unmet

from rulewright.sandboxes import SQLiteSandbox

JOINED = "FROM customers c JOIN orders o ON o.customer_id = c.id"
LUCKY = [
    ("SELECT id FROM orders WHERE total > 20", "SELECT id FROM orders WHERE total >= 20"),
    ("SELECT id FROM orders WHERE total > 20", "SELECT id FROM orders WHERE total >= 21"),
    ("SELECT id FROM orders WHERE items * 2 > 100", "SELECT id FROM orders WHERE items * 2 >= 100"),
    ("SELECT id FROM orders WHERE placed < '2025-01-01'", "SELECT id FROM orders WHERE placed <= '2025-01-01'"),
    ("SELECT DISTINCT name FROM customers", "SELECT name FROM customers"),
    ("SELECT count(*) FROM orders", "SELECT count(total) FROM orders"),
    ("SELECT id FROM customers WHERE name LIKE 'A%'", "SELECT id FROM customers WHERE name LIKE '%A%'"),
    ("SELECT id FROM orders ORDER BY total", "SELECT id FROM orders ORDER BY items"),
    ("SELECT id FROM orders ORDER BY id LIMIT 5", "SELECT id FROM orders ORDER BY id LIMIT 6"),
    ("SELECT id FROM orders", "SELECT id FROM orders LIMIT 10"),
    ("SELECT total FROM orders", "SELECT round(total, 2) FROM orders"),
    ("SELECT id FROM customers WHERE length(name) > 9", "SELECT id FROM customers WHERE length(name) >= 9"),
    tuple(f"SELECT id FROM orders WHERE strftime('%m', placed) {sign} '07'" for sign in (">", ">=")),
    tuple(f"SELECT id FROM orders WHERE placed > date('2031-06-01', '-{days} days')" for days in (7, 30)),
    ("SELECT id FROM masked WHERE id > 9", "SELECT id FROM masked WHERE id >= 9"),
    (
        f"SELECT c.id {JOINED} GROUP BY c.id HAVING count(*) > 12",
        f"SELECT c.id {JOINED} GROUP BY c.id HAVING count(*) >= 12",
    ),
    (
        "SELECT id FROM orders o WHERE NOT EXISTS (SELECT 1 FROM orders p WHERE p.items = o.id)",
        "SELECT id FROM orders WHERE id NOT IN (SELECT items FROM orders)",
    ),
]
EQUIVALENT = [
    ("SELECT id FROM orders WHERE items > 2", "SELECT id FROM orders WHERE items >= 3"),
    ("SELECT id FROM orders LIMIT 3", "SELECT id FROM orders ORDER BY id DESC LIMIT 3"),
    ("SELECT DISTINCT id FROM orders", "SELECT id FROM orders"),
    ("SELECT count(*) FROM customers", "SELECT count(name) FROM customers"),
    ("SELECT id FROM orders", f"SELECT o.id {JOINED}"),
    ("SELECT id FROM orders WHERE status = 'paid'", "SELECT id FROM orders WHERE status <> 'open'"),
    ("SELECT avg(total) FROM orders", "SELECT sum(total) * 1.0 / count(total) FROM orders"),
    ("SELECT id FROM orders ORDER BY total LIMIT 1", "SELECT id FROM orders ORDER BY total, id DESC LIMIT 1"),
    (
        "SELECT (SELECT id FROM orders ORDER BY total LIMIT 1)",
        "SELECT (SELECT id FROM orders ORDER BY total, id DESC LIMIT 1)",
    ),
]
BACKWARDS = "(SELECT * FROM orders ORDER BY id DESC LIMIT -1)"
UNSPECIFIED = [
    "SELECT items FROM {} WHERE id <> 2 GROUP BY customer_id",
    "SELECT group_concat(items) FROM {} WHERE id < 2 OR id > 3",
    "SELECT id, row_number() OVER (ORDER BY items) FROM {}",
    "SELECT (SELECT id FROM {} WHERE items = 7)",
    "SELECT DISTINCT status FROM {} WHERE id <> 3 ORDER BY items",
]


@pytest.mark.parametrize("reference, sql", LUCKY)
def test_a_query_that_is_right_by_luck_fails(sqlite, reference, sql):
    assert judge(sql, sqlite, reference_query=reference).passed
    verdict = judge(sql, sqlite, reference_query=reference, probe=True)
    assert unmet(verdict) == {"sql.result": "fail"} and verdict.failures[0].findings[0].label == "counter_example"


@pytest.mark.parametrize(
    "reference, sql", EQUIVALENT + [(each.format("orders"), each.format(BACKWARDS)) for each in UNSPECIFIED]
)
def test_keys_types_ties_and_unspecified_choices_give_no_counter_example(sqlite, reference, sql):
    verdict = judge(sql, sqlite, reference_query=reference, probe=True, allow_star=True)
    assert verdict.passed, str(verdict)


def test_the_counter_example_is_shrunk_and_the_same_every_time(shop):
    reference, sql = LUCKY[0]
    first, second = (judge(sql, shop, reference_query=reference, probe=True).feedback for _ in range(2))
    assert first == second
    assert "orders(id, total) has (" in first and ", 20.0), the query returns (" in first
    assert "should return no rows" in first and first.count("), (") == 0


def test_a_probe_that_can_make_no_rows_abstains():
    with SQLiteSandbox("CREATE TABLE t (code TEXT NOT NULL CHECK (hex(code) = 'C3A9'))") as sandbox:
        verdict = judge("SELECT code FROM t", sandbox, None, reference_query="SELECT DISTINCT code FROM t", probe=True)
    assert unmet(verdict) == {"sql.result": "abstain"}
