"""Making a receipt."""

import functools
import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, get_args

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError, suggest
from rulewright._core.result import Result, ResultRecord, outcome_of, ruling_of
from rulewright._core.run import Run
from rulewright._core.trace import Trace
from rulewright._core.verdict import Verdict
from rulewright._runtime.build import Rules
from rulewright._runtime.checker import Checker
from rulewright._runtime.decision import Decision
from rulewright.packs._records import describe_place, read_record
from rulewright.receipts._content import content_of, params_of
from rulewright.receipts._record import FORMAT, VERSION, Kind, Outcome, Part, Receipt
from rulewright.receipts._seal import canonical, fingerprint_of, salted, signed_message

if TYPE_CHECKING:
    from rulewright.security._keys import KeySource, SigningKey

PARTS: tuple[Part, ...] = get_args(Part)

_KINDS: dict[str, Kind] = {"reply": "verdict", "action": "gate", "call": "call", "result": "result"}
_TRACE_OPTIONS = {"context", "sandbox", "judge", "artifact", "extract", "now"}


def make_receipt(
    result: Verdict | Run | Decision | Trace,
    rules: Rules | None = None,
    *,
    key: "KeySource" = None,
    include_content: bool = False,
    **options: Any,
) -> Receipt:
    """A receipt that says which rules ran on which output, and with what result.

    Args:
        result: A verdict, a run or a gate's decision; or a trace, which is first checked against `rules`.
        rules: For a trace, what to check it against.
        key: A private key's PEM file or text. By default, `RULEWRIGHT_SIGNING_KEY` signs if it is set.
        include_content: Keep the content and the findings' messages in the receipt.
        options: For a trace, `context`, `sandbox`, `judge`, `artifact`, `extract` and `now`, as `check` takes them.

    Example:
        from rulewright import check
        from rulewright.checks import word_count
        from rulewright.receipts import make_receipt

        verdict = check("It ships today.", word_count(maximum=5))
        make_receipt(verdict, key="acme.pem").save("receipt.json")
    """
    from rulewright.security._keys import given_key  # Each worker of an eval would load it for nothing.

    signing = given_key(key)
    return seal(describe(result, include_content, rules, options), signing)


def describe(
    result: object, include_content: bool, rules: Rules | None = None, options: dict[str, Any] | None = None
) -> dict[str, Any]:
    """A receipt's fields, before it is sealed."""
    kind, verdict = _verdict_of(result, rules, options or {})
    rubric = verdict.rubric
    salt = secrets.token_hex(16)
    content = content_of(verdict)
    document: dict[str, Any] = {
        "format": FORMAT,
        "format_version": VERSION,
        "engine": engine_version(),
        "kind": kind,
        "pack": {"name": rubric.name, "version": rubric.version, "digest": rubric.digest},
        "clock": verdict.subject.now.isoformat(),
        "outcome": receipt_outcome(kind, verdict.results),
        "results": [result.record(content=include_content).to_dict() for result in verdict.results],
        "salt": salt,
        "digests": {
            part: salted(salt, part, params_of(rubric)[1] if part == "params" else canonical(content.get(part)))
            for part in PARTS
        },
    }
    if isinstance(result, Run):
        document["run"] = {
            "stop_reason": result.stop_reason,
            "attempts": len(result.iterations),
            "shipped_iteration": result.shipped_iteration,
        }
    if isinstance(result, Decision) and result.session is not None:
        document["session"] = {
            "id": result.session,
            "tool": result.tool,
            "call_id": result.call_id,
            "may_run": bool(result),
            "shadow": result.shadow,
            "approval": result.approval,
            "settled_by": result.held and result.held.by,
        }
    if include_content:
        document["content"] = content
        strictjson.load(strictjson.dump(document), "the receipt's content")  # Too deep now is too deep to verify.
    return document


def seal(document: dict[str, Any], signing: "SigningKey | None") -> Receipt:
    if signing:
        document["signer"] = signing.public
    document["fingerprint"] = fingerprint_of(document, simple="content" not in document)
    if signing:
        document["signature"] = signing.sign(signed_message(document["fingerprint"]))
    return read_record(document, Receipt, functools.partial(describe_place, "the receipt"), "receipt.invalid")


def receipt_outcome(kind: Kind, results: Sequence[Result] | Sequence[ResultRecord]) -> Outcome:
    return ruling_of(results) if kind in ("gate", "call") else outcome_of(results)


@functools.cache
def engine_version() -> str:
    from importlib.metadata import version

    return version("rulewright")


def _verdict_of(result: object, rules: Rules | None, options: dict[str, Any]) -> tuple[Kind, Verdict]:
    if isinstance(result, Trace):
        if rules is None:
            raise _bad_call("A trace has no verdict yet.", "Pass the rules too: make_receipt(trace, rules).")
        if unknown := sorted(options.keys() - _TRACE_OPTIONS):
            raise _bad_call(f'There is no option "{unknown[0]}" for a trace.', suggest(unknown[0], _TRACE_OPTIONS))
        artifact = options.pop("artifact", None)
        return "trace", Checker(rules, **options).review(trace=result, artifact=artifact).output(None)
    if not isinstance(result, Verdict | Run | Decision):
        raise _bad_call(
            f"A receipt is for a Verdict, a Run, a gate's Decision or a Trace, not {type(result).__name__}."
        )
    if rules is not None or options:
        extra = "rules" if rules is not None else next(iter(options))
        raise _bad_call(f'This was already checked, so "{extra}" does not apply.', "Give a key as key=.")
    if isinstance(result, Run):
        return "run", result.verdict
    verdict = result if isinstance(result, Verdict) else result.verdict
    return _KINDS[verdict.subject.about], verdict


def _bad_call(message: str, hint: str | None = None) -> RulewrightError:
    return RulewrightError(message, code="receipt.argument", hint=hint)
