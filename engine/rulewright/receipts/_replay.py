"""Replaying a receipt: are the content and the pack the ones it names, and do the rules say what it says?"""

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from rulewright._core.artifacts import Artifact
from rulewright._core.context import Context, as_context
from rulewright._core.data import holds_opaque
from rulewright._core.errors import RulewrightError
from rulewright._core.rule import Rubric
from rulewright._core.trace import Trace
from rulewright._core.values import as_tuple, plain_fields
from rulewright._core.verdict import Verdict
from rulewright._runtime.build import Rules, as_rubric
from rulewright._runtime.checker import Checker
from rulewright._runtime.live_calls import ending_with
from rulewright._runtime.review import as_text
from rulewright.packs._assembly import assemble
from rulewright.packs._loader import load_pack, permitted_host
from rulewright.packs._lookup import PackName, find_pack
from rulewright.packs._source import NAME
from rulewright.receipts import _rerun as rerunning
from rulewright.receipts._content import params_of, restore, stored_form
from rulewright.receipts._maker import PARTS, engine_version
from rulewright.receipts._record import Part, Receipt
from rulewright.receipts._seal import canonical, salted
from rulewright.receipts._verification import Keys, Source, Verification, verify_receipt

_MISMATCH_HINTS = {
    "params": " Give the pack the same parameters.",
    "output": " It must be exactly what the rules saw, to the last line break.",
    "artifacts": " Their names and order count too.",
}


@dataclass(frozen=True, kw_only=True)
class Replay:
    """What replaying found. It is true only when `status` is `confirmed`."""

    status: Literal["confirmed", "differs", "incomplete", "invalid"]
    verification: Verification
    replayed: tuple[str, ...] = ()
    """The ids of the rules that ran again."""
    not_replayable: Mapping[str, str] = field(default_factory=dict)
    """The results that rest on the signer's word, with the reasons."""
    differences: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    """The parts of the content that were needed and not given."""

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)

    def __bool__(self) -> bool:
        return self.status == "confirmed"


def replay_receipt(
    source: Source,
    rules: Rules | PackName | None = None,
    *,
    key: Keys = None,
    content: Mapping[Part, Any] | None = None,
    output: Any = None,
    input: Any = None,
    context: Context = None,
    trace: Trace | None = None,
    sandbox: Any = None,
    artifact: Artifact | Sequence[Artifact] | None = None,
    extract: Any = None,
    allow_code: bool = False,
    allow_unsigned: bool = False,
) -> Replay:
    """Verify a receipt, confirm its digests, and run its deterministic rules again at its clock, with no network.

    Args:
        source: A `Receipt`, its dict, or a file of one.
        rules: A rubric, or a pack's name or path. By default, the pack that the receipt names.
        key: The public key file, or several, of which one must have signed.
        content: What `read_content` gave. A part that is not given below is taken from here, or else from the receipt.
        output: Exactly the text that the rules saw.
        input: What the agent was asked.
        context: The context that the rules had.
        trace: The conversation that the rules read.
        sandbox: The database that SQL rules run queries on.
        artifact: Files that came with the output.
        extract: Which extractor reads which files.
        allow_code: Let the pack run its native plugins.
        allow_unsigned: Accept an archive that no trusted key has signed.

    Example:
        from rulewright import check
        from rulewright.checks import word_count
        from rulewright.receipts import make_receipt, replay_receipt

        rules = word_count(maximum=5)
        receipt = make_receipt(check("It ships today.", rules))
        assert replay_receipt(receipt, rules, output="It ships today.").status == "confirmed"
    """
    verification = verify_receipt(source, key=key)
    if (receipt := verification.receipt) is None:
        return Replay(status="invalid", verification=verification)
    stored = {**(receipt.content or {}), **(content or {})}
    rubric = _rubric(receipt, rules, stored, allow_code is True, allow_unsigned is True)
    if isinstance(rubric, str):
        return Replay(status="differs", verification=verification, differences=(rubric,))
    given = {
        "output": None if output is None else as_text(output),
        "input": input,
        "context": as_context(context) or None,
        "trace": trace,
        "sandbox": rubric.sandbox if sandbox is None else sandbox,
        "artifacts": _as_recorded(as_tuple(artifact), stored.get("artifacts")) or None,
    }
    parts = _gather(receipt, given, stored)
    differences, missing = _compare_digests(receipt, rubric, parts)
    if not differences:
        differences = [*_trace_differences(receipt, parts), *rerunning.rule_differences(receipt, rubric)]
    if differences or missing:
        status: Any = "differs" if differences else "incomplete"
        return Replay(status=status, verification=verification, differences=(*differences,), missing=(*missing,))
    return _rerun(verification, receipt, rubric, parts, extract)


def pack_named_by(receipt: Receipt) -> str:
    """A receipt can name a pack, but never a path of its own choosing."""
    if receipt.pack.digest is None:
        message = f'The rubric "{receipt.pack.name}" was built in Python, so there is no pack to load.'
        raise RulewrightError(message, code="receipt.pack", hint="Pass it to replay_receipt(receipt, rules).")
    if not re.fullmatch(NAME, receipt.pack.name):
        raise RulewrightError("The receipt does not hold a pack's name.", code="receipt.pack", hint="Give the pack.")
    return receipt.pack.name


def turn_to_trace(receipt: Receipt, traces: deque[Trace]) -> Trace | None:
    """The receipt's trace, or any if none is. Searching on from the last one keeps two logs in step cheap."""
    for _ in range(len(traces)):
        if _matches(receipt, "trace", stored_form("trace", traces[0])):
            break
        traces.rotate(-1)
    return traces[0] if traces else None


def _rubric(
    receipt: Receipt, rules: Rules | PackName | None, stored: Mapping[Part, Any], allow_code: bool, allow_unsigned: bool
) -> Rubric | str:
    """The rubric, or else how it differs from the receipt's."""
    if rules is not None and not isinstance(rules, str | os.PathLike):
        rubric = as_rubric(rules)
        return _other_pack(receipt, rubric.name, rubric.version, rubric.digest) or rubric
    name = pack_named_by(receipt) if rules is None else rules
    pack = find_pack(name, allow_unsigned=allow_unsigned)
    if difference := _other_pack(receipt, pack.name, pack.source.version, pack.digest):
        return difference
    if "params" not in stored and receipt.digests.params is not None:
        return load_pack(name, allow_code=allow_code, allow_unsigned=allow_unsigned)
    # Not as keywords of load_pack, where a stored "allow_code" would be a grant.
    params = restore("params", stored.get("params", {}))
    return assemble(pack, params, permitted_host(pack, allow_code=allow_code, offline=True))


def _other_pack(receipt: Receipt, name: str, version: str, digest: str | None) -> str | None:
    named = receipt.pack
    if (named.name, named.version, named.digest) == (name, version, digest):
        return None
    theirs, ours = (each or "built in Python" for each in (named.digest, digest))
    return f"pack: the receipt is for {named.name} {named.version} ({theirs}), not {name} {version} ({ours})."


def _as_recorded(artifacts: tuple[Artifact, ...], described: Any) -> tuple[Artifact, ...]:
    """Where the stored content describes the files, their bytes are enough: it supplies names and order."""
    for each in artifacts:
        if not isinstance(each, Artifact):
            message = f"Expected an Artifact, not {type(each).__name__}."
            raise RulewrightError(message, code="artifact.type", hint="Use Artifact.from_path(path).")
    by_hash = {each.sha256: each for each in artifacts}
    try:
        if by_hash.keys() != {each["sha256"] for each in described}:
            return artifacts
        return tuple(
            replace(by_hash[each["sha256"]], name=each["name"], media_type=each["media_type"]) for each in described
        )
    except (KeyError, TypeError):
        return artifacts


def _gather(receipt: Receipt, given: Mapping[str, Any], stored: Mapping[Part, Any]) -> dict[str, Any]:
    parts: dict[str, Any] = {
        part: restore(part, value)
        for part, value in stored.items()
        if part not in ("params", "sandbox", "artifacts") and given.get(part) is None and not holds_opaque(value)
    }
    parts |= {part: value for part, value in given.items() if value is not None}
    if receipt.kind == "trace" and "trace" in parts:
        context = {**as_context(parts.get("context")), **as_context(parts["trace"].context)}
        parts = {**_own_parts(parts["trace"]), **parts, "context": context or None}
    if _matches(receipt, "output", ""):  # Only files were checked.
        parts.setdefault("output", "")
    return parts


def _compare_digests(receipt: Receipt, rubric: Rubric, parts: Mapping[str, Any]) -> tuple[list[str], list[str]]:
    differences: list[str] = []
    missing: list[str] = []
    for part in PARTS:
        value = parts.get(part)
        used = getattr(receipt.digests, part) is not None
        stored = params_of(rubric)[0] if part == "params" else None if value is None else stored_form(part, value)
        if _matches(receipt, part, stored):
            # A match on the name of an object's type confirms nothing about the object.
            missing += [part] if part != "params" and holds_opaque(stored) else []
        elif stored is None and part != "params":
            missing.append(part)
        elif not used:
            differences.append(f"{part}: the receipt was made without any.")
        elif part == "params" and rubric.digest is None:
            differences.append("params: these rules are not set up as the receipt's were.")
        else:
            differences.append(f"{part}: the digest does not match.{_MISMATCH_HINTS.get(part, '')}")
    return differences, missing


def _trace_differences(receipt: Receipt, parts: Mapping[str, Any]) -> Iterator[str]:
    """A receipt could name the true trace, and beside it a reply or a question that is not that trace's."""
    if receipt.kind != "trace":
        return
    if receipt.digests.trace is None:
        yield "trace: the receipt is for a trace, and names none."
    elif "trace" in parts:
        own = _own_parts(parts["trace"])
        for part in ("input", "output"):
            if not _matches(receipt, part, stored_form(part, own[part])):
                yield f"{part}: the receipt's is not the trace's own."


def _own_parts(trace: Trace) -> dict[str, Any]:
    return {"output": "" if trace.output is None else as_text(trace.output), "input": trace.input}


def _matches(receipt: Receipt, part: Part, stored: Any) -> bool:
    return bool(salted(receipt.salt, part, canonical(stored)) == getattr(receipt.digests, part))


def _decide_again(receipt: Receipt, rubric: Rubric, parts: Mapping[str, Any], extract: Any) -> Verdict:
    checker = Checker(rubric, sandbox=parts.get("sandbox"), extract=extract, now=datetime.fromisoformat(receipt.clock))
    trace = parts.get("trace")
    # The recorded input and context already have what the trace gave them.
    bare = trace and replace(trace, input=None, context={})
    review = checker.pinned(parts.get("feeds", {})).review(
        input=parts.get("input"), context=parts.get("context"), artifact=parts.get("artifacts"), trace=bare
    )
    review.trace = trace
    ends_with_call = trace is not None and trace.steps and trace.steps[-1].kind == "tool"
    call = ending_with(trace, len(trace.steps) - 1, trace.steps[-1]) if trace and ends_with_call else None
    if receipt.kind == "trace":
        return review.output(None)
    if receipt.kind == "gate":
        return review.action(parts.get("output", ""), call)
    if receipt.kind in ("call", "result"):
        if call is None:
            return review.nothing("The receipt is for a call, and its trace ends with none.")
        return review.placed_call(call) if receipt.kind == "call" else review.result(call)
    return review.reply(parts.get("output", ""))


def _rerun(
    verification: Verification, receipt: Receipt, rubric: Rubric, parts: Mapping[str, Any], extract: Any
) -> Replay:
    left_out = rerunning.not_replayable(receipt, rubric)
    rules = tuple(rule for rule in rubric.rules if rule.id not in left_out)
    narrowed = replace(rubric, rules=rules, order=tuple(rule for rule in rubric.order if rule.id not in left_out))
    verdict = _decide_again(receipt, narrowed, parts, extract)
    differences = list(rerunning.result_differences(receipt, rubric, verdict)) if rules else []
    if differences and receipt.engine != engine_version():
        differences.append(f"engine: the receipt is from {receipt.engine}, and this is {engine_version()}.")
    return Replay(
        status="differs" if differences else "confirmed" if rules else "incomplete",
        verification=verification,
        replayed=tuple(rule.id for rule in rules),
        not_replayable=left_out,
        differences=tuple(differences),
    )
