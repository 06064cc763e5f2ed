import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from tests.sql.shop import DDL, ENDLESS, SEED, judge, unmet

from rulewright import RulewrightError
from rulewright._host.host import default_host
from rulewright.sandboxes import QueryFailed, Sandbox, SQLiteSandbox
from rulewright.sandboxes._databases import open_file

COUNT = "SELECT count(*) FROM orders"


def reason(sandbox, sql, allowed=None):
    with pytest.raises(QueryFailed) as failure:
        sandbox.query(sql, allowed)
    return failure.value.reason


def test_the_hook_provides_a_sandbox_that_describes_itself(shop):
    assert isinstance(shop, default_host().load("sandboxes", shop.dialect)) and isinstance(shop, Sandbox)
    orders = next(table for table in shop.tables() if table.name == "orders")
    assert orders.keys == (("id",),)
    assert orders.foreign_keys == ((("customer_id",), "customers", ("id",)),)
    assert [column.name for column in orders.columns if column.not_null] == ["id", "customer_id", "status"]
    assert shop.digest == type(shop)(DDL, SEED).digest != type(shop)(DDL).digest


def test_the_database_itself_refuses_all_but_reading(shop, tmp_path):
    (tmp_path / "in.csv").write_text("a\n1\n")
    for sql in (
        "DELETE FROM orders",
        "WITH x AS (SELECT 1) DELETE FROM orders RETURNING id",
        "SELECT 1; DROP TABLE orders",
        "CREATE TEMP TABLE t AS SELECT 1",
        "COMMIT",
        "PRAGMA table_info('vault')",
        "PRAGMA data_version",
        "SELECT name FROM pragma_table_info('vault')",
        "SET enable_external_access = true",
        "SELECT load_extension('absent')",
        "SELECT 1 FROM enable_logging()",
        f"ATTACH '{tmp_path}/side.db' AS side",
        f"VACUUM INTO '{tmp_path}/copy.db'",
        f"COPY orders TO '{tmp_path}/out.csv'",
        f"SELECT a FROM '{tmp_path}/in.csv'",
    ):
        assert reason(shop, sql) in ("refused", "error")
    assert shop.query(f"{COUNT} WHERE id > 0").rows == [(3,)]
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_every_limit_stops_a_query_and_the_next_one_runs(shop):
    limits = {"max_rows": 8, "max_value_bytes": 10_000, "max_memory_bytes": 32 << 20}
    hungry = {
        "sqlite": "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c) SELECT zeroblob(9000) || x FROM c "
        "ORDER BY 1",
        "duckdb": "SELECT length(repeat('x', 300000000 + id)) FROM orders",
    }
    with type(shop)(DDL, SEED, **limits) as small:
        assert reason(small, "SELECT a.id FROM orders a, orders b") == "rows"
        assert reason(small, f"SELECT replace('{'x' * 200}', 'x', '{'y' * 200}')") == "value_size"
        assert reason(small, hungry[shop.dialect]) == "memory"
        with pytest.raises(QueryFailed, match="max_rows or RULEWRIGHT_MAX_SQL_ROWS raises"):
            small.query("SELECT a.id FROM orders a, orders b")
        assert small.query(COUNT).rows == [(3,)]
    with type(shop)(max_seconds=0.3) as hasty:
        assert reason(hasty, ENDLESS) == "time"


def test_one_function_call_cannot_outlast_the_deadline():
    with SQLiteSandbox(DDL, SEED, max_seconds=0.2) as sandbox:
        assert reason(sandbox, "SELECT instr(hex(zeroblob(4000000)), hex(zeroblob(2000000)) || 'x')") == "time"
        assert sandbox.query(COUNT).rows == [(3,)]


def test_the_defaults_let_a_million_rows_be_scanned():
    seed = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c LIMIT 1000) INSERT INTO t SELECT x FROM c"
    with SQLiteSandbox("CREATE TABLE t (x INT)", seed) as sandbox:
        assert sandbox.query("SELECT count(a.x + b.x) FROM t a, t b").rows == [(1_000_000,)]


def test_large_sorts_and_sets_make_no_temporary_file(tmp_path, monkeypatch):
    monkeypatch.setenv("SQLITE_TMPDIR", str(tmp_path))
    os.utime(tmp_path, (0, 0))  # SQLite unlinks such a file at once, so only the folder's time shows it.
    seed = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c LIMIT 300) INSERT INTO t SELECT x FROM c"
    with SQLiteSandbox("CREATE TABLE t (x INT)", seed, max_memory_bytes=64 << 20) as sandbox:
        assert len(sandbox.query("SELECT 1 FROM t GROUP BY x || hex(zeroblob(20000))").rows) == 300
        assert sandbox.query("SELECT count(DISTINCT x || hex(zeroblob(20000))) FROM t").rows == [(300,)]
        assert reason(sandbox, "SELECT 1 FROM t GROUP BY x || hex(zeroblob(500000))") == "memory"
    assert tmp_path.stat().st_mtime == 0


def test_the_authorizer_holds_a_query_to_the_allowed_columns(sqlite):
    allowed = (("customers", ("id", "name")), ("masked", ("initial",)))
    for sql in ("SELECT ssn FROM customers", "SELECT count(*) FROM Vault", "SELECT count(*) FROM sqlite_master"):
        assert reason(sqlite, sql, allowed) == "refused"
    assert sqlite.query("SELECT DISTINCT initial FROM masked", allowed).rows == [("S",)]
    assert sqlite.query("SELECT count(*) FROM CUSTOMERS, masked", allowed).rows == [(9,)]


@pytest.mark.parametrize("script", ["ATTACH '{}/x.db' AS x", "VACUUM INTO '{}/x.db'", "PRAGMA writable_schema = 1"])
def test_a_seed_script_cannot_reach_outside(script, tmp_path):
    sandbox = SQLiteSandbox(seed_sql=script.format(tmp_path))
    with pytest.raises(RulewrightError, match="In seed_sql: ATTACH, VACUUM, PRAGMA"):
        sandbox.tables()
    assert not list(tmp_path.iterdir())


def test_a_duckdb_seed_script_cannot_reach_outside(duckdb, tmp_path):
    with pytest.raises(RulewrightError, match="In ddl: ATTACH statements are not allowed"):
        type(duckdb)(f"ATTACH '{tmp_path}/x.db'").tables()
    assert not list(tmp_path.iterdir())


def test_an_endless_seed_is_the_fault_of_the_set_up():
    verdict = judge(COUNT, SQLiteSandbox(DDL, ENDLESS, max_seconds=0.2))
    assert unmet(verdict)["sql.schema"] == "error" and not verdict.feedback and not verdict.passed


def test_a_dump_from_the_sqlite_shell_seeds():
    dump = (
        "\ufeffPRAGMA foreign_keys=OFF;\r\nBEGIN TRANSACTION;\r\nCREATE TABLE t(x);\r\nINSERT INTO t VALUES(1);COMMIT;"
    )
    with SQLiteSandbox(dump) as sandbox:
        assert sandbox.query("SELECT x FROM t").rows == [(1,)]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_file_is_read_where_it_lies_and_its_changes_are_seen(tmp_path, journal):
    path = tmp_path / "my #1 shop?.db"
    with closing(sqlite3.connect(path)) as owner:
        owner.executescript(f"PRAGMA journal_mode = {journal}; {DDL} {SEED}")
    before = path.read_bytes()
    with open_file(path) as sandbox:
        digest = sandbox.digest
        assert reason(sandbox, "DELETE FROM orders") == "refused" and sandbox.query(COUNT).rows == [(3,)]
        assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]
        with closing(sqlite3.connect(path, isolation_level=None)) as owner:
            owner.execute("DELETE FROM orders WHERE id = 1")
            assert sandbox.query(COUNT).rows == [(2,)] and sandbox.digest != digest


def test_a_duckdb_file_is_recognised_and_left_alone(tmp_path):
    path = tmp_path / "shop.db"
    with pytest.importorskip("duckdb").connect(path) as owner:
        owner.execute(DDL + SEED)
    before = path.read_bytes()
    with open_file(path) as sandbox:
        assert sandbox.query("SELECT sum(items) FROM orders").rows == [(11,)]
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: SQLiteSandbox(max_row=1), 'Did you mean "max_rows"'),
        (lambda: SQLiteSandbox(max_seconds=0), "positive"),
        (lambda: SQLiteSandbox.from_file("absent.db"), "Cannot read"),
        (lambda: open_file(__file__), "neither a SQLite nor a DuckDB"),
    ],
)
def test_bad_set_up_is_named(make, message):
    with pytest.raises(RulewrightError, match=message):
        make()


def test_threads_get_their_own_answers(shop):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: shop.query(f"SELECT {n}").rows[0][0], range(24))) == list(range(24))


def test_a_pickled_copy_holds_the_same_data(shop):
    with pickle.loads(pickle.dumps(shop)) as copy:
        assert copy.query(COUNT).rows == [(3,)]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_starts_its_own_worker(sqlite):
    sqlite.query("SELECT 'parent'")
    worker = sqlite._worker
    if (child := os.fork()) == 0:
        try:
            status = sqlite.query("SELECT 7").rows[0][0]
            sqlite.close()
            os._exit(status)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    assert sqlite.query("SELECT 8").rows == [(8,)] and sqlite._worker is worker


@pytest.mark.skipif(sys.platform != "linux", reason="looks into a Linux pipe")
def test_a_worker_that_dies_is_no_pass_and_not_the_agents_fault():
    import fcntl
    import termios

    with SQLiteSandbox(DDL, SEED) as sandbox, ThreadPoolExecutor(1) as pool:
        sandbox.tables()
        process = sandbox._worker._process
        process.send_signal(signal.SIGSTOP)
        pending = pool.submit(judge, ENDLESS, sandbox)
        while not any(fcntl.ioctl(process.stdin, termios.FIONREAD, bytes(4))):  # Until the query has been sent.
            assert not pending.done()
            time.sleep(0.01)
        process.kill()
        assert unmet(pending.result()) == {"sql.executes": "error"} and not pending.result().feedback
        assert judge(COUNT, sandbox).passed


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_script_needs_no_main_guard_and_leaves_nothing_running(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from rulewright.sandboxes import SQLiteSandbox\n"
        "s = SQLiteSandbox()\ns.query('SELECT 1')\nprint(s._worker._process.pid)"
    )
    done = subprocess.run([sys.executable, "-W", "error", script], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    with pytest.raises(ProcessLookupError):
        os.kill(int(done.stdout), 0)


def test_a_pivot_without_its_values_is_told_to_list_them(duckdb):
    assert duckdb.query("PIVOT orders ON status IN ('paid') USING count(*) GROUP BY customer_id").rows
    with pytest.raises(QueryFailed, match="PIVOT must list its values"):
        duckdb.query("PIVOT orders ON status USING count(*)")


def test_duckdb_returns_times_with_a_zone(duckdb):
    ((moment,),) = duckdb.query("SELECT TIMESTAMPTZ '2025-01-01 12:00:00+00'").rows
    assert moment.timestamp() == 1735732800
