"""Every built-in pack is held to what `vet --strict` asks of anyone's."""

import json

import pytest

from rulewright.packs._lookup import built_in_names


@pytest.mark.parametrize("name", built_in_names())
def test_a_built_in_pack_is_clean(name, cli):
    report = json.loads(cli("vet", name, "--format", "json").out)
    # How long a rule takes depends on the machine, so no test asserts it.
    warnings = [line for line in report["warnings"] if not line.endswith("ms on a large input.")]
    assert (report["errors"], warnings) == ([], [])
    assert report["cases"]
