"""The catalogue in a real browser, from a folder and from the hosted index."""

import contextlib

import pytest
from tests.registry.world import FINGERPRINT, KEY, built, file_server

from rulewright.registry import create, push, yank

SCRIPT = "<script>document.title='hacked'</script><img src=x onerror=document.title='hacked'>"
README = f"# Returns\n\nSome **bold** advice. {SCRIPT}\n\n[click](javascript:alert(1)) ![pixel](/pixel.png)\n"
EXTRA = f'description: "Returns desk {SCRIPT}"\nparams: {{tone: {{default: kind, description: "{SCRIPT}"}}}}\n'


@pytest.mark.parametrize("kind", ["folder", "hosted"])
def test_people_can_search_and_read_and_a_publishers_text_stays_text(kind, page, cli, tmp_path, monkeypatch, request):
    with contextlib.ExitStack() as stack:
        if kind == "hosted":
            server = request.getfixturevalue("hosted")
            location = url = server.url
            monkeypatch.setenv("RULEWRIGHT_API_KEY", server.key_for("ann", member_of="shop"))
        else:
            location, url = tmp_path / "registry", stack.enter_context(file_server(tmp_path / "registry"))
        for name, version in (("shop/till", "1.0.0"), ("shop/returns", "1.0.0"), ("shop/returns", "1.1.0")):
            create(name, visibility="public", registry=location)
            content = {"extra": EXTRA, "files": {"README.md": README}} if "returns" in name else {}
            push(built(tmp_path, version, name, **content), key=KEY, registry=location, tags="stable")
        yank("shop/returns@1.0.0", reason=SCRIPT, key=KEY, registry=location)
        if kind == "folder":
            assert cli("registry", "catalogue", "--registry", location, "--url", url).code == 0

        page.goto(f"{url}/")
        assert page.get_by_role("link", name="shop/till").is_visible()
        page.get_by_role("searchbox").fill("returns desk")
        page.keyboard.press("Enter")
        page.wait_for_url("**/index.html?q=*")
        assert not page.get_by_role("link", name="shop/till").is_visible()
        page.get_by_role("link", name="shop/returns").click()
        page.wait_for_url("**/returns/index.html")

        assert page.locator(".command").inner_text() == f"rulewright pull shop/returns@1.1.0 --registry {url}"
        text = page.locator("main").inner_text()
        assert all(
            part in text for part in (FINGERPRINT, "text.word_count", "Test cases passed: 2", "yanked", "stable")
        )
        assert text.count(SCRIPT) == 4
        assert page.locator("article strong").inner_text() == "bold"
        assert page.locator("main script, main img, a[href^=javascript]").count() == 0
        assert page.locator(".command").evaluate("box => getComputedStyle(box).userSelect") == "all"
