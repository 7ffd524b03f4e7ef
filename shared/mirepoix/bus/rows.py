"""The rows of a table, as either bus holds them in memory."""

import threading
from collections.abc import Mapping
from typing import Any

import structlog

from mirepoix.bus.topics import Topic
from mirepoix.errors import InvalidInputError

log = structlog.get_logger()


class Rows:
    def __init__(self, topic: Topic) -> None:
        self._topic = topic
        self._lock = threading.Lock()
        self._latest: dict[str, Any] = {}
        self._snapshot: Mapping[str, Any] | None = None

    def rows(self) -> Mapping[str, Any]:
        if (snapshot := self._snapshot) is not None:
            return snapshot
        with self._lock:
            if self._snapshot is None:
                self._snapshot = dict(self._latest)
            return self._snapshot

    def sync(self) -> None:
        """Nothing to wait for, where publishing itself calls `put`."""

    def put(self, key: str, value: bytes) -> None:
        with self._lock:
            self._snapshot = None
            try:
                if value:
                    self._latest[key] = self._topic.decode(value)
                else:
                    self._latest.pop(key, None)
            except InvalidInputError:
                log.error("skipping a damaged row", topic=self._topic.name, key=key)
