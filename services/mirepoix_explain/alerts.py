"""Explains alerts, and recipes withheld for what was seen: at once by modality, later in detail."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from copy import copy
from dataclasses import dataclass

from google.protobuf.message import Message

from mirepoix.alerts import RAISING
from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.bus.erasures import is_erased
from mirepoix.host import Host
from mirepoix.messages import MIB, timestamp
from mirepoix.runner.service import Handler
from mirepoix.v1.alert_pb2 import JUDGEMENT_FOOD_SEEN, Alert
from mirepoix.v1.audit_pb2 import Erasure
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.recommendation_pb2 import Recommendation, WithheldRecipe
from mirepoix_explain.heat_maps import HeatMaps, with_attribution
from mirepoix_explain.memory import REMEMBERED, Memory
from mirepoix_explain.pictures import draw
from mirepoix_explain.recipes import explain_recipe
from mirepoix_explain.recommendations import MAX_RECIPES, is_wanted, was_seen
from mirepoix_explain.settings import METHODS, ExplainSettings
from mirepoix_explain.summary import can_be_detailed, summarise
from mirepoix_explain.workshop import Workshop

PICTURES_PER_S, PICTURE_BURST = 2, 20
"""Quick ones are drawn in the alerts' own process, so a storm gets only these."""
MAX_WAITING = 64
"""Past this many, a recommendation's recipes do not wait for a heat map."""
COPIES_BYTES = MIB
"""For one heat map's picture, in the explanations of one recommendation."""


@dataclass
class _Wanted:
    """A breakdown, and the quick explanations that it will replace."""

    request: ExplainRequest
    summary: Explanation
    quick: list[Explanation]
    of_food: bool


class ExplainingAlerts(Handler[Message]):
    # One group, so that a kitchen's media reaches the replica that gets its alerts. It sheds, so
    # the guard never waits for it.
    subscription = Subscription((*REMEMBERED, topics.ALERTS, topics.RECOMMENDATIONS), sheds=True)
    batch_size = 32

    def __init__(self, settings: ExplainSettings, host: Host, workshop: Workshop) -> None:
        self._settings = settings
        self._host = host
        self._workshop = workshop
        self._memory = Memory(settings.media_mib * MIB if settings.detail else 0, host.clock)
        self._heat_maps = HeatMaps(workshop, host.clock)
        self._new: list[_Wanted] = []
        self._pending: list[tuple[Future[Explanation], _Wanted]] = []
        self._erasures: Mapping[str, Erasure] = {}
        self._next_picture = -float("inf")

    def handle(self, message: Message, record: Record) -> Iterable[Outgoing]:
        self._forget_erased()
        if isinstance(message, Alert):
            if message.transition in RAISING and not self._is_erased(message):
                yield _outgoing(self._explain(message))
        elif isinstance(message, Recommendation):
            if is_wanted(message, self._host):
                yield from map(_outgoing, self._explain_sightings(message))
        elif not (isinstance(message, Observation) and self._is_erased(message)):
            self._memory.add(message)

    def flush(self) -> Iterable[Outgoing]:
        self._forget_erased()
        # Only now, as Kafka may put an alert before its frame in one batch.
        while self._new:
            wanted = self._new.pop(0)
            self._memory.attach_media(wanted.request, wanted.summary.kitchen)
            ask = self._heat_maps.of if wanted.of_food else self._workshop.for_alert
            self._pending.append((ask(wanted.request, wanted.summary), wanted))
        done = {result for result, _ in self._pending if result.done()}
        finished = [each for each in self._pending if each[0] in done]
        self._pending = [each for each in self._pending if each[0] not in done]
        for result, wanted in finished:
            for explanation in _finished(result, wanted):
                explanation.create_time.CopyFrom(timestamp(self._host.clock()))
                yield _outgoing(explanation)

    def tick(self, now: float) -> Iterable[Outgoing]:
        self._memory.media.expire()
        self._heat_maps.expire()
        return self.flush()

    def _explain(self, alert: Alert) -> Explanation:
        request = self._memory.request_for(alert)
        summary = self._summarise(request)
        first = copy(summary)
        if self._may_draw():
            first.picture = draw(first)
        else:
            first.missing.append("No picture: too many alerts came at once.")
        if self._settings.detail and can_be_detailed(summary):
            of_food = alert.judgement == JUDGEMENT_FOOD_SEEN
            self._new.append(_Wanted(request, summary, [copy(first)], of_food))
            first.provisional = True
        return first

    def _explain_sightings(self, recommendation: Recommendation) -> Iterator[Explanation]:
        by_sighting: dict[bytes, list[WithheldRecipe]] = defaultdict(list)
        for each in filter(was_seen, recommendation.withheld[:MAX_RECIPES]):
            by_sighting[each.sighting.SerializeToString()].append(each)
        for recipes in by_sighting.values():
            sighting, now = recipes[0].sighting, self._host.clock()
            request = ExplainRequest(detection=sighting.detection, output=f"label:{sighting.label}")
            summary = self._summarise(request)
            summary.kitchen = recommendation.kitchen
            quick = [
                with_attribution(explain_recipe(recommendation, each, now), summary)
                for each in recipes
            ]
            has_room = len(self._new) + len(self._pending) < MAX_WAITING
            if waits := self._settings.detail and has_room:
                self._new.append(_Wanted(request, summary, list(map(copy, quick)), of_food=True))
            for explanation in quick:
                explanation.provisional = waits
                if not has_room:
                    explanation.missing.append("No breakdowns: too many were waiting.")
                yield explanation

    def _summarise(self, request: ExplainRequest) -> Explanation:
        request.method = METHODS[self._settings.method]
        request.hide_media = not self._settings.show_media
        return summarise(request, self._host)

    def _is_erased(self, message: Alert | Observation) -> bool:
        return is_erased(self._host.bus, message.kitchen, message.event_time)

    def _forget_erased(self) -> None:
        erasures = self._host.bus.table(topics.ERASURES).rows()
        if erasures is self._erasures:
            return
        erased = {name for name, each in erasures.items() if each != self._erasures.get(name)}
        self._erasures = erasures
        for kitchen in erased:
            self._memory.forget(kitchen)
            self._heat_maps.forget(kitchen)
        for result, wanted in self._pending:
            if wanted.summary.kitchen in erased:
                result.cancel()
        self._new = [each for each in self._new if each.summary.kitchen not in erased]
        self._pending = [each for each in self._pending if each[1].summary.kitchen not in erased]

    def _may_draw(self) -> bool:
        now = self._host.clock()
        due = max(self._next_picture, now - PICTURE_BURST / PICTURES_PER_S)
        if due < now:
            self._next_picture = due + 1 / PICTURES_PER_S
        return due < now


def _finished(result: Future[Explanation], wanted: _Wanted) -> Iterator[Explanation]:
    if error := result.exception():
        for explanation in wanted.quick:
            explanation.missing.append(f"No breakdowns: {error}.")
            yield explanation
        return
    detailed = result.result()
    if not wanted.of_food:
        yield detailed
        return
    for copies, quick in enumerate(wanted.quick):
        explanation = with_attribution(quick, detailed)
        if copies * len(detailed.picture) < COPIES_BYTES:
            explanation.picture = detailed.picture
        yield explanation


def _outgoing(explanation: Explanation) -> Outgoing:
    return Outgoing(topics.EXPLANATIONS, explanation.kitchen, explanation)
