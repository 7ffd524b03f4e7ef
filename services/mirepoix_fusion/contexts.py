"""Builds contexts. Fusion never waits for a modality: it uses what it has."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mirepoix.messages import seconds, timestamp
from mirepoix.v1.context_pb2 import Context, ContextInput
from mirepoix.v1.embedding_pb2 import MODALITY_SENSOR, NOVELTY_FRESH, Embedding

MAX_INPUTS = 64
SENSOR_AGE_S = 120
"""Readings stay longer than media, as many sensors report only once a minute."""

Slot = tuple[int, str, str, bool]


def slot(embedding: Embedding) -> Slot:
    """Embeddings in one slot replace each other."""
    return embedding.modality, embedding.source, embedding.encoder.name, embedding.late


def context_of(embeddings: Iterable[Embedding]) -> Context:
    """A context as of the newest of `embeddings`, with the latest of each slot."""
    ordered = sorted(embeddings, key=lambda each: seconds(each.event_time))
    time = seconds(ordered[-1].event_time)
    return Context(
        kitchen=ordered[-1].kitchen,
        event_time=timestamp(time),
        inputs=[
            ContextInput(embedding=each, age_s=time - seconds(each.event_time))
            for each in {slot(each): each for each in ordered}.values()
        ],
    )


@dataclass
class KitchenView:
    """One kitchen's latest embeddings, and which of them no context has carried yet."""

    interval_s: float
    max_age_s: float
    last_arrival: float = 0
    _latest: dict[Slot, Embedding] = field(default_factory=dict)
    _unsent: set[Slot] = field(default_factory=set)
    _last_sent: float = float("-inf")

    def add(self, embedding: Embedding, now: float) -> list[Context]:
        key = slot(embedding)
        # The rate limit must not swallow a flame, an alarm or a shout.
        replaced = self._latest[key] if key in self._unsent else None
        precious = replaced and replaced.novelty == NOVELTY_FRESH
        must_send = (precious and key[0] != MODALITY_SENSOR) or len(self._unsent) >= MAX_INPUTS
        contexts = self._send(now) if must_send else []
        self._latest.pop(key, None)
        self._latest[key] = embedding
        self._unsent.add(key)
        self.last_arrival = now
        return contexts

    def due(self, now: float) -> list[Context]:
        waited = abs(now - self._last_sent) >= self.interval_s
        return self._send(now) if self._unsent and waited else []

    def _send(self, now: float) -> list[Context]:
        times = [seconds(self._latest[key].event_time) for key in self._unsent]
        recent = [
            (key, each)
            for key, each in self._latest.items()
            if key in self._unsent
            or abs(max(times) - seconds(each.event_time))
            <= (SENSOR_AGE_S if key[0] == MODALITY_SENSOR else self.max_age_s)
        ]
        self._latest = dict(recent[-MAX_INPUTS:])
        self._unsent.clear()
        self._last_sent = now
        return [context_of(self._latest.values())]
