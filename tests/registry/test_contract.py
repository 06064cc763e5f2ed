"""What must hold for every kind of registry."""

import contextlib
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from tests.registry.world import FINGERPRINT, KEY, built, hosted_index, nginx

from rulewright import RulewrightError, check, load_pack, registry

# Dies as a killed process would, just before its Nth change to a file or its Nth commit to the database.
DYING = """
import os, sqlite3, sys
from rulewright.cli.main import main
left = int(sys.argv.pop(1))

def step():
    global left
    left -= 1
    if left < 0:
        os._exit(9)

def connect(*arguments, real=sqlite3.connect, **options):
    connection = real(*arguments, **options)
    connection.set_trace_callback(lambda statement: statement.startswith(("INSERT", "COMMIT")) and step())
    return connection

sqlite3.connect = connect
sys.addaudithook(lambda event, _: event == "os.rename" and ".partial" in str(_) and step())
main()
"""


@pytest.mark.parametrize("kind", ["default", "folder", "nginx", "hosted"])
def test_the_whole_flow(kind, cli, become, tmp_path, monkeypatch, request):
    with contextlib.ExitStack() as stack:
        become("author")
        write_to = read_from = tmp_path / ("author/home/registry" if kind == "default" else "registry")
        if kind == "nginx":
            read_from = stack.enter_context(nginx(write_to, tmp_path))
        if kind == "hosted":
            server = request.getfixturevalue("hosted")
            write_to = read_from = server.url
            monkeypatch.setenv("RULEWRIGHT_API_KEY", server.key_for("ann", member_of="flow"))
        writing = [] if kind == "default" else ["--registry", write_to]

        def run(*arguments, code=0, **options):
            done = cli(*arguments, **options)
            assert done.code == code, done.out + done.err
            return done

        fingerprint = run("key", "new", "--out", "key.pem").out.strip()
        run("init", "flow/desk")
        run("build")
        run("create", "flow/desk", "--visibility", "public", *writing)
        for _ in range(2):
            run("push", "dist/flow-desk.rlpack", "--key", "key.pem", "--tag", "stable", *writing)

        with monkeypatch.context() as anonymous:
            anonymous.delenv("RULEWRIGHT_API_KEY", raising=False)
            project = become("user")
            assert run("search", "TICKET", "flow/", "--registry", read_from).out.startswith("flow/desk  0.1.0")
            assert "3 of 3 cases passed" in run("vet", "flow/desk@stable", "--registry", read_from).out
            assert f"--trust {fingerprint}" in run("pull", "flow/desk", "--registry", read_from, code=2).err
            assert not list(project.iterdir()) and not (project.parent / "home").exists()
            run("pull", "flow/desk@^0.1", "--trust", fingerprint, "--registry", read_from)
            assert [path.name for path in project.iterdir()] == ["rulewright.lock"]
            run("check", "flow/desk", input="Ticket T-1 is booked.")
            run("check", "flow/desk", input="We guarantee it.", code=1)

        become("author")
        run("yank", "flow/desk@0.1.0", "--reason", "too lax", "--key", "key.pem", *writing)

        monkeypatch.delenv("RULEWRIGHT_API_KEY", raising=False)
        shutil.copy(project / "rulewright.lock", become("colleague"))
        assert "rulewright sync" in run("check", "flow/desk", input="x", code=2).err
        assert "yanked: too lax" in run("sync").err
        assert "yanked" in run("pull", "flow/desk", "--trust", fingerprint, "--registry", read_from, code=2).err
    assert check("Ticket T-1 is booked.", load_pack("flow/desk")).passed


@pytest.mark.parametrize("kind", ["folder", "hosted"])
def test_twenty_concurrent_pushes_lose_no_version(kind, tmp_path, monkeypatch, request):
    location = tmp_path / "registry"
    if kind == "hosted":
        server = request.getfixturevalue("hosted")
        location, key = server.url, server.key_for("ann", member_of="race")
        monkeypatch.setenv("RULEWRIGHT_API_KEY", key)
    archives = [built(tmp_path, f"1.0.{number}", "race/desk") for number in range(20)]
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda archive: registry.push(archive, key=KEY, registry=location), archives))
    if kind == "hosted":
        index = httpx.get(f"{location}/v1/race/desk/index.json", headers={"Authorization": f"Bearer {key}"}).json()
    else:
        index = json.loads((location / "v1/race/desk/index.json").read_text())
    assert (len(index["signed"]["versions"]), index["signed"]["serial"]) == (20, 20)


def dying(steps, *arguments):
    return subprocess.run([sys.executable, "-c", DYING, str(steps), *arguments], capture_output=True).returncode


def test_a_push_or_a_pull_that_dies_at_any_step_leaves_a_state_that_works(folder, tmp_path):
    (tmp_path / "key.pem").write_bytes(KEY.to_pem())
    registry.push(built(tmp_path), key=KEY)
    registry.pull("acme/desk", trust=FINGERPRINT)
    for steps in range(3):  # A push writes the blob, the index and the trust store; a pull the blob, that and the lock.
        version = f"2.0.{steps}"
        archive = built(tmp_path, version)
        assert dying(steps, "push", archive, "--key", "key.pem") == 9
        assert registry.vet_pack("acme/desk@*").passed
        registry.push(archive, key=KEY)
        assert dying(steps, "pull", "acme/desk") == 9
        assert load_pack("acme/desk").version != version
        registry.sync()
        registry.pull("acme/desk")
        assert load_pack("acme/desk").version == version


def test_a_server_that_dies_at_any_step_of_an_upload_comes_back_whole(tmp_path, monkeypatch, cli):
    data, archive = tmp_path / "data", built(tmp_path)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    for arguments in (["org", "acme"], ["member", "acme", "ann"], ["key", "new", "ann", "--scope", "write"]):
        made = cli("registry", *arguments, "--data", data)
    monkeypatch.setenv("RULEWRIGHT_API_KEY", made.out.strip())
    for steps in (1, 2, 3):  # Before the blob, before the release's row, and before the commit.
        with hosted_index(data, python=("-c", DYING, str(steps))) as server:
            assert registry.search(registry=server.url) == []
            with pytest.raises(RulewrightError):
                registry.push(archive, key=KEY, registry=server.url)
            assert server.process.wait(30) == 9
    with hosted_index(data) as server:
        registry.push(archive, key=KEY, registry=server.url)
        assert registry.pull("acme/desk", trust=FINGERPRINT, registry=server.url).packs[0].version == "1.0.0"
