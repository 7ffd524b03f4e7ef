"""Our own `Observation`, which may also carry a picture, a sound or text."""

from collections.abc import Iterator

from mirepoix.errors import InvalidInputError
from mirepoix.payloads import Payload
from mirepoix.payloads.format import Faults, Format
from mirepoix.readings import MAX_READINGS
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.wire import parse_within_limits


class Protobuf(Format):
    def read(self, payload: Payload, faults: Faults) -> Iterator[DeviceReport]:
        if not payload.data:
            return
        observation = parse_within_limits(Observation, payload.data)
        if observation.WhichOneof("content") is None:
            raise InvalidInputError("the observation needs readings, a picture, a sound or text")
        if (count := len(observation.readings.readings)) > MAX_READINGS:
            raise InvalidInputError(f"it has {count:,} readings; the limit is {MAX_READINGS:,}")
        yield DeviceReport(observation=observation)
