"""How long each kitchen has been watched with no sign of anyone."""

from typing import NamedTuple

from cachetools import LRUCache

from mirepoix.messages import seconds
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.embedding_pb2 import MODALITY_VISION
from mirepoix.v1.observation_pb2 import QUANTITY_OCCUPANCY
from mirepoix.vectors import unpack

MAX_KITCHENS = 50_000
MAX_GAP_S = 60
"""Someone could have come and gone in a longer one, so the count starts again."""
SOMEONE = 0.5
"""Under the guard's own threshold: in doubt, we do not say that nobody was there."""


class _Watch(NamedTuple):
    since: float
    last: float


class Presence:
    def __init__(self) -> None:
        self._watches: LRUCache[str, _Watch] = LRUCache(MAX_KITCHENS)

    def add(self, detection: Detection) -> None:
        context = detection.context
        inputs = {at: each.embedding for at, each in enumerate(context.inputs)}
        live = {at: each for at, each in inputs.items() if not each.late}
        people = [
            (live[each.input_index].modality, each.person)
            for each in detection.findings
            if each.HasField("person") and each.input_index in live
        ]
        occupied = [
            unpack(trace.values)[-1:].any()
            for each in live.values()
            for trace in each.traces
            if trace.quantity == QUANTITY_OCCUPANCY
        ]
        someone = any(occupied) or any(score >= SOMEONE for _, score in people)
        # A microphone can tell that someone is there, but not that nobody is.
        if someone or occupied or any(modality == MODALITY_VISION for modality, _ in people):
            time, watch = seconds(context.event_time), self._watches.get(context.kitchen)
            if watch is None or someone or abs(time - watch.last) > MAX_GAP_S:
                watch = _Watch(time, time)
            self._watches[context.kitchen] = _Watch(watch.since, max(time, watch.last))

    def forget(self, kitchen: str) -> None:
        self._watches.pop(kitchen, None)

    def unseen_s(self, kitchen: str, time: float) -> float | None:
        watch = self._watches.get(kitchen)
        if watch is None or abs(time - watch.last) > MAX_GAP_S:
            return None
        return max(0, min(time, watch.last) - watch.since)
