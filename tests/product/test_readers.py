"""Whatever a reader is given, only a RulewrightError comes out. `benchmarks/fuzz.py` tries the same for longer."""

import json
import random

import pytest
from benchmarks.fuzz import READERS
from tests.packs.sources import HEAD, RULES, write_pack

import rulewright as rw
from rulewright.registry import search, sync

ROUNDS = {"archive": 60, "source": 40, "index": 40, "lockfile": 40, "receipt": 80, "logs": 200, "unwrap": 200}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", READERS)
def test_mutated_input_is_read_or_refused(name):
    reader, rng = READERS[name](), random.Random(12)
    assert reader.accepts(reader.seeds[0])
    assert False in {reader.accepts(reader.mutate(rng.choice(reader.seeds), rng)) for _ in range(ROUNDS[name])}


@pytest.mark.parametrize("registry", ["~nobody-0/hub", "hub\0", "file:///%00", "a" * 300], ids=range(4))
def test_a_registry_that_cannot_be_a_folder_is_refused(tmp_path, registry):
    locked = json.loads(READERS["lockfile"]().seeds[0])
    locked["packs"][0]["registry"] = registry
    (tmp_path / "rulewright.lock").write_text(json.dumps(locked))
    for call in (sync, lambda: search(registry=registry)):
        with pytest.raises(rw.RulewrightError, match=r"folder|No pack|No registry"):
            call()


def test_a_text_given_as_the_path_of_a_log_is_refused():
    with pytest.raises(rw.RulewrightError, match="no such file"):
        rw.load_traces(json.dumps({"output": "a" * 300}))


def test_aliases_cannot_nest_a_pack_past_the_limit(tmp_path):
    chain = "".join(f"  - &a{n} {'[' * 150}{f'*a{n - 1}' if n else 1}{']' * 150}\n" for n in range(9))
    with pytest.raises(rw.RulewrightError, match="RULEWRIGHT_MAX_JSON_DEPTH"):
        rw.load_pack(write_pack(tmp_path, f"{HEAD}{RULES}tests:\n- output:\n{chain}"))


@pytest.mark.parametrize(
    "use",
    [
        "rules: [{id: a, check: text.word_count, with: {param: n}}]",
        "extends: [{pack: support/reply, with: {param: n}}]",
    ],
)
def test_a_parameter_in_place_of_a_whole_with_is_explained(tmp_path, use):
    with pytest.raises(rw.RulewrightError, match=r"pack\.yaml:4.*with: \{NAME: \{param: n\}\}"):
        rw.load_pack(write_pack(tmp_path, f"{HEAD}params: {{n: {{default: 3}}}}\n{use}"))


def test_an_archive_that_needs_an_absurd_release_is_refused():
    reader = READERS["archive"]()
    members = json.loads(reader.seeds[0])
    members["payload/rulewright.json"]["engine"] = "9" * 5000
    with pytest.raises(rw.RulewrightError, match="It needs Rulewright 999"):
        reader.read(reader.seal(members))


def test_a_pack_file_that_links_to_itself_is_refused(tmp_path):
    (tmp_path / "loop.py").symlink_to("loop.py")
    with pytest.raises(rw.RulewrightError, match=r"loop\.py: Cannot read it"):
        rw.load_pack(write_pack(tmp_path, f"{HEAD}{RULES}checks: {{acme.loop: loop.py}}"))
