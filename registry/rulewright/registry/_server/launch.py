"""Running the hosted index."""

import logging
from collections.abc import Callable
from pathlib import Path

from rulewright._core.errors import import_extra
from rulewright._core.listener import listen


def serve(data: Path, host: str, port: int, per_minute: int, ready: Callable[[str], None]) -> None:
    """Serve until stopped. `ready` is given the URL as soon as connections are accepted."""
    import_extra("fastapi", "server")
    from rulewright.registry._server.app import create_app

    app = create_app(data, per_minute=per_minute)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    listen(app, host, port, ready)
