"""The short cuts that make a new process quick give what the long ways give."""

import dataclasses
import inspect
import pickle
import subprocess
import sys
from typing import ClassVar

import jsonpath
import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulewright import Finding, Step
from rulewright._core.dataclass import dataclass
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


def family(decorator, **options):
    @decorator(**options)
    class Parent:
        kind: ClassVar[str] = "parent"
        name: str
        size: int = 1
        _: dataclasses.KW_ONLY
        tags: list = dataclasses.field(default_factory=list)
        hidden: int = dataclasses.field(default=2, repr=False, compare=False)
        seen: dict = dataclasses.field(default_factory=dict, init=False)
        unset: int = dataclasses.field(default=3, init=False)
        length: int = dataclasses.field(init=False)

        def __post_init__(self):
            object.__setattr__(self, "length", len(self.name))

    @decorator(**options)
    class Child(Parent):
        size: int = 5
        more: str = "more"

    @dataclasses.dataclass(**options)
    class Plugin(Child):
        own: int = 0

    return Parent, Child, Plugin


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("slots", [False, True])
@pytest.mark.parametrize("kw_only", [False, True])
def test_the_quick_decorator_makes_the_classes_that_the_standard_one_does(frozen, slots, kw_only):
    options = {"frozen": frozen, "slots": slots, "kw_only": kw_only}
    for ours, standard in zip(family(dataclass, **options), family(dataclasses.dataclass, **options), strict=True):
        assert str(inspect.signature(ours)) == str(inspect.signature(standard))
        assert ours.__match_args__ == standard.__match_args__
        one = ours(name="abc", tags=[1])
        assert repr(one) == repr(standard(name="abc", tags=[1]))
        assert dataclasses.asdict(one) == dataclasses.asdict(standard(name="abc", tags=[1]))
        assert one == dataclasses.replace(one, hidden=9) != dataclasses.replace(one, size=9)
        assert ours(name="a").tags is not ours(name="a").tags
        assert hasattr(one, "__dict__") is not slots
        if frozen:
            with pytest.raises(dataclasses.FrozenInstanceError):
                del one.name


def test_a_frozen_record_with_slots_is_pickled():
    finding = Finding("Too long.", span=(0, 1))
    assert pickle.loads(pickle.dumps(finding)) == finding


def test_a_new_process_finds_an_installed_plugin(tmp_path):
    metadata = tmp_path / "acme-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[rulewright]\nacme = no_such_module\n")
    program = "from rulewright._host.host import default_host; print(*default_host().broken)"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "acme\n"
