"""Pulls pictures and sound from a camera or a microphone."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import PIL.Image  # noqa: F401  PyAV needs it for the first frame, and a lack should show at once.
from av.container import InputContainer

from mirepoix.bus import Outgoing, topics
from mirepoix.errors import UnavailableError
from mirepoix.host import Host
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_connector.origins import SNAPSHOTS, Http, Origin, Rtsp
from mirepoix_connector.settings import Camera, Stream
from mirepoix_connector.source import Puller, describe
from mirepoix_connector.tracks import Pictures, Sounds, Track

LOOK_S = 0.05
BLIND_S = 60
"""Longer than any camera's gap between key frames, and than a clip."""


class StreamSource(Puller):
    def __init__(self, name: str, settings: Stream, host: Host, stopping: threading.Event) -> None:
        self._camera = settings if isinstance(settings, Camera) else None
        super().__init__("camera" if self._camera else "microphone", name, stopping)
        self._name, self._settings, self._bus = name, settings, host.bus
        self._origin = _origin(settings, host)
        self._last_snapshot: int | None = None
        self._sent_times: dict[str, float] = {}

    def pull(self) -> None:
        while not self.stopping.is_set():
            start = time.monotonic()
            with self._origin.open() as container:
                tracks = self._tracks(container)
                if container.format.name not in SNAPSHOTS:
                    return self._follow(container, tracks)
                self._snap(container, tracks[0])
            self.stopping.wait(start + tracks[0].interval_s - time.monotonic())
        return None

    def close(self, deadline: float) -> None:
        super().close(deadline)
        self._origin.close()

    def _tracks(self, container: InputContainer) -> dict[int, Track]:
        """By the index of their streams."""
        camera, tracks = self._camera, dict[int, Track]()
        video = next((each for each in container.streams.video if each.codec_context), None)
        audio = next((each for each in container.streams.audio if each.codec_context), None)
        if camera and video:
            tracks[video.index] = Pictures(video, camera.interval_s, camera.max_side)
        elif camera or not audio:
            raise UnavailableError(f"it has no {'video' if camera else 'sound'} that we can decode")
        if audio and (not camera or camera.sound):
            tracks[audio.index] = Sounds(audio)
        elif camera and camera.sound and self._last_snapshot is None:
            self.log.warning("the camera has no sound track, so it gives only pictures")
        return tracks

    def _snap(self, container: InputContainer, track: Track) -> None:
        packet = next(container.demux())
        # No live sensor gives the same bytes twice. It is a cache, or a camera that has hung.
        last, self._last_snapshot = self._last_snapshot, hash(bytes(packet))
        if last == self._last_snapshot:
            self.count("stale")
            if time.monotonic() - self._sent_times["picture"] > BLIND_S:
                self.complain("its picture has frozen")
            return
        track.feed(packet)
        if not (picture := track.take()):
            self._last_snapshot = 0
            raise UnavailableError("its picture is damaged, or too large")
        self._send(track, picture)

    def _follow(self, container: InputContainer, tracks: dict[int, Track]) -> None:
        fed_times = dict.fromkeys(tracks, time.monotonic())
        # Only the first is watched: a camera whose sound fails still shows the hob.
        index, main = next(iter(tracks.items()))
        self._sent_times[main.content] = time.monotonic()
        with self._sending(tracks):
            for packet in self._origin.packets(container):
                if self.stopping.is_set():
                    return
                now = time.monotonic()
                if packet.size and not packet.is_corrupt and packet.stream_index in tracks:
                    tracks[packet.stream_index].feed(packet)
                    fed_times[packet.stream_index] = now
                if now - fed_times[index] > self._settings.timeout_s:
                    raise UnavailableError(f"it has stopped sending its {main.content}")
                if now - self._sent_times[main.content] > BLIND_S + main.interval_s:
                    raise UnavailableError(f"its {main.content} cannot be decoded")
        raise UnavailableError("the stream ended")

    @contextmanager
    def _sending(self, tracks: dict[int, Track]) -> Iterator[None]:
        ended = threading.Event()
        senders = [
            threading.Thread(target=self._pump, args=(track, ended), daemon=True)
            for track in tracks.values()
        ]
        for sender in senders:
            sender.start()
        try:
            yield
        finally:
            ended.set()
            for sender in senders:
                sender.join()

    def _pump(self, track: Track, ended: threading.Event) -> None:
        due = time.monotonic()
        while not ended.wait(due - time.monotonic()):
            start = time.monotonic()
            try:
                if data := track.take():
                    self._send(track, data)
            except Exception as error:
                self.complain(describe(error))
                data = None
            due = start + (track.interval_s if data else LOOK_S)

    def _send(self, track: Track, data: bytes) -> None:
        observation = Observation(kitchen=self._settings.kitchen, source=self._name)
        getattr(observation, track.content).data = data
        self._sent_times[track.content] = time.monotonic()
        self.working()
        try:
            self._bus.publish([Outgoing(topics.INGEST_MEDIA, observation.kitchen, observation)])
        except UnavailableError:
            self.count("stale")  # The next one will be newer.
        else:
            self.count("taken")


def _origin(settings: Stream, host: Host) -> Origin:
    if isinstance(settings, Camera) and settings.entity:
        return Http.of_entity(settings.entity, host.home_assistant, settings.timeout_s)
    if settings.address.get_secret_value().startswith("http"):
        return Http.at(settings)
    if isinstance(settings, Camera):
        return Rtsp(settings, "video+audio" if settings.sound else "video")
    return Rtsp(settings, "audio")
