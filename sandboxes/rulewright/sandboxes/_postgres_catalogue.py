"""Reading the tables and views of a PostgreSQL database."""

from rulewright.sandboxes._postgres_pool import Connection
from rulewright.sandboxes._protocol import Column, Table

# Any change to a table, a column or a view rewrites one of these rows. Objects that users make start at oid 16384.
_VERSION = """
SELECT pg_catalog.current_schemas(false)::text[], pg_catalog.current_database()::text,
       count(*), sum(xmin::text::bigint)
FROM (
    SELECT xmin FROM pg_catalog.pg_class WHERE oid >= 16384
    UNION ALL SELECT xmin FROM pg_catalog.pg_attribute WHERE attrelid >= 16384 AND attnum > 0
    UNION ALL SELECT xmin FROM pg_catalog.pg_rewrite WHERE oid >= 16384
    UNION ALL SELECT xmin FROM pg_catalog.pg_namespace
) AS changes
"""
_TABLES = """
SELECT n.nspname, c.relname, c.relkind IN ('v', 'm'), pg_catalog.pg_get_viewdef(c.oid),
       array_agg(a.attname::text ORDER BY a.attnum),
       array_agg(pg_catalog.format_type(a.atttypid, a.atttypmod) ORDER BY a.attnum),
       array_agg(a.attnotnull ORDER BY a.attnum)
FROM pg_catalog.pg_class c
JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND NOT EXISTS (
      SELECT FROM pg_catalog.pg_depend d
      WHERE d.classid = 'pg_catalog.pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e' AND c.relkind = 'v'
  )
GROUP BY n.nspname, c.relname, c.relkind, c.oid
ORDER BY 1, 2
"""
_FUNCTION = """
SELECT 1 FROM pg_catalog.pg_proc WHERE proname = %s::name AND (oid >= 16384 OR provolatile <> 'i' OR prokind <> 'f')
"""


def read_version(connection: Connection) -> tuple[tuple[str, ...], object]:
    """The search path, and a value that changes whenever the schema does."""
    connection.execute("SET LOCAL statement_timeout = 0")  # That limit is for the agent's queries.
    search_path, *version = connection.execute(_VERSION).fetchall()[0]
    return tuple(search_path), version


def read_tables(connection: Connection) -> tuple[Table, ...]:
    """All but the system's own, and the views that extensions bring, such as pg_stat_statements."""
    tables = []
    for schema, name, is_view, query, names, types, not_nulls in connection.execute(_TABLES):
        columns = tuple(Column(*column) for column in zip(names, types, not_nulls, strict=True))
        whole_name = name if schema == "public" else f"{schema}.{name}"
        definition = f"CREATE VIEW v AS {query}" if is_view else ""
        tables.append(Table(whole_name, columns, definition=definition, is_view=is_view))
    return tuple(tables)


def has_function(connection: Connection, name: str) -> bool:
    """In any schema. The server's own immutable functions do not count, since `name` and `text` are among them."""
    return bool(connection.execute(_FUNCTION, [name]).fetchall())
