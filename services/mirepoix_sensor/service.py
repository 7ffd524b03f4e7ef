"""The sensor service."""

import threading
from collections.abc import Hashable, Iterable, Sequence

from cachetools import LRUCache
from pydantic import Field

from mirepoix.bus import topics
from mirepoix.encoding.batch import Part, Sample
from mirepoix.encoding.service import EncoderService
from mirepoix.errors import InvalidInputError
from mirepoix.host import Host
from mirepoix.messages import seconds
from mirepoix.options import Options
from mirepoix.plugins import Choices
from mirepoix.readings import standardise
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_sensor.windows import Series, Window

MAX_KITCHENS = 50_000
REST_S = 0.1
"""It holds up no limit, as the guard takes readings directly."""


class SensorService(EncoderService[Sequence[Series]]):
    class Settings(Options):
        encoders: Choices = Field({}, description="Plugins to add, set up or turn off.")
        window_s: float = Field(120, gt=0, le=3600, description="How far back an embedding looks.")

    name = "sensor"
    content = "readings"
    topic = topics.OBSERVATIONS_SENSOR
    default_encoder = "graph"
    batch_size = 64

    def __init__(self, settings: Settings, host: Host) -> None:
        super().__init__(settings.encoders, host)
        self.handlers[self.name].rest_s = REST_S
        self._window_s = settings.window_s
        self._windows: LRUCache[Hashable, Window] = LRUCache(MAX_KITCHENS)
        self._lock = threading.Lock()

    def parts(
        self, observation: Observation, lane: Hashable | None
    ) -> Iterable[Part[Sequence[Series]]]:
        if observation.readings.impossible and not observation.readings.readings:
            return []
        readings, faults = standardise(observation.readings.readings)
        if faults:
            raise InvalidInputError(faults[0])
        with self._lock:
            window = Window(self._window_s)
            if lane:
                key = lane, observation.kitchen, observation.late
                window = self._windows.setdefault(key, window)
            series = window.add(observation.source, seconds(observation.event_time), readings)
        # One embedding covers all of a kitchen's devices.
        return [Part(Sample(series), source="", traces=[each.trace for each in series])]
