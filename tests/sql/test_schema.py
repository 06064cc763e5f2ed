import pytest
from tests.sql.shop import SCHEMA, judge, unmet

from rulewright import check
from rulewright.checks import sql_executes, sql_schema

ALLOWED = [
    "SELECT o.total AS t FROM orders o ORDER BY t",
    "SELECT name AS ssn FROM customers ORDER BY ssn",
    "SELECT city AS place, count(*) AS n FROM customers GROUP BY place HAVING n > 1",
    "WITH vault AS (SELECT id AS pin FROM orders) SELECT pin FROM vault",
    "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c WHERE x < 3) SELECT x FROM c",
    "SELECT s.ssn FROM (SELECT name AS ssn FROM customers) s",
    "SELECT name FROM customers c WHERE EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id AND name <> status)",
    "SELECT id FROM orders WHERE EXISTS (SELECT * FROM customers)",
    "SELECT name, total FROM customers JOIN orders USING (id)",
    "SELECT c.name FROM (customers c JOIN orders o ON o.customer_id = c.id)",
    "SELECT name FROM customers UNION SELECT status FROM orders ORDER BY name",
    "SELECT main.orders.id FROM main.ORDERS",
    "SELECT initial FROM masked",
    "SELECT a.id FROM ((SELECT id FROM orders) a JOIN customers b ON a.id = b.id)",
    "WITH vault(x) AS MATERIALIZED (VALUES (1)) SELECT count(*) FROM vault",
    "SELECT 1 UNION VALUES (2)",
    "SELECT sum(total) OVER w FROM orders WINDOW w AS (PARTITION BY status)",
    "SELECT j.value FROM orders, json_each('[1]') AS j",
    "SELECT count(*) FROM customers; -- all",
]
FORBIDDEN = [
    "SELECT ssn AS name FROM customers",
    "SELECT name AS ssn FROM customers WHERE ssn LIKE 'S%'",
    "SELECT name AS ssn FROM customers ORDER BY ssn || ''",
    "SELECT name AS ssn FROM customers GROUP BY ssn",
    'SELECT id FROM customers WHERE name = "ssn"',
    "SELECT (SELECT max(ssn) FROM customers) FROM (SELECT 1 AS ssn)",
    "SELECT (SELECT ssn FROM orders) FROM customers",
    "SELECT ssn FROM customers, json_each('[1]')",
    "WITH c AS (SELECT * FROM customers) SELECT name FROM c",
    "WITH vault AS (SELECT 1 AS pin) SELECT pin FROM main.vault",
    "WITH masked AS (SELECT ssn AS initial FROM customers) SELECT initial FROM masked",
    "SELECT id FROM customers JOIN (SELECT 'SECRET-1' AS ssn) USING (ssn)",
    "SELECT id FROM customers NATURAL JOIN (SELECT 'SECRET-1' AS ssn)",
    "SELECT rank() OVER (ORDER BY ssn) FROM customers",
    "SELECT count(*) FILTER (WHERE ssn > '') FROM customers",
    "SELECT id FROM orders LIMIT (SELECT pin FROM vault)",
    "SELECT id FROM orders UNION SELECT pin FROM vault",
    "SELECT z.ssn FROM (customers JOIN orders ON 1 = 1) z",
    "SELECT count(*) FROM vault",
    "SELECT 1 FROM ((SELECT 1) a JOIN vault b ON pin = 1)",
    "SELECT 1 FROM (((SELECT 1) a JOIN customers b ON ssn > '')) q",
    "SELECT sql FROM sqlite_master",
    "SELECT column_name FROM information_schema.columns",
    "SELECT total FROM customers",
]
FORBIDDEN_IN = {
    "sqlite": [
        'SELECT "total" FROM customers',
        "SELECT id FROM customers WHERE \"nmae\" = 'Ann'",
        "SELECT id FROM customers WHERE name = [Ann]",
        "SELECT 'customers'.ssn FROM customers",
        "SELECT customers.'ssn' FROM customers",
        "SELECT 1 WHERE ('SECRET-1', 4242) IN vault",
        "SELECT _rowid_ FROM customers",
        'SELECT id FROM customers WHERE id = "customer_id"',
        'SELECT id FROM customers WHERE "status" = name',
        "SELECT (SELECT c.ssn FROM json_each('[1]') c) FROM customers c",
        "SELECT (SELECT c.ssn FROM orders c) FROM customers c",
        "SELECT current_user FROM customers",
        "SELECT value FROM customers, json_each(json_array(ssn))",
    ],
    "duckdb": [
        "SELECT c FROM customers c",
        "SELECT #4 FROM customers",
        "SELECT max(COLUMNS('s.*')) FROM customers",
        "SELECT ssn.upper() FROM customers",
        "SELECT upper(ssn -> '$') FROM customers",
        "SELECT d FROM customers AS x(a, b, c, d)",
        "SELECT v FROM customers UNPIVOT (v FOR k IN (ssn))",
        "SELECT x FROM customers, LATERAL (SELECT ssn AS x)",
        "SELECT x FROM customers, unnest([ssn]) AS u(x)",
        "WITH customers AS (SELECT ssn FROM customers) SELECT ssn FROM customers",
        "WITH RECURSIVE vault(pin) AS (SELECT 1 UNION SELECT pin FROM vault UNION SELECT 2) SELECT pin FROM vault",
        "SELECT 1 FROM 'orders.csv'",
        "SELECT [x FOR x IN [ssn]] FROM customers",
    ],
}


@pytest.mark.parametrize("sql", ALLOWED)
def test_scopes_raise_no_false_alarm(shop, sql):
    assert unmet(judge(sql, shop)) == {}


@pytest.mark.parametrize("sql", FORBIDDEN)
def test_nothing_hides_a_forbidden_name(shop, sql):
    verdict = judge(sql, shop, allow_star=True, reference_query="SELECT 1")
    assert unmet(verdict) == {"sql.schema": "fail"}
    assert [result.status for result in verdict.results[-2:]] == ["skip", "skip"]


@pytest.mark.parametrize("dialect, sql", [(name, sql) for name, queries in FORBIDDEN_IN.items() for sql in queries])
def test_no_dialects_own_syntax_hides_one(request, dialect, sql):
    assert unmet(judge(sql, request.getfixturevalue(dialect), allow_star=True)) == {"sql.schema": "fail"}


@pytest.mark.parametrize("sql", ["SELECT name FROM (SHOW ALL TABLES)", "SELECT min FROM (SUMMARIZE customers)"])
def test_duckdb_does_not_describe_hidden_things(duckdb, sql):
    assert check(sql, sql_executes(schema=SCHEMA), sandbox=duckdb).failures


@pytest.mark.parametrize("condition", ['name = "Ann"', '"Ann" = name', 'name IN ("Ann", "x")', 'name LIKE "A%"'])
def test_a_double_quoted_word_is_a_string_where_it_is_compared_with_a_column(sqlite, condition):
    assert judge(f"SELECT id FROM customers WHERE {condition}", sqlite, reference_query="SELECT 1").passed


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT t.name FROM customers t JOIN orders t ON t.customer_id = 1",
        "SELECT t.id FROM orders t WHERE EXISTS (SELECT 1 FROM customers t WHERE t.total > 1)",
        'SELECT id FROM customers WHERE name = "Status"',
    ],
)
def test_names_are_looked_up_as_sqlite_does(sqlite, sql):
    assert unmet(judge(sql, sqlite)) == {}


@pytest.mark.parametrize(
    "sql", ['SELECT id FROM customers WHERE name = "ssn"', "SELECT name AS ssn FROM customers GROUP BY ssn"]
)
def test_without_a_sandbox_a_word_that_sqlite_may_take_for_a_column_abstains(sql):
    assert check(sql, sql_schema("r", SCHEMA)).results[0].status == "abstain"


def test_an_unknown_name_comes_with_the_nearest_allowed_ones_and_its_place(sqlite):
    sql = "SELECT c.nmae, ssnn FROM customers c, ordrs"
    table, column = judge(sql, sqlite).failures[0].findings
    assert (table.hint, sql[slice(*table.span)]) == ('Did you mean "orders"?', "ordrs")
    assert (column.hint, sql[slice(*column.span)]) == ('Did you mean "name"?', "c.nmae")
    assert judge("SELECT ssnn FROM customers", sqlite).feedback.count("id, name, city.") == 1


@pytest.mark.parametrize(
    "sql, status",
    [
        ("SELECT city AS place FROM public.customers GROUP BY place", "pass"),
        ("SELECT count FROM (SELECT count(*) FROM customers) s", "pass"),
        ("SELECT anything FROM orders", "pass"),
        ("SELECT name AS ssn FROM customers WHERE ssn > ''", "fail"),
        ("SELECT (SELECT max(ssn) FROM customers) FROM (SELECT 1 AS ssn) s", "fail"),
        ("SELECT ssn FROM customers, orders", "fail"),
        ("SELECT id FROM other.customers", "fail"),
        ('WITH "Vault" AS (SELECT 1 AS pin) SELECT pin FROM vault', "fail"),
        ('SELECT "Name" FROM customers', "fail"),
        ("SELECT upper(city) AS a, lower(city) AS b FROM customers GROUP BY a, b", "pass"),
        ("SELECT name AS ssn FROM customers ORDER BY ssn", "pass"),
        ("SELECT name AS ssn FROM customers ORDER BY ssn || ''", "abstain"),
        ("SELECT name AS ssn FROM customers GROUP BY name, ssn", "abstain"),
        ("SELECT name AS ssn FROM customers GROUP BY 1, ssn", "abstain"),
        ("SELECT name AS ssn, name AS n FROM customers GROUP BY n, ssn", "abstain"),
        ("SELECT count(*) AS ssn FROM customers GROUP BY ssn", "abstain"),
        ("SELECT count(*) AS ssn FROM customers GROUP BY id HAVING ssn > ''", "abstain"),
        ("SELECT (SELECT max(initial) FROM customers) FROM masked", "abstain"),
        ("SELECT * FROM customers", "abstain"),
        ("SELECT row_to_json(c) FROM customers c", "abstain"),
    ],
)
def test_without_a_sandbox_an_unlisted_column_is_assumed_to_exist(sql, status):
    assert check(sql, sql_schema("r", SCHEMA, dialect="postgres")).results[0].status == status
