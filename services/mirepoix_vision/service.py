"""The vision service."""

import threading
from collections.abc import Hashable, Iterable, Iterator

from cachetools import LRUCache
from PIL import Image
from pydantic import Field

from mirepoix.bus import topics
from mirepoix.encoding.batch import Part, Sample
from mirepoix.encoding.service import BUS, EncoderService
from mirepoix.host import Host
from mirepoix.messages import seconds
from mirepoix.options import Options
from mirepoix.plugins import Choices
from mirepoix.senses.frames import JPEG, frames
from mirepoix.v1.inventory_pb2 import ModelInfo
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_vision.key_frames import KeyFrames, Shot
from mirepoix_vision.previews import Previews
from mirepoix_vision.siglip import SiglipEncoder

MAX_CAMERAS = 2000
"""Beyond this, the camera that was heard from longest ago loses its key frame."""


class VisionService(EncoderService[Image.Image]):
    class Settings(Options):
        encoders: Choices = Field({}, description="Plugins to add, set up or turn off.")
        frame_side: int = Field(336, ge=224, le=4096, description="Frames shrink no further.")
        video_interval_s: float = Field(0.5, gt=0, le=60, description="Between a video's frames.")
        change: int = Field(16, ge=0, le=64, description="Of 255, anywhere, for a key frame.")
        refresh_s: float = Field(60, ge=0, le=600, description="Longest time between key frames.")

    name = "vision"
    content = "picture"
    topic = topics.OBSERVATIONS_VISION
    default_encoder = "siglip2"
    batch_size = 8
    decodes = True

    def __init__(self, settings: Settings, host: Host) -> None:
        super().__init__(settings.encoders, host)
        self._settings = settings
        self._cameras: LRUCache[Hashable, KeyFrames] = LRUCache(MAX_CAMERAS)
        self._lock = threading.Lock()
        self._previews = Previews(self._shots)

    def models(self) -> list[ModelInfo]:
        siglip = [each for each in self.encoders.values() if isinstance(each, SiglipEncoder)]
        return [*super().models(), *(each.ranges for each in siglip if each.ranges)]

    def expect(self, observations: Iterable[Observation]) -> None:
        self._previews.expect(each.picture.data for each in observations)

    def parts(self, observation: Observation, lane: Hashable | None) -> Iterator[Part[Image.Image]]:
        settings, data = self._settings, observation.picture.data
        if lane is None and data.startswith(JPEG):  # It will be compared with nothing.
            yield from (Part(Sample(frame)) for _, frame in self._frames(data))
            return
        key_frames = KeyFrames(settings.change, settings.refresh_s)
        if lane:
            with self._lock:
                fresh = KeyFrames(settings.change, settings.refresh_s, len(self._cameras))
                camera = lane, observation.kitchen, observation.source
                key_frames = self._cameras.setdefault(camera, fresh)
        start = seconds(observation.event_time)
        for shot in self._previews.shots(data) if lane == BUS else self._shots(data):
            yield key_frames.gate(shot, start + shot.offset_s)

    def _frames(self, data: bytes) -> Iterator[tuple[float, Image.Image]]:
        return frames(data, self._settings.frame_side, self._settings.video_interval_s)

    def _shots(self, data: bytes) -> Iterator[Shot]:
        return (Shot.of(frame, offset_s) for offset_s, frame in self._frames(data))
