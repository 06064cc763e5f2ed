import copy
import hmac
import json
import random
import re
import subprocess
import sys
from decimal import Decimal
from importlib.resources import files
from pathlib import Path
from typing import Literal

import jsonschema
import msgspec
import pytest
import rfc8785
from tests.receipts.forging import resealed

from rulewright import Budget, RulewrightError, Trace, check, gate, load_pack, rule, verify
from rulewright.checks import pii_free, word_count
from rulewright.receipts import make_receipt, verify_receipt

SCHEMA = json.loads(files("rulewright.receipts").joinpath("receipt.schema.json").read_text())


def places(node, path=()):
    yield path, node
    if isinstance(node, dict | list):
        for step, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from places(child, (*path, step))


def edits(value, chance):
    yield from (other for other in (None, "x", 7, [], {}, True) if json.dumps(other) != json.dumps(value))
    if isinstance(value, str):
        at = chance.randrange(len(value))
        yield value[:at] + ("1" if value[at] == "0" else "0") + value[at + 1 :]
        yield from {"pass", "fail", "warning", "error", "approval", "gate", value + "\n"} - {value}
    elif isinstance(value, int):
        yield value + 1


def changes(document, chance):
    def copied(path):
        node = root = copy.deepcopy(document)
        for step in path:
            node = node[step]
        return root, node

    for path, value in places(document):
        if path:
            for other in edits(value, chance):
                root, parent = copied(path[:-1])
                parent[path[-1]] = other
                yield root
            root, parent = copied(path[:-1])
            del parent[path[-1]]
            yield root
        if isinstance(value, dict):
            for name in {"extra", "message", "content", "run", "trace"} - value.keys():
                root, node = copied(path)
                node[name] = None
                yield root
        elif isinstance(value, list):
            root, node = copied(path)
            node.append(copy.deepcopy(node[0]) if node else {"label": None, "span": None})
            yield root


@pytest.mark.parametrize("include_content", [False, True])
def test_every_edited_dropped_or_added_field_is_detected(pack, keys, include_content):
    run = verify(lambda _: "It is guaranteed.", "Refund?", load_pack(pack), context={"paid": Decimal("9.50")})
    document = make_receipt(run, key=keys.pem, include_content=include_content).to_dict()
    assert verify_receipt(document, key=keys.pub)
    altered = list(changes(document, random.Random(9)))
    assert len(altered) > 500
    for each in altered:
        assert verify_receipt(each).status in ("tampered", "malformed"), each
    for each in altered[::12]:
        if (again := resealed(each) | {"signature": document["signature"]}) != document:
            assert not verify_receipt(again, key=keys.pub), each


def test_each_kind_of_result_gets_a_receipt_that_fits_the_published_schema(keys):
    short = word_count("short", maximum=2)
    approval = rule("limit", lambda subject: False, on_fail="approval")
    made = [
        (make_receipt(check("Fine.", short), key=keys.pem), "verdict", "pass"),
        (make_receipt(verify(lambda _: "a b c", "Go", short, budget=Budget(1))), "run", "fail"),
        (make_receipt(gate({"pay": 1}, approval), include_content=True), "gate", "approval"),
        (make_receipt(gate({"pay": 1}, word_count(maximum=9, severity="warning"))), "gate", "deny"),
        (make_receipt(Trace(output="Fine."), short), "trace", "pass"),
        (make_receipt(Trace(), short), "trace", "undecided"),
    ]
    for receipt, kind, outcome in made:
        assert (receipt.kind, receipt.outcome, receipt.passed) == (kind, outcome, outcome == "pass")
        assert verify_receipt(receipt)
        jsonschema.validate(receipt.to_dict(), SCHEMA)


def test_the_published_schema_is_the_printed_one(cli):
    # Older versions of msgspec put the members of a union in another order, and leave out the names of a dict's keys.
    names_keys = "propertyNames" in msgspec.json.schema(dict[Literal["a"], int])

    def comparable(node):
        if "anyOf" in node:
            node["anyOf"].sort(key=json.dumps)
        return {key: value for key, value in node.items() if names_keys or key != "propertyNames"}

    printed, published = (
        json.loads(text, object_hook=comparable) for text in (cli("receipt", "schema").out, json.dumps(SCHEMA))
    )
    assert printed == published, "Save `rulewright receipt schema` as receipt.schema.json."


def test_by_default_a_receipt_holds_no_content():
    output = {"dana-key": "Write to dana@example.com"}
    verdict = check(output, pii_free(at="$.*"), input="Dana asks", context={"name": "Dana"})
    receipt = make_receipt(verdict)
    text = json.dumps(receipt.to_dict())
    assert "dana" not in text.lower() and verdict.results[0].findings[0].message not in text
    assert receipt.to_dict()["results"][0]["findings"] == [{"label": "email", "span": [23, 39]}]
    assert make_receipt(verdict, include_content=True).content["output"] == verdict.output


def test_digests_link_neither_two_receipts_nor_two_parts():
    verdict = check("Yes", word_count(maximum=2), input="Yes")
    first, second = make_receipt(verdict).digests, make_receipt(verdict).digests
    assert len({first.input, first.output, second.input, second.output}) == 4


def test_every_character_is_hashed_as_rfc_8785_writes_it():
    text = "".join(map(chr, [*range(0x300), 0x2028, 0x2029, 0xFEFF, 0xFFFF, 0x1F600, 0x10FFFF]))
    document = make_receipt(check(text, word_count(text, minimum=1))).to_dict()
    digest = hmac.digest(bytes.fromhex(document["salt"]), b"output\n" + rfc8785.dumps(text), "sha256")
    assert resealed(document) == document and document["digests"]["output"] == f"hmac-sha256:{digest.hex()}"


def test_reformatting_changes_nothing(cli, tmp_path, keys):
    context = {"é😀": [0.1, 1e20, 2**70, Decimal("19.990"), 1.0]}
    document = make_receipt(check("Hi", word_count(maximum=2), context=context), key=keys.pem, include_content=True)
    document = document.to_dict()
    assert document["content"]["context"]["é😀"][2:4] == [{"$integer": str(2**70)}, {"$decimal": "19.990"}]
    for text in (
        json.dumps(document | {"format_version": 2.0}, sort_keys=True),
        json.dumps(document, indent=0, ensure_ascii=False),
        "\ufeff" + json.dumps(document, indent="\t").replace("\n", "\r\n") + "\n\n",
        json.dumps(document).replace("[0.1,", "[0.10000000000000001,").replace(" 1.0]", " 1]"),
    ):
        (tmp_path / "r.json").write_bytes(text.encode())
        assert cli("receipt", "verify", "r.json", "--key", keys.pub).code == 0


def test_exit_status_tells_the_faults_apart(cli, tmp_path, keys, failed):
    signed = make_receipt(failed, key=keys.pem).to_dict()
    text, unsigned = json.dumps(signed, indent=2), make_receipt(failed).to_dict()
    stripped = {key: value for key, value in signed.items() if key != "signature"}
    no_fault = {**signed["results"][0], "check": None}
    cases = [
        (signed, 0, "outcome fail"),
        ("", 2, "empty"),
        ("[]", 2, "not a Rulewright receipt"),
        (text[:-40], 2, "cut off"),
        ("[" * 100_000, 2, "depth"),
        (text.replace("{", '{"outcome": "pass",', 1), 2, "twice"),
        (resealed(signed | {"results": [], "outcome": "pass"}, keys.signing), 2, "results"),
        (resealed(signed | {"format_version": 3}, keys.signing), 2, "Upgrade"),
        (resealed(signed | {"clock": "2026-13-01T00:00:00+00:00"}, keys.signing), 2, "clock"),
        (signed | {"content": {"input": 2**70}}, 2, "RFC 8785"),
        (signed | {"outcome": "pass"}, 3, "changed"),
        (stripped, 3, "signature was removed"),
        (unsigned, 3, "not signed"),
        (resealed(signed | {"outcome": "pass"}, keys.signing), 4, 'results give "fail"'),
        (resealed(signed | {"results": signed["results"] * 2}, keys.signing), 4, "twice"),
        (resealed(signed | {"results": [no_fault, *signed["results"]]}, keys.signing), 4, "does not block"),
        (resealed(signed | {"content": {"output": "Other."}}, keys.signing), 4, "output that it includes"),
        (resealed(signed | {"kind": "run"}, keys.signing), 4, "stop reason"),
    ]
    for document, code, words in cases:
        (tmp_path / "r.json").write_text(document if isinstance(document, str) else json.dumps(document))
        outcome = cli("receipt", "verify", "r.json", "--key", keys.pub)
        assert (outcome.code, words in outcome.out) == (code, True), outcome


def test_only_a_given_key_makes_a_receipt_trusted(cli, tmp_path, keys, failed):
    make_receipt(failed, key=keys.pem).save(tmp_path / "r.json")
    assert "accidental change" in cli("receipt", "verify", "r.json").err
    assert not verify_receipt(tmp_path / "r.json").trusted
    assert cli("receipt", "verify", "r.json", "--key", keys.other).code == 3
    either = cli("receipt", "verify", "r.json", "--key", keys.other, "--key", keys.pub, "--format", "json")
    assert (either.code, either.err, json.loads(either.out)["receipts"][0]["trusted"]) == (0, "", True)
    with pytest.raises(RulewrightError, match="empty"):
        verify_receipt(tmp_path / "r.json", key=[])


def test_what_cannot_have_a_receipt_is_refused(failed, keys):
    circular = []
    circular.append(circular)
    for call, words in [
        (lambda: make_receipt("text"), "not str"),
        (lambda: make_receipt(Trace()), "rules too"),
        (lambda: make_receipt(failed, keys.pem), "key="),
        (lambda: make_receipt(failed, key=keys.pub), "private key"),
        (lambda: make_receipt(Trace(), word_count(maximum=1), sandbx=1), "sandbox"),
        (lambda: make_receipt(check("a", word_count(maximum=1), trace=Trace(input=circular))), "holds itself"),
    ]:
        with pytest.raises(RulewrightError, match=words):
            call()


def test_the_documented_verifier_needs_nothing_of_ours(tmp_path, keys, failed):
    page = (Path(__file__).parents[2] / "docs" / "receipts.md").read_text()
    (program,) = [block for block in re.findall(r"```python\n(.*?)```", page, re.S) if "import rfc8785" in block]
    (tmp_path / "receipts.pub").write_bytes(keys.pub.read_bytes())
    (tmp_path / "reply.txt").write_text(failed.output)
    genuine = make_receipt(failed, key=keys.pem).to_dict()
    forged = resealed(genuine | {"outcome": "pass"}) | {"signature": genuine["signature"]}
    undecided = make_receipt(check(failed.output, load_pack("reasoning/coherence")), key=keys.pem).to_dict()
    assert undecided["outcome"] == "undecided"
    for document, accepted in ((genuine, True), (undecided, True), (forged, False)):
        (tmp_path / "receipt.json").write_text(json.dumps(document))
        isolated = f"import sys; sys.modules['rulewright'] = None\n{program}"
        done = subprocess.run([sys.executable, "-c", isolated], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0 if accepted else "InvalidSignature" in done.stderr, done.stderr
