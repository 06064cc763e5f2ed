"""Finding the provider's own words in an error's body, through the wrappers that routers put around them."""

import json
from collections.abc import Mapping

_DEEPEST_WRAPPING = 12


def reason_in(body: object, depth: int = 0) -> str:
    """The reason that `body` gives, or the body as text if it has no known shape. It may hold a key."""
    if isinstance(body, str):
        body = _decoded(body)
    if isinstance(body, list) and len(body) == 1:  # Gemini
        body = body[0]
    if not isinstance(body, Mapping) or depth > _DEEPEST_WRAPPING:
        return str(body or "")
    inner = body.get("error") or body.get("message") or body.get("detail")
    if isinstance(body.get("message"), str) and not isinstance(inner, Mapping):
        inner = body["message"] or inner  # Beside a message, "error" is only a label such as "Bad Request".
    reason = reason_in(inner, depth + 1)
    metadata = body.get("metadata")
    if isinstance(metadata, Mapping) and metadata.get("raw"):  # OpenRouter
        wrapper = metadata.get("provider_name") or reason.rstrip(".") or "The provider"
        return f"{wrapper}: {reason_in(metadata['raw'], depth + 1)}"
    parameter = body.get("param")
    if reason and isinstance(parameter, str) and parameter not in reason:
        return f"{reason.rstrip('.')} ({parameter})"
    return reason or str(body or "")


def _decoded(text: str) -> object:
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
