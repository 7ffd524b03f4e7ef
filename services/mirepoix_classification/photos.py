"""The small copies of taught photos, and their embeddings."""

import io
import threading
from collections.abc import Sequence

import numpy as np
from PIL import Image

from mirepoix.encoding import Encoder
from mirepoix.encoding.batch import checked_rows
from mirepoix.encoding.choice import EncoderChoice
from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.senses.frames import frames
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats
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


class PhotoEncoder:
    """The vision plugin that a head reads, on the host's inference. It loads on first use.

    Beside the vision service, the two share one network.
    """

    def __init__(self, model: Model, host: Host) -> None:
        self.model = model
        self._host = host
        self._plugin: Encoder[Image.Image] | None = None
        self._lock = threading.Lock()

    def load(self) -> Encoder[Image.Image]:
        with self._lock:
            if self._plugin is None:
                plugin = self._chosen()
                plugin.load()
                self._plugin = plugin
            return self._plugin

    def views(self, photos: Sequence[tuple[bytes, bool]]) -> list[Floats]:
        """Each comes with whether it gets a second view."""
        decoded = [(first_frame(jpeg), twice) for jpeg, twice in photos]
        views = [[each, second_view(each)] if twice else [each] for each, twice in decoded]
        rows = checked_rows(self.model.name, self.load(), [one for each in views for one in each])
        return np.split(rows, np.cumsum([len(each) for each in views])[:-1])

    def _chosen(self) -> Encoder[Image.Image]:
        name, version = self.model.name, self.model.version
        try:
            plugin = EncoderChoice[Image.Image]("vision", name, {}, self._host).encoders.get(name)
            if plugin and plugin.version == version:
                return plugin
            cause = "another version of it is at hand, or none"
        except PreconditionError as error:
            cause = str(error)
        raise PreconditionError(
            f"teaching cannot run the encoder '{name}' version '{version}' ({cause}). "
            "`mirepoix models add` puts one, with its settings, into the model folder"
        )
