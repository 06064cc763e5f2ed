"""What a check sees."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from rulewright._core import strictjson
from rulewright._core.context import evidence_in
from rulewright._core.dataclass import dataclass
from rulewright._core.finding import Abstain, Reject

if TYPE_CHECKING:
    from rulewright._core.artifacts import Artifact, Extraction
    from rulewright._core.facts import ComputedFact
    from rulewright._core.history import Call
    from rulewright._core.protocols import Judge
    from rulewright._core.references import Reference
    from rulewright._core.trace import Trace

T = TypeVar("T")

About = Literal["reply", "action", "call", "result"]

_NOT_DERIVED: Any = object()
_STOPS = (Reject, Abstain)


@dataclass(eq=False, slots=True)
class Subject:
    """An output and everything around it, fixed for one evaluation. Checks read it and never change it.

    Attributes:
        text: The output that is being checked.
        about: What is being decided: a reply, an action at a gate, one tool call, or what one call returned.
        input: What the agent was asked.
        context: The facts that were given for the rules.
        settings: Keys of the context that the rules read as settings.
        trace: The conversation that the output belongs to.
        call: The tool call that is being judged. `text` is then its arguments as JSON, and `trace` ends where it
            begins.
        artifacts: The files that came with the output.
        extractions: What was read from those files.
        references: The snapshot of each feed, by its id.
        sandbox: The database that SQL rules run queries on.
        judge: The model that decides judged rules.
        now: The time that the rules see.

    Example:
        from rulewright import Subject

        assert Subject('{"total": 80}').json == {"total": 80}
    """

    text: str
    _: KW_ONLY
    about: About = "reply"
    input: Any = None
    context: Mapping[str, Any] = field(default_factory=dict)
    settings: frozenset[str] = frozenset()
    trace: "Trace | None" = None
    call: "Call | None" = None
    artifacts: "tuple[Artifact, ...]" = ()
    extractions: "tuple[Extraction, ...]" = ()
    references: "Mapping[str, Reference]" = field(default_factory=dict)
    sandbox: Any = None
    judge: "Judge | None" = None
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    facts: "list[ComputedFact]" = field(default_factory=list, init=False, repr=False)
    """The named facts that expressions have computed so far, for this subject or a part of it."""
    _views: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    _whole: "Subject | None" = field(default=None, init=False, repr=False)
    _selected_from: "Subject | None" = field(default=None, init=False, repr=False)

    @property
    def json(self) -> Any:
        """The output, parsed strictly. If it is not JSON, the rule that asked fails and says why."""
        return self.view(_parsed)

    @property
    def is_json(self) -> bool:
        try:
            self.view(_parsed)
        except Reject:
            return False
        return True

    @property
    def evidence(self) -> Mapping[str, Any]:
        """What the context holds that a reply can be compared with. It is empty if there are only ids and settings."""
        return self.shared_view(_evidence)

    def view(self, derive: Callable[..., T], *arguments: object) -> T:
        """`derive(subject, *arguments)`, computed once however many rules ask.

        Args:
            derive: A function of the subject.
            arguments: Its other arguments, which must be hashable.
        """
        key = (derive, *arguments) if arguments else derive
        value: T = self._views.get(key, _NOT_DERIVED)
        if value is _NOT_DERIVED:
            try:
                value = self._views[key] = derive(self, *arguments)
            except _STOPS as stop:
                self._views[key] = stop
                raise
        elif isinstance(value, _STOPS):
            raise value.with_traceback(None)
        return value

    def shared_view(self, derive: Callable[..., T], *arguments: object) -> T:
        """A `view` of the surroundings alone, computed once for all the turns and parts that share them."""
        return (self._whole or self).view(derive, *arguments)

    def with_text(self, text: str) -> "Subject":
        """The same surroundings around another text.

        Args:
            text: The text to check in place of this one.
        """
        part = Subject(  # Spelt out, because `replace` would be a tenth of the time of a decision.
            text,
            about=self.about,
            input=self.input,
            context=self.context,
            settings=self.settings,
            trace=self.trace,
            call=self.call,
            artifacts=self.artifacts,
            extractions=self.extractions,
            references=self.references,
            sandbox=self.sandbox,
            judge=self.judge,
            now=self.now,
        )
        part._whole = self._whole or self
        part.facts = self.facts
        return part

    def with_json(self, value: Any) -> "Subject":
        """The same surroundings around one part of a JSON output. A string's text is the string itself."""
        part = self.with_text(value if isinstance(value, str) else strictjson.dump(value))
        part._views[_parsed] = value
        return part

    def stand_alone(self) -> None:
        """Share no views with the subject that this was made from, because its surroundings are about to differ."""
        self._whole = None
        self.facts = []

    def selection(self, value: Any) -> "Subject":
        """`with_json`, for a part that a rule's `at` selected.

        Args:
            value: The selected part, as JSON data.
        """
        part = self.with_json(value)
        part._selected_from = self
        return part

    @property
    def unselected(self) -> "Subject":
        """The whole from which a rule's `at` selected this part, or else the subject itself."""
        return self._selected_from or self

    def drop_views(self) -> None:
        """Free the derived views, which can be large and need not pickle."""
        self._views.clear()


def _parsed(subject: Subject) -> Any:
    return strictjson.parse(subject.text)


def _evidence(subject: Subject) -> Mapping[str, Any]:
    return evidence_in(subject.context, subject.settings)
