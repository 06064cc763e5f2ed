"""Running the hosted index."""

import logging
import socket
from collections.abc import Callable
from pathlib import Path

from rulewright.core.errors import RulewrightError, import_extra


def serve(data: Path, host: str, port: int, per_minute: int, ready: Callable[[str], None]) -> None:
    """Serve until stopped. `ready` is given the URL as soon as connections are accepted."""
    import_extra("fastapi", "server")
    uvicorn = import_extra("uvicorn", "server")
    from rulewright.registry.server.app import create_app

    app, is_ipv6 = create_app(data, per_minute=per_minute), ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        raise RulewrightError(
            f"Cannot listen: {error.strerror}.", code="server.port", where=f"{host}:{port}"
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    ready(f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}")
    uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="warning")).run([listener])
