"""Decodes a photo or a video into upright RGB frames, no larger than they need to be."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import av
import numpy as np
import pillow_heif
from av.container import InputContainer
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.ExifTags import Base

from mirepoix.errors import InvalidInputError
from mirepoix.media import check_length, open_clip
from mirepoix.senses import picture_limits as limits

pillow_heif.register_heif_opener()
# Our own limit applies. Pillow's warning would come first for a 108-megapixel phone.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

FrameT = TypeVar("FrameT")

JPEG = b"\xff\xd8\xff"
"""How one starts. It is always a single frame."""
_PHOTO_FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "BMP", "GIF", "TIFF")
_EXPECTED = "a JPEG, PNG, WebP or HEIC photo, or a video"
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError)
_STRIP_PIXELS = 4_000_000
_LARGE_PIXELS = 9_000_000
"""Over a 4K camera's frame. Larger photos take turns, so that their memory does not add up."""
# One thread, not a lock: malloc keeps what a thread has freed for that thread's own use.
_large_photos = ThreadPoolExecutor(1, "large-photos")


def frames(data: bytes, side: int, interval_s: float) -> Iterator[tuple[float, Image.Image]]:
    """Each frame with its offset: one for a photo, and one every `interval_s` for a video.

    A large frame is shrunk, though not below `side` pixels a side.
    """
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=_PHOTO_FORMATS)
        limits.check_photo(image, data)
        # In the other formats, a second picture is a thumbnail or a depth map.
        if image.format in ("GIF", "PNG", "WEBP") and getattr(image, "is_animated", False):
            _survey(image)
            copies = ((time, frame.copy()) for time, frame in _animation(image))
            for offset_s, frame in _sampled(copies, interval_s):
                yield offset_s, _photo(frame, side)
        elif image.width * image.height > _LARGE_PIXELS:
            yield 0.0, _large_photos.submit(_large_photo, data, side).result()
        else:
            yield 0.0, _photo(image, side)
        return
    except UnidentifiedImageError:
        pass
    except Image.DecompressionBombError as error:
        raise limits.too_large() from error
    except _DAMAGE as error:
        raise InvalidInputError(f"the photo is damaged or cut off: {error}".strip()) from error
    yield from _video(data, side, interval_s)


def is_photo(data: bytes) -> bool:
    """By its header alone. `frames` says if it is damaged or too large."""
    try:
        Image.open(io.BytesIO(data), formats=_PHOTO_FORMATS)
    except UnidentifiedImageError:
        return False
    except (Image.DecompressionBombError, *_DAMAGE):
        pass
    return True


def pixels(frames: Sequence[Image.Image], side: int = 224) -> NDArray[np.uint8]:
    """Frames as SigLIP and RGBNet take them: squashed square, as in their training."""
    squares = (frame.resize((side, side), Image.Resampling.BILINEAR) for frame in frames)
    return np.stack([np.asarray(square) for square in squares])


def _large_photo(data: bytes, side: int) -> Image.Image:
    """Opens it anew, so that the decoder's buffers are freed before the next photo's turn."""
    return _photo(Image.open(io.BytesIO(data), formats=_PHOTO_FORMATS), side)


def _photo(image: Image.Image, side: int) -> Image.Image:
    # A JPEG can be decoded straight to a half, a quarter or an eighth, in far less time.
    image.draft("RGB", (side, side))
    image.load()
    small = _shrunk(image, side)
    small.getexif()[Base.Orientation] = image.getexif().get(Base.Orientation, 1)
    ImageOps.exif_transpose(small, in_place=True)
    return small


def _shrunk(image: Image.Image, side: int) -> Image.Image:
    """In RGB. It goes strip by strip, so that a large picture is never in memory twice."""
    # The second term squashes a long, thin picture, which its short side would leave whole.
    across, down = (
        max(1, min(image.size) // (2 * side), length // (8 * side)) for length in image.size
    )
    if across == down == 1 and image.mode == "RGB":
        small = image.copy()
        small.info = {}
        return small
    small = Image.new("RGB", (math.ceil(image.width / across), math.ceil(image.height / down)))
    rows = down * math.ceil(_STRIP_PIXELS / image.width / down)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        if strip.mode.startswith("I;16"):
            strip = strip.point(lambda value: value / 256)  # `convert` would clip it to white.
        small.paste(strip.convert("RGB").reduce((across, down)), (0, top // down))
    return small


def _survey(image: Image.Image) -> None:
    """Finds an animation that is over a limit before any frame has cost the encoder's time."""
    for time, _ in _animation(image):
        check_length(time)


def _animation(image: Image.Image) -> Iterator[tuple[float, Image.Image]]:
    """The same image each time, moved on by a frame."""
    time = 0.0
    for count, frame in enumerate(ImageSequence.Iterator(image), 1):
        limits.check_animation(frame, count)  # Any frame of a GIF may enlarge it.
        frame.load()
        yield time, frame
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
        rate = float(stream.guessed_rate or 25)
        timed = (
            (index / rate if frame.pts is None else frame.time, frame)
            for index, frame in enumerate(_decoded(container, stream))
        )
        for offset_s, frame in _sampled(timed, interval_s):
            yield offset_s, _upright(frame, side)


def _decoded(container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
    decoder = stream.codec_context
    if decoder is None:
        raise InvalidInputError("the video is in a codec that cannot be read")
    limits.check_video(decoder)
    # The header may lie, and the size and depth may change at any packet.
    decoder.options = {"max_pixels": str(limits.MAX_VIDEO_PIXELS)}
    for packet in container.demux(stream):
        decoded = decoder.decode(packet)
        limits.check_video(decoder)
        yield from decoded


def _upright(frame: av.VideoFrame, side: int) -> Image.Image:
    scale = min(1.0, side / min(frame.width, frame.height))
    width, height = (min(round(each * scale), 16 * side) for each in (frame.width, frame.height))
    pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
    return Image.fromarray(pixels).rotate(frame.rotation, expand=True)
