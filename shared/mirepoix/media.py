"""Opens sound and video held in memory."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import av
from av.container import InputContainer

from mirepoix.errors import InvalidInputError

MAX_CLIP_S = 3600
MAX_PIXELS = 120_000_000

# FFmpeg also reads playlists, which would let a message make us open files and addresses.
_CONTAINERS = "aac,aiff,amr,asf,au,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"


@contextmanager
def open_clip(data: bytes, expected: str) -> Iterator[InputContainer]:
    """`expected` completes "this is not ...", such as "a sound"."""
    if not data:
        raise InvalidInputError(f"the file is empty, so it is not {expected}")
    try:
        container = av.open(
            io.BytesIO(data),
            "r",
            container_options={"format_whitelist": _CONTAINERS},
            metadata_errors="ignore",
        )
    except (av.FFmpegError, OSError, ValueError) as error:
        raise InvalidInputError(f"this is not {expected}, or it is cut off") from error
    with container:
        check_length((container.duration or 0) / av.time_base)
        try:
            yield container
        except av.FFmpegError as error:
            raise InvalidInputError(f"the clip is damaged or cut off: {error.strerror}") from error


def check_length(length_s: float) -> None:
    if length_s > MAX_CLIP_S:
        raise InvalidInputError(f"the clip is longer than the limit of {MAX_CLIP_S} s")
