"""Loggers whose lines are masked, tracebacks included."""

import logging

from rulewright._core.masking import masked_text


def get_logger(name: str) -> logging.Logger:
    logger = logging.getLogger(name)
    logger.addFilter(_mask)
    return logger


def _mask(record: logging.LogRecord) -> bool:
    record.msg = masked_text(record.getMessage())
    record.args = None
    if record.exc_info:
        record.exc_text = masked_text(logging.Formatter().formatException(record.exc_info))
        record.exc_info = None  # Or a handler could format it afresh.
    return True
