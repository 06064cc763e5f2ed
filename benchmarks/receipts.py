"""The cost of a signed receipt, and RFC 8785's published vectors: python benchmarks/receipts.py [DATA/rfc8785]"""

import json
import sys
import tempfile
from pathlib import Path

from timing import median_seconds

from rulewright import check, load_pack
from rulewright.receipts import make_receipt, replay_receipt, verify_receipt
from rulewright.receipts._seal import canonical
from rulewright.security._keys import new_key

REPLY = "Your refund is a guaranteed refund, so write to dana@example.com about the kettle that arrived broken. " * 4


def show_costs(folder: Path) -> None:
    pem, public = folder / "key.pem", folder / "key.pub"
    key = new_key(pem)
    rules = load_pack("support/reply")
    context = {"order": {"id": "A-7731", "paid": 59.9, "items": ["kettle", "filter"]}, "policy": "30 days. " * 100}
    verdict = check(REPLY, rules, input="Where is my refund?", context=context)
    large = check("word " * 200_000, rules)
    receipt, whole = make_receipt(verdict, key=key), make_receipt(verdict, key=key, include_content=True)
    if not (verify_receipt(receipt, key=public) and replay_receipt(whole, rules, key=public)):
        sys.exit("The receipt that would be timed is not valid.")
    findings = sum(len(result.findings) for result in verdict.results)
    print(f"{len(verdict.results)} rules, {findings} findings, a reply of {len(REPLY)} characters")
    for name, work in {
        "make a signed receipt": lambda: make_receipt(verdict, key=key),
        "the same, reading the key's file each time": lambda: make_receipt(verdict, key=pem),
        "the same, with its content": lambda: make_receipt(verdict, key=key, include_content=True),
        "the same, for an output of 1 MB": lambda: make_receipt(large, key=key),
        "verify": lambda: verify_receipt(receipt, key=public),
        "replay": lambda: replay_receipt(whole, rules, key=public),
    }.items():
        print(f"{name:46}{median_seconds(work, rounds=301) * 1000:7.2f} ms")


def vectors_match(folder: Path) -> bool:
    matches = [
        canonical(json.loads(path.read_bytes())) == (folder / "output" / path.name).read_bytes()
        for path in (folder / "input").glob("*.json")
    ]
    print(f"RFC 8785 vectors: {sum(matches)} of {len(matches)} match")
    return bool(matches) and all(matches)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show_costs(Path(scratch))
    if len(sys.argv) > 1 and not vectors_match(Path(sys.argv[1])):
        sys.exit(1)
