"""Streams a kitchen's readings, and the names of what is seen and heard in it."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing

from mirepoix.bus import Bus, Record, Tap, topics
from mirepoix.errors import OverloadedError
from mirepoix.runner.call import Call
from mirepoix.v1.detection_pb2 import RECOGNITION_UNSPECIFIED, Detection
from mirepoix.v1.embedding_pb2 import MODALITY_AUDIO, MODALITY_VISION
from mirepoix.v1.gateway_service_pb2 import WatchKitchenResponse
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.status_pb2 import Impression
from mirepoix_gateway.recent import Key, Recent, Trace, charted_time

INTERVAL_S = 0.5
MAX_LABELS = 3
_TOPICS = (topics.OBSERVATIONS_SENSOR, topics.DETECTIONS)
_SHOWN_KINDS = ("dish", "ingredient", "scene", "sound")
"""Another head's labels, such as an emotion, may be more than a household wants on a wall."""


class Live:
    def __init__(self, bus: Bus, recent: Recent, max_watchers: int) -> None:
        """Watchers are limited, so that charts never take the streams that alerts need."""
        self._bus = bus
        self._recent = recent
        self._free = threading.Semaphore(max_watchers)

    def stream(self, kitchen: str, call: Call) -> Iterator[WatchKitchenResponse]:
        if not self._free.acquire(blocking=False):
            raise OverloadedError("too many pages show charts; see gateway.max_kitchen_watchers")
        try:
            with closing(self._bus.tap(_TOPICS, kitchen)) as tap:
                yield WatchKitchenResponse(charts=self._recent.charts(kitchen))
                yield from self._follow(tap, call)
        finally:
            self._free.release()

    def _follow(self, tap: Tap, call: Call) -> Iterator[WatchKitchenResponse]:
        while True:
            time.sleep(INTERVAL_S)
            call.check()
            news = _News(self._recent)
            for record in tap.drain(INTERVAL_S / 10):
                news.add(record)
            if news.traces or news.impressions:
                charts = [trace.chart(key) for key, trace in news.traces.items()]
                yield WatchKitchenResponse(charts=charts, impressions=news.impressions.values())


class _News:
    def __init__(self, recent: Recent) -> None:
        self.traces: dict[Key, Trace] = {}
        self.impressions: dict[tuple[str, int], Impression] = {}
        self._recent = recent

    def add(self, record: Record) -> None:
        if record.topic is topics.DETECTIONS:
            for each in impressions_in(Detection.FromString(record.value)):
                self.impressions[each.source, each.modality] = each
            return
        observation = Observation.FromString(record.value)
        readings = observation.readings.readings
        self._recent.add(observation, readings)  # Another replica may have taken it in.
        for reading in readings:
            key = observation.source, reading.sensor, reading.place
            trace = self.traces.setdefault(key, Trace(reading))
            trace.add(charted_time(observation), reading.value, 1)


def impressions_in(detection: Detection) -> Iterator[Impression]:
    namings = {each.input_index: each for each in detection.namings}
    for index, each in enumerate(detection.context.inputs):
        embedding = each.embedding
        if embedding.modality not in (MODALITY_VISION, MODALITY_AUDIO):
            continue
        findings = [found for found in detection.findings if found.input_index == index]
        naming = namings.get(index)
        labels = naming.labels if naming else [one for found in findings for one in found.labels]
        shown = sorted((one for one in labels if one.kind in _SHOWN_KINDS), key=lambda e: -e.score)
        # A source with two encoders has two inputs, of which heads may read only one.
        if findings or not embedding.vector:
            yield Impression(
                source=embedding.source,
                modality=embedding.modality,
                event_time=embedding.event_time,
                labels=shown[:MAX_LABELS],
                recognition=naming.recognition if naming else RECOGNITION_UNSPECIFIED,
                person=max(
                    (one.person for one in findings if one.HasField("person")), default=None
                ),
                hazard=detection.hazard.hazard,
            )
