"""What a pack.yaml may say. The JSON Schema for editors is derived from these records."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType, field

from rulewright._core.parameters import Text, doc
from rulewright._core.references import PUBLIC_KEY
from rulewright._core.rule import OnFail, Scope, Severity, Tools
from rulewright.packs._records import Record

SLUG = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
NAME = rf"{SLUG}/{SLUG}"
VERSION = r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}"

Expectation = Literal["pass", "fail", "undecided", "allow", "approval", "deny", "block"]


class RuleSpec(Record, frozen=True, kw_only=True, omit_defaults=True):
    id: Annotated[Text, doc("The rule's name in results and feedback.")]
    check: Annotated[Text, doc("A kind from `rulewright checks`, or one of this pack's own.")]
    params: Annotated[dict[str, Any], doc("The check's parameters.")] = field(default={}, name="with")
    severity: Annotated[Severity, doc("An error blocks the pass; a warning is only reported.")] = "error"
    description: str | None = None
    message: Annotated[str | None, doc('What a failure says. It quotes values as {order["total"]}.')] = None
    hint: Annotated[str | None, doc("What to tell the agent, in place of the check's own advice.")] = None
    at: Annotated[str | None, doc("A JSONPath: check these parts of a JSON output.")] = None
    tool: Annotated[Text | Tools | None, doc("Check the arguments of these tools' calls. A name may hold *.")] = None
    when: Annotated[str | None, doc("An expression; the rule is skipped where it is false.")] = None
    on_fail: Annotated[OnFail, doc("What a gate does when this rule fails.")] = "deny"
    scope: Annotated[Scope | None, doc("Which texts to read.")] = None
    after: Annotated[tuple[str, ...], doc("Ids of earlier rules that this one builds on.")] = ()
    if_param: Annotated[str | None, doc("Keep the rule only if this parameter is not null, false or empty.")] = None
    unless_param: Annotated[str | None, doc("Keep the rule only if this parameter is null, false or empty.")] = None


class FactSpec(Record, frozen=True, kw_only=True, omit_defaults=True):
    expr: Annotated[Text, doc("An expression that gives any data.")]
    values: Annotated[dict[str, Any], doc("More names for the expression, such as the pack's parameters.")] = {}


class SandboxSpec(Record, frozen=True, kw_only=True, omit_defaults=True):
    kind: Text = "sqlite"
    params: dict[str, Any] = field(default={}, name="with")


class FeedSpec(Record, frozen=True, kw_only=True, omit_defaults=True):
    id: Annotated[Text, doc("The id that the feed's publisher signed.")]
    key: Annotated[str, Meta(pattern=PUBLIC_KEY), doc("The publisher's Ed25519 public key, as base64 or PEM text.")]
    url: Annotated[Text | None, doc("https:, or http: on the user's machine.")] = None
    file: Annotated[Text | None, doc("A signed feed in the pack's folder. It travels inside the pack.")] = None
    path: Annotated[Text | None, doc("A signed feed on the user's machine.")] = None
    schema: Annotated[dict[str, Any] | None, doc("A JSON Schema for the data.")] = None
    token: Annotated[Text | None, doc("env:NAME or keyring:SERVICE/NAME, sent as a bearer token.")] = None
    max_age: Annotated[int | float | str | None, doc("Seconds, or such as 12h. Default: 1d, unless pinned.")] = None
    pin: Annotated[Text | None, doc("The digest of the one release to accept.")] = None
    cache: Annotated[bool, doc("Keep the last good copy on disk.")] = False
    last_known_good: Annotated[int | float | str | None, doc("How long that copy may stand in for the source.")] = None
    timeout: Annotated[int | float | str, doc("The longest that the download may take.")] = 10


class Estimate(Record, frozen=True, kw_only=True):
    cost: float
    rows: int


class CallSpec(Record, frozen=True, kw_only=True, omit_defaults=True):
    name: Text
    arguments: Annotated[Any, doc("An object, or JSON text.")] = {}
    id: Annotated[str | None, doc("Its id in the history, if it is there.")] = None


class Case(Record, frozen=True, kw_only=True, omit_defaults=True):
    name: str | None = None
    output: Annotated[Any, doc("Text, or data that is checked as JSON.")] = None
    input: Any = None
    context: dict[str, Any] | str | None = None
    params: Annotated[dict[str, Any], doc("Values of the pack's parameters for this case.")] = {}
    now: Annotated[Annotated[datetime, Meta(tz=True)] | None, doc("The clock, such as 2026-03-10T12:00:00Z.")] = None
    sandbox: SandboxSpec | None = None
    trace: Annotated[list[Any] | dict[str, Any] | None, doc("Chat messages, or one record of a log.")] = None
    call: Annotated[CallSpec | None, doc("A tool call to decide, in place of an output.")] = None
    history: Annotated[list[Any] | dict[str, Any], doc("What came before that call, in any form of `trace`.")] = []
    artifacts: Annotated[tuple[str, ...], doc("Files in the pack's folder.")] = ()
    references: Annotated[dict[str, Any], doc("Data by feed id, in place of fetching; null for an unusable feed.")] = {}
    judge: Annotated[dict[str, bool], doc("The judge's answer for each judged rule, in place of a model.")] = {}
    estimate: Annotated[Estimate | None, doc("What the planner expects of the query, in place of a server.")] = None
    expect: Annotated[Expectation | None, doc('The outcome; "block" is any that does not pass.')] = None
    fails: Annotated[tuple[str, ...] | None, doc("Exactly the rules that fail, warnings too.")] = None


class Override(Record, frozen=True, kw_only=True, omit_defaults=True):
    params: Annotated[dict[str, Any], doc("Each replaces that parameter of the check.")] = field(
        default={}, name="with"
    )
    severity: Severity | UnsetType = UNSET
    description: str | UnsetType | None = UNSET
    message: str | UnsetType | None = UNSET
    hint: str | UnsetType | None = UNSET
    at: str | UnsetType | None = UNSET
    tool: Text | Tools | UnsetType | None = UNSET
    when: str | UnsetType | None = UNSET
    on_fail: OnFail | UnsetType = UNSET
    scope: Scope | UnsetType | None = UNSET


class Extends(Record, frozen=True, kw_only=True, omit_defaults=True):
    pack: Text
    params: Annotated[dict[str, Any], doc("Fixed values for its parameters.")] = field(default={}, name="with")
    without: Annotated[tuple[str, ...], doc("Ids of its rules to leave out.")] = ()
    override: Annotated[dict[str, Override], doc("Other settings for its rules, by id.")] = {}
    tool: Annotated[Text | Tools | None, doc("Apply its rules to the arguments of these tools' calls.")] = None
    at: Annotated[Text | None, doc("A JSONPath: the part that its rules take for the output.")] = None
    prefix: Annotated[Text | None, doc("A prefix for its rules' ids.")] = field(default=None, name="as")

    @property
    def is_mount(self) -> bool:
        return self.tool is not None or self.at is not None


class Source(Record, frozen=True, kw_only=True, omit_defaults=True):
    name: Annotated[str, Meta(pattern=rf"^{NAME}$(?!\n)"), doc("namespace/name, in lower case.")]
    version: Annotated[str, Meta(pattern=rf"^{VERSION}$(?!\n)"), doc("Such as 1.2.0.")]
    format_version: Annotated[int, doc("Of this file's format; 1 if it is left out.")] = 1
    description: str = ""
    license: str = ""
    params: Annotated[dict[str, dict[str, Any]], doc("A JSON Schema for each; one without a default is required.")] = {}
    extends: Annotated[tuple[str | Extends, ...], doc("Packs whose rules come first: names or paths.")] = ()
    requires: Annotated[tuple[Text, ...], doc("Plugin packages that must be installed, such as acme-rules>=1.2.")] = ()
    checks: Annotated[dict[str, str], doc("This pack's own kinds, each a Python file that runs isolated.")] = {}
    plugins: Annotated[tuple[str, ...], doc("Python files with hooks. They run natively, and need --allow-code.")] = ()
    sandbox: Annotated[SandboxSpec | None, doc("The database to use when the caller gives none.")] = None
    extract: Annotated[tuple[dict[str, Any], ...], doc("How to read artifacts.")] = ()
    references: Annotated[tuple[FeedSpec, ...], doc("Signed feeds that the rules look facts up in.")] = ()
    facts: Annotated[dict[str, Text | FactSpec], doc("Named expressions that its rules may read.")] = {}
    rules: tuple[RuleSpec, ...] = ()
    tests: tuple[Case, ...] = ()

    @property
    def parents(self) -> list[Extends]:
        return [Extends(pack=each) if isinstance(each, str) else each for each in self.extends]

    @property
    def file_names(self) -> list[str]:
        """The files that the pack refers to."""
        feeds = [spec.file for spec in self.references if spec.file]
        artifacts = [name for case in self.tests for name in case.artifacts]
        return [*self.checks.values(), *self.plugins, *feeds, *artifacts]
