"""The base class of every check."""

import functools
from collections.abc import Iterable
from dataclasses import fields
from typing import Any, ClassVar, Literal

from rulewright._core.dataclass import dataclass
from rulewright._core.finding import Finding
from rulewright._core.parameters import bind
from rulewright._core.subject import Subject
from rulewright._core.trace import Evidence
from rulewright._core.watch import Watch


@dataclass(frozen=True)
class Check:
    """A frozen dataclass whose fields are its parameters and whose `run` yields Findings.

    Parameters are validated from their annotations. Put costly set-up in a `functools.cached_property`: each one is
    computed when the check is built, so a bad parameter is refused then and not at the first reply.

    Example:
        from dataclasses import dataclass

        from rulewright import Check, Finding, check, rule

        @dataclass(frozen=True, kw_only=True)
        class MaxLines(Check):
            limit: int

            def run(self, subject):
                if len(subject.text.splitlines()) > self.limit:
                    yield Finding(f"The reply has more than {self.limit} lines.")

        assert check("One line.", rule("short", MaxLines(limit=1))).passed
    """

    kind: ClassVar[str] = "custom"
    python_name: ClassVar[str]
    """The name of a built-in check's constructor, where that is not the last word of its kind."""
    positional: ClassVar[tuple[str, ...]]
    """The parameters that the constructor takes by position, where those are not the required ones."""
    example: ClassVar[dict[str, Any]]
    """Parameters for the reference to show."""
    builds_on: ClassVar[tuple[str, ...]] = ()
    """Kinds that must not have failed on the same text, if the rubric has them."""
    judged: ClassVar[bool] = False
    """A model decides it, after every other rule has passed."""
    expects: ClassVar[Literal["json", "sql"] | None] = None
    """What the whole text has to be. `verify` takes that out of a code fence or a lead-in first."""
    reads_text: ClassVar[bool] = True
    """False if it looks only at the trace or the artifacts, and so runs once whatever the rule's scope."""
    about_calls: ClassVar[bool] = False
    """It judges what the agent did. A gate runs such a check on the one call, or not at all."""
    reads_arguments: ClassVar[bool] = False
    """It is run on a call only if the arguments are a JSON object, which is then `subject.json`."""
    lasting: ClassVar[bool] = True
    """A call that broke it stays broken, whatever a later attempt does."""

    def __post_init__(self) -> None:
        for name, value in bind(type(self), self.kind, self.parameters()).items():
            object.__setattr__(self, name, value)
        self.validate()
        cls: type = type(self)
        for name in _prepared(cls):
            getattr(self, name)

    def run(self, subject: Subject) -> Iterable[Finding]:
        """Yield what is wrong with `subject`. Raise `Abstain` if something needed to decide is missing.

        Args:
            subject: The output, with its input, context and trace.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define run(subject).")

    def validate(self) -> None:
        """Raise a `RulewrightError` if the parameters make no sense together."""

    @property
    def forbids(self) -> bool:
        """True if it bans content wherever it stands, so that it also reads the files beside a reply."""
        return False

    @property
    def watched_tools(self) -> tuple[str, ...] | None:
        """For a check that one call can break, the tools whose calls it is run on; empty for all. Otherwise None."""
        return None

    @property
    def named_tools(self) -> tuple[str, ...]:
        """The tools that count as guarded by it."""
        return self.watched_tools or ()

    @property
    def decides_at_end(self) -> bool:
        """Whether it is run once on the whole, with no `subject.call`."""
        return self.watched_tools is None

    @property
    def evidence_read(self) -> tuple[Evidence, ...]:
        """What it reads of a trace. A part of a log that could not be read, and may hold this, leaves it undecided."""
        return ("replies",) if self.reads_text else ("calls",)

    @property
    def settings(self) -> tuple[str, ...]:
        """Keys of the context that it reads as settings, and that are therefore no source for a reply."""
        return ()

    def watch(self) -> Watch:
        """In a stream, `Reach(n)` decides early, "end" only requires content, and "hold" keeps all the text back."""
        return "hold"

    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.init}

    def __reduce__(self) -> tuple[Any, ...]:
        # Automata and validators do not pickle, so a check travels as its parameters.
        return functools.partial(type(self), **self.parameters()), ()


@functools.cache
def _prepared(cls: type) -> list[str]:
    return [name for name in dir(cls) if isinstance(getattr(cls, name, None), functools.cached_property)]
