import base64
import subprocess

import httpx
import pytest
from msgspec.structs import replace
from tests.registry.world import KEY, OTHER_KEY, built, hosted_index, require

from rulewright import RulewrightError
from rulewright._core.files import digest
from rulewright.packs._archive import Archive
from rulewright.registry import create, push
from rulewright.registry._index import Release, read_index, sign_index
from rulewright.registry._server import access
from rulewright.registry._server.database import IndexDatabase

WHO = ("anonymous", "outsider", "collaborator", "writing collaborator", "reading member", "member", "revoked")
ALL, INSIDERS = (200, 200, 200, 200, 200, 200, 401), (404, 404, 200, 200, 200, 200, 401)
# A stale serial gives 409 to whoever gets past the access check, and changes nothing.
ROUTES = [
    ("GET /health", (200,) * 7),
    ("GET /openapi.json", ALL),
    ("GET /", ALL),
    ("GET /index.html", ALL),
    ("GET /assets/style.css", ALL),
    ("GET /v1/listing.jsonl", ALL),
    ("GET /api/v1/whoami", (401, *ALL[1:])),
    *(
        (f"GET {path}".replace("NAME", name), codes)
        for path in (
            "/v1/NAME/index.json",
            "/v1/NAME/blobs/BLOB.rlpack",
            "/packs/NAME/",
            "/packs/NAME/index.html",
            "/packs/NAME/version-1.0.0.html",
        )
        for name, codes in (("club/open", ALL), ("club/shut", INSIDERS), ("club/absent", (404,) * 6 + (401,)))
    ),
    ("PUT /api/v1/repositories/club/open", (401, 403, 403, 403, 403, 200, 401)),
    ("PUT /api/v1/repositories/club/shut", (401, 404, 403, 403, 403, 200, 401)),
    ("PUT /api/v1/repositories/other/absent", (401, 404, 404, 404, 403, 404, 401)),
    ("POST /api/v1/repositories/club/open/index", (401, 403, 403, 403, 403, 409, 401)),
    ("POST /api/v1/repositories/club/shut/index", (401, 404, 403, 409, 403, 409, 401)),
]


class Club:
    """An organisation with a public and a private repository, and a key for each kind of caller."""

    def __init__(self, server, folder):
        database, self.url = IndexDatabase(server.data), server.url
        self.keys = {who: server.key_for(who) for who in WHO[1:4]}
        self.keys |= {who: server.key_for(who, "read" if "reading" in who else "write", "club") for who in WHO[4:]}
        access.revoke_api_key(database, self.keys["revoked"].split("_")[1])
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("RULEWRIGHT_HOME", str(folder))
            patch.setenv("RULEWRIGHT_API_KEY", self.keys["member"])
            create("club/open", visibility="public", registry=self.url)
            for name in ("club/open", "club/shut"):
                push(built(folder, name=name), key=KEY, registry=self.url)
        access.add_collaborator(database, "club/shut", "collaborator", "read")
        access.add_collaborator(database, "club/shut", "writing collaborator", "write")
        self.client = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.signed = {
            name: self.ask("member", f"GET /v1/{name}/index.json").text for name in ("club/open", "club/shut")
        }

    def index(self, name):
        return read_index(self.signed[name].encode(), name, name)

    def ask(self, who, route, body=None):
        headers = {"Authorization": f"Bearer {self.keys[who]}"} if who in self.keys else {}
        return self.client.request(*route.split(), headers=headers, json=body)


@pytest.fixture(scope="module")
def club(hosted, tmp_path_factory):
    return Club(hosted, tmp_path_factory.mktemp("club"))


@pytest.mark.parametrize(("route", "expected"), ROUTES, ids=[route for route, _ in ROUTES])
def test_every_route_for_every_kind_of_caller(club, route, expected):
    name = "club/open" if "open" in route else "club/shut"
    route = route.replace("BLOB", club.index(name).versions["1.0.0"].bundle[7:])
    body = {"PUT": {}, "POST": {"index": club.signed[name], "previous_serial": 99}}.get(route.split()[0])
    assert tuple(club.ask(who, route, body).status_code for who in WHO) == expected


def test_the_table_has_every_route(club):
    paths = club.ask("anonymous", "GET /openapi.json").json()["paths"]
    values = {"namespace": "club", "name": "open", "sha256": "BLOB", "version": "1.0.0"}
    described = {f"{method.upper()} {path}".format(**values) for path, methods in paths.items() for method in methods}
    assert described - {route for route, _ in ROUTES} == {"GET /assets/open"}


def test_a_private_repository_looks_as_if_it_did_not_exist(club):
    for route in ("GET /v1/listing.jsonl?q=club", "GET /?q=club"):
        assert ["shut" in club.ask(who, route).text for who in WHO[:3]] == [False, False, True]
    shut, absent = (club.ask("outsider", f"GET /v1/club/{name}/index.json") for name in ("shut", "absent"))
    assert (shut.text, {**shut.headers, "date": ""}) == (absent.text, {**absent.headers, "date": ""})
    blob = club.index("club/shut").versions["1.0.0"].bundle[7:]
    assert club.ask("outsider", f"GET /v1/club/open/blobs/{blob}.rlpack").status_code == 404


def test_keys_are_neither_stored_nor_logged(club, hosted):
    club.ask("member", f"GET /?q={club.keys['member']}")
    kept = b"".join(path.read_bytes() for path in hosted.data.parent.rglob("*") if path.is_file())
    assert b"GET '/' 200" in kept
    assert not any(key.encode() in kept for key in club.keys.values())


def test_the_server_refuses_what_an_honest_client_would_not_send(club, tmp_path):
    old = club.index("club/open")

    def refusal(signer=KEY, archive=None, **changes):
        if archive:
            data = archive.to_bytes()
            changes["versions"] = {
                **old.versions,
                "2.0.0": Release(digest=archive.digest, bundle=digest(data), size=len(data)),
            }
        signed = sign_index(replace(old, **{"serial": 2, **changes}), signer).decode()
        body = {"index": signed, "previous_serial": 1, "archive": archive and base64.b64encode(data).decode()}
        answer = club.ask("member", "POST /api/v1/repositories/club/open/index", body)
        assert answer.status_code == 422
        return answer.json()["detail"]

    assert "signature" in refusal(OTHER_KEY)
    assert "repository's key is" in refusal(OTHER_KEY, key=OTHER_KEY.public)
    assert "must rise" in refusal(serial=1)
    assert "cannot change" in refusal(versions={})
    assert "with its archive" in refusal(versions={**old.versions, "2.0.0": old.versions["1.0.0"]})
    assert "not signed" in refusal(archive=Archive.read(built(tmp_path, "2.0.0", "club/open")))
    assert "other/open" in refusal(archive=Archive.read(built(tmp_path, "2.0.0", "other/open")).signed(KEY))


def test_an_uploads_tests_must_pass_and_its_native_code_never_runs(hosted, tmp_path, monkeypatch):
    monkeypatch.setenv("RULEWRIGHT_API_KEY", hosted.key_for("ann", member_of="tried"))
    failing = built(tmp_path, name="tried/desk", extra="  - {output: fine, expect: fail}\n")
    with pytest.raises(RulewrightError, match='"case 3" fails'):
        push(failing, key=KEY, registry=hosted.url)
    marker = tmp_path / "imported"
    files = {"code.py": f"open({str(marker)!r}, 'w')"}
    push(built(tmp_path, name="tried/desk", extra="plugins: [code.py]\n", files=files), key=KEY, registry=hosted.url)
    assert not marker.exists()


def test_administration_and_the_limits(cli, tmp_path):
    def admin(*arguments):
        return cli("registry", *arguments, "--data", tmp_path / "data")

    assert "no organisation" in admin("member", "acme", "ann").err
    assert [admin("org", "acme").code, admin("member", "acme", "ann").code] == [0, 0]
    key = admin("key", "new", "ann", "--scope", "write").out.strip()
    with hosted_index(tmp_path / "data", "--rate-limit", "5") as server, httpx.Client(base_url=server.url) as client:
        headers = {"Authorization": f"Bearer {key}"}
        assert client.put("/api/v1/repositories/acme/desk", headers=headers, json={}).json() == {
            "visibility": "private"
        }
        assert (
            client.post("/api/v1/repositories/acme/desk/index", headers=headers, content=bytes(60 << 20)).status_code
            == 413
        )
        assert (
            admin("collaborator", "acme/desk", "bo").code
            == admin("collaborator", "acme/desk", "bo", "--remove").code
            == 0
        )
        admin("key", "revoke", admin("key", "list").out.split()[0])
        assert client.get("/api/v1/whoami", headers=headers).status_code == 401
        limited = [answer for _ in range(12) if (answer := client.get("/")).status_code == 429]
        assert 0 < int(limited[0].headers["Retry-After"]) <= 60
        assert client.get("/health").status_code == 200


def test_schemathesis_finds_no_server_error(hosted, tmp_path):
    key = hosted.key_for("fuzzer", member_of="0")  # The first name that it tries.
    options = ["--checks", "not_a_server_error", "--max-examples", "12", "--seed", "1", "--phases", "fuzzing"]
    command = [require("schemathesis"), "run", f"{hosted.url}/openapi.json", *options]
    done = subprocess.run(
        [*command, "-H", f"Authorization: Bearer {key}"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, "passed" in done.stdout) == (0, True), done.stdout + done.stderr
