"""Makes the ridge heads tunable."""

import numpy as np

from mirepoix.errors import InvalidInputError
from mirepoix_lab.fitting import PENALTIES, Fit, Table, fit
from mirepoix_lab.job import Training
from mirepoix_lab.tuning.problem import Point, Problem, Range, Space

SPACE: Space = {"penalty": Range(0.003, 3, log=True), "standardise": Range(0, 1)}
"""A greater penalty may be as accurate, but too unsure to reach the bar of an alert."""
TOO_FEW = "tuning needs several different sources of each class, to hold some out"


def tunable_fit(job: Training, table: Table, *, standardise: bool) -> Fit:
    """Each class weighs the same in the fitness, as in the fit, or a rare one would be given up."""

    def fitness(point: Point) -> float:
        fitted = fit_at(point, table, standardise, job.seed)
        if fitted.held_out is None:
            raise InvalidInputError(TOO_FEW)
        truth = table.labels[table.scored]
        right = np.array(fitted.classes)[fitted.held_out[table.scored].argmax(1)] == truth
        return 100 * float(np.mean([right[truth == each].mean() for each in np.unique(truth)]))

    point = job.choose(Problem(SPACE, fitness, "balanced accuracy"))
    return fit_at(point, table, standardise, job.seed)


def fit_at(point: Point, table: Table, standardise: bool, seed: int) -> Fit:
    penalties = [point["penalty"]] if point else PENALTIES
    return fit(
        table, standardise=point.get("standardise", standardise), seed=seed, penalties=penalties
    )
