"""One log format, on standard error, for our code and our libraries."""

import logging
import sys

import structlog
from structlog.typing import Processor

from mirepoix.settings import LogSettings

KAFKA_REPEAT_S = 30


class _SparingKafka(logging.Filter):
    """Through an outage, each of kafka-python's clients says the same ten times a second."""

    def __init__(self) -> None:
        self._said: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("kafka."):
            return True
        line = record.name, record.lineno
        if abs(record.created - self._said.get(line, 0)) < KAFKA_REPEAT_S:
            return False
        self._said[line] = record.created
        return True


def configure_logging(settings: LogSettings) -> None:
    stamps: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        # As plain text: a rich traceback would show local variables, and so people's words.
        structlog.processors.format_exc_info,
    ]
    terminal = sys.stderr.isatty()
    as_json = settings.format == "json" or (settings.format == "auto" and not terminal)
    renderer: Processor = (
        structlog.processors.JSONRenderer(ensure_ascii=False)
        if as_json
        else structlog.dev.ConsoleRenderer(
            colors=terminal, exception_formatter=structlog.dev.plain_traceback
        )
    )
    structlog.configure(
        processors=[*stamps, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(settings.level),
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
    libraries = logging.StreamHandler()
    if settings.level != "debug":
        libraries.addFilter(_SparingKafka())
    libraries.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=stamps)
    )
    level = logging.INFO if settings.level == "debug" else logging.WARNING
    logging.basicConfig(handlers=[libraries], level=level, force=True)
