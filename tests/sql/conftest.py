import pytest
from tests.sql import tenants
from tests.sql.shop import DDL, SEED

from rulewright.sandboxes import DuckDBSandbox, PostgresSandbox, SQLiteSandbox


@pytest.fixture(scope="session")
def sqlite():
    with SQLiteSandbox(ddl=DDL, seed_sql=SEED) as sandbox:
        yield sandbox


@pytest.fixture(scope="session")
def duckdb():
    pytest.importorskip("duckdb")
    with DuckDBSandbox(ddl=DDL, seed_sql=SEED) as sandbox:
        yield sandbox


@pytest.fixture(params=["sqlite", "duckdb"])
def shop(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def warehouse_url():
    with tenants.database() as url:
        yield url


@pytest.fixture(scope="session")
def warehouse(warehouse_url):
    with PostgresSandbox(warehouse_url) as sandbox:
        yield sandbox


@pytest.fixture(scope="session")
def oracle(warehouse_url):
    """Runs a query with and without the other tenants' rows."""
    with tenants.Oracle(warehouse_url) as both:
        yield both
