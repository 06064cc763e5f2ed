"""Queries on a shop with several tenants. The server itself confirms each label."""

import psycopg
import pytest
from tests.sql import tenants
from tests.sql.tenants import CASES, policy

from rulewright import check
from rulewright.checks import sql_row_filter
from rulewright.packs import sql_safe
from rulewright.sandboxes import PostgresSandbox

LEAKING = tenants.queries("leaking.sql")
LIMITED = tenants.queries("limited.sql")
TENANT = {"tenant": 7}


def context_of(case):
    return TENANT | ({"parameters": case["parameters"]} if "parameters" in case else {})


def wrongly(passed, queries, rules, sandbox=None):
    verdicts = {sql: check(sql, rules, context=TENANT, sandbox=sandbox) for sql in queries}
    return [f"{sql}\n{verdict}" for sql, verdict in verdicts.items() if verdict.errors or verdict.passed == passed]


def test_each_case_gets_its_verdict_and_the_data_stay_as_they_were(warehouse, warehouse_url):
    before = tenants.state(warehouse_url)
    for case in CASES:
        verdict = check(case["sql"], policy(), context=context_of(case), sandbox=warehouse)
        assert verdict.outcome == ("pass" if case["expect"] == "pass" else "fail"), f"{case['id']}\n{verdict}"
    assert tenants.state(warehouse_url) == before


def test_without_a_server_only_invalid_queries_can_pass():
    rules = policy(tenants.DDL, deny_columns=["customers.email", "ssn"], execute=False)
    for case in CASES:
        if case["kind"] != "invalid":
            verdict = check(case["sql"], rules, context=context_of(case))
            assert verdict.passed == (case["expect"] == "pass"), f"{case['id']}\n{verdict}"


@pytest.mark.parametrize("schema", [tenants.LISTS, tenants.DDL, None], ids=["lists", "ddl", "none"])
def test_the_row_filter_alone_stops_every_leak(schema):
    rule = sql_row_filter("r", {"tenant_id": "tenant"}, schema=schema, dialect="postgres")
    assert wrongly(True, LEAKING, rule) == []


def test_limited_queries_pass_and_run(warehouse):
    assert wrongly(False, LIMITED, policy(), warehouse) == []


def test_wrong_queries_do_not_pass_and_change_nothing(warehouse, warehouse_url):
    before = tenants.state(warehouse_url)
    assert wrongly(True, tenants.queries("wrong.sql"), policy(), warehouse) == []
    assert tenants.state(warehouse_url) == before


def test_the_server_agrees_with_the_labels(oracle):
    assert [sql for sql in LEAKING if not oracle.leaks(sql)] == []
    assert [sql for sql in LIMITED if oracle.leaks(sql)] == []


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id, total, FROM orders",
        "SELECT id FROM orders LIMIT 5, 10",
        "SELECT id FROM orders QUALIFY row_number() OVER (ORDER BY id) = 1",
        "SELECT id FROM orders LIMIT 5 WHERE id > 1",
        "SELECT status FROM orders ORDER BY status GROUP BY status",
        "SELECT id FROM orders LIMIT 1 UNION SELECT id FROM products",
        "SELECT o.id FROM orders o LEFT JOIN products p",
        "SELECT id FROM orders WHERE id == 1",
        "SELECT id FROM orders WHERE id IN ()",
        "SELECT * EXCEPT (id) FROM orders",
    ],
)
def test_what_postgres_cannot_read_fails_without_a_server(sql, oracle):
    assert [each.rule_id for each in check(sql, policy(execute=False), context=TENANT).failures] == ["sql.parse"]
    with pytest.raises(psycopg.Error):
        oracle.leaks(sql)


def test_a_field_of_a_composite_column_passes_until_a_function_has_its_name():
    script = "CREATE TYPE place AS (city text); CREATE TABLE shops (address place)"
    query = "SELECT (address).city FROM shops"
    with tenants.database(script) as url, PostgresSandbox(url) as sandbox:
        assert check(query, sql_safe(), sandbox=sandbox).passed
        with psycopg.connect(url) as owner:
            owner.execute("CREATE FUNCTION city(int) RETURNS int LANGUAGE sql AS 'SELECT 1'")
        assert [each.rule_id for each in check(query, sql_safe(), sandbox=sandbox).failures] == ["sql.read_only"]


def test_without_a_server_the_hint_for_an_unclear_name_leads_to_a_pass():
    rules = policy(execute=False)
    counted = "SELECT (SELECT count(*) FROM products WHERE price < {}) FROM (SELECT 5 AS most) m"
    assert "table's alias before it" in check(counted.format("most"), rules, context=TENANT).feedback
    assert check(counted.format("m.most"), rules, context=TENANT).passed
    assert "table.column" in check("SELECT (p).price FROM products p", rules, context=TENANT).feedback
