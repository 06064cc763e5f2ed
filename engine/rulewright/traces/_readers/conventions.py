"""What a span's attributes mean: OpenTelemetry GenAI, old and new; OpenInference; and some frameworks' own."""

import re
from collections.abc import Sequence
from typing import Any

from rulewright.traces._bodies import finish_of, reply_events, request_events, response_events, system_events
from rulewright.traces._events import LogEvent, gap, unknown
from rulewright.traces._fields import decoded, first, mapping
from rulewright.traces._messages import read_messages
from rulewright.traces._spans import Span, classify
from rulewright.traces._usage import largest, tokens, tokens_in

Attributes = dict[str, Any]
SpanEvents = Sequence[tuple[str, Attributes]]

_KIND = (
    *("openinference.span.kind", "gen_ai.operation.name", "traceloop.span.kind", "llm.request.type"),
    *("langfuse.observation.type", "mlflow.spanType", "langsmith.span.kind"),
)
_MODEL = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id", "mlflow.llm.model")
_TOOL = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool_call.id", "tool.id", "ai.toolCall.id")
_INPUT = ("input.value", "traceloop.entity.input", "langfuse.observation.input", "mlflow.spanInputs")
_OUTPUT = (
    "output.value",
    "traceloop.entity.output",
    "langfuse.observation.output",
    "final_result",
    "mlflow.spanOutputs",
)
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments"),
    *("ai.toolCall.args", "ai.toolCall.input"),
)
_RESULT = (
    *("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response"),
    *("ai.toolCall.result", "ai.toolCall.output"),
)
_REQUEST = ("gen_ai.input.messages", "gcp.vertex.agent.llm_request", "ai.prompt.messages", "gen_ai.prompt")
_RESPONSE = ("gen_ai.output.messages", "gcp.vertex.agent.llm_response", "gen_ai.completion")
_USAGE = {
    "prompt_tokens": (
        *("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
        *("ai.usage.promptTokens", "ai.usage.inputTokens"),
    ),
    "completion_tokens": (
        *("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
        *("ai.usage.completionTokens", "ai.usage.outputTokens"),
    ),
    "total_tokens": (
        *("gen_ai.usage.total_tokens", "llm.usage.total_tokens", "llm.token_count.total", "ai.usage.totalTokens"),
    ),
    "cache_read_input_tokens": (
        *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
        *("llm.token_count.prompt_details.cache_read", "ai.usage.cachedInputTokens"),
    ),
    "cache_creation_input_tokens": (
        *("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens"),
        "llm.token_count.prompt_details.cache_write",
    ),
    "reasoning_tokens": (
        *("gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens"),
        *("llm.token_count.completion_details.reasoning", "ai.usage.reasoningTokens"),
    ),
}
_MESSAGE_EVENTS = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_FINISH = ("gen_ai.response.finish_reasons", "llm.finish_reason", "ai.response.finishReason")
_NAMES_A_TOOL = re.compile(r"(^|[._])tool[._]?(name|call|use|input|arg)", re.I)
_WRAPPERS = ("message", "message_content", "tool_call", "document")


def describe(span: Span, attributes: Attributes, events: SpanEvents = ()) -> None:
    """Fill in what the attributes and events tell of `span`."""
    if isinstance(inline := decoded(attributes.get("events")), list):  # Pydantic AI's first convention.
        events = [*events, *((str(each.get("event.name")), each) for each in inline if isinstance(each, dict))]
    for _, details in events:
        attributes = {key: value for key, value in details.items() if key in _REQUEST + _RESPONSE} | attributes
    if span.kind == "other":
        _classify(span, attributes)
    span.input = _given(span.input, first(attributes, *_INPUT))
    span.output = _given(span.output, first(attributes, *_OUTPUT))
    if span.kind == "tool":
        _describe_tool(span, attributes, dict(events))
    elif span.kind == "retriever":
        documents = [each.get("content") for each in _listed(attributes, "retrieval.documents")]
        span.output = documents or _given(span.output, attributes.get("gen_ai.retrieval.documents"))
    else:
        span.request = _request(attributes, events)
        span.response = _response(attributes, events)
    if span.kind == "model":
        span.name = str(first(attributes, *_MODEL) or span.name)
        span.request = span.request or request_events(span.input)
        span.response = span.response or reply_events(span.output)
        span.finish = finish_of(first(attributes, *_FINISH))
        counted = tokens({name: first(attributes, *keys) for name, keys in _USAGE.items()})
        apart = first(attributes, "mlflow.chat.tokenUsage", "langfuse.observation.usage_details")
        span.tokens = largest(counted, tokens(apart), tokens_in(mapping(span.output)))


def _classify(span: Span, attributes: Attributes) -> None:
    stated = [str(attributes[key]) for key in _KIND if attributes.get(key) is not None]
    unknown_kinds = []
    for each in stated:
        trial = Span(id="", parent=None, name="")
        classify(trial, each)
        if trial.kind != "other":
            span.kind = trial.kind
            span.gaps.clear()
            return
        unknown_kinds.append(trial.gaps)
    if stated and all(unknown_kinds):
        span.gaps += unknown_kinds[0]
    if "ai.toolCall.name" in attributes or (first(attributes, "gen_ai.tool.name", "tool.name") and not stated):
        span.kind = "tool"
    elif attributes.get("mcp.method.name") == "tools/call":
        span.gaps.append(unknown("a span that does not name its tool, with the method", "tools/call"))
    elif not stated and "embed" not in str(attributes.get("ai.operationId")) and first(attributes, *_MODEL):
        span.kind = "model"
    elif not stated and (key := next((key for key in attributes if _NAMES_A_TOOL.search(key)), None)):
        span.gaps.append(unknown("a span with the attribute", key))


def _describe_tool(span: Span, attributes: Attributes, events: dict[str, Attributes]) -> None:
    span.name = str(first(attributes, *_TOOL) or span.name.removeprefix("execute_tool "))
    span.call_id = str(first(attributes, *_CALL_ID) or "")
    span.input = _given(
        first(attributes, *_ARGUMENTS), span.input, events.get("gen_ai.tool.message", {}).get("content")
    )
    span.output = _given(first(attributes, *_RESULT), span.output, events.get("gen_ai.choice", {}).get("message"))
    if attributes.get("gen_ai.tool.status") == "error":
        span.error = span.error or "The call failed."
    if span.name.startswith("handoff to "):  # The model knows a handoff of the OpenAI Agents SDK by another name.
        span.name = "transfer_to_" + re.sub(r"[^a-z0-9]", "_", span.name.removeprefix("handoff to ").lower())
    if span.name == "(merged tools)":  # ADK's summary of parallel calls, each of which has its own span.
        span.kind = "other"


def _request(attributes: Attributes, events: SpanEvents) -> list[LogEvent]:
    told = [
        {"role": _MESSAGE_EVENTS[name], **_event_message(details)}
        for name, details in events
        if name in _MESSAGE_EVENTS
    ]
    listed = _listed(attributes, "llm.input_messages") or _listed(attributes, "gen_ai.prompt") or told
    if listed:
        history = read_messages(listed, default="user")
    else:
        history = _cut(attributes, "gen_ai.input.messages", "ai.prompt.messages", "gcp.vertex.agent.llm_request")
        history = history or request_events(first(attributes, *_REQUEST))
    return system_events(decoded(attributes.get("gen_ai.system_instructions"))) + history if history else []


def _response(attributes: Attributes, events: SpanEvents) -> list[LogEvent]:
    told = [_event_message(details) for name, details in events if name == "gen_ai.choice"]
    if listed := _listed(attributes, "llm.output_messages") or _listed(attributes, "gen_ai.completion") or told[:1]:
        return read_messages(listed, default="model")
    if cut := _cut(attributes, "gen_ai.output.messages", "ai.response.toolCalls", "gcp.vertex.agent.llm_response"):
        return cut
    if isinstance(messages := decoded(attributes.get("gen_ai.output.messages")), list):
        return _first_choice(messages, attributes)
    text = first(attributes, "ai.response.text", "ai.response.object")
    calls = attributes.get("ai.response.toolCalls")
    if text or calls:
        return read_messages([{"role": "assistant", "content": text, "tool_calls": calls}])
    if (body := attributes.get("gcp.vertex.agent.llm_response")) is not None:
        return response_events(body) or []
    return reply_events(first(attributes, *_RESPONSE))


def _cut(attributes: Attributes, *keys: str) -> list[LogEvent]:
    """A gap if one of these attributes, which hold JSON, is not whole: exporters limit an attribute's length."""
    for key in keys:
        value = decoded(attributes.get(key))
        if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
            return [gap(f'The attribute "{key}" of a span is cut short, or is not JSON.')]
    return []


def _first_choice(messages: list[Any], attributes: Attributes) -> list[LogEvent]:
    """Each message is one choice. But some tracers list a response's items so, and those must not lose their calls."""
    later = read_messages(messages[1:], default="model")
    are_choices = all("finish_reason" in mapping(each) for each in messages)
    if int(attributes.get("gen_ai.request.choice.count") or 1) == 1:
        are_choices = are_choices and all(event.kind == "model" for event in later)
    events = read_messages(messages[:1], default="model")
    if are_choices and any(event.text or event.kind == "call" for event in events):
        return events
    return events + later


def _event_message(details: Attributes) -> dict[str, Any]:
    body = mapping(details.get("gen_ai.event.content")) or details
    inner = decoded(body.get("message"))
    if isinstance(inner, dict):
        return inner
    content = first(body, "message", "content")
    parts = decoded(content)
    return {**body, "content": parts if isinstance(parts, list) else content, "tool_call_id": body.get("id")}


def _listed(attributes: Attributes, prefix: str) -> list[dict[str, Any]]:
    """The list that was flattened into `prefix.0.message.role`, `prefix.0.message.content` and so on."""
    if isinstance(whole := attributes.get(prefix), list) and prefix.startswith(("llm.", "retrieval.")):
        attributes = _flattened({prefix: whole})
    tree: dict[str, Any] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and key[len(prefix) : len(prefix) + 2].lstrip(".").isdecimal():
            *path, leaf = (part for part in key[len(prefix) + 1 :].split(".") if part not in _WRAPPERS)
            branch = tree
            for part in path:
                branch = branch.setdefault(part, {})
            branch[leaf] = value
    return [_as_message(each) for each in _with_lists(tree) or () if isinstance(each, dict)]


def _flattened(value: Any, key: str = "") -> Attributes:
    """Nested objects and lists as dotted keys."""
    if not isinstance(value, dict | list):
        return {key: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {path: leaf for name, item in items for path, leaf in _flattened(item, f"{key}.{name}".lstrip(".")).items()}


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(key.isdecimal() for key in tree):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _with_lists(value) for key, value in tree.items()}


def _as_message(message: dict[str, Any]) -> dict[str, Any]:
    if name := message.get("function_call_name"):
        return {**message, "function_call": {"name": name, "arguments": message.get("function_call_arguments_json")}}
    # OpenLLMetry writes a list of blocks as JSON.
    blocks = decoded(message.get("content"))
    if isinstance(blocks, list) and any(isinstance(each, dict) and _is_block(each) for each in blocks):
        return {**message, "content": blocks}
    return message


def _is_block(part: dict[str, Any]) -> bool:
    return part.get("type") in ("text", "image", "image_url", "thinking", "tool_use", "tool_result")


def _given(*values: Any) -> Any:
    return next((value for value in values if value is not None), None)
