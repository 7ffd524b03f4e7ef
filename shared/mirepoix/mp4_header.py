"""Reads how many frames an MP4 or MOV file claims to hold.

FFmpeg takes about 200 bytes for each as it opens the file, even for a file of one kilobyte.
"""

import re
from collections.abc import Iterator

from mirepoix.errors import InvalidInputError

_FRAME_COUNT = re.compile(rb"st(?:sz|z2).{8}(.{4})", re.DOTALL)
_SOUND = re.compile(rb"hdlr.{8}soun", re.DOTALL)
_ONE_TICK_EACH = re.compile(rb"stts.{4}\0\0\0\x01.{4}\0\0\0\x01", re.DOTALL)


def claimed_frames(data: bytes) -> int:
    """Of all tracks together. It is 0 for any other container."""
    claimed = 0
    for header in _headers(data):
        if b"cmov\0\0\0\x0cdcom" in header:
            raise InvalidInputError("the clip has a compressed header, which cannot be checked")
        for track in header.split(b"trak"):
            # Uncompressed sound counts each sample as a frame, and FFmpeg reads it in chunks.
            if not (_SOUND.search(track) and _ONE_TICK_EACH.search(track)):
                claimed += sum(map(int.from_bytes, _FRAME_COUNT.findall(track)))
    return claimed


def _headers(data: bytes) -> Iterator[bytes]:
    start = 0
    while start + 8 <= len(data):
        size, kind = int.from_bytes(data[start : start + 4]), data[start + 4 : start + 8]
        if size == 1:
            size = int.from_bytes(data[start + 8 : start + 16])
        end = start + size if size >= 8 else len(data)
        # FFmpeg also finds a header that has been renamed as free space.
        disguised = kind in (b"free", b"hoov") and data[start + 12 : start + 16] == b"mvhd"
        if kind == b"moov" or disguised:
            yield data[start:end]
        start = end
