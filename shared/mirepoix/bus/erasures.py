"""When each kitchen's data was last erased, so that nothing in flight brings it back."""

from google.protobuf.timestamp_pb2 import Timestamp

from mirepoix.bus import Bus, topics
from mirepoix.messages import seconds


def erase_time(bus: Bus, kitchen: str) -> float | None:
    erasure = bus.table(topics.ERASURES).rows().get(kitchen)
    return None if erasure is None else seconds(erasure.erase_time)


def is_erased(bus: Bus, kitchen: str, time: Timestamp) -> bool:
    """Whether what happened then has been erased since."""
    erased = erase_time(bus, kitchen)
    return erased is not None and seconds(time) <= erased
