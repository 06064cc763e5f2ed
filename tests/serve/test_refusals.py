import asyncio
import logging
import socket

import httpx
import pytest
from tests.serve.conftest import SHOP
from tests.serve.servers import APPROVER_TOKEN, AS_APPROVER, TOKEN, error_of

JSON = {"Content-Type": "application/json"}
CALL = {"pack": "acme/shop", "name": "get_order", "arguments": {}}


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b'{"name": "a", "name": "b"}', b'{"arguments": NaN}', b"[" * 5000, b'"\\ud800"', "{}".encode("utf-16")],
)
def test_bad_json_is_a_400(shop, body):
    assert error_of(shop.post("/v1/calls", content=body, headers=JSON)) == (400, "request.json")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"name": ""}, (422, "request.invalid")),
        ({"histroy": []}, (422, "request.invalid")),
        ({"shadow": True}, (422, "request.invalid")),
        ({"history": [], "session": "s"}, (422, "request.invalid")),
        ({"history": str(SHOP / "pack.yaml")}, (422, "request.invalid")),
        ({"history": [str(SHOP / "pack.yaml")]}, (422, "history.unreadable")),
        ({"history": {"what": 1}}, (422, "history.unreadable")),
        ({"session": "a\0b"}, (422, "session.id")),
        ({"pack": None}, (422, "pack.required")),
        ({"pack": "privacy/no-leaks"}, (404, "pack.unknown")),
        ({"pack": str(SHOP)}, (404, "pack.unknown")),
    ],
)
def test_a_wrong_request_gets_a_stable_code(shop, change, expected):
    assert error_of(shop.post("/v1/calls", json=CALL | change)) == expected


def test_wrong_routes_and_methods_get_codes_too(shop):
    assert error_of(shop.post("/v1/calls/", json=CALL)) == (404, "request.route")
    assert error_of(shop.get("/v1/calls")) == (405, "request.method")
    assert error_of(shop.get("/v1/approvals?status=new", headers=AS_APPROVER)) == (422, "request.invalid")


def test_a_body_with_a_byte_order_mark_and_a_charset_is_read(shop):
    body = '{"pack": "acme/shop", "name": "get_order", "arguments": "{}"}\r\n'.encode("utf-8-sig")
    headers = {"Content-Type": "Application/JSON; charset=utf-8"}
    assert shop.post("/v1/calls", content=body, headers=headers).json()["allowed"]


def test_a_large_body_is_refused_before_it_is_read(shop):
    assert shop.ask("calls", **CALL | {"arguments": {"note": "a " * 45_000}})["allowed"]
    in_chunks = shop.post("/v1/calls", content=iter([b" " * 60_000] * 2), headers=JSON)
    assert error_of(in_chunks) == (413, "request.too_large")
    head = f"POST /v1/calls HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    with socket.create_connection(("127.0.0.1", shop.base_url.port), timeout=30) as connection:
        connection.sendall(f"{head}Content-Type: application/json\r\nContent-Length: {1 << 40}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Origin": "https://example.com"}, (403, "request.origin")),
        ({"Origin": "null"}, (403, "request.origin")),
        ({"Sec-Fetch-Site": "cross-site"}, (403, "request.origin")),
        ({"Host": "example.com"}, (403, "request.host")),
        ({"Host": "localhost.example.com:80"}, (403, "request.host")),
        ({"Host": "127.0.0.1@example.com"}, (403, "request.host")),
        ({"Content-Type": "text/plain"}, (415, "request.content_type")),
        ({"Content-Type": "text/plain; application/json"}, (415, "request.content_type")),
        ({"Content-Type": "application/x-www-form-urlencoded"}, (415, "request.content_type")),
    ],
)
def test_a_web_page_cannot_drive_it(shop, headers, expected):
    assert error_of(shop.post("/v1/calls", json=CALL, headers=headers)) == expected


@pytest.mark.parametrize("host", ["localhost:80", "[::1]:8788", "Rules.Example.com:443"])
def test_it_answers_to_loopback_and_the_allowed_names(shop, host):
    assert shop.post("/v1/calls", json=CALL, headers={"Host": host}).json()["allowed"]


@pytest.mark.parametrize("token", [None, "", TOKEN[:-1], "é" * 20])
def test_every_route_but_two_needs_a_token(shop, token):
    headers = {} if token is None else {"Authorization": f"Bearer {token}".strip().encode()}
    with httpx.Client(base_url=shop.url, headers=headers, trust_env=False) as stranger:
        paths = stranger.get("/openapi.json").json()["paths"]
        assert stranger.get("/health").json() == {"status": "ok"}
        for path in paths.keys() - {"/health"}:
            for method in paths[path]:
                assert error_of(stranger.request(method, path, json={}))[1] in ("auth.token", "auth.approver")


def test_on_another_address_it_answers_to_addresses_but_not_to_names(cli, monkeypatch):
    async def status(app, host):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url=f"http://{host}") as client:
            return (await client.get("/health")).status_code

    apps = []
    monkeypatch.setattr("rulewright._core.listener.listen", lambda app, *_, **__: apps.append(app))
    monkeypatch.setattr(logging.getLogger("rulewright.server"), "handlers", [])
    monkeypatch.setenv("RULEWRIGHT_SERVER_TOKEN", TOKEN)
    assert cli("serve", SHOP, "--host", "0.0.0.0").code == 0
    hosts = {"192.0.2.7:8788": 200, "[2001:db8::7]": 200, "example.com": 403}
    assert {host: asyncio.run(status(apps[0], host)) for host in hosts} == hosts


@pytest.mark.parametrize(
    ("options", "variables", "said"),
    [
        (["--host", "0.0.0.0"], {}, "needs a token"),
        (["--host", ""], {}, "needs a token"),
        (["--host", "::"], {"RULEWRIGHT_APPROVER_TOKEN": APPROVER_TOKEN}, "needs a token"),
        (["--allow-host", "rules.example.com"], {}, "needs a token"),
        ([], {"RULEWRIGHT_SERVER_TOKEN": ""}, "16 or more"),
        ([], {"RULEWRIGHT_SERVER_TOKEN": TOKEN, "RULEWRIGHT_APPROVER_TOKEN": TOKEN}, "its own calls"),
        (["--param", "larg=1"], {}, 'Did you mean "large"'),
        ([SHOP], {}, "Two of the packs"),
        (["--store", SHOP], {}, "store.unavailable"),
    ],
)
def test_an_unsafe_or_wrong_set_up_does_not_start(cli, monkeypatch, options, variables, said):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("It would have listened."))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    outcome = cli("serve", SHOP, *options)
    assert (outcome.code, said in outcome.err) == (2, True), outcome.err
