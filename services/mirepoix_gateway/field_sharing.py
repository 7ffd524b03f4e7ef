"""Lets every replica list the unmapped fields that any of them has heard."""

import threading
from contextlib import closing, suppress

import structlog
from cachetools import TTLCache

from mirepoix.bus import Outgoing, Tap, topics
from mirepoix.errors import InvalidInputError, UnavailableError
from mirepoix.host import Host
from mirepoix.messages import parse
from mirepoix.v1.status_pb2 import UnmappedField
from mirepoix_gateway.unmapped import MAX_FIELDS, Unmapped

log = structlog.get_logger()

WAIT_S = 1
RETELL_S = 120
"""So that a new replica learns them too."""
SETTLE_S = 3
"""After a change of mappings, what others tell may be from before it."""


class FieldSharing:
    def __init__(self, host: Host, unmapped: Unmapped) -> None:
        self._host = host
        self._unmapped = unmapped
        self._told = TTLCache[tuple[str, str, str], bool](MAX_FIELDS, RETELL_S, host.clock)
        self._kitchens, self._settled_time = host.kitchens.all(), 0.0
        self._closing = threading.Event()
        tap = host.bus.tap([topics.UNMAPPED_FIELDS], None)
        self._thread = threading.Thread(target=self._share, args=(tap,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2 * WAIT_S)

    def _share(self, tap: Tap) -> None:
        with closing(tap):
            while not self._closing.wait(WAIT_S):
                try:
                    self._exchange(tap)
                except UnavailableError as error:
                    log.warning("cannot share unmapped fields", cause=str(error))

    def _exchange(self, tap: Tap) -> None:
        now = self._host.clock()
        if (kitchens := self._host.kitchens.all()) is not self._kitchens:
            self._kitchens, self._settled_time = kitchens, now + SETTLE_S
            self._unmapped.clear()
            self._told.clear()
        for record in tap.drain(WAIT_S / 10):
            if record.append_time_ms / 1000 >= self._settled_time:
                with suppress(InvalidInputError):
                    self._unmapped.learn(parse(UnmappedField, record.value))
        if now >= self._settled_time:
            news = self._unmapped.take_heard(skipping=self._told)
            outputs = [Outgoing(topics.UNMAPPED_FIELDS, key[0], each) for key, each in news.items()]
            self._host.bus.publish(outputs)
            self._told.update(dict.fromkeys(news, True))
