"""Explains each alert on the bus: at once by modality, and later in detail."""

from collections.abc import Iterable
from concurrent.futures import Future
from copy import copy

from google.protobuf.message import Message

from mirepoix.alerts import RAISING
from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.host import Host
from mirepoix.messages import MIB, timestamp
from mirepoix.runner.service import Handler
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix_explain.memory import REMEMBERED, Memory
from mirepoix_explain.pictures import draw
from mirepoix_explain.settings import METHODS, ExplainSettings
from mirepoix_explain.summary import can_be_detailed, summarise
from mirepoix_explain.workshop import Workshop

PICTURES_PER_S, PICTURE_BURST = 2, 20
"""Quick ones are drawn in the alerts' own process, so a storm gets only these."""


class ExplainingAlerts(Handler[Message]):
    # One group, so that a kitchen's media reaches the replica that gets its alerts. It sheds, so
    # the guard never waits for it.
    subscription = Subscription((*REMEMBERED, topics.ALERTS), sheds=True)
    batch_size = 32

    def __init__(self, settings: ExplainSettings, host: Host, workshop: Workshop) -> None:
        self._settings = settings
        self._host = host
        self._workshop = workshop
        self._memory = Memory(settings.media_mib * MIB if settings.detail else 0, host.clock)
        self._new: list[tuple[ExplainRequest, Explanation, Explanation]] = []
        self._pending: dict[Future[Explanation], Explanation] = {}
        """With what to say if it fails."""
        self._next_picture = -float("inf")

    def handle(self, message: Message, record: Record) -> Iterable[Outgoing]:
        if not isinstance(message, Alert):
            self._memory.add(message)
        elif message.transition in RAISING:
            yield _outgoing(self._explain(message))

    def flush(self) -> Iterable[Outgoing]:
        # Only now, as Kafka may put an alert before its frame in one batch.
        while self._new:
            request, summary, fallback = self._new.pop(0)
            self._memory.attach_media(request)
            self._pending[self._workshop.for_alert(request, summary)] = fallback
        for result in [each for each in self._pending if each.done()]:
            explanation = self._pending.pop(result)
            if error := result.exception():
                explanation.missing.append(f"No breakdowns: {error}.")
            else:
                explanation = result.result()
            explanation.create_time.CopyFrom(timestamp(self._host.clock()))
            yield _outgoing(explanation)

    def tick(self, now: float) -> Iterable[Outgoing]:
        self._memory.media.expire()
        return self.flush()

    def _explain(self, alert: Alert) -> Explanation:
        request = self._memory.request_for(alert)
        request.method = METHODS[self._settings.method]
        request.hide_media = not self._settings.show_media
        summary = summarise(request, self._host)
        first = copy(summary)
        if self._may_draw():
            first.picture = draw(first)
        else:
            first.missing.append("No picture: too many alerts came at once.")
        if self._settings.detail and can_be_detailed(summary):
            self._new.append((request, summary, copy(first)))
            first.provisional = True
        return first

    def _may_draw(self) -> bool:
        now = self._host.clock()
        due = max(self._next_picture, now - PICTURE_BURST / PICTURES_PER_S)
        if due < now:
            self._next_picture = due + 1 / PICTURES_PER_S
        return due < now


def _outgoing(explanation: Explanation) -> Outgoing:
    return Outgoing(topics.EXPLANATIONS, explanation.kitchen, explanation)
