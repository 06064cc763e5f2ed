"""The short cuts that make a new process quick give what the long ways give."""

import dataclasses
import subprocess
import sys

import jsonpath
import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulewright import Finding, Step
from rulewright._core.paths import select
from rulewright.packs._lookup import built_in_names, find_pack

NAMES = st.sampled_from(["a", "b", "_1", "true", "length"])
DATA = st.recursive(st.none() | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner))


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(NAMES, max_size=3), DATA)
def test_a_path_of_members_selects_what_the_library_does(names, document):
    path = ".".join(["$", *names])
    matches = jsonpath.finditer(path, document, strict=True)
    assert select(path, document) == [(str(match.pointer()), match.obj) for match in matches]


@pytest.mark.parametrize("name", built_in_names())
def test_the_defaults_of_a_built_in_pack_are_valid(name):
    for schema in find_pack(name).params.values():
        if "default" in schema:
            jsonschema.validate(schema["default"], schema)


def test_records_compare_hash_and_print_as_dataclasses_do():
    finding = Finding("Too long.", span=(0, 1))
    fields = [(field.name, field.type, dataclasses.field(repr=field.repr)) for field in dataclasses.fields(Finding)]
    assert repr(finding) == repr(dataclasses.make_dataclass("Finding", fields)(**dataclasses.asdict(finding)))
    assert len({finding, dataclasses.replace(finding), dataclasses.replace(finding, span=None)}) == 2
    assert finding != "Too long."
    with pytest.raises(dataclasses.FrozenInstanceError):
        finding.message = ""
    assert Step(kind="user") == Step(kind="user")
    with pytest.raises(TypeError):
        hash(Step(kind="user"))


def test_a_new_process_finds_an_installed_plugin(tmp_path):
    metadata = tmp_path / "acme-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[rulewright]\nacme = no_such_module\n")
    program = "from rulewright._host.host import default_host; print(*default_host().broken)"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "acme\n"
