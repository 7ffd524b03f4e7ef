"""An observation as plain values. A protobuf's fields are made anew each time they are read."""

from collections.abc import Sequence

from msgspec import Struct

from mirepoix.messages import seconds
from mirepoix.v1.observation_pb2 import Observation, Quantity, Reading
from mirepoix_guard.state import sensor_key


class Sample(Struct, frozen=True):
    key: str
    sensor: str
    place: str
    quantity: Quantity.ValueType
    value: float
    reading: Reading


class Report(Struct, frozen=True):
    source: str
    time: float
    receive_time: float
    late: bool
    samples: Sequence[Sample]
    impossible: Sequence[Sample]


def report_of(observation: Observation) -> Report:
    source, readings = observation.source, observation.readings
    return Report(
        source,
        seconds(observation.event_time),
        seconds(observation.receive_time),
        observation.late,
        _samples(source, readings.readings),
        _samples(source, readings.impossible),
    )


def _samples(source: str, readings: Sequence[Reading]) -> list[Sample]:
    samples = []
    for reading in readings[:]:
        sensor, place = reading.sensor, reading.place
        key = sensor_key(source, place, sensor)
        samples.append(Sample(key, sensor, place, reading.quantity, reading.value, reading))
    return samples
