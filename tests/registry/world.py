"""Publishers, consumers and real servers for the registry's tests."""

import contextlib
import http.server
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from tests.packs.sources import SIMPLE, write_pack

from rulewright.packs import build_pack
from rulewright.registry._server import access
from rulewright.registry._server.database import IndexDatabase
from rulewright.security._keys import SigningKey, fingerprint

KEY, OTHER_KEY = SigningKey(), SigningKey()
FINGERPRINT = fingerprint(KEY.public)
NGINX = """
daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}
http {{
  access_log off;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  server {{ listen 127.0.0.1:{port}; root {root}; }}
}}
"""


def built(folder, version="1.0.0", name="acme/desk", extra="", files=()):
    source = SIMPLE.replace("1.0.0", f"'{version}'").replace("acme/desk", name) + extra
    place = folder / f"{name.replace('/', '-')}-{version}"
    return build_pack(write_pack(place, source, files), out=place)


def require(program):
    if not (path := shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip(f"{program} is not installed")
    return path


@dataclass
class Hosted:
    url: str
    data: Path
    process: subprocess.Popen

    def key_for(self, user, scope="write", member_of=None):
        database = IndexDatabase(self.data)
        if member_of:
            access.add_organisation(database, member_of)
            access.add_member(database, member_of, user)
        return access.new_api_key(database, user, scope)[1]


@contextlib.contextmanager
def hosted_index(data, *options, python=("-m", "rulewright")):
    command = [sys.executable, *python, "registry", "serve", "--data", data, "--port", "0", *options]
    with (data.parent / "access.log").open("a") as log:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
    with process:
        try:
            yield Hosted(process.stdout.readline().split()[-1], data, process)
        finally:
            process.kill()


@contextlib.contextmanager
def nginx(root, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "nginx.conf").write_text(NGINX.format(folder=folder, port=port, root=root))
    with subprocess.Popen([require("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            while not (folder / "pid").exists() and process.poll() is None:
                time.sleep(0.01)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@contextlib.contextmanager
def file_server(root, intercept=lambda request: False):
    """Serve `root`. `intercept` sees each request first, and returns True if it has answered."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=root)

        def do_GET(self):
            if not intercept(self):
                super().do_GET()

        def answer(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in {"Content_Length": len(body), **headers}.items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.write(body)
            return True

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
