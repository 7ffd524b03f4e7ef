"""Checks an observation, puts it in standard form, and chooses its topic."""

import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from mirepoix.bus import Outgoing, topics
from mirepoix.errors import InvalidInputError
from mirepoix.host import Host
from mirepoix.messages import LATE_S, YEAR_9000, check_size, seconds, set_time
from mirepoix.names import check_name, check_text
from mirepoix.readings import MAX_READINGS, standardise
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix.v1.observation_pb2 import Observation, Reading
from mirepoix_gateway.census import Census
from mirepoix_gateway.clocks import SourceClock
from mirepoix_gateway.mapping import Mapper
from mirepoix_gateway.recent import Recent
from mirepoix_gateway.settings import GatewaySettings
from mirepoix_gateway.unmapped import Unmapped

MAX_SOURCES = 100_000

_TOPICS = {
    "readings": topics.OBSERVATIONS_SENSOR,
    "picture": topics.OBSERVATIONS_VISION,
    "sound": topics.OBSERVATIONS_AUDIO,
    "text": topics.OBSERVATIONS_TEXT,
}


class Intake:
    def __init__(self, settings: GatewaySettings, host: Host) -> None:
        self.unmapped = Unmapped()
        self.recent = Recent()
        self._clock = host.clock
        self._kitchens = host.kitchens
        self._mapper = Mapper(host.kitchens, self.unmapped)
        self._census = Census(settings, host)
        self._source_clock = lru_cache(MAX_SOURCES)(lambda *_: SourceClock())
        self._lock = threading.Lock()

    def admit(self, sent: Observation, default_id: str, arrival_time: float) -> Iterator[Outgoing]:
        """Yield what is sound, then raise for what is not: a bad sensor must not hide a pan.

        `arrival_time` is when it reached the bus, so that a backlog keeps its spacing.
        """
        if sent.HasField("readings"):
            sent = self._mapper.within_kitchen(sent)
        return self._admit(sent, default_id, arrival_time)

    def admit_report(
        self, report: DeviceReport, default_id: str, arrival_time: float
    ) -> Iterator[Outgoing]:
        """As `admit`, for a device's fields. Those that nothing maps are listed in `unmapped`."""
        if len(report.observation.readings.readings) > MAX_READINGS:
            raise InvalidInputError(f"a device may send at most {MAX_READINGS:,} fields at once")
        if report.HasField("arrival_time"):
            arrival_time = seconds(report.arrival_time)
        faults = []
        for observation in self._mapper.route(report):
            if report.local_time:
                zone = self._kitchens.get(observation.kitchen).time_zone
                _localise(observation, zone, arrival_time)
            try:
                yield from self._admit(observation, default_id, arrival_time)
            except InvalidInputError as error:
                faults.append(f"device {observation.source[:40]!r}: {error}")
        if faults:
            raise InvalidInputError(summary(faults))

    def _admit(self, sent: Observation, default_id: str, arrival_time: float) -> Iterator[Outgoing]:
        check_size(sent.ByteSize())
        kitchen, source, name = sent.kitchen, sent.source, sent.id
        check_name("kitchen", kitchen, required=True)
        check_name("source", source)
        check_name("id", name)
        content = sent.WhichOneof("content")
        if content is None:
            raise InvalidInputError("the observation needs readings, a picture, a sound or text")
        admitted = Observation(id=name or default_id, kitchen=kitchen, source=source)
        faults: list[str] = []
        readings: list[Reading] = []
        if content == "readings":
            impossible: list[Reading] = []
            readings, faults = standardise(sent.readings.readings[:], impossible)
            readings = self._census.sensors(kitchen, source, readings, faults)
            if impossible := impossible and self._census.sensors(
                kitchen, source, impossible, faults
            ):
                admitted.readings.impossible.extend(impossible)
            if not readings and not impossible:
                raise InvalidInputError(summary(faults))
            self._mapper.list_unclear(sent, readings)
            admitted.readings.readings.extend(readings)
        elif content == "text":
            check_text(sent.text)
            admitted.text = sent.text
        elif data := getattr(sent, content).data:
            getattr(admitted, content).data = data
        else:
            raise InvalidInputError(f"the {content} is empty")
        if content != "readings":
            self._census.kitchen(kitchen)
        self._settle_time(sent, admitted, arrival_time, (kitchen, source, content))
        if readings:
            self.recent.add(admitted, readings)
        yield Outgoing(_TOPICS[content], kitchen, admitted)
        if faults:
            rest = " (the other readings were accepted)" if readings else ""
            raise InvalidInputError(summary(faults) + rest)

    def _settle_time(
        self,
        sent: Observation,
        admitted: Observation,
        arrival_time: float,
        sender: tuple[str, str, str],
    ) -> None:
        now, event_time = self._clock(), arrival_time
        if sent.HasField("source_time"):
            source_time = seconds(sent.source_time)
            if not 0 <= source_time < YEAR_9000:
                raise InvalidInputError(
                    f"source_time of {source_time:.0f} s is no date; is it in milliseconds?"
                )
            message = hash(sent.SerializeToString()) if sent.id else 0
            with self._lock:
                clock = self._source_clock(*sender)
                event_time = clock.event_time(source_time, arrival_time, message)
            set_time(admitted.source_time, source_time)
        set_time(admitted.receive_time, now)
        set_time(admitted.event_time, event_time)
        admitted.late = now - event_time > LATE_S


def _localise(observation: Observation, time_zone: str, arrival_time: float) -> None:
    """With no zone, the time of arrival is the better guess."""
    wall_s = seconds(observation.source_time)
    observation.ClearField("source_time")
    if time_zone and 0 < wall_s < YEAR_9000:
        local = datetime.fromtimestamp(wall_s, UTC).replace(tzinfo=ZoneInfo(time_zone))
        # When the clocks go back, an hour's times come twice.
        times = (local.replace(fold=fold).timestamp() for fold in (0, 1))
        nearest = min(times, key=lambda time: abs(time - arrival_time))
        set_time(observation.source_time, nearest)


def summary(faults: list[str], shown: int = 3) -> str:
    """Short enough for a gRPC status, whose limit is 8 KiB."""
    more = f"; and {len(faults) - shown} more" if len(faults) > shown else ""
    return "; ".join(fault[:400] for fault in faults[:shown]) + more
