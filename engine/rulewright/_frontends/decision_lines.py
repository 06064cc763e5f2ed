"""Where a command's masked log of decisions goes."""

import contextlib
import logging
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from rulewright._core.errors import RulewrightError


@contextlib.contextmanager
def logging_decisions(file: Path | None, *, only_warnings: bool = False) -> Iterator[None]:
    """Append every decision to `file`. Without one, write them, or only the warnings, to standard error."""
    logger = logging.getLogger("rulewright.decisions")
    with contextlib.ExitStack() as stack:
        stream = sys.stderr
        if file is not None:
            try:
                descriptor = os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            except OSError as error:
                message = f"Cannot write it: {error.strerror}."
                raise RulewrightError(message, code="file.unwritable", where=str(file)) from None
            stream = stack.enter_context(os.fdopen(descriptor, "a", encoding="utf-8", errors="backslashreplace"))
        formatter = logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
        formatter.converter = time.gmtime
        handler = logging.StreamHandler(stream)
        handler.setFormatter(formatter)
        stack.callback(logger.setLevel, logger.level)
        stack.callback(logger.removeHandler, handler)
        logger.setLevel(logging.WARNING if only_warnings and file is None else logging.INFO)
        logger.addHandler(handler)
        yield
