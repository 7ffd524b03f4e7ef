"""Each sensor's recent readings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mirepoix.messages import timestamp
from mirepoix.readings import MAX_READINGS
from mirepoix.senses.traces import MOMENTS_S
from mirepoix.v1.embedding_pb2 import SensorTrace
from mirepoix.v1.observation_pb2 import Quantity, Reading
from mirepoix.vectors import pack

MAX_SAMPLES = 240


@dataclass(frozen=True)
class Series:
    """One sensor's readings, oldest first, in its quantity's standard unit."""

    source: str
    sensor: str
    place: str
    quantity: Quantity.ValueType
    times: tuple[float, ...] = ()
    values: tuple[float, ...] = ()

    @cached_property
    def trace(self) -> SensorTrace:
        values = np.interp(self.times[-1] + MOMENTS_S, self.times, self.values)
        return SensorTrace(
            source=self.source,
            sensor=self.sensor,
            place=self.place,
            quantity=self.quantity,
            end_time=timestamp(self.times[-1]),
            values=pack(values.astype(np.float32)),
        )


class Window:
    """A kitchen's sensors over the last `length_s`."""

    def __init__(self, length_s: float) -> None:
        self._length_s = length_s
        self._series: dict[Series, Series] = {}

    def add(self, source: str, time: float, readings: Iterable[Reading]) -> list[Series]:
        """Take readings in, and return every sensor that is still in the window."""
        for reading in readings:
            key = Series(source, reading.sensor, reading.place, reading.quantity)
            known = self._series.pop(key, key)
            samples = dict(zip(known.times, known.values, strict=True)) | {time: reading.value}
            recent = sorted(each for each in samples.items() if self._holds(each[0], time))
            times, values = zip(*recent[-MAX_SAMPLES:], strict=True)
            self._series[key] = replace(key, times=times, values=values)
        live = [each for each in self._series.items() if self._holds(each[1].times[-1], time)]
        self._series = dict(live[-MAX_READINGS:])
        return list(self._series.values())

    def _holds(self, sample_time: float, time: float) -> bool:
        return abs(time - sample_time) <= self._length_s
