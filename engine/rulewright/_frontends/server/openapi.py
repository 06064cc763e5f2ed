"""The OpenAPI document. Routes read their own bodies, strictly, so their schemas are given here."""

from typing import Any

import msgspec
from fastapi import FastAPI

from rulewright._frontends.server.bodies import Problem

_REFERENCE = "#/components/schemas/{name}"
_SCHEMES = {
    "agent": {"type": "http", "scheme": "bearer", "description": "RULEWRIGHT_SERVER_TOKEN, if the server has one."},
    "approver": {"type": "http", "scheme": "bearer", "description": "RULEWRIGHT_APPROVER_TOKEN."},
}


class Description:
    def __init__(self) -> None:
        self._types: list[type] = []

    def of(self, request: type | None, answer: type, *, by: tuple[str, ...] = ("agent",)) -> dict[str, Any]:
        """The options of a route with these bodies, for those who hold one of the credentials `by`."""
        operation: dict[str, Any] = {
            "security": [{name: []} for name in by],
            "responses": {
                "200": {"description": "The answer.", **self._content(answer)},
                "default": {"description": "Nothing was decided.", **self._content(Problem)},
            },
        }
        if request is not None:
            operation["requestBody"] = {"required": True, **self._content(request)}
        return {"openapi_extra": operation}

    def attach(self, app: FastAPI) -> None:
        """Call it after the last route was added."""
        document = app.openapi()
        for operations in document["paths"].values():
            for operation in operations.values():
                operation["responses"].pop("422", None)  # FastAPI's own form of error is never sent.
        _, schemas = msgspec.json.schema_components(self._types, ref_template=_REFERENCE)
        document["components"] = {"schemas": schemas, "securitySchemes": _SCHEMES}

    def _content(self, body: type) -> dict[str, Any]:
        self._types.append(body)
        return {"content": {"application/json": {"schema": {"$ref": _REFERENCE.format(name=body.__name__)}}}}
