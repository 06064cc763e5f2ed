import pytest
from tests.sql.shop import DDL, SEED

from rulewright.sandboxes import DuckDBSandbox, SQLiteSandbox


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
