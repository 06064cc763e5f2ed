import pytest
from tests.llm.mock_server import MockServer, Raw, Reply


class UniqueIds(MockServer):
    """Like a real model, it never uses a call's id twice."""

    def answer(self, body):
        item = super().answer(body)
        if not isinstance(item, Reply):
            return item
        whole = item.whole()
        for call in whole["choices"][0]["message"].get("tool_calls", ()):
            call["id"] += f"_{len(self.requests)}"
        return Raw(whole)


@pytest.fixture
def server(monkeypatch, tmp_path):
    """The scripted model. A client that a framework makes for itself goes there too."""
    with UniqueIds() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
        yield server


@pytest.fixture
def ran():
    """The names of the real tools that have run."""
    return []


@pytest.fixture
def functions(ran):
    def lookup_order(order_id: str) -> str:
        """Read an order."""
        ran.append("lookup_order")
        return "real order"

    def issue_refund(order_id: str, amount: float) -> str:
        """Pay money back."""
        ran.append("issue_refund")
        return "real refund"

    return [lookup_order, issue_refund]
