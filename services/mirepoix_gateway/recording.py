"""Streams a kitchen's observations to a recorder, and notes who listened and for how long."""

import threading
from collections.abc import Iterator
from contextlib import closing

import structlog

from mirepoix.bus import Tap, topics
from mirepoix.errors import InvalidInputError, OverloadedError, UnavailableError
from mirepoix.host import Host
from mirepoix.messages import plain_name, timestamp
from mirepoix.names import check_name
from mirepoix.runner.call import Call
from mirepoix.v1 import embedding_pb2 as pb
from mirepoix.v1.gateway_service_pb2 import RecordRequest, RecordResponse
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_gateway.audit import Action, Audit

log = structlog.get_logger()

MAX_RECORDINGS = 8
"""Each that stalls holds a queue of media in memory."""
WAIT_S = 0.2

_TOPICS = {
    pb.MODALITY_VISION: topics.OBSERVATIONS_VISION,
    pb.MODALITY_AUDIO: topics.OBSERVATIONS_AUDIO,
    pb.MODALITY_TEXT: topics.OBSERVATIONS_TEXT,
    pb.MODALITY_SENSOR: topics.OBSERVATIONS_SENSOR,
}


class Recordings:
    def __init__(self, host: Host, audit: Audit) -> None:
        self._host = host
        self._audit = audit
        self._free = threading.Semaphore(MAX_RECORDINGS)

    def stream(self, request: RecordRequest, call: Call) -> Iterator[RecordResponse]:
        kitchen, actor = request.kitchen, call.caller.actor(request.actor)
        check_name("kitchen", kitchen, required=True)
        call.caller.check_kitchens(kitchen)
        modalities = sorted(set(request.modalities or _TOPICS))
        if unknown := [each for each in modalities if each not in _TOPICS]:
            raise InvalidInputError(f"modality {unknown[0]} is unknown")
        senses = [plain_name(pb.Modality.Name(each)) for each in modalities]
        if not self._free.acquire(blocking=False):
            raise OverloadedError(f"{MAX_RECORDINGS} recordings are running already")
        try:
            tapped = [_TOPICS[each] for each in modalities]
            with closing(self._host.bus.tap(tapped, kitchen)) as tap:
                start = self._host.clock()
                # If this cannot be written, nothing is sent.
                self._audit.note(actor, Action("start-recording", kitchen, new={"senses": senses}))
                try:
                    yield RecordResponse(through_time=timestamp(start))
                    yield from self._follow(tap, call)
                finally:
                    self._note_end(actor, kitchen, round(self._host.clock() - start))
        finally:
            self._free.release()

    def _follow(self, tap: Tap, call: Call) -> Iterator[RecordResponse]:
        told = 0

        def with_missed(response: RecordResponse) -> RecordResponse:
            nonlocal told
            call.check()
            response.missed = tap.missed - told
            told += response.missed
            return response

        while True:
            time = self._host.clock()
            for record in tap.drain(WAIT_S):
                observation = Observation.FromString(record.value)
                if not observation.parent_id:  # A transcript is made again from its sound.
                    yield with_missed(RecordResponse(observation=observation))
            yield with_missed(RecordResponse(through_time=timestamp(time)))

    def _note_end(self, actor: str, kitchen: str, duration_s: int) -> None:
        try:
            self._audit.note(
                actor, Action("end-recording", kitchen, new={"duration_s": duration_s})
            )
        except UnavailableError as error:
            log.error("cannot audit the end of a recording", kitchen=kitchen, cause=str(error))
