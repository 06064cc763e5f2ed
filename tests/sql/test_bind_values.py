"""Bind parameters, from the context and from a tool call."""

import datetime
from decimal import Decimal

import pytest
from tests.sql import tenants

from rulewright import Checker, check, gate, load_pack
from rulewright.packs import sql_safe

QUERY = "SELECT id FROM orders WHERE tenant_id = :tenant"
PACK = """
name: acme/warehouse
version: 1.0.0
extends:
  - pack: engineering/sql-safe
    tool: run_sql
    at: $..query
    with: {dialect: postgres, execute: false, schema: {orders: [id, tenant_id]}, row_filter: {tenant_id: tenant}}
"""


def outcome(sql, parameters):
    return check(sql, tenants.policy(execute=False), context={"tenant": 7, "parameters": parameters}).outcome


@pytest.mark.parametrize(
    "mark, parameters",
    [("?", [2]), (":id", {"id": 2}), ("$1", [2]), ("%(id)s", {"id": 2}), ("%s", (2,)), ("@id", {"id": 2})],
)
def test_each_style_runs_with_its_value_and_abstains_without(mark, parameters, sqlite):
    rules = sql_safe(reference_query="SELECT name FROM customers WHERE id = 2")
    sql = f"SELECT name FROM customers WHERE id = {mark}"
    assert check(sql, rules, context={"parameters": parameters}, sandbox=sqlite).passed
    assert check(sql, rules, sandbox=sqlite).outcome == "undecided"


@pytest.mark.parametrize("text", ["' OR 1 = 1 --", "\\' OR 1 = 1 --", ":name", "%s ?", "$$"])
def test_a_value_stays_a_value(text, shop):
    rules = sql_safe(reference_query="SELECT id FROM customers WHERE id < 0")
    context = {"parameters": {"name": text}}
    assert check("SELECT id FROM customers WHERE name = :name", rules, context=context, sandbox=shop).passed


def test_values_of_the_usual_types_reach_postgres(warehouse):
    sql = """SELECT id FROM orders WHERE tenant_id = :tenant AND status = ANY(:statuses) AND quantity IN :quantities
             AND created_at > :since AND total > :least AND status <> :text LIMIT :most"""
    parameters = {
        **{"tenant": 7, "statuses": ["paid", 'a"b'], "quantities": (1, 2), "since": datetime.date(2025, 1, 1)},
        **{"least": Decimal("-1.5"), "text": "\\' OR true --", "most": 10},
    }
    rules = tenants.policy(reference_query="VALUES (6), (8)", max_limit=10)
    verdict = check(sql, rules, context={"tenant": 7, "parameters": parameters}, sandbox=warehouse)
    assert verdict.passed, verdict


@pytest.mark.parametrize(
    "sql, parameters",
    [
        ("SELECT id FROM orders WHERE status = '%(x)s' AND tenant_id = 7", {"x": " OR true --"}),
        ("SELECT id FROM orders WHERE status = '%s' AND tenant_id = 7", [" OR true --"]),
        ("SELECT id FROM orders WHERE status = ':x' AND tenant_id = :t", {"x": " OR true --", "t": 7}),
        ("SELECT id FROM orders /* %s */ WHERE tenant_id = %s", [7, 8]),
        ("SELECT id FROM orders WHERE quantity = :2 AND tenant_id = :1", [7, 8]),
    ],
)
def test_it_abstains_where_a_driver_could_bind_another_way(sql, parameters):
    assert outcome(sql, parameters) == "undecided"


def test_marks_that_are_no_placeholders_are_left_alone():
    sql = "SELECT id::text FROM events WHERE tenant_id = :t AND payload ? 'a' AND kind NOT LIKE '%s at 12:30?'"
    assert outcome(sql, {"t": 7, "text": "a"}) == "pass"


@pytest.mark.parametrize(
    "arguments, decision",
    [
        ({"query": QUERY, "parameters": {"tenant": 7}}, "allow"),
        ({"query": QUERY, "params": {"tenant": 7}, "tags": ["report"]}, "allow"),
        ({"batch": [{"query": QUERY, "parameters": {"tenant": 7}}]}, "allow"),
        ({"query": QUERY}, "deny"),
        ({"query": QUERY, "parameters": {"tenant": 8}}, "deny"),
        ({"query": QUERY, "parameters": {"tenant": 7}, "params": {"tenant": 8}}, "deny"),
        ({"query": QUERY, "parameters": {"tenant": 7}, "values": {"tenant": 8}}, "deny"),
        ({"parameters": {"tenant": 7}, "batch": [{"query": QUERY, "parameters": {"tenant": 8}}]}, "deny"),
        ({"batch": [{"query": QUERY, "params": {"tenant": 7}}, {"query": QUERY, "params": {"tenant": 8}}]}, "deny"),
        ({"query": "SELECT id FROM orders WHERE tenant_id = 8", "tenant": 8}, "deny"),
    ],
)
def test_a_calls_values_come_from_its_own_arguments(arguments, decision, tmp_path):
    (tmp_path / "pack.yaml").write_text(PACK)
    checker = Checker(load_pack(tmp_path), context={"tenant": 7, "parameters": {"tenant": 7}})
    assert checker.call("run_sql", arguments).decision == decision
    log = [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "run_sql", "input": arguments}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "[]"}]},
        {"role": "assistant", "content": "Done."},
    ]
    assert checker.trace(log).passed == (decision == "allow")


def test_a_gate_takes_the_values_of_its_action(tmp_path):
    (tmp_path / "pack.yaml").write_text(PACK.replace("    tool: run_sql\n", ""))
    context = {"tenant": 7, "parameters": {"tenant": 7}}
    assert gate({"query": QUERY, "params": {"tenant": 7}}, load_pack(tmp_path), context=context)
    assert not gate({"query": QUERY, "params": {"tenant": 8}}, load_pack(tmp_path), context=context)
    assert gate(QUERY, tenants.policy(execute=False), context=context)
