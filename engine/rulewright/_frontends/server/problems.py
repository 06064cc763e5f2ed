"""Errors as HTTP answers. None of them holds a decision, so no client can take one for an allow."""

import json

from starlette.responses import Response

from rulewright._core.errors import RulewrightError

INTERNAL = RulewrightError("The server failed, and decided nothing. Its log says why.", code="server.fault")

_STATUSES = {
    "request.json": 400,
    "auth.token": 401,
    "auth.approver": 403,
    "request.host": 403,
    "request.origin": 403,
    "approval.unknown": 404,
    "pack.unknown": 404,
    "request.route": 404,
    "session.call": 404,
    "request.method": 405,
    "approval.settled": 409,
    "reload.failed": 409,
    "session.answered": 409,
    "request.too_large": 413,
    "request.content_type": 415,
    "approval.by": 422,
    "call.arguments": 422,
    "call.name": 422,
    "context.reserved": 422,
    "context.type": 422,
    "history.unreadable": 422,
    "output.type": 422,
    "pack.required": 422,
    "request.invalid": 422,
    "session.id": 422,
    "store.unavailable": 503,
}


def status_of(error: RulewrightError) -> int:
    """An error that is not known to be the request's fault is the server's."""
    return _STATUSES.get(error.code, 500)


def problem(error: RulewrightError) -> Response:
    status = status_of(error)
    # Only the log names the server's own files and database.
    message = str(error) if status < 500 else error.message
    body = json.dumps({"error": {"code": error.code, "message": message}}, separators=(",", ":"))
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response(body, status, headers, "application/json")
