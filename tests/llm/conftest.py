import asyncio
import os

import pytest
from tests.llm.mock_server import MockServer

from rulewright.llm import LLM


@pytest.fixture(autouse=True)
def no_hosted_api(monkeypatch):
    monkeypatch.delenv("RULEWRIGHT_MODEL", raising=False)
    for name in [name for name in os.environ if name.startswith("OPENAI_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def server():
    with MockServer() as running:
        yield running


@pytest.fixture
def llm(server):
    return LLM("mock", base_url=server.url, max_retries=0)


@pytest.fixture(params=["whole", "stream", "async whole", "async stream"])
def ask(request, llm):
    options = {"on_token": ignore} if "stream" in request.param else {}
    if "async" in request.param:
        return lambda: asyncio.run(llm.achat("Hi", **options))
    return lambda: llm.chat("Hi", **options)


@pytest.fixture(params=["sync", "async"])
def stream(request, llm):
    if request.param == "async":
        return lambda: asyncio.run(llm.achat("Hi", on_token=ignore))
    return lambda: llm.chat("Hi", on_token=ignore)


def ignore(text):
    pass
