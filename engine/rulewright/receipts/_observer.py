"""`@observe`: checking what a function returns, and keeping a receipt."""

import functools
import inspect
import logging
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, ParamSpec, TypeVar, get_args, overload

from rulewright._core import strictjson
from rulewright._core.agent import AgentRequest
from rulewright._core.callables import is_a, is_async
from rulewright._core.context import Context
from rulewright._core.errors import HaltError, RulewrightError, suggest
from rulewright._core.verdict import Verdict
from rulewright._runtime.build import Rules, as_rubric
from rulewright._runtime.checker import Checker
from rulewright._runtime.draft import Draft
from rulewright._runtime.review import Review
from rulewright.packs._loader import load_pack
from rulewright.receipts._maker import make_receipt
from rulewright.receipts._record import Receipt
from rulewright.security._keys import KeySource, given_key

P = ParamSpec("P")
R = TypeVar("R")
OnViolation = Literal["halt", "warn", "log"]

_logger = logging.getLogger("rulewright.receipts")


class ViolationWarning(UserWarning):
    """An observed function returned something that a rule failed or could not decide. `receipt` records it."""

    receipt: Receipt


@overload
def observe(rules: Callable[P, R], /) -> Callable[P, R]: ...
@overload
def observe(
    rules: Rules | None = None,
    on_violation: OnViolation = "halt",
    *,
    query: str = "query",
    context: str = "context",
    on_receipt: Callable[[Receipt], object] | None = None,
    log: str | os.PathLike[str] | None = None,
    key: KeySource = None,
    include_content: bool = False,
    sandbox: Any = None,
    judge: Any = None,
) -> Callable[[Callable[P, R]], Callable[P, R]]: ...
def observe(
    rules: Any = None,
    on_violation: OnViolation = "halt",
    *,
    query: str = "query",
    context: str = "context",
    on_receipt: Callable[[Receipt], object] | None = None,
    log: str | os.PathLike[str] | None = None,
    key: KeySource = None,
    include_content: bool = False,
    sandbox: Any = None,
    judge: Any = None,
) -> Any:
    """Check what a sync or async function returns, and make a receipt for each call. The value is never changed.

    Args:
        rules: What the value must meet. By default, the `reasoning/coherence` pack.
        on_violation: What happens when an error-severity rule fails or is undecided. "halt" raises `HaltError`. "warn"
            emits a `ViolationWarning`, for warning-severity failures too. "log" only records it.
        query: The name of the argument that holds the question.
        context: The name of the argument that holds the context.
        on_receipt: Is called with every receipt.
        log: A JSON Lines file to which every receipt is added.
        key: A private key's PEM file or text. By default, `RULEWRIGHT_SIGNING_KEY` signs if it is set.
        include_content: Keep the content and the findings' messages in the receipt.
        sandbox: The database that SQL rules run queries on.
        judge: The model that decides judged rules.

    Example:
        from rulewright import observe
        from rulewright.checks import word_count

        @observe(word_count(maximum=5), log="answers.jsonl")
        def answer(query, context):
            return "It ships today."

        answer("Where is my order?", "The order ships today.")
    """
    if on_violation not in get_args(OnViolation):
        raise _bad(f"on_violation cannot be {on_violation!r}.", suggest(on_violation, get_args(OnViolation)))
    if on_receipt is not None and not callable(on_receipt):
        raise _bad("on_receipt is a function that takes a receipt.", "For a file, pass log=.")
    bare = callable(rules)
    rubric = load_pack("reasoning/coherence") if bare or rules is None else as_rubric(rules)
    checker = Checker(rubric, sandbox=sandbox, judge=judge)
    seal = functools.partial(make_receipt, key=given_key(key), include_content=include_content)

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        observer = _Observer(function, query, context, checker, seal, log, on_violation)
        observer.refuse_bad_function(on_receipt)
        deliver = on_receipt or (_to_logger if log is None else lambda _: None)

        @functools.wraps(function)
        def run(*args: Any, **kwargs: Any) -> Any:
            review = observer.review(args, kwargs)
            value = function(*args, **kwargs)
            verdict, receipt = observer.record(review, value)
            deliver(receipt)
            observer.enforce(verdict, receipt)
            return value

        @functools.wraps(function)
        async def run_async(*args: Any, **kwargs: Any) -> Any:
            import asyncio

            review = observer.review(args, kwargs)
            value = await function(*args, **kwargs)
            verdict, receipt = await asyncio.to_thread(observer.record, review, value)
            if inspect.isawaitable(delivery := deliver(receipt)):
                await delivery
            observer.enforce(verdict, receipt)
            return value

        return run_async if is_async(function) else run

    return decorate(rules) if bare else decorate


@dataclass
class _Observer:
    function: Callable[..., Any]
    query: str
    context: str
    checker: Checker
    seal: Callable[[Verdict], Receipt]
    log: str | os.PathLike[str] | None
    on_violation: OnViolation

    def __post_init__(self) -> None:
        self.name = getattr(self.function, "__name__", type(self.function).__name__)
        self.signature = inspect.signature(self.function)
        parameters = self.signature.parameters.values()
        self.rest = next((each.name for each in parameters if each.kind is each.VAR_KEYWORD), None)

    def refuse_bad_function(self, on_receipt: object) -> None:
        if is_a(inspect.isgeneratorfunction, self.function) or is_a(inspect.isasyncgenfunction, self.function):
            message = f"{self.name} is a generator, so its text would be gone before it was checked."
            raise _bad(message, "Use guard_stream() for a stream.")
        if is_async(on_receipt) and not is_async(self.function):
            raise _bad(f"on_receipt is async, and {self.name} is not, so nothing would await it.")
        for usual, name in (("query", self.query), ("context", self.context)):
            if not isinstance(name, str):
                raise _bad(f"{usual} is the name of one of the function's arguments, not its value.")
            if name != usual and name not in self.signature.parameters and self.rest is None:
                raise _bad(f'{self.name} has no argument "{name}".', suggest(name, self.signature.parameters))

    def review(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Review:
        """Taken before the call, so that the function cannot change what it is held to."""
        call = self.signature.bind(*args, **kwargs)
        call.apply_defaults()
        named = {**call.arguments, **(call.arguments[self.rest] if self.rest else {})}
        return self.checker.review(input=named.get(self.query), context=_as_context(named.get(self.context)))

    def record(self, review: Review, value: object) -> tuple[Verdict, Receipt]:
        draft = Draft(AgentRequest(review.input))
        try:
            draft.add(_as_output(value), whole=True)
        except RulewrightError as unfit:
            verdict = review.nothing(unfit.message)
        else:
            verdict = draft.check(review)
        receipt = self.seal(verdict)
        if self.log is not None:
            receipt.append_to(self.log)
        return verdict, receipt

    def enforce(self, verdict: Verdict, receipt: Receipt) -> None:
        if self.on_violation == "halt" and not verdict.passed:
            error = HaltError(f"The result of {self.name} was held back. {verdict}", code="observe.halted")
            error.receipt = receipt
            raise error
        if self.on_violation == "warn" and (not verdict.passed or verdict.failures):
            warning = ViolationWarning(f"{self.name}: {verdict}")
            warning.receipt = receipt
            warnings.warn(warning, stacklevel=3)


def _as_context(given: Any) -> Context:
    """Retrieved passages, and any other value that is not a mapping, are the source."""
    return given if given is None or isinstance(given, str | Mapping) else {"source": given}


def _as_output(value: object) -> object:
    if isinstance(value, tuple):
        return list(value)
    return strictjson.dump(value) if isinstance(value, int | float | Decimal) else value


def _to_logger(receipt: Receipt) -> None:
    if _logger.isEnabledFor(logging.INFO):
        _logger.info("%s", strictjson.dump(receipt.to_dict()))


def _bad(message: str, hint: str | None = None) -> RulewrightError:
    return RulewrightError(message, code="observe.option", hint=hint)
