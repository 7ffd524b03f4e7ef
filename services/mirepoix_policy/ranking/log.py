"""A choice as it is stored for off-policy learning. It names no recipe, food or person."""

import struct
from dataclasses import dataclass
from typing import Self

import numpy as np

from mirepoix.errors import InvalidInputError
from mirepoix.vectors import Floats
from mirepoix_policy.ranking.features import FEATURES

FORMAT = 1
"""It fixes the order and meaning of `FEATURES`."""
_HEADER = struct.Struct("<BBBd")
"""Format, candidates, the one chosen, and its probability. Rows of 16-bit floats follow."""


@dataclass(frozen=True)
class Log:
    features: Floats
    """Of each recipe that could have come first. With none, the action was "no suggestion"."""
    chosen: int
    probability: float

    def packed(self) -> bytes:
        header = _HEADER.pack(FORMAT, len(self.features), self.chosen, self.probability)
        return header + self.features.astype("<f2").tobytes()

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        try:
            version, candidates, chosen, probability = _HEADER.unpack_from(data)
            if version != FORMAT:
                raise InvalidInputError(f"a logged choice has format {version}, not {FORMAT}")
            rows = np.frombuffer(data, "<f2", offset=_HEADER.size)
            features = rows.reshape(candidates, len(FEATURES)).astype(np.float32)
        except (struct.error, ValueError):
            raise InvalidInputError("a logged choice is damaged") from None
        if not (chosen < max(candidates, 1) and 0 < probability <= 1 and np.isfinite(rows).all()):
            raise InvalidInputError("a logged choice is damaged")
        return cls(features, chosen, probability)
