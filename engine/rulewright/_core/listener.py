"""Running an ASGI application, for `rulewright serve` and the hosted index."""

import socket
from collections.abc import Callable
from typing import Any

from rulewright._core.errors import RulewrightError, import_extra

_BACKLOG = 2048


def listen(app: Any, host: str, port: int, ready: Callable[[str], None], **settings: Any) -> None:
    """Serve until stopped. `ready` is given the URL as soon as connections are accepted; `settings` are uvicorn's."""
    uvicorn = import_extra("uvicorn", "server")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        message = f"Cannot listen: {error.strerror}."
        raise RulewrightError(message, code="server.port", where=f"{host}:{port}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if family == socket.AF_INET6 else host
    ready(f"http://{shown}:{listener.getsockname()[1]}")
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning", **settings)).run([listener])
