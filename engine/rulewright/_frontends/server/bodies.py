"""The bodies of requests and answers. They are also the schemas of the OpenAPI document."""

from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from rulewright._core import strictjson
from rulewright._core.errors import RulewrightError
from rulewright._core.finding import Reject
from rulewright._core.result import Outcome, ResultRecord, Ruling
from rulewright._runtime.sessions.approvals import ApprovalStatus

Body = TypeVar("Body", bound=Struct)

Id = Annotated[str, Meta(min_length=1, max_length=500)]
History = Annotated[list[Any] | dict[str, Any], Meta(description="The conversation so far, in any format of log.")]
Facts = Annotated[dict[str, Any] | str, Meta(description="More facts. The server's own keys cannot be changed.")]
PackName = Annotated[str, Meta(description="The name of a served pack. It is needed if there are several.")]


class _InConversation(Struct, kw_only=True, forbid_unknown_fields=True):
    history: History | None = None
    session: Id | None = None
    context: Facts | None = None
    pack: PackName | None = None

    def __post_init__(self) -> None:
        if self.history is not None and self.session is not None:
            raise ValueError("Give `history` or `session`, not both")


class CheckRequest(_InConversation, kw_only=True):
    """An output to check. With `history` alone, the whole conversation is checked."""

    output: str | dict[str, Any] | list[Any] | None = None
    input: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.output is None and self.history is None:
            raise ValueError("Give `output` or `history`")
        if self.input is not None and self.session is not None:
            raise ValueError("A session's input is its last user message, so leave out `input`")


class CallRequest(_InConversation, kw_only=True):
    """A tool call that has not run yet."""

    name: Annotated[str, Meta(min_length=1)]
    arguments: Annotated[Any, Meta(description="An object, or its JSON text.")]
    id: Id | None = None


class ResultRequest(_InConversation, kw_only=True):
    """What the call with this id returned, or else its error."""

    id: Id
    value: Any = UNSET
    error: Annotated[str, Meta(min_length=1, description="Rules take the call to have done nothing.")] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.history is None and self.session is None:
            raise ValueError("Give the `session` or the `history` that holds the call")
        if self.value is UNSET and self.error is None:
            raise ValueError("Give `value` or `error`")
        # Some clients fill in every field, and a call that is taken to have failed gives back what it spent.
        if self.value not in (UNSET, None) and self.error is not None:
            raise ValueError("Give `value` or `error`, not both")


class MessagesRequest(Struct, kw_only=True, forbid_unknown_fields=True):
    """What the user and the model said."""

    session: Id
    messages: list[Any]
    pack: PackName | None = None


class Settlement(Struct, kw_only=True, forbid_unknown_fields=True):
    """Who settles an approval, and why. After a denial, the agent is told the note."""

    by: str = "approver"
    note: str | None = None


class _Answer(Struct, kw_only=True):
    outcome: Outcome
    allowed: Annotated[bool, Meta(description="Whether to go ahead. In shadow mode it is always true.")]
    feedback: Annotated[str, Meta(description="What to tell the model. Empty if allowed, or for an undecided reply.")]
    shadow: bool
    pack: str
    results: Annotated[list[ResultRecord], Meta(description="Rules about other tools or outputs are left out.")]


class VerdictAnswer(_Answer, kw_only=True):
    """What the rules said about an output or a tool's result."""

    passed: bool


class DecisionAnswer(_Answer, kw_only=True):
    """What the rules said about a call."""

    decision: Ruling
    call_id: str | None
    approval: Annotated[str | None, Meta(description="The id by which a person settles a call held in a session.")]


class Added(Struct):
    added: int


class ApprovalState(Struct, kw_only=True):
    """All that an agent is told about an approval."""

    id: str
    status: ApprovalStatus
    expires: datetime


class ApprovalBody(ApprovalState, kw_only=True):
    """A held call. Its arguments are not masked, because a person must see what they approve."""

    session: str
    policy: str
    tool: str
    arguments: Any
    rules: list[str]
    reasons: list[str]
    created: datetime
    settled: datetime | None
    by: str | None
    note: str | None


class ApprovalList(Struct):
    approvals: list[ApprovalBody]


class ServedPack(Struct, kw_only=True):
    name: str
    version: str
    fingerprint: Annotated[str, Meta(description="It changes with anything in the pack or its parameters.")]


class PackList(Struct):
    packs: list[ServedPack]


class Health(Struct):
    status: Literal["ok"]


class GuardrailRequest(Struct, kw_only=True):
    """The fields of LiteLLM's request that are read. It sends more."""

    input_type: Literal["request", "response"]
    litellm_call_id: str | None = None
    litellm_trace_id: str | None = None
    structured_messages: list[dict[str, Any]] | None = None
    texts: list[str] | None = None
    tool_calls: list[dict[str, Any]] | None = None
    request_data: dict[str, Any] | None = None


class GuardrailAnswer(Struct):
    action: Literal["NONE", "BLOCKED", "GUARDRAIL_INTERVENED"]
    blocked_reason: str | UnsetType = UNSET
    texts: list[str] | UnsetType = UNSET


class ErrorDetail(Struct):
    code: Annotated[str, Meta(description="It is stable, and the message is not.")]
    message: str


class Problem(Struct):
    error: ErrorDetail


def read_body(data: bytes, kind: type[Body]) -> Body:
    """Strict JSON, because the tool could read a repeated key or a long number otherwise than the rules did."""
    try:
        parsed = strictjson.parse(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise RulewrightError("The body is not UTF-8 text.", code="request.json") from None
    except Reject as bad:
        raise RulewrightError(bad.finding.message, code="request.json") from None
    try:
        return msgspec.convert(parsed, kind)
    except msgspec.ValidationError as error:
        raise RulewrightError(f"{error!s:.300}.", code="request.invalid") from None


write_body = msgspec.json.Encoder(decimal_format="number").encode
