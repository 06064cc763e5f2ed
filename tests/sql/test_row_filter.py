"""The row filter's settings and messages, and what differs between dialects."""

import uuid

import pytest
from tests.sql import tenants

from rulewright import RulewrightError, check
from rulewright.checks import sql_row_filter
from rulewright.packs import sql_safe
from rulewright.sandboxes import SQLiteSandbox

FILTER = {"tenant_id": "tenant"}
ORDERS = "CREATE TABLE orders (id INT, tenant_id INT);"


def verdict_on(sql, tenant=7, sandbox=None, **params):
    return check(sql, sql_row_filter("r", FILTER, **params), context={"tenant": tenant}, sandbox=sandbox)


@pytest.mark.parametrize(
    "dialect, tenant, sql",
    [
        ("postgres", 7, "WITH orders\u00a0 AS (SELECT 1 AS id) SELECT id FROM orders"),
        ("postgres", 7, "SELECT id FROM orders {# , #} WHERE tenant_id = 7"),
        (
            "postgres",
            "root",
            "SELECT id FROM orders, (SELECT 'root' AS \"current_role\") s WHERE tenant_id = current_role",
        ),
        ("postgres", "acme", "SELECT id FROM orders WHERE tenant_id = 'acme'::varchar(2)"),
        ("sqlite", 7, "WITH orders\u00a0 AS (SELECT 1 AS id) SELECT id FROM orders"),
        ("sqlite", 7, "SELECT id FROM orders --\r WHERE tenant_id = 7"),
        ("sqlite", 1, "SELECT id FROM orders WHERE id NOT BETWEEN 1 NOT NULL AND tenant_id = 1"),
        ("sqlite", "7a", "SELECT id FROM orders WHERE tenant_id = CAST('7a' AS STRING)"),
        ("sqlite", "7", "SELECT id FROM orders WHERE tenant_id = 7"),
        ("sqlite", 7, "SELECT random((SELECT id FROM orders))"),
        ("mysql", 7, "SELECT id FROM orders WHERE tenant_id = 7 --1"),
        ("mysql", 7, "SELECT id FROM orders WHERE tenant_id = 7 AND 1 || 1"),
        ("mysql", 7, "SELECT id FROM orders WHERE 1 XOR 1 AND tenant_id = 7"),
        ("mysql", "acme", "SELECT id FROM orders o, (SELECT 0 AS t) s WHERE s.t = 'acme' AND o.tenant_id = s.t"),
        (
            "mysql",
            "acme",
            "SELECT 1 FROM orders a, orders b WHERE a.tenant_id = 'acme' AND a.id = 'acme' AND b.tenant_id = a.id",
        ),
        ("duckdb", 7, "SELECT c FROM (SELECT unnest({'a': 1, 'b': 7}), tenant_id FROM orders) t (a, b, c) WHERE b = 7"),
        ("duckdb", 7, "SELECT id FROM (SELECT * REPLACE (7 AS tenant_id) FROM orders) WHERE tenant_id = 7"),
        ("snowflake", 7, "SELECT id FROM orders //\r WHERE tenant_id = 7"),
        ("snowflake", 7, "SELECT date_trunc('day', current_date, (SELECT max(id) FROM orders))"),
        ("bigquery", 7, "FROM orders |> LIMIT 5 |> WHERE tenant_id = 7"),
        ("oracle", 7, "SELECT id FROM (SELECT id, tenant_id FROM orders WHERE ROWNUM < 5) WHERE tenant_id = 7"),
        ("tsql", 7, "SELECT id FROM (SELECT TOP 5 id, tenant_id FROM orders) t WHERE tenant_id = 7"),
        ("clickhouse", 7, "SELECT id, 7 AS tenant_id FROM orders WHERE tenant_id = 7"),
    ],
)
def test_what_a_dialect_reads_in_its_own_way_does_not_pass(dialect, tenant, sql):
    schema = ORDERS if isinstance(tenant, int) else ORDERS.replace("tenant_id INT", "tenant_id TEXT")
    assert verdict_on(sql, tenant, schema=schema, dialect=dialect).outcome == "fail"


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "mysql", "tsql", "oracle", "snowflake", "bigquery", "trino"])
def test_the_usual_forms_pass_in_every_dialect(dialect):
    sql = """
        -- One tenant only.\r
        WITH mine AS (SELECT id, tenant_id FROM orders WHERE tenant_id = 7)
        SELECT m.id, (SELECT count(*) FROM orders c WHERE c.tenant_id = m.tenant_id) AS n /* its own rows */
        FROM mine m LEFT JOIN orders o ON o.tenant_id = m.tenant_id AND o.id BETWEEN 1 AND m.id
    """
    assert verdict_on(sql, schema=ORDERS, dialect=dialect).passed


def test_the_finding_names_the_table_the_condition_and_its_place():
    sql = "SELECT c.name FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE c.tenant_id = 7"
    (finding,) = verdict_on(sql, schema=tenants.LISTS, dialect="postgres").failures[0].findings
    assert finding.message == 'This read of "orders" (as o) is not limited to tenant_id = 7.'
    assert finding.hint == "Add AND o.tenant_id = 7 to the ON of the LEFT JOIN, outside any OR."
    assert sql[slice(*finding.span)] == "orders"


@pytest.mark.parametrize("tenant", ["o'neil", uuid.UUID(int=5), -3])
def test_the_hint_is_a_condition_that_passes(tenant):
    hint = verdict_on("SELECT id FROM orders", tenant, dialect="postgres").failures[0].findings[0].hint
    condition = hint.removeprefix("Add ").partition(" to the WHERE")[0]
    assert verdict_on(f"SELECT id FROM orders WHERE {condition}", tenant, dialect="postgres").passed


@pytest.mark.parametrize("tenant", [None, "", True, 7.5, [7]])
def test_without_a_usable_value_it_abstains(tenant):
    assert verdict_on("SELECT id FROM orders WHERE tenant_id = 7", tenant).outcome == "undecided"


@pytest.mark.parametrize(
    "params",
    [
        {"schema": {"orders": ["*"]}},
        {"schema": {"orders": ["id", "-tenant_id"]}},
        {"schema": {"orders": ["id", "tenant_id"]}, "deny_columns": ["tenant_id"]},
        {"schema": ORDERS, "deny_columns": ["orders.tenant_id"]},
    ],
)
def test_a_table_is_covered_even_if_its_column_may_not_be_read(params):
    rules = sql_safe(row_filter=FILTER, execute=False, **params)
    assert [each.rule_id for each in check("SELECT id FROM orders", rules, context={"tenant": 7}).failures] == [
        "sql.row_filter"
    ]


def test_a_table_is_covered_if_either_the_list_or_the_database_gives_it_the_column():
    with SQLiteSandbox(ORDERS + "CREATE TABLE notes (id INT)") as sandbox:
        for table in ("orders", "notes"):
            schema = {"orders": ["id"], "notes": ["id", "tenant_id"]}
            assert verdict_on(f"SELECT id FROM {table}", sandbox=sandbox, schema=schema).outcome == "fail"


def test_a_column_that_no_table_has_is_an_error_of_the_set_up():
    with pytest.raises(RulewrightError, match='No table has the column "tenantid"'):
        sql_safe(ORDERS, dialect="postgres", row_filter={"tenantid": "tenant"})
    rules = sql_safe({"orders": ["id", "tenant_id"]}, row_filter={"org": "tenant"}, execute=False)
    assert 'No table has the column "org"' in str(check("SELECT id FROM orders", rules).errors[0].findings[0])
    with SQLiteSandbox(ORDERS) as sandbox:
        assert check("SELECT 1", sql_safe(row_filter={"org": "tenant"}), sandbox=sandbox).errors


def test_a_view_without_the_column_passes_only_if_it_reads_no_protected_table():
    schema = f"""{ORDERS} CREATE TABLE plans (id INT);
        CREATE VIEW totals AS SELECT count(*) AS id FROM orders; CREATE VIEW cheap AS SELECT id FROM plans"""
    params = {"schema": schema, "dialect": "postgres"}
    assert verdict_on("SELECT id FROM cheap", **params).passed
    assert not verdict_on("SELECT id FROM totals", **params).passed
    assert verdict_on("SELECT id FROM totals", shared_tables=["totals"], **params).passed


def test_each_of_several_filters_must_hold():
    rule = sql_row_filter("r", {"tenant_id": "tenant", "region": "region"}, schema={"orders": ["tenant_id", "region"]})
    context = {"tenant": 7, "region": "eu"}
    assert check("SELECT 1 FROM orders WHERE tenant_id = 7 AND region = 'eu'", rule, context=context).passed
    assert not check("SELECT 1 FROM orders WHERE tenant_id = 7", rule, context=context).passed


def test_ctes_that_double_at_each_level_are_refused_without_being_written_out():
    levels = [f"t{n + 1} AS (SELECT a.tenant_id FROM t{n} a, t{n} b)" for n in range(40)]
    sql = f"WITH t0 AS (SELECT tenant_id FROM orders), {', '.join(levels)} SELECT 1 FROM t40"
    assert verdict_on(sql).failures[0].findings[0].label == "too_deep"
