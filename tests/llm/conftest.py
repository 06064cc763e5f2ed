import os

import pytest
from tests.llm.mock_server import MockServer

from rulewright.llm import LLM


@pytest.fixture(autouse=True)
def no_hosted_api(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENAI_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def server():
    with MockServer() as running:
        yield running


@pytest.fixture
def llm(server):
    return LLM("mock", base_url=server.url, max_retries=0)
