"""Putting a streamed response back together, from its events or from their text on the wire."""

from typing import Any

from rulewright.traces.fields import mapping, parse_json


def gathered(response: Any) -> Any:
    """The body that the same response would have had unstreamed. Anything else is returned as it is."""
    if isinstance(response, str) and response.lstrip().startswith(("data:", "event:")):
        data = (line[5:].strip() for line in response.split("\n") if line.startswith("data:"))
        response = [parse_json(each) for each in data if each != "[DONE]"]
    if not isinstance(response, list) or not response or not isinstance(response[0], dict):
        return response
    kind = str(response[0].get("type"))
    if kind.startswith("response."):
        if "response" not in response[-1]:
            raise ValueError("its stream ends before the response does")
        return response[-1]["response"]
    if kind == "message_start":
        return _anthropic(response)
    return _chat(response) if "choices" in response[0] else response


def _chat(chunks: list[dict[str, Any]]) -> dict[str, Any]:
    choices = (choice for chunk in chunks for choice in chunk.get("choices") or () if not choice.get("index"))
    deltas = [mapping(choice.get("delta")) for choice in choices]
    parts: list[list[dict[str, Any]]] = []
    latest: dict[int, list[dict[str, Any]]] = {}
    for delta in deltas:
        legacy = [{"function": delta["function_call"]}] if delta.get("function_call") else []
        for part in delta.get("tool_calls") or legacy:
            index, piece = part.get("index") or 0, {"id": part.get("id"), **mapping(part.get("function"))}
            # Some servers give every call the same index, or none.
            if index not in latest or (piece.get("name") and piece["id"] not in (None, "", latest[index][0]["id"])):
                latest[index] = []
                parts.append(latest[index])
            latest[index].append(piece)
    calls = [{**call[0], "arguments": _joined(call, "arguments")} for call in parts]
    text = _joined(deltas, "content") or _joined(deltas, "refusal")
    return {**chunks[-1], "choices": [{"message": {"role": "assistant", "content": text, "tool_calls": calls}}]}


def _anthropic(events: list[dict[str, Any]]) -> dict[str, Any]:
    message = dict(events[0]["message"])
    blocks: dict[int, list[dict[str, Any]]] = {}
    for event in events[1:]:
        if part := event.get("content_block") or (event.get("delta") if "index" in event else None):
            blocks.setdefault(event["index"], []).append(part)
        message["usage"] = mapping(message.get("usage")) | mapping(event.get("usage"))
        message["error"] = event.get("error") or message.get("error")
    message["content"] = [
        {**parts[0], "text": _joined(parts, "text"), "input": _joined(parts, "partial_json") or parts[0].get("input")}
        for parts in blocks.values()
    ]
    return message


def _joined(parts: list[dict[str, Any]], key: str) -> str:
    return "".join(part.get(key) or "" for part in parts)
