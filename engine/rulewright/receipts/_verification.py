"""Verifying receipts, offline and without their content."""

import functools
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.files import decode, require_version
from rulewright._core.values import as_tuple, counted, plain_fields
from rulewright.packs._records import describe_place, read_record
from rulewright.receipts import _storage as storage
from rulewright.receipts._maker import receipt_outcome
from rulewright.receipts._record import FORMAT, VERSION, Receipt
from rulewright.receipts._seal import canonical, fingerprint_of, salted, signed_message
from rulewright.security import _keys as keys

File = str | os.PathLike[str]
Source = Receipt | Mapping[str, Any] | File
Keys = File | Sequence[File] | None


@dataclass(frozen=True, kw_only=True)
class Verification:
    """What verifying found. It is true for a valid receipt, whatever outcome that receipt records."""

    status: Literal["valid", "malformed", "tampered", "inconsistent"]
    where: str
    problem: str | None = None
    signer: str | None = None
    """The fingerprint of the key that signed a valid receipt."""
    trusted: bool = False
    """One of the given keys signed it. Otherwise anyone could have made it."""
    receipt: Receipt | None = field(default=None, repr=False)
    """The receipt, only if it is valid."""

    def to_dict(self) -> dict[str, Any]:
        known = {"outcome": self.receipt.outcome, "fingerprint": self.receipt.fingerprint} if self.receipt else {}
        return plain_fields(self) | known

    def __bool__(self) -> bool:
        return self.status == "valid"


def verify_receipt(source: Source, *, key: Keys = None) -> Verification:
    """Verify that a receipt is intact and consistent.

    Args:
        source: A `Receipt`, its dict, or a file of one.
        key: The public key file, or several, of which one must have signed.

    Example:
        from rulewright import check
        from rulewright.checks import pii_free
        from rulewright.receipts import make_receipt, verify_receipt

        receipt = make_receipt(check("It ships today.", pii_free()), key="acme.pem")
        assert verify_receipt(receipt, key="acme.pub").status == "valid"
    """
    if not isinstance(source, Receipt | Mapping):
        found = verify_log(source, key=key)
        first = next(found)
        if next(found, None) is not None:
            message = "This is a log of several receipts."
            hint = "Use verify_log, or take one line of it."
            raise RulewrightError(message, code="receipt.several", where=str(source), hint=hint)
        return first
    trusted = _read_keys(key)
    try:
        data = json.dumps(source.to_dict() if isinstance(source, Receipt) else dict(source)).encode()
    except (TypeError, ValueError, RecursionError) as error:
        return Verification(status="malformed", where="receipt", problem=f"It is not JSON: {error}.")
    return _verify(data, "receipt", trusted)


def verify_log(path: File, *, key: Keys = None, last: str | None = None) -> Iterator[Verification]:
    """Verify each receipt in a log, or the one in a file. There is always a result: an empty file is malformed.

    Args:
        path: The file. Where its receipts are a chain, one that follows a missing one is `tampered`.
        key: The public key file, or several, of which one must have signed.
        last: A fingerprint that the log must hold. A chain cannot itself show that its end was cut off.

    Example:
        from rulewright import check
        from rulewright.checks import pii_free
        from rulewright.receipts import make_receipt, verify_log

        make_receipt(check("It ships today.", pii_free()), key="acme.pem").append_to("receipts.jsonl")
        assert all(verify_log("receipts.jsonl", key="acme.pub"))
    """
    trusted = _read_keys(key)
    found = (_verify(data, where, trusted) for where, data in storage.documents(Path(path)))
    return _following_chain(found, str(Path(path)), last)


def _following_chain(found: Iterable[Verification], file: str, last: str | None) -> Iterator[Verification]:
    before: Receipt | None = None
    for each in found:
        receipt = each.receipt
        # A receipt that is alone in its file was taken out of its log to be shown.
        is_in_log = receipt is not None and each.where != file
        problem = _broken_link(before, receipt) if receipt and is_in_log else None
        if receipt is not None and receipt.chain is not None:
            before = receipt
        if receipt is not None and receipt.fingerprint == last:
            last = None
        yield Verification(status="tampered", where=each.where, problem=problem) if problem else each
    if last is not None:
        yield Verification(status="tampered", where=f"{file}:end", problem=f"The receipt {last} is missing.")


def _broken_link(before: Receipt | None, receipt: Receipt) -> str | None:
    if receipt.chain is None:
        return None if before is None else "It is not part of the chain that stands before it."
    expected = before.chain.number + 1 if before and before.chain else 1
    if receipt.chain.number > expected:
        missing = counted(receipt.chain.number - expected, "receipt")
        return f"The chain lacks {missing} before it: it is number {receipt.chain.number}, not {expected}."
    if receipt.chain.number < expected or receipt.chain.previous != (before and before.fingerprint):
        return "It does not follow from the receipt before it: the log was reordered, or a receipt was replaced."
    return None


def _read_keys(key: Keys) -> list[str]:
    if key is not None and not as_tuple(key):
        raise RulewrightError("The list of keys is empty, so it would accept anyone.", code="key.missing")
    return [keys.read_public_key(path) for path in as_tuple(key)]


def _verify(data: bytes, where: str, trusted: Sequence[str]) -> Verification:
    try:
        document, receipt = _read(data)
        fingerprint = fingerprint_of(document)
    except RulewrightError as error:
        problem = str(error) if error.code == "receipt.invalid" else f"{error.message} {error.hint or ''}".strip()
        return Verification(status="malformed", where=where, problem=problem)
    if tampering := _tampering(receipt, fingerprint, trusted):
        return Verification(status="tampered", where=where, problem=tampering)
    if inconsistency := next(_inconsistencies(receipt), None):
        return Verification(status="inconsistent", where=where, problem=inconsistency)
    signer = receipt.signer and keys.fingerprint(receipt.signer)
    return Verification(status="valid", where=where, signer=signer, trusted=bool(trusted), receipt=receipt)


def _read(data: bytes) -> tuple[dict[str, Any], Receipt]:
    text = decode(storage.readable_again(data), "")
    document = strictjson.load(text, "") if text.strip() else None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise RulewrightError("This is not a Rulewright receipt." if text.strip() else "It is empty.")
    # To RFC 8785 every number is a double: 1.0 is 1, and digits past a double's precision do not count.
    document = json.loads(text, parse_float=_whole_if_it_is)
    if "content" in document:
        document["content"] = json.loads(text)["content"]
    require_version(document.get("format_version"), VERSION, "")
    receipt = read_record(document, Receipt, functools.partial(describe_place, "receipt"), "receipt.invalid")
    try:
        datetime.fromisoformat(receipt.clock)
    except ValueError:
        raise RulewrightError("Its clock is not a date and time.") from None
    return document, receipt


def _whole_if_it_is(literal: str) -> float:
    number = float(literal)
    return int(number) if number.is_integer() else number


def _tampering(receipt: Receipt, fingerprint: str, trusted: Sequence[str]) -> str | None:
    if fingerprint != receipt.fingerprint:
        return "It was changed: its fields do not match its fingerprint."
    if receipt.signer is None and receipt.signature is None:
        return "It is not signed, and a key was required." if trusted else None
    if receipt.signer is None or receipt.signature is None:
        return f"Its {'signer' if receipt.signer is None else 'signature'} was removed."
    if not keys.verifies(receipt.signer, receipt.signature, signed_message(fingerprint)):
        return "Its signature does not match."
    if trusted and receipt.signer not in trusted:
        return f"It was signed by another key, {keys.fingerprint(receipt.signer)}."
    return None


def _inconsistencies(receipt: Receipt) -> Iterator[str]:
    follows = receipt_outcome(receipt.kind, receipt.results)
    if receipt.format_version == 1 and follows == "undecided":
        follows = "fail"  # That version has no word for it.
    if receipt.outcome != follows:
        yield f'Its outcome is "{receipt.outcome}", but its results give "{follows}".'
    ids = [each.rule_id for each in receipt.results if each.check is not None]
    if not ids or len(set(ids)) < len(ids):
        yield "It lists a rule twice." if ids else "It lists no rule."
    if any(each.check is None and not each.blocks for each in receipt.results):
        yield "It lists a fault of the whole output that does not block."
    if receipt.passed and receipt.digests.output is None:
        yield "It passes, but has no output."
    if (receipt.kind == "run") != (receipt.run is not None):
        yield "A run, and only a run, has a stop reason."
    if receipt.run is not None and (receipt.run.stop_reason == "passed") != receipt.passed:
        yield f'Its outcome is "{receipt.outcome}", but its stop reason is "{receipt.run.stop_reason}".'
    for part, stored in (receipt.content or {}).items():
        if salted(receipt.salt, part, canonical(stored)) != getattr(receipt.digests, part):
            yield f"The {part} that it includes does not match its digest."
