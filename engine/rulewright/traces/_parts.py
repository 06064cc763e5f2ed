"""The parts of a message, in any dialect. Each is read, or listed here as harmless, or becomes a gap."""

from typing import Any

from rulewright.traces._events import RESPONSE, LogEvent, Speaker, gap, unknown
from rulewright.traces._fields import as_fields, as_text, decoded, error_text, first, mapping, read_arguments
from rulewright.traces._results import FAILED, error_in, is_marked_failed

TEXT_TYPES = ("", "text", "input_text", "output_text", "refusal", "text-plain")
STREAM_CUT = "rulewright.stream_cut"
"""The type of the part that closes a message whose stream has no end."""
UNSEEN_CALLS = "rulewright.unseen_calls"
"""The type of the item that stands for the calls which an agent made inside the call with its `id`."""

_CALL_ENDINGS = ("_call", "-call", "tool_use", "toolCall")
_RESULT_ENDINGS = ("_call_output", "tool_result", "tool-result", "tool-error", "tool_call_response", "tool-return")
_CALL_TYPES = ("program", "mcp_approval_request")
_RESULT_TYPES = ("program_output", "tool_search_output")
_CALL_KEYS = ("function_call", "functionCall", "toolUse", "toolInvocation", "toolCall", "tool_call")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult", "toolResponse", "tool_response")
_CALL_IDS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "callId", "id")
_NAMES = ("name", "toolName", "tool_name", "tool", "toolType", "tool_type")
_ARGUMENTS = ("arguments", "args", "input", "parameters", "kwargs", "server_tool_call")
_RESULTS = ("content", "output", "response", "result", "server_tool_call_response", "tools", "error")
_RUNS_CODE = "code_execution"
_DENIED = "The call was not approved."
_BOOKKEEPING = ("type", "id", "call_id", "status", "results", "result", "outputs", "output", "error", "fingerprint")
_PROMPTS: dict[str, Speaker] = {"system-prompt": "system", "user-prompt": "user", "retry-feedback": "system"}

_HARMLESS_TYPES = {
    # Reasoning is no part of a reply.
    *("reasoning", "reasoning_text", "reasoning_content", "summary_text", "redacted-reasoning"),
    *("thinking", "redacted_thinking"),
    # Attachments, and the sources of a reply.
    *("image", "image_url", "image-url", "input_image", "output_image", "image_file", "video", "video_url"),
    *("video-url", "file", "input_file", "document", "document_url", "document-url", "container_upload"),
    *("blob", "uri", "binary", "media", "search_result", "source", "source-url", "source-document", "reference"),
    # Settings, lists of the tools on offer, and markers.
    *("mcp_list_tools", "mcp_tool_listing", "additional_tools", "tool_reference", "configuration_update"),
    *("reasoning_deadline", "current_time_reminder", "compaction_trigger", "fallback", "step-start"),
    *("tool-approval-request", "instruction", "instruction-delta", "instruction-digest", "instruction-baseline"),
    *("tool-availability-delta", "capability-load-delta", "model-settings-delta"),
}
_SOUND_TYPES = ("audio", "input_audio", "output_audio", "audio-url", "audio_url")
_HARMLESS_KEYS = {
    # Gemini's and Bedrock's parts have no type, and are known by their key. These are without case or underscores.
    *("inlinedata", "filedata", "thought", "thoughtsignature", "mediaresolution", "mediaprocessing"),
    *("image", "document", "video", "cachepoint", "reasoningcontent", "searchresult", "tooladdition", "toolremoval"),
    *("text", "content", "type", "index", "id", "cachecontrol", "citations", "annotations", "refusal"),
}


def read_part(part: Any, speaker: Speaker) -> list[LogEvent]:
    """The events in one part of a message, or in one of the items that the Responses API lists beside messages."""
    if isinstance(part, str):
        return [LogEvent(speaker, part)]
    part = as_fields(part)
    if not isinstance(part, dict):
        return [] if part is None else [unknown("a part that is of the kind", type(part).__name__)]
    form = _form(part)
    if form in _HARMLESS_TYPES:
        return []
    if form in ("tool-approval-response", "mcp_approval_response"):
        return _approval(part)
    if is_result(part):
        return [result_event(mapping(first(part, *_RESULT_KEYS)) or part)]
    if form.endswith(_CALL_ENDINGS) or form in _CALL_TYPES or "toolCallId" in part or is_function(part):
        return read_call(part)
    if call := first(part, *_CALL_KEYS):
        return read_call(mapping(call))
    if form in TEXT_TYPES:
        return _keyed_part(part, speaker)
    return _typed_part(form, part, speaker)


def read_call(call: dict[str, Any]) -> list[LogEvent]:
    """A tool call, followed by its result if the provider ran it and reports both in one item."""
    inner = as_fields(first(call, "function", "custom"))
    named = inner if isinstance(inner, dict) else call
    name = first(named, *_NAMES)
    arguments = first(named, *_ARGUMENTS)
    form = _form(call)
    if name is None and "toolCallId" in call and form.startswith("tool-") and form != "tool-call":
        name = form.removeprefix("tool-")  # The AI SDK's interface messages.
    if name is None and form.endswith(("_call", "program")) and form not in ("tool_call", "function_call"):
        name = form.removesuffix("_call")
        details = {key: value for key, value in call.items() if key not in _BOOKKEEPING and value is not None}
        arguments = call["action"] if isinstance(call.get("action"), dict) else arguments or details
    if not name or not isinstance(name, str):
        raise ValueError("a tool call has no name")
    name = getattr(name, "value", name)  # Gemini's SDK names its own tools with an enum.
    approved = call.get("approval_request_id")
    id = str(approved or first(call, *_CALL_IDS) or "")
    value = {} if arguments in (None, "") else read_arguments(arguments)
    events = [LogEvent("call", id=id, name=name, value=value, restates=bool(approved))]
    result = first(call, "output", "outputs", "results", "result")
    error = error_text(first(call, "error", "errorText"))
    if call.get("status") == "failed":
        error = error or FAILED
    if call.get("state") == "output-denied":
        error = _DENIED
    ran_on_server = form in ("web_search_call", "file_search_call", "code_interpreter_call", "mcp_call")
    if result is not None or error or (ran_on_server and call.get("status") == "completed"):
        events.append(LogEvent("result", id=id, name=name, value=result, error=error or error_in(result)))
    if not ran_on_server and form.endswith("_call") and form not in _KNOWN_CALL_TYPES:
        # Its name is a guess, and the tools that it ran may be listed inside it.
        events.append(unknown("a call of the type", form))
    return events


_KNOWN_CALL_TYPES = {
    f"{tool}_call"
    for tool in (
        *("function", "tool", "custom_tool", "server_tool", "invalid_tool", "hosted_tool", "computer", "shell"),
        *("local_shell", "apply_patch", "image_generation", "tool_search", "clock", "video_metadata", "video_read"),
    )
}


def result_event(part: dict[str, Any]) -> LogEvent:
    """The result in a tool's message, or in a part that answers a call."""
    value = as_fields(first(part, *_RESULTS))
    wrapper = str(value.get("type")) if isinstance(value, dict) else ""
    if wrapper and value.keys() == {"type", "value"}:
        value = value["value"]
    kept, error = _without_blocks(value)
    if is_marked_failed(part) or wrapper.endswith("_error") or wrapper.startswith("error-"):
        error = error_text(kept) or FAILED
    elif wrapper == "execution-denied":
        error = _DENIED
    error = error or error_text(part.get("error"))
    name = str(first(part, "name", "toolName", "tool_name") or "")
    return LogEvent("result", id=str(first(part, *_CALL_IDS) or ""), name=name, value=kept, error=error)


def is_result(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    form = _form(part)
    return form.endswith(_RESULT_ENDINGS) or form in _RESULT_TYPES or bool(first(part, *_RESULT_KEYS))


def is_call(part: Any) -> bool:
    if not isinstance(part, dict):
        return False
    named = "name" in part and _form(part).endswith(_CALL_ENDINGS)
    return named or "toolCallId" in part or bool(first(part, *_CALL_KEYS))


def is_function(part: Any) -> bool:
    return isinstance(part, dict) and "arguments" in mapping(part.get("function"))


def is_item(value: dict[str, Any]) -> bool:
    """True for what the Responses API is known to list beside messages."""
    form = _form(value)
    if form.endswith(_CALL_ENDINGS + _RESULT_ENDINGS) or "toolCallId" in value:
        return True
    listed = ("reasoning", "item_reference", "compaction", "mcp_", "program", "tool_search_output")
    return form.startswith(listed) and ("id" in value or "summary" in value or "call_id" in value)


def is_text_block(block: Any) -> bool:
    if not isinstance(block, dict) or not isinstance(first(block, "text", "content"), str):
        return False
    return block.get("type") in TEXT_TYPES or block.keys() == {"text"}


def _form(part: dict[str, Any]) -> str:
    return str(part.get("part_kind") or part.get("type") or "")


def _keyed_part(part: dict[str, Any], speaker: Speaker) -> list[LogEvent]:
    if code := first(part, "executable_code", "executableCode"):
        return [LogEvent("call", name=_RUNS_CODE, value=code)]
    if ran := mapping(first(part, "code_execution_result", "codeExecutionResult")):
        failed = ran.get("outcome") != "OUTCOME_OK"
        return [result_event({"name": _RUNS_CODE, "output": ran.get("output"), "is_error": failed})]
    if cited := mapping(part.get("citationsContent")):
        return [event for each in cited.get("content") or () for event in read_part(each, speaker)]
    if inner := mapping(first(part, "guardContent", "audio_transcription", "audioTranscription")):
        return read_part({key: inner[key] for key in inner.keys() - {"finished"}}, speaker)
    text = first(part, "text", "content", "refusal")
    if isinstance(text, dict):
        text = first(text, "value", "text") or text
    events = [LogEvent(speaker, as_text(text))] if text and not part.get("thought") else []
    if text is not None and _form(part):
        return events
    for key, value in part.items():
        spelling = key.lower().replace("_", "")
        if value and spelling not in _HARMLESS_KEYS and not spelling.endswith("metadata"):
            events += _sound(part, speaker) if key == "audio" else [unknown("a part with the key", key)]
    return events


def _typed_part(form: str, part: dict[str, Any], speaker: Speaker) -> list[LogEvent]:
    if form in _SOUND_TYPES:
        return _sound(part, speaker)
    if form in _PROMPTS:
        content = part.get("content")
        listed = content if isinstance(content, list) else [content]
        return [event for each in listed for event in read_part(each, _PROMPTS[form])]
    if form == "retry-prompt":
        if part.get("tool_name"):
            return [result_event({**part, "is_error": True})]
        return [LogEvent("system", as_text(part.get("content")))]
    if form == "compaction":
        summary = gap("The earlier history was replaced by a summary, which cannot be read.")
        summary.restates = True
        return [summary]
    if form == STREAM_CUT:
        return [gap("The log has a stream that ends before its response does.", RESPONSE)]
    if form == UNSEEN_CALLS:
        reason = "An agent inside a tool made calls that are not known here. The session needs a name and a store."
        return [gap(reason, frozenset(("calls", "results")))]
    if form == "item_reference":
        id = str(part.get("id"))
        return [] if id.startswith("rs_") else [unknown("only a reference to the item", id)]
    return [unknown("a part of the type", form)]


def _sound(part: dict[str, Any], speaker: Speaker) -> list[LogEvent]:
    if transcript := part.get("transcript"):
        return [LogEvent(speaker, as_text(transcript))]
    return [gap("The log has speech with no transcript.", frozenset(["replies" if speaker == "model" else "user"]))]


def _approval(part: dict[str, Any]) -> list[LogEvent]:
    """A refusal ends the call that was held. The AI SDK follows its own with a result."""
    if part.get("approve") is False:
        return [LogEvent("result", id=str(part.get("approval_request_id")), error=_DENIED)]
    return []


def _without_blocks(value: Any) -> tuple[Any, str | None]:
    """A result with its text blocks as their text, and its error."""
    if not isinstance(value, list) or not value:
        return value, error_in(value)
    blocks = [as_fields(block) for block in value]
    if len(blocks) == 1 and isinstance(blocks[0], dict) and blocks[0].keys() == {"json"}:
        return blocks[0]["json"], error_in(blocks[0]["json"])
    if not all(map(is_text_block, blocks)):
        return blocks, error_in(blocks)
    texts = [first(block, "text", "content") for block in blocks]
    typed = [{"type": "text", "text": text} for text in texts]
    # Joined, several blocks of JSON would no longer be data.
    if len(texts) > 1 and not all(isinstance(decoded(text), str) for text in texts):
        return typed, error_in(typed)
    return "\n".join(texts), error_in(typed)
