"""PostgresSandbox and sql.cost, on a real server whose role may write."""

import json
import pickle
import socket
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from tests.sql import tenants

from rulewright import RulewrightError, check, load_pack, rubric
from rulewright.checks import sql_cost, sql_executes, sql_row_filter
from rulewright.packs import sql_safe
from rulewright.receipts import make_receipt
from rulewright.sandboxes import PostgresSandbox, QueryFailed, Sandbox
from rulewright.security._keys import SigningKey

PASSWORD = "hunter2-swordfish"
TENANT = {"tenant": 7}


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


def with_wrong_password(url):
    return f"postgresql://postgres:{PASSWORD}@{url.partition('@')[2]}"


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM events",
        "SELECT 1; COMMIT; DELETE FROM events",
        "WITH gone AS (DELETE FROM events RETURNING id) SELECT * FROM gone",
        "SELECT cancel_order(1)",
        "SELECT nextval('orders_id_seq')",
        "SELECT setval('orders_id_seq', 1)",
        "SELECT set_config('transaction_read_only', 'off', false)",
        "SELECT id FROM orders FOR UPDATE",
        "SELECT 1 INTO made",
    ],
)
def test_the_sandbox_itself_refuses_every_write(sql, warehouse, warehouse_url):
    before = tenants.state(warehouse_url)
    with pytest.raises(QueryFailed):
        warehouse.query(sql)
    assert tenants.state(warehouse_url) == before


def test_a_connection_is_reused_and_keeps_no_lock_or_setting():
    script = "CREATE FUNCTION meddle() RETURNS text LANGUAGE sql AS $$ SELECT set_config('work_mem', '77MB', false) $$"
    with tenants.database(script) as url, PostgresSandbox(url) as sandbox:
        state = "SELECT pg_backend_pid(), current_setting('work_mem'), count(*) FROM pg_locks WHERE objid = 77"
        before = sandbox.query(state)
        sandbox.query("SELECT meddle(), pg_advisory_lock(77)")
        assert sandbox.query(state) == before
        assert isinstance(sandbox, Sandbox)


def test_threads_share_a_few_connections(warehouse_url):
    with PostgresSandbox(warehouse_url, max_connections=2) as sandbox, ThreadPoolExecutor(6) as threads:
        rows = list(threads.map(lambda n: sandbox.query(f"SELECT {n}, pg_backend_pid()").rows[0], range(30)))
        assert pickle.loads(pickle.dumps(sandbox)).query("SELECT 1").rows == [(1,)]
    assert [row[0] for row in rows] == list(range(30))
    assert len({row[1] for row in rows}) <= 2


@pytest.mark.parametrize(
    "limit, sql, label",
    [
        (
            {"max_seconds": 0.3},
            "SELECT count(*) FROM generate_series(1, 100000) a, generate_series(1, 100000) b",
            "time",
        ),
        ({"max_rows": 5}, "SELECT id FROM orders", "rows"),
        ({"max_value_bytes": 100}, "SELECT repeat('x', 101)", "value_size"),
        ({"max_memory_bytes": 3000}, "SELECT repeat('x', 100) FROM orders", "memory"),
    ],
)
def test_a_query_past_a_limit_fails_and_the_next_one_runs(limit, sql, label, warehouse_url):
    with PostgresSandbox(warehouse_url, **limit) as sandbox:
        assert check(sql, sql_safe(), sandbox=sandbox).failures[0].findings[0].label == label
        assert check("SELECT 1", sql_safe(), sandbox=sandbox).passed


def test_another_sessions_lock_is_not_the_agents_fault(warehouse_url):
    with PostgresSandbox(warehouse_url, max_lock_seconds=0.05) as sandbox, psycopg.connect(warehouse_url) as other:
        other.execute("LOCK TABLE products")
        verdict = check("SELECT id FROM products", sql_safe(), sandbox=sandbox)
    assert verdict.errors and not verdict.failures


def test_a_dropped_connection_is_replaced(warehouse_url):
    with PostgresSandbox(warehouse_url) as sandbox, psycopg.connect(warehouse_url) as owner:
        owner.execute("SELECT pg_terminate_backend(%s, 5000)", sandbox.query("SELECT pg_backend_pid()").rows[0])
        assert check("SELECT id FROM products", sql_safe(), sandbox=sandbox).passed


def test_planning_checks_names_and_types_and_reads_no_rows(warehouse_url):
    divides_by_zero = "SELECT 1 / (quantity - 1) AS n FROM orders"
    with PostgresSandbox(warehouse_url, plan_only=True) as sandbox:
        assert check(divides_by_zero, sql_safe(columns=["n"]), sandbox=sandbox).passed
        assert check("SELECT status + 1 FROM orders", sql_safe(), sandbox=sandbox).outcome == "fail"
        assert check("SELECT 1", sql_safe(reference_query="SELECT 2"), sandbox=sandbox).outcome == "undecided"


def test_an_error_never_quotes_a_row(warehouse):
    verdict = check("SELECT name::int FROM customers", sql_safe(), sandbox=warehouse)
    assert verdict.failures[0].findings[0].message == "The query failed. PostgreSQL says: invalid text representation."


def test_nothing_runs_behind_a_safety_rule_that_did_not_pass(warehouse_url):
    class Watched(PostgresSandbox):
        def query(self, sql, allowed=None):
            raise AssertionError("It ran.")

        plan = query

    rules = rubric("r", sql_executes(), sql_cost(max_cost=9), sql_row_filter("filter", {"tenant_id": "tenant"}))
    with Watched(warehouse_url) as sandbox:
        for sql, context in [
            ("SELECT id FROM orders", TENANT),
            ("SELECT id FROM orders", {}),
            ("SELECT pg_sleep(9)", {}),
        ]:
            verdict = check(sql, rules, context=context, sandbox=sandbox)
            assert not verdict.passed and not verdict.errors


def test_the_schema_and_the_search_path_come_from_the_server():
    script = "CREATE TABLE notes (id int); CREATE SCHEMA app; CREATE TABLE app.notes (id int)"
    rules = sql_safe(row_filter={"tenant_id": "tenant"})
    with (
        tenants.database(f"{script}; CREATE TABLE other (tenant_id int)") as url,
        PostgresSandbox(url, search_path="app, public") as sandbox,
        psycopg.connect(url, autocommit=True) as owner,
    ):
        assert check("SELECT id FROM notes", rules, context=TENANT, sandbox=sandbox).passed
        assert not check("SELECT id FROM notes", sql_safe({"public.notes": ["id"]}), sandbox=sandbox).passed
        owner.execute("ALTER TABLE app.notes ADD tenant_id int")
        assert not check("SELECT id FROM notes", rules, context=TENANT, sandbox=sandbox).passed
        assert check("SELECT id FROM public.notes", rules, context=TENANT, sandbox=sandbox).passed


def test_a_cost_over_the_limit_names_the_join_or_the_scan(warehouse):
    rules = sql_safe(max_cost=50, max_estimated_rows=10)
    assert check("SELECT id FROM products WHERE id = 1", rules, sandbox=warehouse).passed
    joined = check("SELECT count(*) FROM orders a, events b, customers c, orders d", rules, sandbox=warehouse)
    assert "the nested loop join of" in joined.feedback
    assert (
        "the sequential scan of orders, with about 18 rows"
        in check("TABLE orders", sql_cost(max_rows=10), sandbox=warehouse).feedback
    )


def test_a_server_that_cannot_be_used_is_an_error_that_hides_the_password(warehouse_url, closed_port):
    for url in (with_wrong_password(warehouse_url), f"postgresql://me:{PASSWORD}@127.0.0.1:{closed_port}/shop"):
        sandbox = PostgresSandbox(url)
        verdict = check("SELECT 1", sql_safe(), sandbox=sandbox)
        assert verdict.outcome == "undecided" and verdict.errors and not verdict.feedback
        receipt = make_receipt(verdict, include_content=True, key=SigningKey())
        assert PASSWORD not in f"{verdict} {verdict!r} {sandbox!r} {receipt!r}"


@pytest.mark.parametrize(
    "url",
    [f"postgresql://me:{PASSWORD}@x@127.0.0.1/shop", f"mysql://me:{PASSWORD}@127.0.0.1/shop", f"password={PASSWORD} x"],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    with pytest.raises(RulewrightError, match="not the URL of a PostgreSQL server") as raised:
        PostgresSandbox(url)
    assert PASSWORD not in str(raised.value) and raised.value.__context__ is None


def test_a_pack_cannot_choose_the_server(tmp_path, closed_port):
    sandbox = {"kind": "postgres", "with": {"url": f"postgresql://127.0.0.1:{closed_port}/shop"}}
    pack = {"name": "acme/p", "version": "1.0.0", "rules": [{"id": "r", "check": "sql.executes"}], "sandbox": sandbox}
    (tmp_path / "pack.yaml").write_text(json.dumps(pack))
    with pytest.raises(RulewrightError, match='not "url"'):
        load_pack(tmp_path)


def test_the_command_line_takes_a_url(warehouse_url, tmp_path, cli):
    def run(sql, url):
        (tmp_path / "q.sql").write_text(sql)
        return cli("check", "engineering/sql-safe", "q.sql", "--db", url)

    divides_by_zero = "SELECT 1 / (quantity - 1) FROM orders"
    assert run(divides_by_zero, warehouse_url).code == 1
    assert run(divides_by_zero, f"{warehouse_url}?plan_only=true").code == 0
    refused = run("SELECT 1", with_wrong_password(warehouse_url))
    assert refused.code != 0 and "password authentication failed" in refused.out + refused.err
    assert PASSWORD not in refused.out + refused.err
