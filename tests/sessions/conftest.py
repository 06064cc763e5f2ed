import os
import uuid

import pytest


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """A store of each kind. A PostgreSQL store gets a schema of its own."""
    if request.param == "sqlite":
        yield str(tmp_path / "store.db")
        return
    if not (url := os.environ.get("RULEWRIGHT_TEST_POSTGRES")):
        pytest.skip("RULEWRIGHT_TEST_POSTGRES is not set")
    import psycopg

    schema = f"store_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE SCHEMA {schema}")
        yield f"{url}{'&' if '?' in url else '?'}options=-csearch_path%3D{schema}"
        admin.execute(f"DROP SCHEMA {schema} CASCADE")
