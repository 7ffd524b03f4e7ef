"""Makes the heat map of a food that was seen once, for its alert and every recipe it withholds."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from cachetools import TTLCache

from mirepoix.errors import PreconditionError
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix_explain.sentences import sentence_for
from mirepoix_explain.workshop import Workshop

MAX_KEPT = 128
KEPT_S = 6 * 3600
"""A food can withhold recipes long after its frame has expired."""

Frame = tuple[str, str, float]


class _Made(NamedTuple):
    frame: Frame
    result: Future[Explanation]


class HeatMaps:
    """The latest of each kitchen and food, in memory. Use it from one thread."""

    def __init__(self, workshop: Workshop, clock: Callable[[], float]) -> None:
        self._workshop = workshop
        self._made: TTLCache[tuple[str, str], _Made] = TTLCache(MAX_KEPT, KEPT_S, clock)

    def of(self, request: ExplainRequest, summary: Explanation) -> Future[Explanation]:
        """If the frame has expired, it may be an earlier frame's."""
        key, frame = (summary.kitchen, summary.output), _frame(summary)
        made = self._made.get(key)
        usable = made and not _failed(made.result)
        if made and usable and (made.frame == frame or not request.observations):
            return made.result
        if not request.observations:
            expired: Future[Explanation] = Future()
            expired.set_exception(PreconditionError("the frame has expired"))
            return expired
        result = self._workshop.for_sighting(request, summary)
        self._made[key] = _Made(frame, result)
        return result

    def forget(self, kitchen: str) -> None:
        for key in [each for each in self._made if each[0] == kitchen]:
            self._made.pop(key, None)

    def expire(self) -> None:
        self._made.expire()


def with_attribution(subject: Explanation, source: Explanation) -> Explanation:
    """What `subject` is about, with the data of `source` and no picture."""
    explanation = Explanation(
        kitchen=subject.kitchen,
        alert_id=subject.alert_id,
        alert_sequence=subject.alert_sequence,
        create_time=subject.create_time,
        event_time=subject.event_time if subject.HasField("event_time") else None,
        recommendation_id=subject.recommendation_id,
        recipe=subject.recipe if subject.HasField("recipe") else None,
        output=source.output,
        model=source.model,
        value=source.value,
        baseline_value=source.baseline_value,
        modalities=source.modalities,
        missing=source.missing,
    )
    if subject.modalities and _frame(subject) != _frame(source):
        explanation.missing.append("The frame has expired, so this is of an earlier sighting.")
    explanation.sentence = sentence_for(explanation)
    return explanation


def _frame(explanation: Explanation) -> Frame:
    share = explanation.modalities[0]
    return share.source, share.observation_id, share.offset_s


def _failed(result: Future[Explanation]) -> bool:
    return result.cancelled() or (result.done() and result.exception() is not None)
