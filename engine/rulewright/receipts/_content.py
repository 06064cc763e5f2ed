"""The content that a receipt's digests stand for, in its stored form."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakKeyDictionary

import msgspec

from rulewright._core.files import read_bytes, write_atomically
from rulewright._core.references import Reference
from rulewright._core.rule import Rubric, Rule
from rulewright._core.trace import Step, Trace
from rulewright._core.verdict import Verdict
from rulewright._runtime.evaluator import NO_OUTPUT
from rulewright._runtime.live_calls import trace_through
from rulewright.packs._records import Record, read_record, read_stored
from rulewright.receipts._encoding import decode, encode, opaque
from rulewright.receipts._record import VERSION, Part
from rulewright.receipts._seal import canonical

if TYPE_CHECKING:
    from rulewright._core.artifacts import Artifact
    from rulewright._core.run import Run
    from rulewright._runtime.decision import Decision


# A rubric can hold thousands of terms, and serves many receipts.
_params: "WeakKeyDictionary[Rubric, tuple[Any, bytes]]" = WeakKeyDictionary()


class _ContentFile(Record, frozen=True):
    format: Literal["rulewright.content"]
    format_version: int
    content: dict[Part, Any]


def save_content(result: "Verdict | Run | Decision", path: str | os.PathLike[str]) -> None:
    """Write what a replay needs to a private file, so that the receipt itself can stay free of content.

    Args:
        result: The verdict, run or decision that the receipt is for.
        path: The file to write. Only its owner can read it.

    Example:
        from rulewright import check
        from rulewright.checks import word_count
        from rulewright.receipts import save_content

        save_content(check("It ships today.", word_count(maximum=5)), "content.json")
    """
    content = content_of(result if isinstance(result, Verdict) else result.verdict)
    file = _ContentFile(format="rulewright.content", format_version=VERSION, content=content)
    # Unsorted, unlike our other files: a rule may read a context in the order of its keys.
    write_atomically(Path(path), msgspec.json.format(msgspec.json.encode(file)) + b"\n", mode=0o600)


def read_content(path: str | os.PathLike[str]) -> dict[Part, Any]:
    """A file that `save_content` wrote, for `replay_receipt(content=...)`.

    Args:
        path: The file.

    Example:
        from rulewright import check
        from rulewright.checks import word_count
        from rulewright.receipts import read_content, save_content

        save_content(check("It ships today.", word_count(maximum=5)), "content.json")
        assert read_content("content.json")["output"] == "It ships today."
    """
    return read_stored(read_bytes(path), _ContentFile, str(path), version=VERSION).content


def content_of(verdict: Verdict) -> dict[Part, Any]:
    """The stored form of each part that was used."""
    subject = verdict.subject
    values: dict[Part, Any] = {
        "input": subject.input,
        "context": subject.context or None,
        "output": None if _ran_on_nothing(verdict) else verdict.output,
        "trace": trace_through(subject.trace, subject.call) if subject.trace and subject.call else subject.trace,
        "sandbox": subject.sandbox,
        "artifacts": subject.artifacts or None,
        "feeds": subject.references or None,
    }
    parts = {part: stored_form(part, value) for part, value in values.items() if value is not None}
    params = params_of(verdict.rubric)[0]
    return parts if params is None else {"params": params, **parts}


def _ran_on_nothing(verdict: Verdict) -> bool:
    """A trace with no reply is missing its output too, but its rules did run, on the empty text."""
    has_fault = len(verdict.results) > len(verdict.rubric.rules)
    return has_fault and verdict.results[0].rule_id == NO_OUTPUT and verdict.subject.trace is None


def params_of(rubric: Rubric) -> tuple[Any, bytes]:
    """Stored and canonical: a pack's parameters, or the rules themselves where no pack digest pins them."""
    if rubric not in _params:
        stored = encode((rubric.params or None) if rubric.digest else list(map(_definition, rubric.rules)))
        _params[rubric] = stored, canonical(stored)
    return _params[rubric]


def stored_form(part: Part, value: Any) -> Any:
    return _STORE.get(part, encode)(value)


def restore(part: Part, stored: Any) -> Any:
    """The value that the rules saw. A sandbox and artifacts are stored only as hashes, and cannot be restored."""
    value = decode(stored)
    if part == "trace":
        return _record(value, Trace, part)
    if part == "feeds":
        return _record(value, dict[str, Reference], part)
    return _record(value, {"output": str, "context": dict, "params": dict}.get(part, Any), part)


def _record(value: Any, cls: Any, part: Part) -> Any:
    return read_record(value, cls, lambda _: f"the stored {part}", "receipt.content")


def _definition(rule: Rule) -> dict[str, Any]:
    options = rule.options()
    given = rule.check.parameters()
    return {"id": rule.id, "check": rule.check.kind, **_without_code(options), "with": _without_code(given)}


def _without_code(values: dict[str, Any]) -> dict[str, Any]:
    return {name: "function" if callable(value) else value for name, value in values.items()}


def _trace(trace: Trace) -> Any:
    return encode({**_filled(trace), "steps": list(map(_filled, trace.steps))})


def _filled(record: Trace | Step) -> dict[str, Any]:
    """Without the fields that are None, so that a field which a later release adds changes no digest."""
    values = ((field.name, getattr(record, field.name)) for field in fields(record) if field.compare)
    return {name: value for name, value in values if value is not None}


def _sandbox(sandbox: Any) -> Any:
    return sandbox.digest if isinstance(getattr(sandbox, "digest", None), str) else opaque(sandbox)


def _artifacts(artifacts: "Sequence[Artifact]") -> Any:
    return [encode(each.to_dict()) | {"sha256": each.sha256 or opaque(each)} for each in artifacts]


def _feeds(references: Mapping[str, Reference]) -> Any:
    return encode({id: msgspec.to_builtins(each) for id, each in references.items()})


_STORE: dict[Part, Callable[[Any], Any]] = {
    "trace": _trace,
    "sandbox": _sandbox,
    "artifacts": _artifacts,
    "feeds": _feeds,
}
