import pickle
import random
import sqlite3
from contextlib import closing

import pytest
from tests.sql.shop import DDL, SCHEMA, SEED, judge, unmet

from rulewright import RulewrightError, check, verify
from rulewright.checks import sql_executes, sql_forbidden_functions, sql_limit, sql_read_only, sql_schema
from rulewright.examples import verify_sql
from rulewright.packs import sql_safe


@pytest.mark.parametrize(
    "sql, rule",
    [
        ("", "sql.parse"),
        ("-- nothing", "sql.parse"),
        ("Sorry, no", "sql.parse"),
        ("SELECT", "sql.parse"),
        ("SELECT id, FROM orders", "sql.parse"),
        ("SELECT 'open", "sql.parse"),
        ("SELECT 1\0; DROP TABLE orders", "sql.parse"),
        pytest.param("SELECT " + "(" * 3000 + "1" + ")" * 3000, "sql.parse", id="deep"),
        pytest.param("SELECT 1 FROM orders" + " JOIN orders" * 40, "sql.parse", id="backtracking"),
        pytest.param("SELECT " + "1," * 60_000 + "1", "sql.parse", id="long"),
        ("DELETE FROM orders", "sql.read_only"),
        ("WITH x AS (SELECT 1) DELETE FROM orders", "sql.read_only"),
        ("SELECT 1; SELECT 2", "sql.read_only"),
        ("VACUUM INTO 'copy.db'", "sql.read_only"),
        ("SELECT \"LOAD_EXTENSION\" /**/ ('x')", "sql.read_only"),
        ("SELECT o.* FROM orders o", "sql.no_star"),
        ("SELECT id FROM orders, customers", "sql.executes"),
        ("SELECT name FROM pragma_table_info('vault')", "sql.read_only"),
        ("SELECT zeroblob(500000000)", "sql.executes"),
    ],
)
def test_feedback_names_the_one_real_cause(sqlite, sql, rule):
    assert unmet(judge(sql, sqlite)) == {rule: "fail"}


@pytest.mark.parametrize(
    "dialect, sql, passed",
    [
        ("postgres", "WITH moved AS (UPDATE parcels SET depot='west' RETURNING id) SELECT count(*) FROM moved", False),
        ("postgres", "SELECT id INTO parcel_copy FROM parcels", False),
        ("postgres", "SELECT id FROM parcels WHERE depot='update'", True),
        ("postgres", "SELECT id FROM parcels FOR UPDATE", False),
        ("postgres", "SELECT pg_catalog.setval('s', 1)", False),
        ("postgres", "SELECT query_to_xml('SELECT 1', true, true, '')", False),
        ("mysql", "SELECT 1 /*! INTO OUTFILE 'x' */", False),
        ("mysql", "SELECT '/*! text */'", True),
        ("sqlite", "WITH query(x) AS (SELECT replace('a', 'a', 'b')) SELECT x FROM query", True),
    ],
)
def test_read_only_looks_at_the_whole_tree_and_not_into_strings(dialect, sql, passed):
    assert check(sql, sql_read_only(dialect=dialect)).results[0].status == ("pass" if passed else "fail")


class Recording:
    """A third party's sandbox, with nothing but the protocol."""

    def __init__(self, real):
        self.dialect, self.digest, self.tables, self._real, self.queries = "sqlite", real.digest, real.tables, real, []

    def query(self, sql, allowed=None):
        self.queries.append(sql)
        return self._real.query(sql, allowed)


def test_execution_is_safe_without_the_other_rules(sqlite):
    sandbox = Recording(sqlite)
    assert check("DELETE FROM orders", sql_executes(), sandbox=sandbox).failures
    assert check("SELECT ssn FROM customers", sql_executes(schema=SCHEMA), sandbox=sandbox).failures
    lenient = [sql_schema("s", SCHEMA, severity="warning"), sql_executes()]
    assert not check("SELECT ssn FROM customers", lenient, sandbox=sandbox).passed
    assert sandbox.queries == []


def test_all_rules_share_one_execution(sqlite):
    sandbox = Recording(sqlite)
    assert judge("SELECT 1 AS n", sandbox, reference_query="SELECT 2 - 1", columns=["N"]).passed
    assert sandbox.queries == ["SELECT 1 AS n", "SELECT 2 - 1"]
    assert unmet(judge("SELECT 1", sandbox, reference_query="SELECT 1.0", probe=True)) == {"sql.result": "abstain"}


def test_without_a_sandbox_nothing_passes_unless_asked():
    assert unmet(judge("SELECT id FROM orders", None)) == {"sql.executes": "abstain"}
    assert judge("SELECT id FROM orders", None, execute=False).passed
    assert not judge("SELECT id FROM orders", None, None, execute=False).passed
    assert not judge("SELECT id FROM orders", None, execute=False, reference_query="SELECT 1").passed


@pytest.mark.parametrize(
    "dialect, sql, passed",
    [
        ("sqlite", "SELECT 1 LIMIT 10", True),
        ("sqlite", "SELECT 1 UNION SELECT 2 LIMIT 500, 10", True),
        ("tsql", "SELECT TOP 5 a FROM t", True),
        ("postgres", "SELECT 1 FETCH FIRST 3 ROWS ONLY", True),
        ("sqlite", "SELECT 1 LIMIT 11", False),
        ("sqlite", "SELECT 1 LIMIT -1", False),
        ("sqlite", "SELECT a FROM (SELECT 1 AS a LIMIT 1)", False),
        ("postgres", "SELECT 1 LIMIT ALL", False),
        ("tsql", "SELECT TOP 5 PERCENT a FROM t", False),
    ],
)
def test_a_limit_must_really_bound_the_outer_query(dialect, sql, passed):
    assert check(sql, sql_limit(maximum=10, dialect=dialect)).results[0].status == ("pass" if passed else "fail")


@pytest.mark.parametrize(
    "call, count",
    [
        ("RANDOM ()", 1),
        ("substring(a, 1)", 1),
        ("current_date", 1),
        ("my_udf(my_udf(a))", 2),
        ("'random()', random", 0),
    ],
)
def test_forbidden_functions_are_found_under_any_name(call, count):
    rule = sql_forbidden_functions("r", ["random", "SUBSTR", "current_date", "my_udf"])
    assert len(check(f"SELECT {call} FROM t", rule).results[0].findings) == count


@pytest.mark.parametrize(
    "params, message",
    [
        ({"dialect": "postgress"}, 'Did you mean "postgres"'),
        ({"reference_query": "DELETE FROM orders"}, "reference query is broken"),
        ({"schema": {}}, "lists no tables"),
        ({"schema": {"orders": "id"}}, "schema"),
        ({"probe": True}, "needs a reference_query"),
    ],
)
def test_bad_set_up_is_refused_at_once(params, message):
    with pytest.raises(RulewrightError, match=message):
        sql_safe(**params)


def test_a_refused_write_does_not_change_what_the_next_attempt_is_held_to(sqlite):
    rules = pickle.loads(pickle.dumps(sql_safe(reference_query="SELECT id FROM orders")))
    attempts = ["DELETE FROM orders", "SELECT id FROM orders WHERE 0", "```sql\nSELECT o.id FROM orders o\n```"]
    run = verify(lambda request: attempts[request.iteration - 1], "task", rules, sandbox=sqlite)
    assert [each.passed for each in run.iterations] == [False, False, True]
    assert run.output == "SELECT o.id FROM orders o"


def test_garbled_queries_never_crash_a_rule_or_leak(sqlite):
    from tests.sql.test_schema import ALLOWED, FORBIDDEN

    rng, rules = random.Random(1), sql_safe(SCHEMA, reference_query="SELECT 'x'")
    words = " ".join(ALLOWED + FORBIDDEN).replace("SECRET", "other").split()
    for _ in range(200):
        parts = rng.choice(ALLOWED).split()
        at = rng.randrange(len(parts))
        parts[at : at + rng.randint(0, 1)] = rng.choices(words, k=rng.randint(0, 2))
        verdict = check(" ".join(parts), rules, sandbox=sqlite)
        assert not verdict.errors and "SECRET" not in verdict.feedback, parts


def test_the_command_checks_a_file_against_a_database(cli, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as owner:
        owner.executescript(DDL + SEED)
    (tmp_path / "q.sql").write_bytes(b"\xef\xbb\xbf-- names\r\nSELECT name\r\nFROM customers;\r\n")
    command = ("check", "engineering/sql-safe", "q.sql", "--db", "shop.sqlite")
    assert cli(*command).code == 0
    refused = cli(*command, "--param", "schema={customers: [id]}")
    assert refused.code == 1 and '"name" is not an allowed column' in refused.out


def test_the_example_passes_after_feedback(capsys):
    with pytest.raises(SystemExit, match="0"):
        verify_sql.main()
    out = capsys.readouterr().out
    assert "sql.no_star" in out and "Passed after 2 attempts" in out


@pytest.mark.parametrize(
    "dialect, sql",
    [
        ("tsql", "SELECT id FROM orders WITH (UPDLOCK)"),
        ("tsql", "SELECT id FROM orders SHUTDOWN"),
        ("mysql", "SELECT @last := id FROM orders"),
    ],
)
def test_lock_hints_assignments_and_one_word_statements_are_not_read_only(dialect, sql):
    assert unmet(judge(sql, None, dialect=dialect, execute=False)) == {"sql.read_only": "fail"}


def test_harmless_hints_and_quoted_keywords_are_read_only():
    assert judge("SELECT id AS [commit] FROM orders WITH (NOLOCK)", None, dialect="tsql", execute=False).passed
