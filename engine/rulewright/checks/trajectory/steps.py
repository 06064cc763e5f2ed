"""What every trajectory check shares: finding steps, and wording what is wrong with one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from rulewright.core.check import Check
from rulewright.core.finding import Abstain, Finding
from rulewright.core.masking import masked
from rulewright.core.parameters import Text
from rulewright.core.subject import Subject
from rulewright.core.trace import Step
from rulewright.traces.fields import as_text, decoded

Tools = Annotated[tuple[Text, ...], msgspec.Meta(min_length=1)]
Names = str | Sequence[str]
Call = tuple[int, Step]

_LONGEST_VALUE = 120


@dataclass(frozen=True, kw_only=True)
class TrajectoryCheck(Check):
    reads_text = False


def steps_of(subject: Subject) -> tuple[Step, ...]:
    if subject.trace is None:
        raise Abstain("There is no trace. Pass one with trace=, or record the agent with @trace.")
    return subject.trace.steps


def calls_of(subject: Subject, tools: Sequence[str] = ()) -> Iterator[Call]:
    """The calls of `tools`, or of all tools. After the last it abstains if a call with no name could have been one."""
    calls = subject.view(_calls)
    yield from (call for call in calls if not tools or call[1].name in tools)
    if tools and (unnamed := next((index for index, step in calls if not step.name), None)) is not None:
        raise Abstain(f"The log has a result at step {unnamed}, but not the call that it answers.")


def arguments_of(call: Call) -> Any:
    index, step = call
    if step.arguments is None:
        raise Abstain(f"The log does not have the arguments of {step.name} at step {index}.")
    return step.arguments


def failure_of(step: Step) -> str | None:
    """The call's error. Chat logs have no field for one, so a result that says it is an error counts too."""
    if step.error:
        return step.error
    result = decoded(step.result)
    if isinstance(result, dict):
        failed = any(result.get(key) for key in ("error", "isError", "is_error"))
        failed = failed or result.get("success") is False or result.get("ok") is False
        # A status of "failed" is left out: it is as often that of the payment or the job that was looked up.
        failed = failed or str(result.get("status")).lower() == "error"
        failed = failed or (isinstance(result.get("errors"), list) and result["errors"] and not result.get("data"))
        return as_text(result.get("error") or result) if failed else None
    if isinstance(result, str) and _announces_error(result.lstrip()[:60]):
        return result
    return None


def at_step(index: int, message: str, hint: str | None, label: str, path: str | None = None) -> Finding:
    return Finding(message, hint, label=label, path=path or None, where=f"step {index}")


def shown(value: Any) -> str:
    """A value for a message: as JSON, short, and with personal data and secrets starred out."""
    from rulewright.checks.pii.leaks import PiiFree, SecretFree

    text = f'"{value}"' if isinstance(value, str) else as_text(value) or "null"
    subject = Subject(text[: 8 * _LONGEST_VALUE].encode(errors="replace").decode())
    text = " ".join(masked(subject.text, [*PiiFree().run(subject), *SecretFree().run(subject)]).splitlines())
    return (
        text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 2] + ('…"' if isinstance(value, str) else "…")
    )


def either(names: Sequence[str]) -> str:
    return " or ".join(names)


def _calls(subject: Subject) -> list[Call]:
    return [(index, step) for index, step in enumerate(steps_of(subject)) if step.kind == "tool"]


def _announces_error(start: str) -> bool:
    """True for "Error: no seat" and "SQL Error: no such table", but not for "Error rate: 2%" or "No error: fine"."""
    label, colon, _ = start.partition(":")
    words = label.split()
    labelled = colon and 0 < len(words) <= 2 and words[0].lower() != "no" and '"' not in label
    if labelled and (words[-1].lower() == "error" or words[-1].endswith(("Error", "Exception"))):
        return True
    start = start.lower()
    return start.rstrip(". ") == "error" or start.startswith(
        ("traceback (most", "error executing", "error calling", "error while", "error - ", "an error occurred")
    )
