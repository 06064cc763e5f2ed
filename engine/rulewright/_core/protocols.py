"""What the engine needs from a judge, a sandbox, an extractor and a feed. The layers above provide them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from rulewright._core.artifacts import Artifact, Extraction
    from rulewright._core.references import Feed, Reference
    from rulewright._core.rule import Rule
    from rulewright._core.subject import Subject


class Judge(Protocol):
    """A model that decides the judged rules of one check or run, and remembers its answers."""

    @property
    def total_tokens(self) -> int: ...

    def ask(self, questions: "Sequence[tuple[Rule, Subject]]") -> None:
        """Put all the questions that have not been asked yet in one call."""

    def answer(self, check: Any, subject: "Subject") -> Any:
        """What it said about this check and subject."""

    def escalates(self, rule: "Rule") -> bool:
        """Whether a failure of this rule stops a loop."""

    def record(self) -> Any:
        """Its calls so far, without any text; None if there were none."""


class Database(Protocol):
    """The least that a sandbox has. `rulewright.sandboxes.Sandbox` adds what the SQL checks need."""

    @property
    def dialect(self) -> str:
        """The SQL that it runs, as sqlglot names it."""

    @property
    def digest(self) -> str:
        """Identifies the data, for receipts: `sha256:` and 64 hex digits."""


class ReadFiles(Protocol):
    def __call__(self, artifacts: "Sequence[Artifact]", specs: Sequence[Any], host: Any) -> "tuple[Extraction, ...]":
        """One extraction for each artifact. What could not be read is among its gaps; only bad set-up raises."""


class FetchFeeds(Protocol):
    def __call__(self, feeds: "Sequence[Feed]") -> "Mapping[str, Reference]":
        """One snapshot of each feed. A feed that cannot be had is there too, as unusable."""
