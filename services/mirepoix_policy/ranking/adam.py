"""Adam, for the little that the service fits without torch."""

from collections.abc import Sequence

import numpy as np

from mirepoix.vectors import Floats


class Adam:
    def __init__(self, parts: Sequence[Floats]) -> None:
        self._parts, self._steps = parts, 0
        self._moments = [np.zeros((2, *each.shape), np.float32) for each in parts]

    def ascend(self, gradients: Sequence[Floats], rate: float) -> None:
        """Changes the parts in place."""
        self._steps += 1
        for part, gradient, (mean, square) in zip(
            self._parts, gradients, self._moments, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            size = np.sqrt(square / (1 - 0.999**self._steps)) + 1e-8
            part += rate * mean / (1 - 0.9**self._steps) / size
