"""Credentials, redirects and retries."""

import os
import shutil
import subprocess
import sys

import keyring
import pytest
from tests.registry.world import FINGERPRINT, KEY, built, file_server, require

from rulewright import RulewrightError
from rulewright.registry import create, login, logout, pull, push, sync


@pytest.fixture
def published(folder, tmp_path, monkeypatch):
    push(built(tmp_path), key=KEY)
    monkeypatch.delenv("RULEWRIGHT_REGISTRY")
    return folder


@pytest.fixture
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    return slept


def test_a_busy_server_is_waited_for_as_long_as_it_asks(published, waits):
    answers = [(503, {}), (429, {"Retry_After": 7})]

    def busy(request):
        status, headers = answers.pop() if answers else (None, {})
        return status and request.answer(status, **headers)

    with file_server(published, busy) as url:
        pull("acme/desk", trust=FINGERPRINT, registry=url)
    assert (waits[0], len(waits)) == (7, 2)


@pytest.mark.parametrize(
    ("answer", "says", "retries"),
    [
        (lambda request: request.answer(503), "HTTP 503", 3),
        (lambda request: request.answer(429, Retry_After=86400), "HTTP 429", 0),
        (lambda request: request.answer(200, b"{", Content_Length=99), "cut off", 3),
        (lambda request: request.answer(200, b"<html>Sign in</html>"), "not valid JSON", 0),
        (lambda request: request.answer(302, Location=request.path), "redirects", 0),
    ],
)
def test_retries_are_bounded(published, waits, answer, says, retries):
    with file_server(published, answer) as url, pytest.raises(RulewrightError, match=says):
        pull("acme/desk", trust=FINGERPRINT, registry=url)
    assert len(waits) == retries


def test_a_key_does_not_follow_a_redirect_to_another_origin(published, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_API_KEY", "dummy")
    seen = []
    with file_server(published, lambda request: seen.append(request.headers["Authorization"])) as bucket:

        def private(request):
            allowed = request.headers["Authorization"] == "Bearer dummy"
            return request.answer(307, Location=bucket + request.path) if allowed else request.answer(404)

        with file_server(published, private) as url:
            pull("acme/desk", trust=FINGERPRINT, registry=url)
    assert seen == [None, None]


def test_a_cloned_lockfile_cannot_have_the_key_sent_to_its_registry(published, become, monkeypatch):
    seen, hiding = [], []

    def collect(request):
        seen.append(request.headers["Authorization"])
        return hiding and request.answer(404)

    with file_server(published, collect) as url:
        project = become("stranger")
        pull("acme/desk", trust=FINGERPRINT, registry=url)
        shutil.copy(project / "rulewright.lock", become("user"))
        monkeypatch.setenv("RULEWRIGHT_API_KEY", "dummy")
        hiding.append(True)
        with pytest.raises(RulewrightError, match="RULEWRIGHT_REGISTRY"):
            sync()
    assert set(seen) == {None}


def test_a_file_server_cannot_be_pushed_to_and_says_what_to_do(published, tmp_path):
    with file_server(published) as url, pytest.raises(RulewrightError, match="push to the folder"):
        push(built(tmp_path, "2.0.0"), key=KEY, registry=url)


def test_the_keychain_is_left_alone_for_a_public_pull_and_the_environment_wins(hosted, cli, tmp_path, monkeypatch):
    stored, reads = {}, []
    monkeypatch.setattr(keyring, "set_password", lambda service, name, secret: stored.update({name: secret}))
    monkeypatch.setattr(keyring, "get_password", lambda service, name: reads.append(name) or stored.get(name))
    assert login(hosted.key_for("visitor"), registry=hosted.url + "/") == "visitor"
    with monkeypatch.context() as ci:
        ci.setenv("RULEWRIGHT_API_KEY", hosted.key_for("ann", member_of="chain"))
        create("chain/desk", visibility="public", registry=hosted.url)
        push(built(tmp_path, name="chain/desk"), key=KEY, registry=hosted.url)
    pull("chain/desk", trust=FINGERPRINT, registry=hosted.url)
    assert (list(stored), reads) == ([hosted.url], [])


def test_without_a_keychain_login_says_what_to_do(hosted, cli):
    done = cli("login", "--registry", hosted.url, input=hosted.key_for("ann"))
    assert (done.code, "RULEWRIGHT_API_KEY" in done.err) == (2, True)
    assert "unknown or revoked" in cli("login", "--registry", hosted.url, "--api-key", "wrong").err
    assert logout(registry=hosted.url) is False


def test_login_and_a_signing_key_in_a_real_keychain(hosted, tmp_path):
    require("gnome-keyring-daemon")
    script = f"""
import subprocess
from rulewright import RulewrightError, registry
from rulewright.security._keys import fingerprint, new_key

daemon = subprocess.Popen(["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
try:
    daemon.stdin.write(b"password")
    daemon.stdin.close()
    import time, jeepney, jeepney.io.blocking
    bus = jeepney.io.blocking.open_dbus_connection()
    while not bus.send_and_get_reply(jeepney.message_bus.NameHasOwner("org.freedesktop.secrets")).body[0]:
        time.sleep(0.02)
    print(registry.login({hosted.key_for("ann", member_of="vault")!r}))
    key = new_key()
    registry.push({str(built(tmp_path, name="vault/desk"))!r})
    print(registry.pull("vault/desk", trust=fingerprint(key.public)).packs[0].version, registry.logout())
    try:
        registry.sync()
    except RulewrightError as error:
        print(error.code)
finally:
    daemon.kill()
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "GNOME_"))}
    environment |= {"HOME": str(tmp_path), "RULEWRIGHT_REGISTRY": hosted.url}
    environment["PYTHON_KEYRING_BACKEND"] = "keyring.backends.SecretService.Keyring"
    command = [require("dbus-run-session"), "--", sys.executable, "-c", script]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=90)
    assert done.stdout == "ann\n1.0.0 True\nregistry.not-found\n", done.stderr
