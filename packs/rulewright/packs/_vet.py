"""Should I depend on this pack? Its signer, its reach, and how well its own cases hold its rules in place."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import msgspec

from rulewright._core.errors import RulewrightError
from rulewright._core.values import counted, plain_fields
from rulewright._host.host import Host
from rulewright._runtime.build import rubric
from rulewright.packs._assembly import assemble
from rulewright.packs._capabilities import CODE, capabilities, in_words
from rulewright.packs._cases import CaseResult, run_case, run_cases, tools_in_cases
from rulewright.packs._changes import Change, changes
from rulewright.packs._guards import ALLOWED_TOOLS, guarded_by, is_among, is_refused
from rulewright.packs._inspection import Examined
from rulewright.packs._loader import permitted_host, project_params
from rulewright.packs._lookup import is_shipped
from rulewright.packs._mutation import is_noticed, mutants
from rulewright.packs._pack import Pack
from rulewright.packs._plan import defaults_of, plan
from rulewright.packs._rehearsal import LogChanges, Rehearsal, rehearse
from rulewright.packs._requirements import require_packages
from rulewright.packs._signers import Signer

LARGE_INPUT = 100_000
_SLOW_MS = 250
_MUTATION_SECONDS = 30


@dataclass(kw_only=True)
class Vetting:
    name: str
    version: str
    digest: str
    signature: Signer | None
    capabilities: list[str]
    cases: list[CaseResult] = field(default_factory=list)
    never_failed: list[str] = field(default_factory=list)
    mutants: int = 0
    unnoticed: list[str] = field(default_factory=list)
    milliseconds: dict[str, float] = field(default_factory=dict)
    """Each rule's time on a large input."""
    changes: list[str] = field(default_factory=list)
    """What may be looser than in the earlier version, and what it newly asks for."""
    other_changes: list[str] = field(default_factory=list)
    unguarded_tools: list[str] = field(default_factory=list)
    """Known tools that no rule of their own guards. Unless they are denied, any arguments are allowed."""
    denied_tools: list[str] = field(default_factory=list)
    """Those of them whose every call is denied."""
    logs: LogChanges | None = None
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.errors

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, **plain_fields(self)}


def vet(
    examined: Examined,
    *,
    earlier: Pack | None = None,
    allow_code: bool = False,
    rehearsal: Rehearsal | None = None,
    tools: Sequence[str] = (),
) -> Vetting:
    pack = examined.pack
    signer = examined.signer
    asked = capabilities(pack)
    report = Vetting(
        name=pack.name, version=pack.source.version, digest=pack.digest, signature=signer, capabilities=asked
    )
    if signer and signer.status != "good":
        (report.errors if signer.status in ("bad", "revoked") else report.warnings).append(
            f"Its signature is {signer}."
        )
    if not is_shipped(pack):  # A built-in pack's reach is listed, but it is no stranger's and needs no grant.
        report.warnings += [f"It asks to {in_words(each)}." for each in asked]
    if earlier and earlier.digest != pack.digest:
        _compare(earlier, pack, report)
    try:
        if CODE in asked and not allow_code:  # Not even if it was granted: vetting should be safe to try.
            report.warnings.append("Its cases were not run, because they need its native code (--allow-code).")
        else:
            _try_out(pack, permitted_host(pack, allow_code=allow_code, offline=True), report)
    except RulewrightError as error:
        is_about_this_machine = error.code in ("grant.missing", "plugin.missing")
        (report.warnings if is_about_this_machine else report.errors).append(f"Its cases were not run. {error}")
    if rehearsal:
        _rehearse(rehearsal, earlier, pack, allow_code, report)
    if report.cases or report.passed:
        _find_unguarded(pack, {*tools, *(report.logs.tools if report.logs else ())}, report)
    return report


def _compare(earlier: Pack, pack: Pack, report: Vetting) -> None:
    try:
        found = list(changes(earlier, pack))
    except RulewrightError as error:
        found = [Change("changed", f"It cannot be compared. {error}")]
    for change in found:
        needs_a_yes = change.loosens or change.kind == "capability"
        (report.changes if needs_a_yes else report.other_changes).append(change.text)
    report.warnings += [f"Since {earlier.source.version}: {each}" for each in report.changes]


def _rehearse(rehearsal: Rehearsal, earlier: Pack | None, pack: Pack, allow_code: bool, report: Vetting) -> None:
    try:
        report.logs = logs = rehearse(rehearsal, earlier, pack, allow_code=allow_code)
    except RulewrightError as error:
        report.errors.append(f"The logs were not checked. {error}")
        return
    if logs.changed:
        report.warnings.append(
            f"The verdict changes for {len(logs.changed):,} of {counted(logs.conversations, 'conversation')}."
        )
    if logs.undecided:
        report.warnings.append(f"Neither version can decide {counted(logs.undecided, 'conversation')}.")
    if logs.unreadable:
        report.errors.append(f"{counted(len(logs.unreadable), 'record')} could not be read. {logs.unreadable[0]}")


def _find_unguarded(pack: Pack, in_use: set[str], report: Vetting) -> None:
    """The known tools are those that the agent uses, that the pack allows, and that its cases call."""
    planned = plan(pack, defaults_of(pack) | project_params(pack), validate=False)
    if not any(guarded_by(each) for each in planned):
        return
    allowed = [tool for each in planned if each.spec.check == ALLOWED_TOOLS for tool in guarded_by(each)]
    guarded = [tool for each in planned if each.spec.check != ALLOWED_TOOLS for tool in guarded_by(each)]
    known = {*in_use, *allowed, *(tools_in_cases(pack) if report.cases else ())}
    report.unguarded_tools = sorted(tool for tool in known if not is_among(tool, guarded))
    report.denied_tools = [
        tool for tool in report.unguarded_tools if not is_among(tool, allowed) or is_refused(tool, planned)
    ]
    if in_vain := sorted(in_use.intersection(report.denied_tools)):
        report.warnings.append(f"No rule names {', '.join(in_vain)}, so every such call would be denied.")


def _try_out(pack: Pack, host: Host, report: Vetting) -> None:
    require_packages(pack)
    report.cases = cases = list(run_cases(pack, host))
    if not cases:
        report.warnings.append("It has no test cases.")
    if failed := [case for case in cases if not case.passed]:
        report.errors += [f'The case "{case.name}" fails.' for case in failed]
        return
    failing = {id for case in cases for id, status in case.statuses.items() if status == "fail"}
    report.never_failed = [spec.id for spec in pack.source.rules if spec.id not in failing]
    report.warnings += [f"No case fails the rule {id}." for id in report.never_failed]
    _mutate(pack, host, report)
    report.milliseconds = dict(_time_rules(pack, host, cases))
    slow = {id: spent for id, spent in report.milliseconds.items() if spent > _SLOW_MS}
    report.warnings += [f"The rule {id} takes {spent:,.0f} ms on a large input." for id, spent in slow.items()]


def _mutate(pack: Pack, host: Host, report: Vetting) -> None:
    deadline = time.monotonic() + _MUTATION_SECONDS
    every = mutants(pack)
    for mutant in every:
        if time.monotonic() > deadline:
            report.warnings.append(f"There was time for only {report.mutants} of {len(every)} mutations.")
            return
        report.mutants += 1
        if not is_noticed(pack, host, mutant, report.cases):
            report.unnoticed.append(f"{mutant.about}: {mutant.change}")
            report.warnings.append(f"No case notices this change. {report.unnoticed[-1]}.")


def _time_rules(pack: Pack, host: Host, results: Sequence[CaseResult]) -> Iterator[tuple[str, float]]:
    """Run each rule alone on the first case that ran it, with that case's text made large."""
    from rulewright.checks._expressions.isolated import IsolatedCheck

    timed: set[str] = set()
    for case, result in zip(pack.source.tests, results, strict=True):
        if not (ran := {id for id, status in result.statuses.items() if status in ("pass", "fail")} - timed):
            continue
        whole = assemble(pack, case.params, host)
        large = msgspec.structs.replace(case, output=_enlarged(case.output, whole.expects))
        for rule in (rule for rule in whole.rules if rule.id in ran):
            alone = replace(rubric(pack.name, replace(rule, after=())), sandbox=whole.sandbox, host=whole.host)
            if case.call is not None:
                arguments = _enlarged(case.call.arguments, rule.check.expects)
                large = msgspec.structs.replace(case, call=msgspec.structs.replace(case.call, arguments=arguments))
            # A busy machine does not make a rule slow, but CPU time misses what another process does for it.
            clock = time.perf_counter if isinstance(rule.check, IsolatedCheck) else time.process_time
            yield rule.id, _least_ms(clock, partial(run_case, pack, large, alone, host))
        timed |= ran


def _least_ms(clock: Callable[[], float], work: Callable[[], object]) -> float:
    """Noise only adds time, so a near miss is tried again."""
    spent = []
    for _ in range(3):
        start = clock()
        work()
        spent.append(round((clock() - start) * 1000, 2))
        if not _SLOW_MS < spent[-1] < 2 * _SLOW_MS:
            break
    return min(spent)


def _enlarged(output: Any, expects: str | None) -> Any:
    if isinstance(output, str):
        if expects:  # Repeating JSON or SQL would only make it invalid.
            return output.ljust(LARGE_INPUT - 1)
        return f"{output} " * (LARGE_INPUT // (len(output) + 1))
    if isinstance(output, list) and output:
        return output * max(LARGE_INPUT // len(str(output)), 1)
    if isinstance(output, dict) and output:
        longest = max(output, key=lambda key: len(str(output[key])))
        return {**output, longest: _enlarged(output[longest], None if expects == "json" else expects)}
    return output
