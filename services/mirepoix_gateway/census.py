"""Counts kitchens and their sensors, so that a flood of new names cannot fill the memory."""

import threading
from collections.abc import Sequence

from mirepoix.errors import InvalidInputError
from mirepoix.host import Host
from mirepoix.readings.quantities import GUARDS_NOTHING
from mirepoix.v1.observation_pb2 import Reading
from mirepoix_gateway.settings import GatewaySettings

FORGET_S = 86_400
SWEEP_S = 600


class Census:
    """What it knows is never pushed out by what is new. Safe to share between threads."""

    def __init__(self, settings: GatewaySettings, host: Host) -> None:
        self._settings = settings
        self._host = host
        self._lock = threading.Lock()
        self._kitchens: dict[str, float] = {}
        self._sensors: dict[tuple[str, bool], dict[int, float]] = {}
        self._swept_time = 0.0

    def kitchen(self, name: str) -> None:
        with self._lock:
            self._count_kitchen(name, self._host.clock())

    def sensors(
        self, kitchen: str, source: str, readings: Sequence[Reading], faults: list[str]
    ) -> list[Reading]:
        """Those within the limit. The others are added to `faults`."""
        kept: list[Reading] = []
        if not readings:
            return kept
        now, limit = self._host.clock(), self._settings.max_sensors
        with self._lock:
            self._count_kitchen(kitchen, now)
            for reading in readings:
                # Counted apart, so that gauges of no interest leave room for a new pan.
                group = kitchen, reading.quantity in GUARDS_NOTHING
                known = self._sensors.setdefault(group, {})
                key = hash((source, reading.place, reading.sensor))
                if key in known or len(known) < limit:
                    known[key] = now
                    kept.append(reading)
                else:
                    faults.append(
                        f"sensor {reading.sensor[:40]!r}: the kitchen already has {limit:,} "
                        "sensors, which is gateway.max_sensors"
                    )
        return kept

    def _count_kitchen(self, name: str, now: float) -> None:
        if abs(now - self._swept_time) > SWEEP_S:
            self._sweep(now)
        limit = self._settings.max_kitchens
        new = name not in self._kitchens
        if new and len(self._kitchens) >= limit and name not in self._host.kitchens.all():
            raise InvalidInputError(
                f"there are already {limit:,} kitchens, which is gateway.max_kitchens"
            )
        self._kitchens[name] = now

    def _sweep(self, now: float) -> None:
        self._swept_time, oldest = now, now - FORGET_S
        self._kitchens = {name: time for name, time in self._kitchens.items() if time > oldest}
        self._sensors = {
            group: {key: time for key, time in known.items() if time > oldest}
            for group, known in self._sensors.items()
            if group[0] in self._kitchens
        }
