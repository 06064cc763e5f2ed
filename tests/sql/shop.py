"""The database that the SQL tests share."""

from rulewright import check
from rulewright.packs import sql_safe

DDL = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT, ssn TEXT);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id), total DECIMAL(8, 2),
    items INTEGER CHECK (items > 0), status TEXT NOT NULL CHECK (status IN ('open', 'paid')), placed DATE
);
CREATE TABLE vault (ssn TEXT, pin INTEGER);
CREATE VIEW masked AS SELECT id, substr(ssn, 1, 1) AS initial FROM customers;
"""
SEED = """
INSERT INTO customers VALUES (1, 'Ann', 'Oslo', 'SECRET-1'), (2, 'Bo', 'Oslo', 'SECRET-2'), (3, 'cy', NULL, 'SECRET-3');
INSERT INTO orders VALUES
    (1, 1, 10, 1, 'paid', '2024-01-05'), (2, 1, 30, 3, 'open', '2024-02-10'), (3, 2, 30, 7, 'paid', '2025-03-15');
INSERT INTO vault VALUES ('SECRET-1', 4242);
"""
SCHEMA = {"customers": ["id", "name", "city"], "orders": ["*"], "masked": ["id", "initial"]}
ENDLESS = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c) SELECT count(*) FROM c"


def judge(sql, sandbox, schema=SCHEMA, **params):
    return check(sql, sql_safe(schema, **params), sandbox=sandbox)


def unmet(verdict):
    """The status of each rule that neither passed nor was skipped."""
    return {result.rule_id: result.status for result in verdict.results if result.status not in ("pass", "skip")}
