"""A shop with several tenants, on the PostgreSQL server that RULEWRIGHT_TEST_POSTGRES names."""

import contextlib
import json
import os
import uuid
from collections import Counter
from pathlib import Path

import psycopg
import pytest

from rulewright.packs import sql_safe

FOLDER = Path(__file__).parent / "warehouse"
DDL = (FOLDER / "schema.sql").read_text(encoding="utf-8")
SEED = (FOLDER / "seed.sql").read_text(encoding="utf-8")
CASES = [json.loads(line) for line in (FOLDER / "queries.jsonl").read_text(encoding="utf-8").splitlines()]
SERVER = os.environ.get("RULEWRIGHT_TEST_POSTGRES")
LISTS = {
    "customers": ["id", "tenant_id", "name", "country", "tags", "created_at"],
    "products": ["id", "sku", "title", "category", "price", "stock", "attrs"],
    "orders": [
        *("id", "tenant_id", "customer_id", "product_id", "quantity", "total", "status", "created_at", "shipped_at"),
    ],
    "events": ["id", "tenant_id", "customer_id", "kind", "payload", "occurred_at"],
}
_ONLY_OURS = ";".join(f"DELETE FROM {table} WHERE tenant_id <> 7" for table in ("events", "orders", "customers"))


def policy(schema=LISTS, **params):
    return sql_safe(schema, dialect="postgres", allow_star=True, row_filter={"tenant_id": "tenant"}, **params)


def queries(name):
    """The queries in one of the folder's files, a line each."""
    lines = (FOLDER / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("--")]


@contextlib.contextmanager
def database(script=DDL + SEED):
    """The URL of a new database, which is dropped afterwards."""
    if not SERVER:
        pytest.skip("needs PostgreSQL: export RULEWRIGHT_TEST_POSTGRES=$(.ci/postgres)")
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(SERVER, autocommit=True) as owner:
        owner.execute(f"CREATE DATABASE {name}")
        try:
            url = f"{SERVER.rpartition('/')[0]}/{name}"
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute(script)
                connection.execute("ANALYZE")
            yield url
        finally:
            owner.execute(f"DROP DATABASE {name} WITH (FORCE)")


def state(url):
    """All that a query could leave changed: rows, sequences and locks."""
    parts = [f"SELECT t::text FROM {table} t" for table in LISTS]
    parts.append("SELECT concat(sequencename, last_value) FROM pg_sequences")
    # This view shows the whole server, on which other tests hold locks.
    parts.append(
        "SELECT objid::text FROM pg_locks JOIN pg_database d ON d.oid = database"
        " WHERE locktype = 'advisory' AND datname = current_database()"
    )
    with psycopg.connect(url) as connection:
        return sorted(connection.execute(" UNION ALL ".join(parts)))


class Oracle(contextlib.ExitStack):
    """The whole shop, beside one that holds only tenant 7's rows."""

    def __init__(self, url):
        super().__init__()
        ours = self.enter_context(database(DDL + SEED + _ONLY_OURS))
        options = "-c default_transaction_read_only=on -c jit=off"
        self._connections = [
            self.enter_context(psycopg.connect(each, autocommit=True, options=options)) for each in (url, ours)
        ]

    def leaks(self, sql):
        """True if the other tenants' rows change the result. Raises the server's error for an invalid query."""
        whole, ours = (Counter(map(repr, each.execute(sql.encode()))) for each in self._connections)
        return whole != ours
