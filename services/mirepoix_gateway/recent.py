"""Each sensor's last half hour, in memory, so that a page's charts are full when it opens."""

import threading
from array import array
from bisect import bisect_left
from collections.abc import Iterable

from mirepoix.messages import seconds
from mirepoix.v1.observation_pb2 import Observation, Quantity, Reading
from mirepoix.v1.status_pb2 import Chart

KEPT_S = 1800
STEP_S = 10
MAX_SENSORS = 20_000
"""About 70 MB when all are full. Others are charted only from when someone looks."""
SWEEP_S = 600

Key = tuple[str, str, str]


def charted_time(observation: Observation) -> float:
    """Never the future, as a reading dated ahead would pass for the latest until then."""
    return min(seconds(observation.event_time), seconds(observation.receive_time))


class Trace:
    """One sensor's highest reading of each step of time, so that no peak is thinned away."""

    __slots__ = "quantity", "times", "unit", "values"

    def __init__(self, reading: Reading) -> None:
        self.quantity: Quantity.ValueType = reading.quantity
        self.unit = reading.unit
        self.times, self.values = array("d"), array("d")

    def add(self, time: float, value: float, step_s: float) -> None:
        """The last point is always the latest reading."""
        times, values = self.times, self.values
        if times and time < times[-1]:
            return
        if len(times) > 1 and times[-1] // step_s == times[-2] // step_s:
            lower = -1 if values[-1] < values[-2] else -2
            del times[lower], values[lower]
        times.append(time)
        values.append(value)

    def drop_before(self, time: float) -> None:
        if self.times[0] < time:
            count = bisect_left(self.times, time)
            del self.times[:count], self.values[:count]

    def chart(self, key: Key) -> Chart:
        source, sensor, place = key
        named = Chart(source=source, sensor=sensor, place=place, quantity=self.quantity)
        named.MergeFrom(Chart(unit=self.unit, times_s=self.times, values=self.values))
        return named


class Recent:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kitchens: dict[str, dict[Key, Trace]] = {}
        self._count = 0
        self._swept_time = 0.0

    def add(self, observation: Observation, readings: Iterable[Reading]) -> None:
        """`readings` are the observation's own, in standard form."""
        time, source = charted_time(observation), observation.source
        with self._lock:
            if time - self._swept_time > SWEEP_S:
                self._sweep(time)
            traces = self._kitchens.setdefault(observation.kitchen, {})
            for reading in readings:
                key = source, reading.sensor, reading.place
                trace = traces.get(key)
                if trace is None and self._count >= MAX_SENSORS:
                    continue
                if trace is None or trace.quantity != reading.quantity:
                    self._count += trace is None
                    trace = traces[key] = Trace(reading)
                trace.add(time, reading.value, STEP_S)
                trace.drop_before(trace.times[-1] - KEPT_S)

    def charts(self, kitchen: str) -> list[Chart]:
        with self._lock:
            return [trace.chart(key) for key, trace in self._kitchens.get(kitchen, {}).items()]

    def forget(self, kitchen: str) -> None:
        with self._lock:
            self._count -= len(self._kitchens.pop(kitchen, {}))

    def _sweep(self, now: float) -> None:
        self._swept_time = now
        live = (
            (kitchen, {key: each for key, each in traces.items() if each.times[-1] > now - KEPT_S})
            for kitchen, traces in self._kitchens.items()
        )
        self._kitchens = {kitchen: traces for kitchen, traces in live if traces}
        self._count = sum(map(len, self._kitchens.values()))
