"""Schemas from DDL and dbt, denied columns, the search path, and functions by list."""

import json

import pytest
from tests.sql import tenants

from rulewright import RulewrightError, check
from rulewright.packs import sql_safe

DUMP = """\\restrict abc
SET statement_timeout = 0;
CREATE FUNCTION public.touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN CREATE TABLE x (y int); END $$;
CREATE TABLE public.people (id bigint NOT NULL, "Name" text, gone text, mail text);
ALTER TABLE public.people OWNER TO shop;
COPY public.people (id, "Name") FROM stdin;
1\tO'Neil; --
\\.
ALTER TABLE ONLY public.people ADD CONSTRAINT people_pkey PRIMARY KEY (id);
ALTER TABLE people ADD COLUMN age integer, DROP COLUMN gone;
ALTER TABLE people RENAME COLUMN mail TO email;
"""


def outcome(sql, schema, **params):
    return check(
        sql, sql_safe(schema, **{"dialect": "postgres", "execute": False, "allow_star": True} | params)
    ).outcome


@pytest.mark.parametrize(
    "schema, params",
    [
        ({"customers": ["*", "-email"]}, {}),
        ({"customers": ["*"]}, {"deny_columns": ["customers.email"]}),
        (tenants.DDL, {"deny_columns": ["EMAIL"]}),
    ],
    ids=["minus", "denied", "ddl"],
)
def test_a_denied_column_cannot_be_read_in_any_way(schema, params):
    assert (
        outcome("SELECT id, name FROM customers c WHERE EXISTS (SELECT * FROM customers)", schema, **params) == "pass"
    )
    for selected in ("email", "c.EMAIL", "*", "c", "(c.*)::text", "c.to_jsonb", "date_trunc(c.email, now())"):
        assert outcome(f"SELECT {selected} FROM customers c", schema, **params) == "fail", selected
    for rest in ("c (a, b, x, d)", "JOIN (SELECT 'a' AS email) x USING (email)", "c ORDER BY c"):
        assert outcome(f"SELECT 1 FROM customers {rest}", schema, **params) == "fail", rest
    grouped = "SELECT EXISTS (SELECT * FROM customers GROUP BY 1, 2, 3, 4, 5, 6, 7, 8 OFFSET 2)"
    assert outcome(grouped, schema, **params) == "fail"


def test_a_denial_holds_without_any_schema_once_there_is_a_sandbox(sqlite):
    rules = sql_safe(deny_columns=["ssn"])
    assert check("SELECT name FROM customers", rules, sandbox=sqlite).passed
    assert not check("SELECT ssn FROM vault", rules, sandbox=sqlite).passed


@pytest.mark.parametrize(
    "schema, denied", [(tenants.DDL, "customers.emial"), (tenants.DDL, "customer.email"), ({"t": ["*", "!email"]}, "x")]
)
def test_a_denial_that_would_deny_nothing_is_refused(schema, denied):
    with pytest.raises(RulewrightError):
        sql_safe(schema, deny_columns=[denied], dialect="postgres")


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_dump_gives_the_columns_that_it_ends_with(encoding, newline, tmp_path):
    path = tmp_path / "schema.sql"
    path.write_text(DUMP, encoding=encoding, newline=newline)
    assert outcome('SELECT id, "Name", age, email, * FROM people', path) == "pass"
    for sql in ("SELECT gone FROM people", "SELECT mail FROM people", "SELECT y FROM x"):
        assert outcome(sql, path) == "fail"


def test_a_dbt_catalogue_lists_models_and_sources(tmp_path):
    def relation(schema, name, *columns):
        listed = {each: {"name": each, "index": at, "type": "TEXT"} for at, each in enumerate(columns, 1)}
        return {"metadata": {"database": "SHOP", "schema": schema, "name": name, "type": "TABLE"}, "columns": listed}

    catalogue = {
        "nodes": {"model.shop.orders": relation("MARTS", "ORDERS", "ID", "CARD")},
        "sources": {"source.shop.raw.events": relation("RAW", "EVENTS", "KIND")},
    }
    (tmp_path / "catalog.json").write_text(json.dumps(catalogue))
    params = {"dialect": "snowflake", "search_path": ["marts"], "deny_columns": ["orders.card"]}
    for schema in (catalogue, tmp_path / "catalog.json"):
        assert outcome("SELECT id, kind FROM orders, shop.raw.events", schema, **params) == "pass"
        for sql in ("SELECT card FROM orders", "SELECT kind FROM events", "SELECT id FROM other.marts.orders"):
            assert outcome(sql, schema, **params) == "fail"


def test_a_bare_name_means_the_first_table_on_the_search_path():
    schema = {"app.orders": ["id"], "archive.orders": ["old"]}
    assert outcome("SELECT id FROM orders", schema, search_path=["app", "archive"]) == "pass"
    assert outcome("SELECT id FROM orders", schema, search_path=["archive", "app"]) == "fail"
    assert outcome("SELECT id FROM orders", schema) == "fail"


@pytest.mark.parametrize(
    "call", ["score(id)", '"score"(id)', "score /* */ (id)", "(id).score", "CASE WHEN true THEN SCORE(id) END"]
)
def test_a_function_of_the_users_own_passes_only_if_it_is_named(call):
    sql = f"SELECT {call} FROM orders"
    assert outcome(sql, {"orders": ["id"]}) == "fail"
    assert outcome(sql, {"orders": ["id"]}, allowed_functions=["score"]) == "pass"


def test_another_schemas_function_is_not_the_built_in_one_of_that_name():
    assert outcome("SELECT pg_catalog.lower('A')", {"t": ["id"]}) == "pass"
    assert outcome("SELECT app.lower('A')", {"t": ["id"]}) == "fail"


@pytest.mark.parametrize(
    "dialect, sql",
    [
        ("sqlite", "SELECT a.id FROM t a, t b ON a.id = b.id"),
        ("sqlite", "SELECT CAST(id AS UNSIGNED BIG INT), CAST(id AS VARYING CHARACTER(9)) FROM t"),
        ("postgres", "SELECT id::national character varying(3), id::oid FROM t"),
        ("postgres", "SELECT r.sku FROM t, jsonb_to_recordset(t.payload) AS r (sku text)"),
        ("postgres", "SELECT d FROM generate_series(current_date - INTERVAL '3' DAY, now(), INTERVAL '1' DAY) d"),
        ("tsql", "SELECT DATEADD(day, 1, id), CONVERT(varchar, id, 120), DATEPART(yy, id) FROM t"),
    ],
)
def test_valid_forms_that_the_parser_finds_hard_pass(dialect, sql):
    assert outcome(sql, {"t": ["id", "payload"]}, dialect=dialect) == "pass"


def test_the_fields_of_an_unnested_struct_are_not_failed():
    sql = "SELECT (SELECT value.string_value FROM UNNEST(payload) WHERE key = 'page') FROM t"
    assert outcome(sql, {"t": ["id", "payload"]}, dialect="bigquery") == "undecided"
    assert outcome(sql, "CREATE TABLE t (payload ARRAY<STRUCT<key STRING>>)", dialect="bigquery") == "pass"


def test_a_cast_that_the_sandbox_lacks_abstains(sqlite):
    verdict = check("SELECT id::oid FROM orders", sql_safe(dialect="postgres"), sandbox=sqlite)
    assert verdict.outcome == "undecided" and not verdict.errors


def test_a_misspelt_quoted_column_is_not_a_string(sqlite):
    assert check('SELECT id FROM orders WHERE items < "totl"', sql_safe(), sandbox=sqlite).outcome == "fail"
