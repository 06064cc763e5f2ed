"""Putting a streamed response back together, from its events or from their text on the wire.

An event that is not known goes into the message as a part, where it becomes a gap.
"""

from dataclasses import dataclass, field
from typing import Any

from rulewright.traces._fields import as_text, first, mapping, parse_json
from rulewright.traces._parts import STREAM_CUT

Json = dict[str, Any]

_ANTHROPIC_MARKERS = ("message_start", "message_delta", "message_stop", "content_block_stop", "ping", "error")
_ANTHROPIC_DELTAS = {
    None,
    *(f"{kind}_delta" for kind in ("text", "input_json", "citations", "thinking", "signature", "compaction")),
}
_BEDROCK_MARKERS = ("messageStart", "contentBlockStop", "messageStop")


def gathered(response: Any) -> Any:
    """The body that the same response would have had unstreamed. Anything else is returned as it is."""
    is_done = False
    if isinstance(response, str) and _is_on_the_wire(response):
        data = [line[5:].strip() for line in response.split("\n") if line.startswith("data:")]
        response = [parse_json(each) for each in data if each != "[DONE]"]
        is_done = "[DONE]" in data
    if not isinstance(response, list) or not all(isinstance(event, dict) for event in response):
        return response
    for event in response:
        kind = str(event.get("type"))
        if kind.startswith("response."):
            return _responses(response)
        if kind == "message_start":
            return _anthropic(event["message"], response)
        if "messageStart" in event:
            return _bedrock(response)
        if isinstance(event.get("candidates"), list):
            return _gemini(response)
        if isinstance(event.get("choices"), list) and any(isinstance(each, dict) for each in event["choices"]):
            return _chat(response, is_done=is_done)
    return response


def _is_on_the_wire(text: str) -> bool:
    return text.lstrip().startswith(("data:", "event:", ":")) and ("data: {" in text or "data:{" in text)


def _responses(events: list[Json]) -> Json:
    """The closing event repeats the whole response, though some servers leave its output empty."""
    closings = ("response.completed", "response.incomplete", "response.failed", "response.done")
    closing = next((event for event in reversed(events) if event.get("type") in closings), None)
    if closing is None:
        raise ValueError("its stream ends before the response does")
    items = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    foreign = [event for event in events if not str(event.get("type")).startswith(("response.", "error", "keepalive"))]
    output = closing["response"].get("output") or items
    return {**closing["response"], "object": "response", "output": [*output, *foreign]}


@dataclass(slots=True)
class _StreamedCall:
    id: str | None
    name: str
    arguments: list[str] = field(default_factory=list)

    def continues_with(self, id: str | None, name: str, arguments: str) -> bool:
        """Some servers give every call the same index and no id. Others repeat the id and the name in each piece."""
        if not name or not self.name:
            return not (id and self.id) or id == self.id or not name
        if name != self.name or (id and id != self.id):
            return False
        return not (self.arguments and self.arguments[-1].rstrip().endswith("}") and arguments.lstrip().startswith("{"))


def _chat(chunks: list[Json], *, is_done: bool) -> Json:
    body: Json = {}
    message: Json = {}
    content: list[Any] = []
    pieces: list[Json] = []
    for chunk in chunks:
        body |= {key: value for key, value in chunk.items() if value}
        if not chunk.keys() & {"choices", "usage", "error"}:
            content.append(chunk)
        for choice in chunk.get("choices") or ():
            if choice.get("index"):
                continue
            is_done = is_done or bool(choice.get("finish_reason") or choice.get("message"))
            delta = dict(mapping(first(choice, "delta", "message")))
            spoken = mapping(delta.pop("audio", None)).get("transcript")
            said = delta.pop("content", None) or delta.pop("refusal", None) or spoken or choice.get("text")
            content += said if isinstance(said, list) else [said]
            legacy = delta.pop("function_call", None)
            listed = delta.pop("tool_calls", None) or ([{"function": legacy}] if legacy else [])
            pieces += [{"index": at, **piece} for at, piece in enumerate(listed)]
            message |= {key: value for key, value in delta.items() if value}
    if not (is_done or body.get("error")):
        content.append({"type": STREAM_CUT})
    message |= {"role": "assistant", "content": _merged(content), "tool_calls": _calls(pieces)}
    return {**body, "choices": [{"message": message}]}


def _calls(pieces: list[Json]) -> list[Json]:
    calls: list[_StreamedCall] = []
    others = []
    latest: dict[int, _StreamedCall] = {}
    for piece in pieces:
        function = mapping(first(piece, "function", "custom"))
        if not function and piece.get("type") not in (None, "function", "custom"):
            others.append(piece)
            continue
        id = piece.get("id")
        name = function.get("name") or ""
        arguments = as_text(first(function, "arguments", "input")) or ""
        index = piece.get("index") or 0
        call = latest.get(index)
        if call and call.id and id is None and name and name != call.name and not call.arguments:
            call.name += name  # The name itself comes in pieces.
        elif call is None or not call.continues_with(id, name, arguments):
            call = latest[index] = _StreamedCall(id, name)
            calls.append(call)
        call.id = call.id or id
        call.name = call.name or name
        if arguments:
            call.arguments.append(arguments)
    return [{"id": call.id, "name": call.name, "arguments": "".join(call.arguments)} for call in calls] + others


def _merged(content: list[Any]) -> list[Any]:
    """Pieces of text as one text, with nothing put between them, followed by the other parts."""
    texts = []
    others = []
    for part in content:
        if isinstance(part, str):
            texts.append(part)
        elif isinstance(part, dict) and part.get("type") in (None, "text") and part.get("text"):
            texts.append("" if part.get("thought") else part["text"])
        elif part:
            others.append(part)
    return ["".join(texts), *others] if any(texts) else others


def _gemini(chunks: list[Json]) -> Json:
    body: Json = {}
    candidate: Json = {}
    parts: list[Any] = []
    for chunk in chunks:
        body |= {key: value for key, value in chunk.items() if value}
        if not chunk.keys() & {"candidates", "usageMetadata", "usage_metadata", "error"}:
            parts.append(chunk)
        for each in chunk.get("candidates") or ():
            if not each.get("index"):
                candidate |= {key: value for key, value in each.items() if value}
                parts += mapping(each.get("content")).get("parts") or ()
    if not (first(candidate, "finishReason", "finish_reason") or body.get("error")):
        parts.append({"type": STREAM_CUT})
    return {**body, "candidates": [{**candidate, "content": {"role": "model", "parts": _merged(parts)}}]}


def _anthropic(opening: Json, events: list[Json]) -> Json:
    message = dict(opening)
    blocks: dict[int, list[Json]] = {}
    others = []
    for event in events:
        kind = event.get("type")
        if kind == "content_block_start":
            blocks.setdefault(event["index"], []).append(event["content_block"])
        elif kind == "content_block_delta" and event["delta"].get("type") in _ANTHROPIC_DELTAS:
            blocks.setdefault(event["index"], []).append(event["delta"])
        elif kind not in _ANTHROPIC_MARKERS:
            others.append(event.get("delta") or event)
        reported = {key: value for key, value in mapping(event.get("usage")).items() if value is not None}
        message["usage"] = mapping(message.get("usage")) | reported
        message["error"] = event.get("error") or message.get("error")
    if not any(event.get("type") in ("message_delta", "message_stop", "error") for event in events):
        others.append({"type": STREAM_CUT})
    content = [
        {**parts[0], "text": _joined(parts, "text"), "input": _joined(parts, "partial_json") or parts[0].get("input")}
        for parts in blocks.values()
    ]
    return {**message, "role": "assistant", "content": [*(opening.get("content") or ()), *content, *others]}


def _bedrock(events: list[Json]) -> Json:
    body: Json = {}
    blocks: dict[int, list[Json]] = {}
    others = []
    for event in events:
        if block := first(event, "contentBlockStart", "contentBlockDelta"):
            blocks.setdefault(block.get("contentBlockIndex", 0), []).append(first(block, "start", "delta"))
        elif "metadata" in event:
            body["usage"] = event["metadata"].get("usage")
        elif failure := next((key for key in event if key.endswith("Exception")), None):
            body["error"] = event[failure] or failure
        elif not any(key in event for key in _BEDROCK_MARKERS):
            others.append(event)
    if not (body or any("messageStop" in event for event in events)):
        others.append({"type": STREAM_CUT})
    content: list[Json] = []
    for parts in blocks.values():
        if uses := [part["toolUse"] for part in parts if "toolUse" in part]:
            content.append({"toolUse": {**uses[0], "input": _joined(uses, "input")}})
        content.append({"text": _joined(parts, "text")})
        others += [part for part in parts if not part.keys() & {"text", "toolUse", "citation"}]
    return {**body, "output": {"message": {"role": "assistant", "content": content + others}}}


def _joined(parts: list[Json], key: str) -> str:
    return "".join(part.get(key) or "" for part in parts)
