import json
import os
from pathlib import Path

import pytest
from tests.serve.servers import BOTH_TOKENS, serving
from tests.sessions.conftest import location  # noqa: F401

SHOP = Path(__file__).with_name("shop")


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """One server for the tests that leave it as it is. It serves `acme/shop` and `support/reply`."""
    folder = tmp_path_factory.mktemp("shop")
    (folder / "context.json").write_text(json.dumps({"ceiling": 500, "cwd": "/srv/shop"}))
    options = ["--context", folder / "context.json", "--param", "min_words=3", "--param", "large=60"]
    variables = {"RULEWRIGHT_HOME": folder, "RULEWRIGHT_MAX_REQUEST_BYTES": 100_000, **BOTH_TOKENS}
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("RULEWRIGHT_") and "_TEST_" not in name]:
            patch.delenv(name)
        stack = serving(SHOP, "support/reply", *options, "--allow-host", "rules.example.com", **variables)
        with stack as server:
            patch.undo()
            yield server
