"""What someone who has read the format's documentation can do to a receipt."""

import hashlib

import rfc8785


def resealed(document, signing=None):
    body = {key: value for key, value in document.items() if key not in ("fingerprint", "signature")}
    if signing:
        body["signer"] = signing.public
    body["fingerprint"] = "sha256:" + hashlib.sha256(rfc8785.dumps(body)).hexdigest()
    if signing:
        body["signature"] = signing.sign(f"rulewright.receipt.v1\n{body['fingerprint']}".encode())
    return body


def whitewashed(receipt, signing):
    """A signed, consistent and untrue receipt in which every rule passed."""
    document = receipt.to_dict()
    results = [each | {"status": "pass", "findings": []} for each in document["results"] if each["check"]]
    return resealed(document | {"outcome": "pass", "results": results}, signing)
