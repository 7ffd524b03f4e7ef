"""An input, cut into parts that can be removed."""

from abc import ABC, abstractmethod
from typing import ClassVar

from PIL import Image
from torch import Tensor

from mirepoix.v1.explanation_pb2 import Attribution


class Parts(ABC):
    """Gates are (batch, parts): 1 keeps a part, and 0 puts the blank input's in its place."""

    places: list[Attribution]
    """Where each part is, with no value yet."""
    backdrop: Image.Image | None = None
    """What to draw its heat map on."""

    max_steps: ClassVar[int] = 256
    """Gradients, for Integrated Gradients."""
    max_scores: ClassVar[int]
    """Forward passes, for SHAP."""
    batch: ClassVar[int]
    max_drift: ClassVar[float] = 0.05
    """How far its vector may be from the decision's, as a share of that one's length."""

    @abstractmethod
    def encode(self, gates: Tensor) -> Tensor:
        """The encoder's vectors with some parts removed."""

    def fade(self, gates: Tensor) -> Tensor:
        """Agrees with `encode` on all parts and on none, and has gradients in between."""
        return self.encode(gates)
