import shutil

from tests.registry.world import FINGERPRINT, KEY, built

from rulewright import check, load_pack
from rulewright.registry import pull, push, sync


def test_a_registry_inside_the_project_is_found_in_another_checkout(become, tmp_path, monkeypatch):
    first = become("author")
    push(built(tmp_path), key=KEY, registry="packs")
    pull("acme/desk", trust=FINGERPRINT, registry="packs")
    assert str(tmp_path) not in (first / "rulewright.lock").read_text()
    second = become("colleague")
    shutil.copytree(first, second, dirs_exist_ok=True)
    shutil.rmtree(first)
    (second / "src").mkdir()
    monkeypatch.chdir(second / "src")
    sync()
    assert not check("one two three four", load_pack("acme/desk")).passed
