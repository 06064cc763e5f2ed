"""The commands and the client of docs/serve.md, against its own pack."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from tests.serve.servers import TOKEN, serving

PAGE = (Path(__file__).parents[2] / "docs" / "serve.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


@pytest.fixture
def pack(tmp_path):
    (tmp_path / "pack.yaml").write_text(blocks("yaml")[0])
    return tmp_path


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_requests_get_the_answers_that_are_shown(pack):
    requests = re.findall(r"^\$ (curl .*)\n(.*)", PAGE, re.M)
    assert requests
    with serving(pack) as server:
        for command, shown in requests:
            words = shlex.split(command.replace("8788", str(server.base_url.port)))
            answer = subprocess.run([*words, "--noproxy", "*"], capture_output=True, text=True).stdout
            assert re.fullmatch(re.escape(shown).replace(re.escape("..."), ".*"), answer), answer


def test_the_typescript_client_compiles_and_prints_what_is_shown(pack):
    if not (modules := os.environ.get("RULEWRIGHT_TEST_TYPESCRIPT")):
        pytest.skip("RULEWRIGHT_TEST_TYPESCRIPT is not set; .ci/serve sets it")
    (pack / "client.mts").write_text(blocks("ts")[0])
    options = ["--strict", "--module", "nodenext", "--typeRoots", f"{modules}/@types", "--types", "node"]
    subprocess.run([f"{modules}/.bin/tsc", *options, "client.mts"], cwd=pack, check=True)
    with serving(pack, RULEWRIGHT_SERVER_TOKEN=TOKEN) as server:
        environment = os.environ | {"RULEWRIGHT_URL": server.url, "RULEWRIGHT_SERVER_TOKEN": TOKEN}
        done = subprocess.run(["node", "client.mjs"], cwd=pack, env=environment, capture_output=True, text=True)
    assert done.stdout == blocks("text")[0], done.stderr
