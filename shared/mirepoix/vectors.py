"""Vectors as they travel: little-endian 32-bit floats."""

import numpy as np
from numpy.typing import NDArray

from mirepoix.errors import InvalidInputError

Floats = NDArray[np.float32]


def pack(vector: Floats) -> bytes:
    return vector.astype("<f4").tobytes()


def unpack(data: bytes, width: int | None = None) -> Floats:
    if len(data) % 4 or (width is not None and len(data) != 4 * width):
        raise InvalidInputError(f"a vector of {len(data)} bytes does not fit its encoder's width")
    vector = np.frombuffer(data, "<f4")
    if not np.isfinite(vector).all():
        raise InvalidInputError("a vector holds NaN or infinity")
    return vector
