"""Running an expression on a subject: in this process if that is safe and cheap, and otherwise in Monty."""

import decimal
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from rulewright._core import strictjson
from rulewright._core.data import to_data
from rulewright._core.facts import ComputedFact, Places
from rulewright._core.finding import Abstain, Finding, MissingLookup, Reject
from rulewright._core.limits import limit, over_limit
from rulewright._core.masking import excerpt
from rulewright._core.subject import Subject
from rulewright.checks._expressions import ledger, prelude
from rulewright.checks._expressions.blame import ExpressionError, false_finding, fault_of
from rulewright.checks._expressions.exact import composed, is_larger, to_exact
from rulewright.checks._expressions.expression import Expression, Fact
from rulewright.checks._expressions.inputs import read_input, read_output
from rulewright.checks._expressions.meter import Fault, Handover, Meter, Unrolled

Outcome = tuple[str, Any]
"""As the prelude's `_evaluate` gives it."""

_EXACT = decimal.Context(prec=decimal.MAX_PREC)
_LONGEST_LOCAL_TEXT = 1 << 20
_LARGEST_VALUE = 1 << 20
_MOST_STEPS = 10
_UNTIMED_QUESTIONS = 2
_WALL_SECONDS_PER_CPU_SECOND = 10


def why_false(expression: Expression, subject: Subject) -> Finding | None:
    """None if the expression is true. Raises `Reject` for a fault of the output, `Abstain` for a missing input."""
    reader = _Reader(expression, subject)
    kind, detail = reader.run()
    if kind == "value":
        return None
    if kind == "false":
        return replace(false_finding(expression, detail), rests_on=reader.latest_steps())
    raise TypeError(f"an expression must give True or False, not {detail}; compare it, or wrap it in bool()")


def value_of(expression: Expression, subject: Subject) -> Any:
    """What an expression that is no test gives. It raises as `why_false` does."""
    return _Reader(expression, subject).value()


def last_result(subject: Subject, tools: tuple[str, ...], arguments: dict[str, Any]) -> tuple[int, Any]:
    """The step and the result of the call that `last()` means."""
    if found := ledger.last_result(ledger.viewpoint(subject), tools, arguments):
        return found
    names = " or ".join(tools)
    given = ", ".join(f"{name}={excerpt(strictjson.dump(to_data(value)), 100)}" for name, value in arguments.items())
    wanted = f"{names} with {given}" if given else names
    wanted = excerpt(wanted, 500)
    message = f"This needs the result of {wanted}, and no such call has succeeded."
    raise MissingLookup(Finding(message, f"Call {wanted} first, and wait for its result.", label="lookup"))


def run_answering(code: str, inputs: dict[str, Any], subject: Subject, answer: Callable[..., Any]) -> Outcome:
    """Run code in Monty, and again with each answer that it asks for. No worker waits while an answer is found."""
    from rulewright.sandboxes._isolated.interpreter import run_isolated

    answers: list[tuple[Any, Any]] = []
    started = time.monotonic()
    while True:
        kind, detail = run_isolated(code, inputs | {"_answers": answers}, subject.now)
        if kind != "question":
            return kind, detail
        _require_small(detail)
        _require_time(started)
        answers.append((detail, answer(*detail)))


class _Reader:
    """One run of an expression. It answers for what is computed on demand, and notes the steps that were read."""

    __slots__ = ("_expression", "_names", "_questions", "_started", "_subject", "places")

    def __init__(self, expression: Expression, subject: Subject) -> None:
        self._expression = expression
        self._subject = subject
        self._names: dict[str, Any] = {}
        self._questions = 0
        self._started = 0.0
        self.places: dict[int, Places] = {}
        """By the identity of each list, so that one which is read again is kept once."""

    def value(self) -> Any:
        kind, detail = self.run()
        if kind != "value":
            raise ExpressionError(f"{self._expression.program.source} must give data, not {detail}")
        if isinstance(detail, str | list | dict | tuple | set | frozenset):
            _require_small(detail)
        return detail

    def run(self) -> Outcome:
        kind, detail = self._run_here() or self._run_isolated()
        if kind == "fault":
            raise fault_of(self._expression, *detail)
        return kind, detail

    def latest_steps(self) -> tuple[int, ...]:
        """Those of the calls that it read. A running total reads too many to name them all."""
        read = self.places.values()
        return tuple(sorted({place for places, count in read for place in places[max(count - _MOST_STEPS, 0) : count]}))

    def name(self, name: str) -> Any:
        if name not in self._names:
            self._names[name] = self._read(name)
        return self._names[name]

    def _read(self, name: str) -> Any:
        if fact := self._expression.facts.get(name):
            computed = _computed(fact, self._subject)
            for places, count in computed.places:
                self._note(places, count)
            return computed.value
        if name == "calls":
            return self.calls(None).entries[:]
        if name == "results":
            return self._results(self._expression.program.names[name])
        if self._subject.call is None:
            raise Abstain('The expression reads "tool", and this is not a tool call. Give the rule a tool.')
        return composed(self._subject.call.step.name)

    def last(self, tools: tuple[str, ...], arguments: dict[str, Any]) -> Any:
        self._count_question()
        place, result = last_result(self._subject, tuple(tools), arguments)
        self._note([place], 1)
        return result

    def calls(self, tools: tuple[str, ...] | None, argument: str | None = None, value: Any = None) -> ledger.Listing:
        self._count_question()
        listing = ledger.earlier_calls(ledger.viewpoint(self._subject), tools, argument, value)
        self._note(listing.places, len(listing.places))
        return listing

    def _note(self, places: Sequence[int], count: int) -> None:
        self.places[id(places)] = (places, count)

    def _count_question(self) -> None:
        """The meter does not see the time that an answer takes."""
        self._questions += 1
        if self._questions == _UNTIMED_QUESTIONS:
            self._started = time.monotonic()
        elif self._questions > _UNTIMED_QUESTIONS:
            _require_time(self._started)

    def _inputs(self, *, parsed: bool) -> dict[str, Any]:
        inputs = dict(self._expression.values)
        for name, keys in self._expression.inputs:
            if name != "output":
                inputs[name] = self._subject.view(read_input, name, keys)
            elif parsed:
                inputs[name] = self._subject.view(read_output)
        return inputs

    def _run_here(self) -> Outcome | None:
        program = self._expression.program
        if program.closure is None or len(self._subject.text) > _LONGEST_LOCAL_TEXT:
            return None
        meter = Meter(self._inputs(parsed=True), self)
        callers_context = decimal.getcontext()
        decimal.setcontext(_EXACT)
        try:
            return _outcome(meter, program.closure, program.is_test)
        except (Handover, ValueError, ArithmeticError, RecursionError):  # Monty words these in its own way.
            return None
        finally:
            decimal.setcontext(callers_context)

    def _run_isolated(self) -> Outcome:
        subject = self._subject
        program = self._expression.program
        # Monty parses JSON faster, and in less memory, than it takes in objects. It would not compose the text.
        as_text = "output" in program.names and not isinstance(subject.json, str)
        as_text = as_text and subject.text.isascii() and "\\u" not in subject.text
        inputs = {"output": None, "_json": subject.text if as_text else None} | self._inputs(parsed=not as_text)
        return run_answering(program.code, inputs, subject, self._answer)

    def _answer(self, kind: str, *details: Any) -> Any:
        if kind == "name":
            return self.name(*details)
        if kind == "last":
            return self.last(details[0], to_exact(details[1]))
        return self.calls(tuple(details[0])).entries[:]

    def _results(self, tools: frozenset[str] | None) -> dict[str, list[Any]]:
        call = ledger.viewpoint(self._subject)
        results = {}
        for tool in ledger.tools_called(call) if tools is None else sorted(tools):
            listing = ledger.earlier_calls(call, (tool,))
            if listing.results:
                results[tool] = listing.results[:]
                self._note(listing.result_places, len(listing.result_places))
        return results


def _outcome(meter: Meter, closure: Callable[[Meter], Any], is_test: bool) -> Outcome:
    try:
        answer = closure(meter)
    except Fault as fault:
        indexes = [(site, prelude._describe(index)) for site, index in meter.loops if index >= 0]
        operands = [_described(meter, each) for each in fault.operands]
        return "fault", (indexes, fault.site, type(fault.error).__name__, str(fault.error)[:200], operands)
    if answer is True or not is_test:
        return "value", answer
    if answer is False:
        return "false", [(site, _described(meter, value)) for site, value in meter.seen[-8:]]
    return "other", type(answer).__name__


def _described(meter: Meter, value: Any) -> Any:
    if type(value) is Unrolled:
        raise Handover
    meter.weigh(list(value)[:80] if type(value) in (dict, list) else value)
    return prelude._describe(value)


def _computed(fact: Fact, subject: Subject) -> ComputedFact:
    """A rule's own `at` does not change what a fact reads."""
    whole = subject.unselected
    known = whole.view(_known_facts)
    if fact not in known:
        known[fact] = _compute(fact, whole)
    outcome = known[fact]
    if isinstance(outcome, Exception):
        raise outcome.with_traceback(None)
    return outcome


def _compute(fact: Fact, subject: Subject) -> ComputedFact | Exception:
    """Its value or what stopped it. Either is noted on the subject."""
    reader = _Reader(fact.expression, subject)
    stop: Exception
    try:
        value = reader.value()
    except (Reject, Abstain, ExpressionError) as known_stop:
        stop = known_stop
    except Exception as error:
        stop = ExpressionError(f'In the fact "{fact.name}": {error}')
    else:
        subject.facts.append(ComputedFact(fact.name, value, tuple(reader.places.values())))
        return subject.facts[-1]
    problem = stop.finding.message if isinstance(stop, Reject) else excerpt(str(stop), 600)
    subject.facts.append(ComputedFact(fact.name, None, tuple(reader.places.values()), problem))
    return stop


def _known_facts(subject: Subject) -> dict[Fact, ComputedFact | Exception]:
    return {}


def _require_small(value: Any) -> None:
    if is_larger(value, _LARGEST_VALUE):
        raise ExpressionError(f"a value may have {_LARGEST_VALUE:,} items, counting 16 characters as one")


def _require_time(started: float) -> None:
    if time.monotonic() - started > _WALL_SECONDS_PER_CPU_SECOND * limit("isolated_seconds"):
        raise ExpressionError(over_limit("Its running time in seconds", "isolated_seconds"))
