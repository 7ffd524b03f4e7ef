"""Recent pictures, sounds and texts, found again from their embeddings."""

from collections.abc import Callable, Iterable

from cachetools import TTLCache

from mirepoix.bus.topics import TEN_MINUTES
from mirepoix.v1.embedding_pb2 import MODALITY_AUDIO, MODALITY_TEXT, MODALITY_VISION, Embedding
from mirepoix.v1.observation_pb2 import Observation

_CONTENT = {MODALITY_VISION: "picture", MODALITY_AUDIO: "sound", MODALITY_TEXT: "text"}
_OVERHEAD_BYTES = 1024
"""What an entry costs besides its bytes, so that tiny ones are bounded too."""

Key = tuple[str | None, str]


def key_of(observation: Observation) -> Key:
    return observation.WhichOneof("content"), observation.id


def key_wanted_by(embedding: Embedding) -> Key:
    return _CONTENT.get(embedding.modality), embedding.observation_id


class RecentMedia:
    """In memory only. Past `max_bytes`, the oldest goes. Use it from one thread."""

    def __init__(self, max_bytes: int, clock: Callable[[], float]) -> None:
        self._held: TTLCache[tuple[str, Key], bytes] = TTLCache(
            max_bytes, TEN_MINUTES, clock, _size
        )

    def add(self, observation: Observation) -> None:
        data = observation.SerializeToString()
        if _size(data) <= self._held.maxsize:
            self._held[observation.kitchen, key_of(observation)] = data

    def behind(self, kitchen: str, embeddings: Iterable[Embedding]) -> list[Observation]:
        found = (self._held.get((kitchen, key_wanted_by(each))) for each in embeddings)
        return [Observation.FromString(data) for data in found if data]

    def forget(self, kitchen: str) -> None:
        for key in [each for each in self._held if each[0] == kitchen]:
            self._held.pop(key, None)

    def expire(self) -> None:
        self._held.expire()


def _size(data: bytes) -> int:
    return len(data) + _OVERHEAD_BYTES
