"""A live stream's packets become JPEG frames and WAV clips.

One thread feeds a track as fast as packets come, and another takes from it. So a slow decoder or
bus skips ahead, and never falls behind.
"""

import io
import time
import wave
from collections import deque
from typing import Any, Protocol

import av
from av.audio.stream import AudioStream
from av.video.stream import VideoStream

from mirepoix.messages import MIB

MAX_PIXELS = 40_000_000
MAX_WAITING_BYTES = 32 * MIB
JPEG_QUALITY = 85
RATE, CLIP_S = 16_000, 5
"""What the audio service works with."""
_CLIP_BYTES = 2 * RATE * CLIP_S


class Track(Protocol):
    content: str
    """The `Observation` field that it fills."""
    interval_s: float
    """How long to wait after a take."""

    def feed(self, packet: "av.Packet[Any]") -> None:
        """Never waits."""

    def take(self) -> bytes | None:
        """None when nothing new has come."""


class Pictures:
    content = "picture"

    def __init__(self, stream: VideoStream, interval_s: float, max_side: int) -> None:
        self.interval_s, self._max_side = interval_s, max_side
        self._decoder = stream.codec_context
        self._decoder.options = {"max_pixels": str(MAX_PIXELS)}
        self._waiting: deque[av.Packet[Any]] = deque()
        self._waiting_bytes = 0
        self._needs_key_frame = True

    def feed(self, packet: "av.Packet[Any]") -> None:
        if packet.is_keyframe:
            # Nothing earlier is needed any more. In MJPEG, every frame is a key frame.
            self._waiting.clear()
            self._needs_key_frame = False
        # Since the decoder last caught up.
        self._waiting_bytes = packet.size + (self._waiting_bytes if self._waiting else 0)
        if self._waiting_bytes > MAX_WAITING_BYTES:
            self._waiting.clear()
            self._needs_key_frame = True
        if not self._needs_key_frame:
            self._waiting.append(packet)

    def take(self) -> bytes | None:
        latest, deadline = None, time.monotonic() + max(self.interval_s, 1)
        while time.monotonic() < deadline:
            try:
                packet = self._waiting.popleft()
            except IndexError:
                break
            try:
                latest = next(reversed(self._decoder.decode(packet)), latest)
            except av.FFmpegError:
                continue
        # A damaged frame's smears could pass for smoke.
        return None if latest is None or latest.is_corrupt else self._jpeg(latest)

    def _jpeg(self, frame: av.VideoFrame) -> bytes:
        scale = min(1, self._max_side / max(frame.width, frame.height))
        width, height = (max(1, round(side * scale)) for side in (frame.width, frame.height))
        file = io.BytesIO()
        image = frame.to_image(width=width, height=height, interpolation="AREA")  # type: ignore[no-untyped-call]
        image.save(file, "JPEG", quality=JPEG_QUALITY)
        return file.getvalue()


class Sounds:
    content = "sound"
    interval_s = 0.0

    def __init__(self, stream: AudioStream) -> None:
        self._decoder = stream.codec_context
        self._resampler = av.AudioResampler("s16", "mono", RATE)
        self._samples = bytearray()
        self._clips: deque[bytearray] = deque(maxlen=2)

    def feed(self, packet: "av.Packet[Any]") -> None:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            return  # A moment's damage.
        for frame in frames:
            frame.pts = None  # Cameras' timestamps jump.
            for resampled in self._resampler.resample(frame):
                self._samples += resampled.to_ndarray().tobytes()
        while len(self._samples) >= _CLIP_BYTES:
            self._clips.append(self._samples[:_CLIP_BYTES])
            del self._samples[:_CLIP_BYTES]

    def take(self) -> bytes | None:
        if not self._clips:
            return None
        file = io.BytesIO()
        with wave.open(file, "wb") as clip:
            clip.setparams((1, 2, RATE, 0, "NONE", ""))
            clip.writeframes(self._clips.popleft())
        return file.getvalue()
