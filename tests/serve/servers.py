"""A real `rulewright serve`, in a process of its own."""

import contextlib
import os
import subprocess
import sys
import tempfile

import httpx

TOKEN = "the-agents-token-0123"
APPROVER_TOKEN = "the-approvers-token-0123"
AS_APPROVER = {"Authorization": f"Bearer {APPROVER_TOKEN}"}
BOTH_TOKENS = {"RULEWRIGHT_SERVER_TOKEN": TOKEN, "RULEWRIGHT_APPROVER_TOKEN": APPROVER_TOKEN}


class Server(httpx.Client):
    """It is also a client of itself, with the agents' token."""

    def __init__(self, process, url, log, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(base_url=url, headers=headers, timeout=60, trust_env=False)
        self.process = process
        self.url = url
        self._log = log

    @property
    def log(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode()

    def ask(self, route, **body):
        response = self.post(f"/v1/{route}", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def settle(self, id, verb="approve", **body):
        return self.post(f"/v1/approvals/{id}/{verb}", json=body, headers=AS_APPROVER)


@contextlib.contextmanager
def serving(*arguments, port=0, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [sys.executable, "-m", "rulewright", "serve", *map(str, arguments), "--port", str(port)]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=environment, text=True) as process,
    ):
        try:
            url = process.stdout.readline().rpartition(" ")[2].strip()
            with Server(process, url, log, environment.get("RULEWRIGHT_SERVER_TOKEN")) as server:
                assert url, server.log
                yield server
        finally:
            process.terminate()


def error_of(response):
    """An error's status and code. It holds nothing that could be read as a decision."""
    assert list(response.json()) == ["error"], response.text
    return response.status_code, response.json()["error"]["code"]
