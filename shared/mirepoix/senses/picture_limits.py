"""Refuses a picture or a video before its decoder can take much over 1 GiB, or minutes."""

import re
from itertools import islice

from av import VideoCodecContext
from PIL import Image
from PIL.TiffImagePlugin import TILELENGTH, TILEWIDTH, TiffImageFile

from mirepoix.errors import InvalidInputError

MAX_PIXELS = 120_000_000
MAX_COSTLY_PIXELS = 51_000_000
"""For decoders that hold about 16 bytes for each pixel. It admits a 50-megapixel phone."""
MAX_SIDE = 65_535
MAX_JPEG_SCANS = 100
"""Each is a pass over the whole picture, and can be written in a few bytes. Ten is usual."""

MAX_ANIMATION_PIXELS = 9_000_000
MAX_ANIMATION_FRAMES = 10_000
MAX_ANIMATION_TOTAL_PIXELS = 1_000_000_000

MAX_VIDEO_PIXELS = 36_000_000
MAX_VIDEO_FRAME_MIB = 54
"""A decoder may keep 17 frames. This admits 8K in 8 bits, and 4K in any depth."""


def too_large(what: str = "picture", most: int = MAX_PIXELS) -> InvalidInputError:
    return InvalidInputError(f"the {what} is over the limit of {most // 1_000_000:,} megapixels")


def check_photo(image: Image.Image, data: bytes) -> None:
    _check_size(image.size, "picture", MAX_PIXELS)
    plain_heic = image.mode == "RGB" and image.info.get("bit_depth") == 8
    if image.format in ("WEBP", "AVIF", "TIFF") or (image.format == "HEIF" and not plain_heic):
        what = "deep or transparent HEIC" if image.format == "HEIF" else image.format
        _check_size(image.size, f"{what} picture", MAX_COSTLY_PIXELS)
    if isinstance(image, TiffImageFile):
        tile = image.tag_v2.get(TILEWIDTH, 0), image.tag_v2.get(TILELENGTH, 0)
        _check_size(tile, "TIFF picture's tile", MAX_COSTLY_PIXELS)
    if image.format in ("JPEG", "MPO") and _has_too_many_scans(data):
        raise InvalidInputError(f"the JPEG is over the limit of {MAX_JPEG_SCANS} scans")


def check_animation(image: Image.Image, count: int) -> None:
    _check_size(image.size, "animation's frame", MAX_ANIMATION_PIXELS)
    if count > MAX_ANIMATION_FRAMES:
        raise InvalidInputError(
            f"the animation is over the limit of {MAX_ANIMATION_FRAMES:,} frames"
        )
    if count * image.width * image.height > MAX_ANIMATION_TOTAL_PIXELS:
        raise too_large("animation, with all its frames,", MAX_ANIMATION_TOTAL_PIXELS)


def check_video(decoder: VideoCodecContext) -> None:
    _check_size((decoder.width, decoder.height), "video's frame", MAX_VIDEO_PIXELS)
    bits = decoder.format.padded_bits_per_pixel if decoder.format else 0
    if decoder.width * decoder.height * bits / 8 > MAX_VIDEO_FRAME_MIB << 20:
        raise InvalidInputError(
            f"the video's frame is over the limit of {MAX_VIDEO_FRAME_MIB} MiB, once decoded"
        )


def _has_too_many_scans(data: bytes) -> bool:
    return any(islice(re.finditer(b"\xff\xda\x00", data), MAX_JPEG_SCANS, None))


def _check_size(size: tuple[int, int], what: str, most: int) -> None:
    if size[0] * size[1] > most:
        raise too_large(what, most)
    if max(size) > MAX_SIDE:
        raise InvalidInputError(f"the {what} is over the limit of {MAX_SIDE:,} pixels a side")
