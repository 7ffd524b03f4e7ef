"""Opens sound and video held in memory."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import av
from av.container import InputContainer

from mirepoix.errors import InvalidInputError
from mirepoix.mp4_header import claimed_frames

MAX_CLIP_S = 3600
MAX_PACKETS = 500_000
"""Of all tracks together. An hour at 60 frames a second, with sound, has under 400,000."""

# FFmpeg also reads playlists, which would let a message make us open files and addresses.
_CONTAINERS = "aac,aiff,amr,asf,au,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
_OPTIONS = {
    "format_whitelist": _CONTAINERS,
    # Opening would otherwise decode a frame of every track, however large, before any check.
    "codec_whitelist": "none",
}


@contextmanager
def open_clip(data: bytes, expected: str) -> Iterator[InputContainer]:
    """`expected` completes "this is not ...", such as "a sound"."""
    if not data:
        raise InvalidInputError(f"the file is empty, so it is not {expected}")
    _check_count(claimed_frames(data))
    try:
        with _open(data, expected) as container:
            _survey(container)
        with _open(data, expected) as container:
            yield container
    except av.FFmpegError as error:
        raise InvalidInputError(f"the clip is damaged or cut off: {error.strerror}") from error


def _open(data: bytes, expected: str) -> InputContainer:
    # FFmpeg would search a WAV's samples for other codecs, which takes longer than decoding them.
    options = _OPTIONS | ({"max_probe_packets": "1"} if data[8:12] == b"WAVE" else {})
    try:
        return av.open(io.BytesIO(data), "r", container_options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError, ValueError) as error:
        raise InvalidInputError(f"this is not {expected}, or it is cut off") from error


def _survey(container: InputContainer) -> None:
    """Measures a clip without decoding it, as its header may understate its length."""
    check_length((container.duration or 0) / av.time_base)
    starts: dict[int, int] = {}
    for count, packet in enumerate(container.demux()):
        _check_count(count)
        if packet.pts is not None and packet.time_base:
            ticks = packet.pts - starts.setdefault(packet.stream_index, packet.pts)
            check_length(ticks * float(packet.time_base))


def _check_count(frames: int) -> None:
    if frames > MAX_PACKETS:
        raise InvalidInputError(f"the clip is over the limit of {MAX_PACKETS:,} frames")


def check_length(length_s: float) -> None:
    if length_s > MAX_CLIP_S:
        raise InvalidInputError(f"the clip is longer than the limit of {MAX_CLIP_S} s")
