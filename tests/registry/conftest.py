import pytest
from tests.registry.world import hosted_index


@pytest.fixture
def become(tmp_path, monkeypatch):
    """Switch to a person's own machine: their home folder and their project."""

    def switch(person):
        (tmp_path / person / "project").mkdir(parents=True, exist_ok=True)
        monkeypatch.setenv("RULEWRIGHT_HOME", str(tmp_path / person / "home"))
        monkeypatch.chdir(tmp_path / person / "project")
        return tmp_path / person / "project"

    return switch


@pytest.fixture
def folder(tmp_path, monkeypatch, cli):
    """A folder registry, which every command uses."""
    monkeypatch.setenv("RULEWRIGHT_REGISTRY", str(tmp_path / "registry"))
    return tmp_path / "registry"


@pytest.fixture(scope="session")
def hosted(tmp_path_factory):
    """One real server for all tests, each of which uses an organisation of its own."""
    with hosted_index(tmp_path_factory.mktemp("hosted") / "data", "--rate-limit", "1000000") as server:
        yield server
