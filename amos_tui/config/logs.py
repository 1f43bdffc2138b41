"""A rotating log of what AMOS did, without keys or content."""

import logging
import os
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from amos_tui.schema.errors import ConfigError

LEVELS = {"debug": 10, "info": 20, "warning": 30, "warn": 30, "error": 40, "silent": 100}


class _Formatter(logging.Formatter):
    def formatException(self, info: Any) -> str:
        """Format an exception's traceback and type, but not its message, which may quote content."""
        return "".join([*traceback.format_tb(info[2]), info[0].__name__])


def start_logging(path: Path) -> None:
    level = os.environ.get("AMOS_LOG_LEVEL", "info").lower()
    if level not in LEVELS:
        raise ConfigError(f"AMOS_LOG_LEVEL must be one of: {', '.join(LEVELS)}.")
    handler = RotatingFileHandler(path, maxBytes=1_000_000, backupCount=3, encoding="utf-8", delay=True)
    handler.setFormatter(_Formatter("%(asctime)s %(process)d %(levelname)s %(name)s %(message)s"))
    logging.raiseExceptions = False  # a full disk must not print over the screen
    logger = logging.getLogger("amos_tui")  # never the root: libraries log request bodies
    for old in logger.handlers:
        old.close()
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(LEVELS[level])
