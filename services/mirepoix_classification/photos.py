"""The small copies of taught photos, and their embeddings."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from mirepoix.host import Host
from mirepoix.senses.frames import frames
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats
from mirepoix_classification.head_encoder import HeadEncoder
from mirepoix_classification.lessons import second_view

COPY_SIDE = 256
"""The shorter one. The longer is at most twice that."""
COPY_QUALITY = 90


def first_frame(data: bytes) -> Image.Image:
    return next(frames(data, COPY_SIDE, 1))[1]


def small_copy(data: bytes) -> bytes:
    """An upright JPEG that holds nothing but pixels: no place, time or camera."""
    photo = first_frame(data)
    scale = min(1.0, COPY_SIDE / min(photo.size))
    width, height = (min(round(each * scale), 2 * COPY_SIDE) for each in photo.size)
    photo.resize((width, height)).save(copy := io.BytesIO(), "JPEG", quality=COPY_QUALITY)
    return copy.getvalue()


class PhotoEncoder(HeadEncoder[Image.Image]):
    def __init__(self, model: Model, host: Host) -> None:
        super().__init__("vision", model, host, "teaching")

    def views(self, photos: Sequence[tuple[bytes, bool]]) -> list[Floats]:
        """Each comes with whether it gets a second view."""
        decoded = [(first_frame(jpeg), twice) for jpeg, twice in photos]
        views = [[each, second_view(each)] if twice else [each] for each, twice in decoded]
        rows = self.encode([one for each in views for one in each])
        return np.split(rows, np.cumsum([len(each) for each in views])[:-1])
