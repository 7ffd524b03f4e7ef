"""Decodes a photo or a video into upright RGB frames, no larger than they need to be."""

import io
import warnings
from collections.abc import Iterable, Iterator
from typing import TypeVar

import av
import pillow_heif
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError

from mirepoix.errors import InvalidInputError
from mirepoix.media import MAX_PIXELS, check_length, open_clip

pillow_heif.register_heif_opener()
# Our own limit applies. Pillow's warning would come first for a 108-megapixel phone.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

FrameT = TypeVar("FrameT")

_PHOTO_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "GIF", "TIFF")
_TOO_LARGE = f"the picture is over the limit of {MAX_PIXELS // 1_000_000} megapixels"
_EXPECTED = "a JPEG, PNG, WebP or HEIC photo, or a video"


def frames(data: bytes, side: int, interval_s: float) -> Iterator[tuple[float, Image.Image]]:
    """Each frame with its offset: one for a photo, and one every `interval_s` for a video.

    A large frame is shrunk, though not below `side` pixels a side.
    """
    try:
        image = Image.open(io.BytesIO(data), formats=_PHOTO_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise InvalidInputError(_TOO_LARGE)
        # In the other formats, a second picture is a thumbnail or a depth map.
        if image.format in ("GIF", "PNG", "WEBP") and getattr(image, "is_animated", False):
            for offset_s, frame in _sampled(_animation(image), interval_s):
                yield offset_s, _photo(frame, side)
        else:
            yield 0.0, _photo(image, side)
        return
    except UnidentifiedImageError:
        pass
    except Image.DecompressionBombError as error:
        raise InvalidInputError(_TOO_LARGE) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError) as error:
        raise InvalidInputError(f"the photo is damaged or cut off: {error}") from error
    yield from _video(data, side, interval_s)


def _photo(image: Image.Image, side: int) -> Image.Image:
    # A JPEG can be decoded straight to a half, a quarter or an eighth, in far less time.
    image.draft("RGB", (side, side))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):
        image = image.point(lambda value: value / 256)  # `convert` would clip it to white.
    return image.convert("RGB").reduce(max(1, min(image.size) // (2 * side)))


def _animation(image: Image.Image) -> Iterator[tuple[float, Image.Image]]:
    time = 0.0
    for frame in ImageSequence.Iterator(image):
        yield time, frame.copy()
        time += (frame.info.get("duration") or 100) / 1000


def _sampled(
    timed: Iterable[tuple[float, FrameT]], interval_s: float
) -> Iterator[tuple[float, FrameT]]:
    start, due_s, skipped = None, 0.0, None
    for time, frame in timed:
        start = time if start is None else start
        offset_s = time - start
        check_length(offset_s)
        skipped = (offset_s, frame) if offset_s < due_s else None
        if not skipped:
            due_s = offset_s + interval_s - 1e-3
            yield offset_s, frame
    if start is None:
        raise InvalidInputError("the video has no frames")
    if skipped:  # The last frame may be the first with a flame.
        yield skipped


def _video(data: bytes, side: int, interval_s: float) -> Iterator[tuple[float, Image.Image]]:
    with open_clip(data, _EXPECTED) as container:
        if not container.streams.video:
            raise InvalidInputError(f"this is not {_EXPECTED}: it holds no picture")
        stream = container.streams.video[0]
        if (stream.width or 0) * (stream.height or 0) > MAX_PIXELS:
            raise InvalidInputError(_TOO_LARGE)
        rate = float(stream.guessed_rate or 25)
        timed = (
            (index / rate if frame.pts is None else frame.time, frame)
            for index, frame in enumerate(container.decode(stream))
        )
        for offset_s, frame in _sampled(timed, interval_s):
            yield offset_s, _upright(frame, side)


def _upright(frame: av.VideoFrame, side: int) -> Image.Image:
    scale = min(1.0, side / min(frame.width, frame.height))
    width, height = round(frame.width * scale), round(frame.height * scale)
    pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    return Image.fromarray(pixels).rotate(frame.rotation, expand=True)
