"""The catalogue in a real browser: from a folder and from the hosted index, each also behind a proxy's path prefix."""

import contextlib
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from tests.packs.sources import write_pack
from tests.registry.world import FINGERPRINT, KEY, OTHER_KEY, built, file_server, hosted_index

from rulewright import load_pack
from rulewright.packs import build_pack
from rulewright.packs._lookup import built_in_names
from rulewright.registry import create, pull, push, rotate, yank
from rulewright.registry._catalogue.site import write_catalogue
from rulewright.security._keys import SigningKey, fingerprint

SCRIPT = "<script>document.title='hacked'</script><img src=x onerror=document.title='hacked'>"
README = f"""# Returns

Some **bold** advice. {SCRIPT} See [the limits](#known-limits), [the check](./checks/rma.py) and [more](docs/more.md).

[click](javascript:alert(1)) ![pixel](/pixel.png) [![badge](https://example.com/b.svg)](https://example.com/ci)
Ask at https://example.com/help.

| {"wide" * 30} | {"table" * 30} |
| :-- | --: |

## Known limits
"""
RETURNS = f"""
name: shop/returns
version: VERSION
description: "Returns desk {SCRIPT}"
params:
  tone: {{default: kind, description: "{SCRIPT}"}}
extends: [base/policy, privacy/no-leaks]
checks: {{shop.rma: checks/rma.py}}
rules:
  - {{id: reply.{"long" * 15}, check: text.forbidden_terms, with: {{terms: ["{SCRIPT}", "a\\u202eb"]}}}}
tests:
  - {{name: "a short reply {SCRIPT}", output: Booked for Monday., expect: pass}}
"""
BASE = """
name: base/policy
version: 1.0.0
params:
  banned: {type: array, default: [hush-default], description: hush-description}
facts:
  ceiling: len("hush-fact") * 100
checks: {base.own: hush-file.py}
rules:
  - {id: hush-rule, check: text.forbidden_terms, with: {terms: {param: banned}}}
  - {id: base.dropped, check: text.forbidden_terms, with: {terms: [hush-term]}}
"""
CODE = "def check(subject, params):\n    return []  # {}\n"
PREFIX = "/team/rules"


@dataclass
class Site:
    url: str
    kind: str


def publish(place, registry, source, files=(), key=KEY, visibility="public"):
    name = source.split("name: ")[1].split()[0]
    create(name, visibility=visibility, registry=registry)
    push(build_pack(write_pack(place, source, files), out=place), key=key, registry=registry, tags="stable")
    return name


def fill(work, registry):
    base_key = SigningKey()
    publish(work / "base", registry, BASE, {"hush-file.py": CODE.format("hush-code")}, base_key)
    pull("base/policy", registry=registry, trust=fingerprint(base_key.public))
    files = {"README.md": README, "checks/rma.py": CODE.format(SCRIPT)}
    publish(work / "old", registry, RETURNS.replace("VERSION", "1.0.0+old"), files)
    rotate("shop/returns", new_key=OTHER_KEY, key=KEY, registry=registry)
    publish(work / "new", registry, RETURNS.replace("VERSION", "1.1.0"), files, OTHER_KEY)
    yank("shop/returns@1.0.0+old", reason=SCRIPT, key=OTHER_KEY, registry=registry)
    for name in ("shop/till", "shop/stolen"):
        create(name, visibility="public", registry=registry)
        push(built(work, "1.0.0", name), key=KEY, registry=registry)
    yank("shop/till@1.0.0", reason="It rounds wrongly.", key=KEY, registry=registry)
    rotate("shop/stolen", new_key=OTHER_KEY, key=KEY, revoke=True, registry=registry)


@contextlib.contextmanager
def as_publisher(work, server=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(work)
        patch.setenv("RULEWRIGHT_HOME", str(work / "home"))
        if server:
            server.key_for("ann", member_of="base")
            patch.setenv("RULEWRIGHT_API_KEY", server.key_for("ann", member_of="shop"))
            patch.setenv("RULEWRIGHT_REGISTRY", server.url)
        yield


def prefix_proxy(upstream):
    """Like nginx's `location /team/rules/ { proxy_pass http://upstream/; }`, which tells the server nothing."""

    def forward(request):
        if not request.path.startswith(f"{PREFIX}/"):
            return request.answer(502)
        reply = client.get(upstream + request.path.removeprefix(PREFIX))
        kept = {name: reply.headers[name] for name in ("content-type", "location") if name in reply.headers}
        return request.answer(reply.status_code, reply.content, **kept)

    client = httpx.Client(trust_env=False, headers={"Connection": "close"})
    return file_server(Path(os.devnull), forward)


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    work = tmp_path_factory.mktemp("static")
    with as_publisher(work):
        fill(work, work / "registry")
        write_catalogue(work / "registry", None, pytest.fail)
    return work / "registry"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    work = tmp_path_factory.mktemp("catalogue")
    with hosted_index(work / "data") as server:
        with as_publisher(work, server):
            fill(work, server.url)
        yield server


@pytest.fixture(scope="module", params=["folder", "folder behind a prefix", "hosted", "hosted behind a prefix"])
def site(request):
    with contextlib.ExitStack() as stack:
        kind = request.param.split()[0]
        if kind == "hosted":
            url = request.getfixturevalue("server").url
        else:
            url = stack.enter_context(file_server(request.getfixturevalue("static")))
        if "prefix" in request.param:
            url = stack.enter_context(prefix_proxy(url)) + PREFIX
        yield Site(url, kind)


def is_no_wider_than_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_pack_is_found_read_and_pulled_on_a_phone(site, page, cli, become):
    page.set_viewport_size({"width": 390, "height": 800})
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    failures = []
    page.on("console", lambda message: "favicon" in str(message.location) or failures.append(message.text))
    page.goto(f"{site.url}/")
    assert page.locator(".cards li").count() == 4 + len(built_in_names())
    assert is_no_wider_than_the_screen(page)
    page.get_by_role("searchbox").fill("returns desk")
    page.keyboard.press("Enter")
    page.wait_for_url("**/index.html?q=*")
    assert not page.get_by_role("link", name="shop/till").is_visible()
    page.get_by_role("link", name="shop/returns").click()
    page.wait_for_url("**/returns/index.html")

    page.get_by_text("a short reply").first.click()
    assert page.get_by_text("Booked for Monday.").is_visible()
    assert "Test cases passed: 1" in page.locator("aside").inner_text()
    rules = page.locator(".rules strong").all_inner_texts()
    assert {"hush-rule", "privacy.pii", "privacy.secrets"} < set(rules)
    assert {"banned", "tone"} < set(page.locator(".parameters strong").all_inner_texts())
    assert page.locator("main script:not([src]), main img, a[href^=javascript]").count() == 0
    assert page.locator(".lead").inner_text() == f"Returns desk {SCRIPT}"
    assert "\u202e" not in page.content()

    links = {link.inner_text(): link.get_attribute("href") for link in page.locator("article a").all()}
    assert list(links) == ["the limits", "the check", "badge", "https://example.com/help"]
    assert page.locator(links["the limits"]).inner_text() == "Known limits"
    page.get_by_role("link", name="the check").click()
    assert SCRIPT in page.locator(":target").inner_text()
    assert is_no_wider_than_the_screen(page)

    page.get_by_role("searchbox").focus()
    page.keyboard.press("Tab")
    selected = page.evaluate("getSelection().toString()").strip()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Copied").wait_for()
    command = page.evaluate("navigator.clipboard.readText()")
    assert command == selected == page.locator(".command").inner_text()
    assert command.startswith(f"rulewright pull shop/returns@1.1.0 --registry {site.url} --trust ")
    become("newcomer")
    assert cli(*shlex.split(command)[1:]).code == 0
    assert {rule.id for rule in load_pack("shop/returns").rules} <= set(rules)

    assert page.locator(".signer").inner_text() == fingerprint(OTHER_KEY.public)
    page.get_by_role("link", name="1.0.0+old").click()
    assert page.locator(".signer").inner_text() == FINGERPRINT
    assert page.get_by_role("alert").inner_text() == f"Its publisher yanked this version. {SCRIPT}"
    page.get_by_role("link", name="base/policy 1.0.0").first.click()
    assert page.locator("main > h1").inner_text().split() == ["base/policy", "1.0.0"]
    assert failures == []


def test_a_revoked_or_yanked_pack_does_not_look_healthy(site, page):
    for name, label, commands in (("shop/till", "yanked", 1), ("shop/stolen", "revoked", 0)):
        page.goto(f"{site.url}/")
        card = page.get_by_role("link", name=name)
        assert card.locator(".bad").inner_text() == label
        card.click()
        assert label in page.get_by_role("alert").inner_text()
        assert (page.locator(".good").count(), page.locator(".command").count()) == (0, commands)


def test_a_built_in_pack_is_found_by_a_rule_and_shows_what_it_inherits(site, page):
    page.goto(f"{site.url}/index.html?q=patch.paths")
    page.locator(".cards a:visible").click()
    assert page.locator(".command").inner_text() == "rulewright inspect agents/coding"
    assert {rule.id for rule in load_pack("agents/coding").rules} <= set(
        page.locator(".rules strong").all_inner_texts()
    )


def test_a_missing_page_is_a_page_that_leads_back(site, page):
    paths = ["404.html"]  # A file server is told to show this one.
    if site.kind == "hosted":
        paths = ["nowhere", "packs/shop/none", "packs/shop/till/version-9.html", "a/b%2Fc/d/e/f/"]
    for path in paths:
        response = page.goto(f"{site.url}/{path}")
        assert page.get_by_role("heading").inner_text() == "There is no such page"
        if site.kind == "hosted":
            assert response.status == 404
            assert page.get_by_role("link", name="See all packs").evaluate("a => a.href") == f"{site.url}/index.html"


def test_without_scripts_the_command_has_the_address_that_was_given(server, tmp_path):
    answer = httpx.get(f"{server.url}/packs/shop/till/", headers={"X-Forwarded-Prefix": PREFIX})
    assert f">{server.url}{PREFIX}</span>" in answer.text
    assert httpx.get(f"{server.url}/v1/shop/none/index.json").json() == {"detail": "Not Found"}
    folder = tmp_path / "registry"
    push(built(tmp_path), key=KEY, registry=folder)
    write_catalogue(folder, f"https://example.com{PREFIX}", pytest.fail)
    assert f"<span>https://example.com{PREFIX}</span>" in (folder / "packs/acme/desk/index.html").read_text()
    assert f'href="{PREFIX}/index.html"' in (folder / "404.html").read_text()

    next(folder.glob("v1/acme/desk/blobs/*")).write_bytes(b"damaged")
    warnings = []
    write_catalogue(folder, None, warnings.append)
    assert "acme/desk is left out" in warnings[0]
    assert list((folder / "packs/acme/desk").iterdir()) == []


def test_a_private_parent_shows_nothing_of_itself_to_those_who_may_not_read_it(hosted, tmp_path):
    middle = """
        name: shop/middle
        version: 1.0.0
        extends: [{pack: base/policy, without: [base.dropped]}]
        rules:
          - {id: middle.terms, check: text.forbidden_terms, with: {terms: {param: banned}}}
          - {id: middle.length, check: expr, with: {expr: len(output) < ceiling}}
    """
    child = """
        name: shop/child
        version: 1.0.0
        extends: [{pack: shop/middle, as: desk, override: {hush-rule: {severity: warning}}}]
    """
    feed = f"references: [{{id: prices, key: '{KEY.public}', url: 'https://hush-host.example/prices'}}]\n"
    with as_publisher(tmp_path, hosted):
        files = {"hush-file.py": CODE.format("hush-code"), "README.md": "hush-readme"}
        publish(tmp_path / "base", hosted.url, BASE + feed, files, visibility="private")
        pull("base/policy", trust=FINGERPRINT, grant=True)
        publish(tmp_path / "middle", hosted.url, middle)
        pull("shop/middle", trust=FINGERPRINT, grant=True)
        publish(tmp_path / "child", hosted.url, child)
        member = {"Authorization": f"Bearer {os.environ['RULEWRIGHT_API_KEY']}"}
    for name in ("shop/middle", "shop/child"):
        seen = httpx.get(f"{hosted.url}/packs/{name}/", headers=member)
        assert all(f"hush-{part}" in seen.text for part in ("rule", "default", "fact", "code", "host"))
        assert seen.headers["cache-control"] == "no-store"
        public = httpx.get(f"{hosted.url}/packs/{name}/").text
        assert "hush" not in public
        assert "middle.length" in public
        assert "base/policy 1.0.0, which is private" in public
    private, absent = (httpx.get(f"{hosted.url}/packs/base/{name}/version-1.0.0.html") for name in ("policy", "none"))
    assert (private.status_code, private.text) == (404, absent.text)
