"""Streams alerts from the history, and straight from the bus when the history is down or behind."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NamedTuple

import structlog
from cachetools import LRUCache

from mirepoix import paging
from mirepoix.bus import Tap, topics
from mirepoix.errors import InvalidInputError, UnavailableError
from mirepoix.host import Host
from mirepoix.messages import parse
from mirepoix.runner.call import Call
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.gateway_service_pb2 import WatchRequest, WatchResponse
from mirepoix_gateway.database import Scope
from mirepoix_gateway.history import AlertHistory

log = structlog.get_logger()

POLL_S = 0.5
LATE_S = 3
"""How long a database that answers has to store an alert."""
MAX_WAITING = 5000
WAITING_S = 86_400
"""One that became a dead letter is never stored."""


class _Waiting(NamedTuple):
    alert: Alert
    since: float


class Watching:
    def __init__(self, host: Host, history: AlertHistory) -> None:
        self._host = host
        self._history = history
        self._waiting: dict[tuple[str, int], _Waiting] = {}
        self._unstored: list[Alert] = []
        self._last_cursor = 0
        self._recalled = False
        self._closing = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        """Every replica follows every alert, as a watcher may be on any of them."""
        if not self._thread:
            tap = self._host.bus.tap([topics.ALERTS], None)
            self._thread = threading.Thread(target=self._follow, args=(tap,), daemon=True)
            self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread:
            self._thread.join(2 * POLL_S)

    def stream(self, request: WatchRequest, scope: Scope, call: Call) -> Iterator[WatchResponse]:
        watcher = _Watcher(self._history, request, scope)
        read_at = None
        while True:
            call.check()
            writes, unstored = self._history.writes, self._unstored
            # The follower looks for other replicas' writes, so that each stream need not.
            followed = self._thread and self._thread.is_alive()
            try:
                if writes != read_at or not followed:
                    yield from watcher.stored(call)
                    read_at = writes
            except UnavailableError:
                if not followed:
                    raise
                if not watcher.has_begun:
                    unstored = [*self._history.heard.open_incidents(scope), *unstored]
            yield from watcher.ahead(unstored, self._last_cursor)
            self._history.wait_for_write(writes, POLL_S)

    def _follow(self, tap: Tap) -> None:
        with closing(tap):
            while not self._closing.is_set():
                try:
                    for record in tap.drain(POLL_S):
                        with suppress(InvalidInputError):
                            self._note(parse(Alert, record.value))
                except UnavailableError as error:
                    log.warning("cannot follow alerts", cause=str(error))
                    self._closing.wait(POLL_S)
                self._review()

    def _note(self, alert: Alert) -> None:
        self._history.heard.note(alert)
        self._waiting.setdefault((alert.id, alert.sequence), _Waiting(alert, time.monotonic()))
        if len(self._waiting) > MAX_WAITING:
            del self._waiting[next(iter(self._waiting))]

    def _recall(self) -> None:
        """Once, so that what opened before this replica started can be answered in an outage."""
        if not self._recalled:
            stored = (alert for _, alert in self._history.open_incidents(None))
            for alert in [*stored, *(each.alert for each in self._waiting.values())]:
                self._history.heard.note(alert)
            self._recalled = True

    def _review(self) -> None:
        now, late_s, last_cursor = time.monotonic(), LATE_S, self._last_cursor
        try:
            self._recall()
            self._last_cursor = self._history.last_cursor()
            stored = self._history.settled(self._waiting) if self._waiting else set()
        except (UnavailableError, InvalidInputError):
            stored, late_s = set(), 0
        self._waiting = {
            key: each
            for key, each in self._waiting.items()
            if key not in stored and now - each.since < WAITING_S
        }
        unstored = [each.alert for each in self._waiting.values() if now - each.since >= late_s]
        if unstored != self._unstored or last_cursor != self._last_cursor:
            self._unstored = unstored
            self._history.wake_watchers()


class _Watcher:
    """One stream's place in the history, and what it was sent ahead of that."""

    def __init__(self, history: AlertHistory, request: WatchRequest, scope: Scope) -> None:
        self._history = history
        self._scope = scope
        self._owes_mark = request.mark_start
        self._cursor: int | None = None
        if request.HasField("after_cursor"):
            self._cursor = min(request.after_cursor, paging.LAST_CURSOR)
        self._latest = LRUCache[str, int](2 * MAX_WAITING)
        """By incident, the sequence of the transition that it was sent last."""
        self._ahead = LRUCache[str, set[int]](10 * MAX_WAITING)

    @property
    def has_begun(self) -> bool:
        """Whether it has had the open incidents, or resumes from a cursor."""
        return self._cursor is not None

    def stored(self, call: Call) -> Iterator[WatchResponse]:
        if self._cursor is None:
            last = self._history.last_cursor()
            for cursor, alert in self._history.open_incidents(self._scope):
                if cursor <= last:
                    yield from self._unless_sent(cursor, alert)
            # Those that it was told of during an outage may have cleared since.
            for name in list(self._ahead):
                for alert in self._history.incident(name)[-1:]:
                    if alert.sequence > self._latest.get(name, -1):
                        self._note_ahead(alert)
                        yield WatchResponse(alert=alert, cursor=last)
            self._cursor = last
        if self._owes_mark:
            self._owes_mark = False
            yield WatchResponse(cursor=self._cursor)
        while stored := self._history.after(self._scope, self._cursor, paging.MAX_PAGE):
            for cursor, alert in stored:
                self._cursor = cursor
                yield from self._unless_sent(cursor, alert)
            call.check()

    def ahead(self, unstored: list[Alert], last_cursor: int) -> Iterator[WatchResponse]:
        cursor = last_cursor if self._cursor is None else self._cursor
        for alert in unstored:
            wanted = self._scope is None or alert.kitchen in self._scope
            if wanted and alert.sequence > self._latest.get(alert.id, -1):
                self._note_ahead(alert)
                yield WatchResponse(alert=alert, cursor=cursor, unstored=True)

    def _note_ahead(self, alert: Alert) -> None:
        self._latest[alert.id] = alert.sequence
        self._ahead.setdefault(alert.id, set()).add(alert.sequence)

    def _unless_sent(self, cursor: int, alert: Alert) -> Iterator[WatchResponse]:
        if alert.sequence in self._ahead.get(alert.id, ()):
            return
        # After an earlier transition that it had missed, the later ones must come again.
        self._ahead.pop(alert.id, None)
        self._latest[alert.id] = alert.sequence
        yield WatchResponse(alert=alert, cursor=cursor)
