"""Our own `Observation`, which may also carry a picture, a sound or text."""

from collections.abc import Iterator
from typing import Any

from google.protobuf import descriptor_pb2, message_factory

from mirepoix.errors import InvalidInputError
from mirepoix.messages import check_size, parse
from mirepoix.payloads import Payload
from mirepoix.payloads.format import MAX_BYTES, Faults, Format
from mirepoix.readings import MAX_READINGS
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix.v1.observation_pb2 import Observation


def _media_only() -> Any:
    """An Observation that leaves all but its picture and sound undecoded."""
    file = descriptor_pb2.FileDescriptorProto(name="media_only.proto", package="mirepoix.v1")
    fields = file.message_type.add(name="Observation").field
    for name in ("picture", "sound"):
        number = Observation.DESCRIPTOR.fields_by_name[name].number
        fields.add(name=name, number=number, type=descriptor_pb2.FieldDescriptorProto.TYPE_BYTES)
    return message_factory.GetMessages([file])["mirepoix.v1.Observation"]


_MediaOnly = _media_only()


def parse_observation(data: bytes) -> Observation:
    """Only media may be large: 16 MiB of empty readings would take 650 MiB once decoded."""
    check_size(len(data))
    if len(data) > MAX_BYTES:
        media = parse(_MediaOnly, data)
        if len(data) - len(media.picture) - len(media.sound) > MAX_BYTES:
            raise InvalidInputError("apart from a picture or a sound, the limit is 1 MiB")
    return parse(Observation, data)


class Protobuf(Format):
    def read(self, payload: Payload, faults: Faults) -> Iterator[DeviceReport]:
        if not payload.data:
            return
        observation = parse_observation(payload.data)
        if observation.WhichOneof("content") is None:
            raise InvalidInputError("the observation needs readings, a picture, a sound or text")
        if (count := len(observation.readings.readings)) > MAX_READINGS:
            raise InvalidInputError(f"it has {count:,} readings; the limit is {MAX_READINGS:,}")
        yield DeviceReport(observation=observation)
