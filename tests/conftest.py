import os
import shutil
import sys
from dataclasses import dataclass

import pytest
from click.testing import CliRunner

pytest_plugins = ["pytester"]

# The slow suites run only when they are named, as .ci/run does.
collect_ignore = [
    "conformance",
    "mcp_proxy",
    "evals/test_page.py",
    "packs/test_library_vetting.py",
    "registry/test_catalogue.py",
]

# Many tests start a process, and each would compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test sees the developer's store, keys or keychain."""
    for name in [name for name in os.environ if name.startswith("RULEWRIGHT_") and "_TEST_" not in name]:
        monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("RULEWRIGHT_HOME", str(home))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    return home


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run `rulewright ARGS` in `tmp_path`."""
    from rulewright.cli.main import main

    monkeypatch.chdir(tmp_path)

    def run(*args, input=None):
        result = CliRunner().invoke(main, [str(arg) for arg in args], input=input, catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    # Only loopback resolves, so the browser cannot call home.
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=flags) as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page in headless Chromium."""
    with browser.new_context(viewport={"width": 1200, "height": 900}) as context:
        yield context.new_page()
