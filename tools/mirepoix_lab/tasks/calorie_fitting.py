"""Fits the calories head's estimator, with its penalty chosen by cross-validation."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import GroupKFold

from mirepoix.errors import InvalidInputError
from mirepoix.vectors import Floats
from mirepoix_classification.calories import Estimator, median
from mirepoix_lab.fitting import FOLDS, Mask
from mirepoix_lab.progress import track
from mirepoix_lab.tuning.problem import Range, Space

PENALTIES = (0.03, 0.1, 0.3, 1.0)
MAX_CENTRES = 1024
"""Up to here the kernel is exact. Past it, cost grows only in step with the photos."""
MAX_LEVELS = 256
REACH = 1.5
"""Times the squared distance within which 95% of the meals have another."""
SPACE: Space = {"penalty": Range(0.003, 10, log=True), "narrowness": Range(0.1, 10, log=True)}


def fit(
    views: Floats,
    kcal: Floats,
    groups: NDArray[np.str_],
    seed: int,
    penalty: float | None = None,
    narrowness: float = 1,
) -> tuple[Estimator, Floats]:
    """`views` is (photos, views, width), with the photo itself first. `narrowness` scales gamma.

    Also gives each photo's estimate from a model that was tuned and fitted without its group.
    """
    rows = views.reshape(-1, views.shape[-1]).astype(np.float64)
    if len(set(groups)) < FOLDS or not rows.var(0).any():
        raise InvalidInputError(f"training needs at least {FOLDS} different photos")
    gamma = narrowness / (2 * rows.var(0).sum())  # Over the mean squared distance.
    kernel = Nystroem(gamma=gamma, n_components=min(MAX_CENTRES, len(rows)), random_state=seed)
    features = kernel.fit_transform(rows).reshape(*views.shape[:2], -1)
    fold = np.zeros(len(kcal), int)
    splitter = GroupKFold(FOLDS, shuffle=True, random_state=seed)
    for number, (_, test) in enumerate(splitter.split(kcal, groups=groups)):
        fold[test] = number
    held_out = np.zeros(len(kcal), np.float32)
    for number in track(range(FOLDS), "Cross-validating"):
        test = fold == number
        ridge = _Ridge(features[~test], kcal[~test])
        chosen = penalty or _best_penalty(features[~test], kcal[~test], fold[~test])
        held_out[test] = ridge.estimates(features[test, 0], chosen)
    ridge = _Ridge(features, kcal)
    weight, bias = ridge.solved(penalty or _best_penalty(features, kcal, fold))
    centre_groups = np.repeat(groups, views.shape[1])[kernel.component_indices_]
    parts = {
        "centres": kernel.components_,
        "gamma": gamma,
        "weight": weight.T @ kernel.normalization_,
        "bias": bias,
        "levels": ridge.levels,
        "reach": _reach(views[:, 0], kernel.components_, groups[:, None] == centre_groups),
    }
    return Estimator(**{key: np.array(each, np.float32) for key, each in parts.items()}), held_out


class _Ridge:
    def __init__(self, features: Floats, kcal: Floats) -> None:
        shares = np.linspace(0, 1, min(MAX_LEVELS, len(kcal)))
        self.levels: Floats = np.unique(np.quantile(kcal, shares, method="nearest"))
        at_most = np.repeat(kcal, features.shape[1])[:, None] <= self.levels
        rows = features.reshape(len(at_most), -1)
        self._centre, self._prior = rows.mean(0), at_most.mean(0)
        rows = rows - self._centre
        self._gram, self._moments = rows.T @ rows, rows.T @ at_most

    def solved(self, penalty: float) -> tuple[Floats, Floats]:
        damped = self._gram + penalty * np.eye(len(self._gram))
        weight = solve(damped, self._moments, assume_a="pos")
        return weight, self._prior - self._centre @ weight

    def estimates(self, features: Floats, penalty: float) -> Floats:
        weight, bias = self.solved(penalty)
        return median(features @ weight + bias, self.levels)


def _best_penalty(features: Floats, kcal: Floats, fold: NDArray[np.int_]) -> float:
    errors = np.zeros(len(PENALTIES))
    for test in fold == np.unique(fold)[:, None]:
        ridge = _Ridge(features[~test], kcal[~test])
        for index, penalty in enumerate(PENALTIES):
            errors[index] += np.abs(ridge.estimates(features[test, 0], penalty) - kcal[test]).sum()
    return PENALTIES[int(errors.argmin())]


def _reach(photos: Floats, centres: Floats, same_group: Mask) -> float:
    distances = euclidean_distances(photos, centres, squared=True)
    nearest = np.where(same_group, distances.max(), distances).min(1)
    return REACH * float(np.quantile(nearest, 0.95))
