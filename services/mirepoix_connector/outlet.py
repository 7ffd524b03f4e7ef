"""Carries reports to the bus in batches, in order, and through an outage."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import structlog

from mirepoix.bus import Outgoing, topics
from mirepoix.errors import UnavailableError
from mirepoix.host import Host
from mirepoix.messages import MIB, timestamp
from mirepoix.runner.retry import persist
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix_connector.source import join

log = structlog.get_logger()

MAX_PARCELS, MAX_BYTES = 10_000, 32 * MIB
BATCH = 256
PROMPT_S = 5
"""The gateway dates a report by its arrival, which is near enough for this long."""


class _Parcel(NamedTuple):
    reports: Sequence[DeviceReport]
    receive_time: float
    size_bytes: int
    done: Callable[[], object]


class Outlet:
    """Its own thread waits for the bus, so that a source's thread can keep its link alive."""

    def __init__(self, host: Host, stopping: threading.Event) -> None:
        self._bus, self._clock = host.bus, host.clock
        self._stopping = stopping
        self._parcels: deque[_Parcel] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="outlet", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def put(
        self, reports: Sequence[DeviceReport], done: Callable[[], object] = lambda: None
    ) -> None:
        """Waits while it is full. `done` is called once the bus holds them."""
        parcel = _Parcel(reports, self._clock(), sum(each.ByteSize() for each in reports), done)
        with self._changed:
            self._changed.wait_for(lambda: self._has_room() or self._stopping.is_set())
            self._parcels.append(parcel)
            self._bytes += parcel.size_bytes
            self._changed.notify_all()

    def close(self, deadline: float) -> None:
        with self._changed:
            self._changed.notify_all()
        join(self._thread, deadline)

    def _has_room(self) -> bool:
        return len(self._parcels) < MAX_PARCELS and self._bytes < MAX_BYTES

    def _take(self) -> list[_Parcel]:
        with self._changed:
            self._changed.wait_for(lambda: self._parcels or self._stopping.is_set())
            batch = [self._parcels.popleft() for _ in range(min(BATCH, len(self._parcels)))]
            self._bytes -= sum(parcel.size_bytes for parcel in batch)
            self._changed.notify_all()
            return batch

    def _run(self) -> None:
        while batch := self._take():
            try:
                persist(partial(self._publish, batch), self._stopping)
            except UnavailableError:
                return  # We are stopping. What was not acknowledged comes again.
            except Exception:
                # Trying again would fail again, and hold up every later reading.
                log.exception("the bus refused a report")
            for parcel in batch:
                parcel.done()

    def _publish(self, batch: Sequence[_Parcel]) -> None:
        now, outputs = self._clock(), []
        for reports, receive_time, _, _ in batch:
            for report in reports:
                if now - receive_time > PROMPT_S and not report.HasField("arrival_time"):
                    report.arrival_time.CopyFrom(timestamp(receive_time))
                outputs.append(_addressed(report))
        if outputs:
            self._bus.publish(outputs)


def _addressed(report: DeviceReport) -> Outgoing:
    observation = report.observation
    if observation.HasField("readings"):
        return Outgoing(topics.INGEST_DEVICES, observation.source, report)
    # What was seen, heard or said is kept for ten minutes, not the day that reports are.
    return Outgoing(topics.INGEST_MEDIA, observation.kitchen, observation)
