"""Decodes a photo or a video into upright RGB frames, no larger than they need to be."""

import io
import warnings
from collections.abc import Iterator

import av
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from mirepoix.errors import InvalidInputError
from mirepoix.media import MAX_PIXELS, check_length, open_clip

pillow_heif.register_heif_opener()
# Our own limit applies. Pillow's warning would come first for a 108-megapixel phone.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

_PHOTO_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "GIF", "TIFF")
_TOO_LARGE = f"the picture is over the limit of {MAX_PIXELS // 1_000_000} megapixels"
_EXPECTED = "a JPEG, PNG, WebP or HEIC photo, or a video"


def frames(data: bytes, side: int, interval_s: float) -> Iterator[tuple[float, Image.Image]]:
    """Each frame with its offset: one for a photo, and one every `interval_s` for a video.

    A large frame is shrunk, though not below `side` pixels a side.
    """
    if (photo := _photo(data, side)) is None:
        yield from _video(data, side, interval_s)
    else:
        yield 0.0, photo


def _photo(data: bytes, side: int) -> Image.Image | None:
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_PHOTO_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise InvalidInputError(_TOO_LARGE)
        # A JPEG can be decoded straight to a half, a quarter or an eighth, in far less time.
        image.draft("RGB", (side, side))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):
            image = image.point(lambda value: value / 256)  # `convert` would clip it to white.
        image = image.convert("RGB")
    except UnidentifiedImageError:
        return None
    except Image.DecompressionBombError as error:
        raise InvalidInputError(_TOO_LARGE) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InvalidInputError(f"the photo is damaged or cut off: {error}") from error
    return image.reduce(max(1, min(image.size) // (2 * side)))


def _video(data: bytes, side: int, interval_s: float) -> Iterator[tuple[float, Image.Image]]:
    with open_clip(data, _EXPECTED) as container:
        if not container.streams.video:
            raise InvalidInputError(f"this is not {_EXPECTED}: it holds no picture")
        stream = container.streams.video[0]
        if (stream.width or 0) * (stream.height or 0) > MAX_PIXELS:
            raise InvalidInputError(_TOO_LARGE)
        start, due_s, skipped = None, 0.0, None
        for index, frame in enumerate(container.decode(stream)):
            time = frame.time if frame.pts is not None else index / float(stream.guessed_rate or 25)
            start = time if start is None else start
            offset_s = time - start
            check_length(offset_s)
            skipped = (offset_s, frame) if offset_s < due_s else None
            if not skipped:
                due_s = offset_s + interval_s - 1e-3
                yield offset_s, _upright(frame, side)
        if start is None:
            raise InvalidInputError("the video has no frames")
        if skipped:  # The last frame may be the first with a flame.
            yield skipped[0], _upright(skipped[1], side)


def _upright(frame: av.VideoFrame, side: int) -> Image.Image:
    scale = min(1.0, side / min(frame.width, frame.height))
    width, height = round(frame.width * scale), round(frame.height * scale)
    pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    return Image.fromarray(pixels).rotate(frame.rotation, expand=True)
