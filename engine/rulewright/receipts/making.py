"""Making a receipt."""

import functools
import secrets
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, get_args

from rulewright.core import strictjson
from rulewright.core.errors import RulewrightError, suggest
from rulewright.core.finding import Finding
from rulewright.core.rule import Rubric
from rulewright.core.run import Run
from rulewright.core.trace import Trace
from rulewright.core.verdict import Result, Verdict
from rulewright.packs.records import describe_place, read_record
from rulewright.receipts.content import NO_OUTPUT, content_of, params_of
from rulewright.receipts.record import FORMAT, VERSION, Kind, Outcome, Part, Receipt
from rulewright.receipts.sealing import canonical, fingerprint_of, salted, signed_message
from rulewright.runtime.build import Rules
from rulewright.runtime.gating import Decision
from rulewright.runtime.setting import Context, Setting, as_context, as_text

if TYPE_CHECKING:
    from rulewright.security.keys import KeySource

PARTS: tuple[Part, ...] = get_args(Part)

_TRACE_OPTIONS = {"context", "sandbox", "judge", "artifact", "extract", "now"}


def make_receipt(
    result: Verdict | Run | Decision | Trace,
    rules: Rules | None = None,
    *,
    key: "KeySource" = None,
    include_content: bool = False,
    **options: Any,
) -> Receipt:
    """A receipt for a verdict, a run or a gate's decision; or for a trace, which is first checked against `rules`.

    `key` is a private key's PEM file or text; without it, RULEWRIGHT_SIGNING_KEY signs if it is set. A trace also takes
    `context`, `sandbox`, `judge`, `artifact`, `extract` and `now`, as `check` does. The receipt holds no content, and
    no finding's message, unless `include_content`.
    """
    from rulewright.security.keys import given_key  # Each worker of an eval would load it for nothing.

    signing = given_key(key)
    kind, verdict = _verdict_of(result, rules, options)
    rubric, salt, content = verdict.rubric, secrets.token_hex(16), content_of(verdict)
    document: dict[str, Any] = {
        "format": FORMAT,
        "format_version": VERSION,
        "engine": engine_version(),
        "kind": kind,
        "pack": {"name": rubric.name, "version": rubric.version, "digest": rubric.digest},
        "clock": verdict.subject.now.isoformat(),
        "outcome": outcome_of(kind, verdict),
        "results": results_of(verdict, messages=include_content),
        "salt": salt,
        "digests": {
            part: salted(salt, part, params_of(rubric)[1] if part == "params" else canonical(content.get(part)))
            for part in PARTS
        },
    }
    if isinstance(result, Run):
        shipped, attempts = result.shipped_iteration, len(result.iterations)
        document["run"] = {"stop_reason": result.stop_reason, "attempts": attempts, "shipped_iteration": shipped}
    if include_content:
        document["content"] = content
        strictjson.load(strictjson.dump(document), "the receipt's content")  # Too deep now is too deep to verify.
    if signing:
        document["signer"] = signing.public
    document["fingerprint"] = fingerprint_of(document, simple=not include_content)
    if signing:
        document["signature"] = signing.sign(signed_message(document["fingerprint"]))
    return read_record(document, Receipt, functools.partial(describe_place, "the receipt"), "receipt.invalid")


def outcome_of(kind: Kind, verdict: Verdict) -> Outcome:
    if kind == "gate":
        return verdict.decision
    return "pass" if verdict.passed else "fail"


def results_of(verdict: Verdict, *, messages: bool = False) -> list[dict[str, Any]]:
    """Faults of the whole output come first in a verdict, and have no check."""
    kinds = [rule.check.kind for rule in verdict.rubric.rules]
    faults = [None] * (len(verdict.results) - len(kinds))
    return [
        {
            "rule_id": result.rule_id,
            "check": kind,
            "status": result.status,
            "severity": result.severity,
            "on_fail": result.on_fail,
            "findings": [_finding(each, messages) for each in result.findings],
        }
        for kind, result in zip([*faults, *kinds], verdict.results, strict=True)
    ]


@functools.cache
def engine_version() -> str:
    from importlib.metadata import version

    return version("rulewright")


def _finding(finding: Finding, with_message: bool) -> dict[str, Any]:
    # Its path and place are left out: they can quote the output's keys and the names of files.
    record = {"label": finding.label, "span": list(finding.span) if finding.span else None}
    return {**record, "message": str(finding).encode(errors="replace").decode()} if with_message else record


def _verdict_of(result: object, rules: Rules | None, options: dict[str, Any]) -> tuple[Kind, Verdict]:
    if isinstance(result, Trace):
        if rules is None:
            raise _bad_call("A trace has no verdict yet.", "Pass the rules too: make_receipt(trace, rules).")
        for name in options.keys() - _TRACE_OPTIONS:
            raise _bad_call(f'There is no option "{name}" for a trace.', suggest(name, _TRACE_OPTIONS))
        return "trace", check_trace(result, rules, **options)
    if not isinstance(result, Verdict | Run | Decision):
        raise _bad_call(
            f"A receipt is for a Verdict, a Run, a gate's Decision or a Trace, not {type(result).__name__}."
        )
    if rules is not None or options:
        extra = "rules" if rules is not None else next(iter(options))
        raise _bad_call(f'This was already checked, so "{extra}" does not apply.', "Give a key as key=.")
    if isinstance(result, Verdict):
        return "verdict", result
    return "run" if isinstance(result, Run) else "gate", result.verdict


def parts_of_trace(trace: Trace, context: Context) -> dict[str, Any]:
    """What a trace gives the rules beside its steps. Its own context goes over the one that all traces share."""
    known: dict[str, Any] = {}
    for layer in (context, trace.context):  # Not copied here: the `Setting` does that.
        known.update(layer if isinstance(layer, Mapping) else as_context(layer))
    return {"output": "" if trace.output is None else as_text(trace.output), "input": trace.input, "context": known}


def faults_of_trace(trace: Trace, rubric: Rubric) -> tuple[Result, ...]:
    """A ban is met by the empty text, so a trace with no reply must not pass rules that read one."""
    if trace.output is None and any(rule.check.reads_text for rule in rubric.rules):
        return (Result(NO_OUTPUT, "abstain", "error", (Finding("The trace has no reply to check."),)),)
    return ()


def check_trace(
    trace: Trace,
    rules: Rules,
    *,
    context: Context = None,
    references: Mapping[str, Any] | None = None,
    unwrap: bool = False,
    **options: Any,
) -> Verdict:
    """The verdict on a recorded trace. `references` are feeds already resolved, and `options` go to the `Setting`."""
    parts = parts_of_trace(trace, context)
    setting = Setting(rules, input=parts["input"], context=parts["context"], **options)
    setting.references = references or {}
    return setting.check(parts["output"], trace=trace, unwrap=unwrap, faults=faults_of_trace(trace, setting.rubric))


def _bad_call(message: str, hint: str | None = None) -> RulewrightError:
    return RulewrightError(message, code="receipt.argument", hint=hint)
