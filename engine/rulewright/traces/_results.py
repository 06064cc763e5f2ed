"""What a tool returned: its data, and its error if it reports one, inside whatever a protocol or an SDK wraps it in."""

import contextlib
from typing import Any

from rulewright._core.regexes import lazy_regex
from rulewright.traces._fields import as_fields, as_text, decoded, error_text, first, mapping
from rulewright.traces._literals import OPENS_AS_LITERAL, read_literal

FAILED = "The call failed."

_MOST_WRAPPERS = 16
_TEXT_TYPES = ("text", "input_text", "output_text")
_MEDIA_TYPES = ("image", "image_url", "input_image", "audio", "media", "image-data")
_BLOCK_KEYS = {"type", "text", "content", "annotations", "meta", "_meta", "citations", "cache_control", "id", "index"}
_MCP_KEYS = {
    *("content", "isError", "is_error", "structuredContent", "structured_content"),
    *("meta", "_meta", "resultType", "result_type"),
}
_LANGCHAIN_KEYS = {
    "content",
    "tool_call_id",
    "name",
    "id",
    "status",
    "artifact",
    "additional_kwargs",
    "response_metadata",
}
"""Those in the `str()` of a ToolMessage, which has no type."""
_ANSWERED_IDS = ("tool_call_id", "tool_use_id", "call_id", "toolCallId", "toolUseId")
_MESSAGE_TYPES = ("tool", "tool_result", "tool-result", "tool-error", "_call_output", "tool-return")
_VALUE_TYPES = ("text", "json", "content", "error-text", "error-json")
_OPENS_WITH_ERROR = lazy_regex(r"""\{\s*(["'])error\1\s*:\s*(["'][^"']|\{\s*["']|[tT]rue|[A-Z]\w+\()""")
_NO_ERROR = ("", "none", "null", "false", "0", "no error", "ok", "success")
_ERROR_OPENINGS = (
    *("traceback (most", "error executing", "error calling", "error while", "error - ", "an error occurred"),
    "mcp error -",
)


def read_result(value: Any) -> tuple[Any, str | None]:
    """The data that a tool returned, and its error or None.

    `value` is Python data, JSON text, the `str()` of a dict, an MCP result, content blocks, a tool's message in any
    SDK, or an exception. Text that holds no object or list stays text, so "42" is not taken for a number.
    """
    if isinstance(value, BaseException):
        return None, f"{type(value).__name__}: {value}".removesuffix(": ")
    return _read(value, _MOST_WRAPPERS)


def error_in(value: Any) -> str | None:
    """The error that `read_result` finds. Most text shows without being parsed that it has none."""
    if type(value) is str and not (
        "rror" in value
        or "RROR" in value
        or "xception" in value
        or "raceback" in value
        or "\\u00" in value
        or ("alse" in value and ("success" in value or "ok" in value))
        or ("failed" in value and "call" in value)
    ):
        return None
    return read_result(value)[1]


def is_marked_failed(message: dict[str, Any]) -> bool:
    """Whether the message or the part around a result says that the call failed."""
    if message.get("is_error") or message.get("isError") or message.get("type") == "tool-error":
        return True
    if message.get("outcome") in ("failed", "denied", "retried", "skipped"):
        return True
    return message.get("status") in ("error", "failed")


def _read(value: Any, depth: int) -> tuple[Any, str | None]:
    if isinstance(value, bytes):  # The body of an HTTP response.
        with contextlib.suppress(UnicodeDecodeError):
            value = value.decode("utf-8-sig")
    data = _parsed(value) if isinstance(value, str) else as_fields(value)
    if depth and isinstance(data, list) and (contents := _block_contents(data)):
        return _read_blocks(contents, depth - 1)
    if depth and isinstance(data, dict) and (unwrapped := _read_wrapper(data, depth - 1)):
        return unwrapped
    return data, _stated_error(data, depth)


def _parsed(text: str) -> Any:
    data = decoded(text)
    if isinstance(data, str) and OPENS_AS_LITERAL.match(data):
        literal = read_literal(data)
        is_prose = data.startswith("content=") and "tool_call_id" not in mapping(literal)
        return data if is_prose else literal
    return data


def _read_wrapper(record: dict[str, Any], depth: int) -> tuple[Any, str | None] | None:
    """None unless `record` is a protocol's wrapper. A tool's own data may well have a `content` or a `type`."""
    kind = str(record.get("type") or record.get("part_kind"))
    if contents := _block_contents([record]):
        return _read_blocks(contents, depth)
    if _is_mcp_result(record):
        data, error = _read_mcp(record, depth)
    elif kind in _VALUE_TYPES and record.keys() - {"providerOptions"} == {"type", "value"}:
        data, error = _read(record["value"], depth)
    elif (inner := _enveloped(record)) is not None:
        return _read(inner, depth)
    elif "toolUseId" in record and isinstance(record.get("content"), list):  # Bedrock's blocks have no type.
        blocks = [first(mapping(block), "json", "text") for block in record["content"]]
        data, error = _read_blocks([block for block in blocks if block is not None], depth)
    elif _is_tool_message(record, kind):
        if not record.keys() & {"content", "output", "result", "error"}:
            return None
        data, error = _read(first(record, "content", "output", "result", "error"), depth)
    else:
        return None
    if error is None and (is_marked_failed(record) or kind.startswith("error-")):
        error = error_text(data) or FAILED
    return data, error


def _enveloped(record: dict[str, Any]) -> Any:
    """What a Gemini part, a Bedrock block or a JSON-RPC response holds."""
    if answer := mapping(first(record, "function_response", "functionResponse")):
        return answer.get("response")
    if "jsonrpc" in record and isinstance(record.get("result"), dict) and _is_mcp_result(record["result"]):
        return record["result"]
    return record["toolResult"] if record.keys() == {"toolResult"} else None


def _is_tool_message(record: dict[str, Any], kind: str) -> bool:
    if record.get("role") == "tool" or (kind.endswith(_MESSAGE_TYPES) and first(record, *_ANSWERED_IDS)):
        return True
    return record.keys() >= {"content", "tool_call_id"} and record.keys() <= _LANGCHAIN_KEYS


def _is_mcp_result(record: dict[str, Any]) -> bool:
    blocks = record.get("content")
    if not isinstance(blocks, list) or not record.keys() <= _MCP_KEYS:
        return False
    return bool(record.keys() - {"content", "meta"} or _block_contents(blocks))


def _read_mcp(record: dict[str, Any], depth: int) -> tuple[Any, str | None]:
    data, error = _read(record["content"] or None, depth)
    structured = first(record, "structuredContent", "structured_content")
    if structured is None:
        return data, error
    # MCP's servers put whatever is not an object under "result".
    if isinstance(structured, dict) and structured.keys() == {"result"} and structured != data:
        structured = structured["result"]
    data, structured_error = _read(structured, depth)
    return data, structured_error or error


def _block_contents(items: list[Any]) -> list[Any]:
    """What each content block holds, leaving out pictures and sound. Empty if `items` are the tool's own data."""
    contents: list[Any] = []
    for block in map(as_fields, items):
        if not isinstance(block, dict):
            return []
        kind = block.get("type")
        text = first(block, "text", "content")
        resource = as_fields(block.get("resource"))
        if kind in _TEXT_TYPES and isinstance(text, str) and block.keys() <= _BLOCK_KEYS:
            contents.append(text)
        elif kind == "resource" and isinstance(resource, dict):
            contents.append(resource.get("text", resource))
        elif kind == "resource_link":
            contents.append({key: item for key, item in block.items() if key != "type"})
        elif kind not in _MEDIA_TYPES:
            return []
    return contents


def _read_blocks(contents: list[Any], depth: int) -> tuple[Any, str | None]:
    """Several blocks of prose are one text. Otherwise they are a list, which is how MCP's servers send one."""
    read = [_read(each, depth) for each in contents]
    error = next((error for _, error in read if error), None)
    data = [each for each, _ in read]
    if all(isinstance(each, str) for each in data):
        return "\n".join(data), error
    return data[0] if len(data) == 1 else data, error


def _stated_error(data: Any, depth: int) -> str | None:
    """Chat logs have no field for an error, so a result that says it is one counts."""
    if isinstance(data, str):
        start = data.lstrip()[:60]
        return data if _announces_error(start) or _OPENS_WITH_ERROR.match(start) else None
    if not isinstance(data, dict):
        return None
    if depth and len(data) == 1 and (inner := first(data, "result", "output")) is not None:
        return _read(inner, depth - 1)[1]  # Gemini takes only objects, so its SDKs wrap the rest.
    failed = (
        any(_says_so(data.get(key)) for key in ("error", "isError", "is_error"))
        or data.get("success") is False
        or data.get("ok") is False
        # A status of "failed" is left out: it is as often that of the payment or the job that was looked up.
        or str(data.get("status")).lower() == "error"
        or (isinstance(data.get("errors"), list) and data["errors"] and not data.get("data"))
    )
    if not failed:
        return None
    return as_text(data["error"] if data.get("error") and data["error"] is not True else data)


def _says_so(value: Any) -> bool:
    """Some tools fill in the field for an error when there is none."""
    return bool(value) and not (isinstance(value, str) and value.strip(" .").lower() in _NO_ERROR)


def _announces_error(start: str) -> bool:
    """True for "Error: no seat" and "SQL Error: no such table", but not for "Error rate: 2%" or "No error: fine"."""
    label, colon, _ = start.partition(":")
    words = label.split()
    labelled = colon and 0 < len(words) <= 2 and words[0].lower() != "no" and '"' not in label
    if labelled and (words[-1].lower() == "error" or words[-1].endswith(("Error", "Exception"))):
        return True
    start = start.lower()
    return start.rstrip(". ") == "error" or start.startswith(_ERROR_OPENINGS)
