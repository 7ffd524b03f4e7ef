"""Each sensor's recent readings."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from mirepoix.readings import MAX_READINGS
from mirepoix.v1.observation_pb2 import Quantity, Reading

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
