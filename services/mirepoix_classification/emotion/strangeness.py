"""How unlike a head's training data a vector is, so that noise is not believed."""

from dataclasses import dataclass, fields, replace

import numpy as np

from mirepoix.vectors import Floats
from mirepoix.weights import Tensors

COMPONENTS = 32
MAX_ROWS = 2000
USUAL_SHARE = 0.99
STEEPNESS = 6
"""A vector half as far again as the usual limit keeps a tenth of its trust."""


@dataclass(frozen=True)
class Strangeness:
    """Two distances from the training vectors: along their principal components, and off them."""

    mean: Floats
    spread: Floats
    components: Floats
    """(components, width)"""
    deviations: Floats
    """Along each component."""
    limits: Floats
    """The two distances that usual vectors stay within."""

    @classmethod
    def fit(cls, training: Floats, held_out: Floats) -> "Strangeness":
        """`held_out` sets the limits, so it should come from other people than `training`."""
        training = training[:: -(-len(training) // MAX_ROWS)].astype(np.float32)
        mean, spread = training.mean(0), training.std(0)
        # A feature that hardly varies in training must not decide alone.
        spread = spread + np.float32(0.1 * spread.mean() + 1e-6)
        _, sizes, axes = np.linalg.svd((training - mean) / spread, full_matrices=False)
        kept = max(1, min(COMPONENTS, len(sizes) // 2))
        deviations = sizes[:kept] / np.float32(len(training) ** 0.5) + np.float32(1e-6)
        fitted = cls(mean, spread, axes[:kept], deviations, np.ones(2, np.float32))
        limits = np.quantile(fitted._distances(held_out), USUAL_SHARE, axis=0) + 1e-6
        return replace(fitted, limits=limits.astype(np.float32))

    @classmethod
    def of(cls, tensors: Tensors) -> "Strangeness":
        return cls(*(tensors[f"strangeness.{each.name}"] for each in fields(cls)))

    def tensors(self) -> Tensors:
        return {f"strangeness.{each.name}": getattr(self, each.name) for each in fields(self)}

    def familiarity(self, vectors: Floats) -> Floats:
        """1 within the limits, and falling towards 0 beyond them."""
        beyond = np.maximum(1, (self._distances(vectors) / self.limits).max(-1))
        familiarity: Floats = beyond**-STEEPNESS
        return familiarity

    def _distances(self, vectors: Floats) -> Floats:
        standard = (vectors - self.mean) / self.spread
        along = np.einsum("nw,cw->nc", standard, self.components)
        off = np.maximum(0, np.square(standard).sum(-1) - np.square(along).sum(-1))
        both: Floats = np.sqrt(np.stack([np.square(along / self.deviations).sum(-1), off], -1))
        return both
