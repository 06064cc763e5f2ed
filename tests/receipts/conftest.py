from types import SimpleNamespace

import pytest

from rulewright import check, load_pack
from rulewright.security._keys import new_key

PACK = """\
name: acme/returns
version: 1.2.0
description: Replies of the returns desk.
license: MIT
params:
  max_words: {type: integer, default: 12}
rules:
  - {id: length, check: text.word_count, with: {maximum: {param: max_words}}}
  - {id: promises, check: text.forbidden_terms, with: {terms: [guaranteed]}}
  - {id: tone, check: text.forbidden_terms, with: {terms: [whatever]}, severity: warning}
tests:
  - {output: Your return is booked., expect: pass}
  - {output: "Guaranteed, whatever happens, and on and on and on and on it goes.", fails: [length, promises, tone]}
"""


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    signing = new_key(folder / "ours.pem")
    new_key(folder / "other.pem")
    return SimpleNamespace(
        signing=signing, pem=folder / "ours.pem", pub=folder / "ours.pub", other=folder / "other.pub"
    )


@pytest.fixture
def pack(tmp_path):
    folder = tmp_path / "returns"
    folder.mkdir()
    (folder / "pack.yaml").write_text(PACK)
    return folder


@pytest.fixture
def failed(pack):
    return check("A refund is guaranteed, Dana.", load_pack(pack), input="Refund?", context={"order": "A-7731"})
