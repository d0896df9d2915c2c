"""Passes the runtime's messages to the logger "tenon"."""

import atexit
import logging

from tenon import _native

_LEVELS = (logging.DEBUG, logging.INFO, logging.WARNING, logging.ERROR)

logger = logging.getLogger("tenon")


def emit(level: int, message: str) -> None:
    logger.log(_LEVELS[max(0, min(level, len(_LEVELS) - 1))], "%s", message)


def start() -> None:
    _native.forward_logs(True)
    atexit.register(_native.forward_logs, False)
