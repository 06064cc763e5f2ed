"""Amazon Bedrock's model invocation logs."""

from collections.abc import Hashable, Iterable
from typing import Any

from rulewright.traces._fields import first, mapping
from rulewright.traces._readers.chat import ChatReader


class BedrockReader(ChatReader):
    """Each record wraps one request and its response, in the Converse API's form or in the model's own."""

    def recognises(self, record: dict[str, Any]) -> bool:
        sent = record.get("input")
        return record.get("schemaType") == "ModelInvocationLog" or (isinstance(sent, dict) and "inputBodyJson" in sent)

    def is_harmless(self, record: dict[str, Any]) -> bool:
        """A knowledge base logs its embeddings beside the conversations."""
        received = mapping(mapping(record.get("output")).get("outputBodyJson"))
        return bool(received.keys() & {"embedding", "embeddings"})

    def split(self, record: dict[str, Any]) -> Iterable[tuple[Hashable | None, Any]]:
        sent = mapping(record.get("input"))
        received = mapping(record.get("output"))
        if stored := sent.get("inputBodyS3Path") or received.get("outputBodyS3Path"):
            raise ValueError(f"its body was too large for the log, and is stored at {stored}")
        request = mapping(sent.get("inputBodyJson"))
        if not first(request, "messages", "prompt", "input"):
            raise ValueError('its request has no "messages" or "prompt"')
        exchange = {
            "request": {"model": record.get("modelId"), **request},
            "response": _response(received.get("outputBodyJson")),
            "usage": {key: value for key, value in (sent | received).items() if key.endswith("TokenCount")},
            "error": record.get("errorCode"),
            "context": record.get("context"),
            "id": record.get("id"),
        }
        return super().split(exchange)


def _response(body: Any) -> Any:
    """Llama's own form is a bare `generation`, whole or in pieces."""
    pieces = body if isinstance(body, list) else [body]
    if pieces and all(isinstance(mapping(each).get("generation"), str) for each in pieces):
        return {"role": "assistant", "content": "".join(mapping(each)["generation"] for each in pieces)}
    return body
