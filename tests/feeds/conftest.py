from datetime import UTC, datetime, timedelta

import pytest
from tests.feeds.server import Publisher

from rulewright.feeds import _resolve as resolve
from rulewright.feeds import _store as store


@pytest.fixture
def start():
    started = []
    yield lambda tls=None: started.append(Publisher(tls)) or started[-1]
    for each in started:
        each.die()


@pytest.fixture
def server(start):
    return start()


@pytest.fixture
def hours_later(monkeypatch):
    return lambda hours: monkeypatch.setattr(resolve, "_now", lambda: datetime.now(UTC) + timedelta(hours=hours))


@pytest.fixture
def restart():
    """Forget what a process keeps in memory."""
    return store._copies.clear
