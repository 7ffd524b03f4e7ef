"""What a task offers in order to be tuned: a space of settings, and their fitness."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

LOW, HIGH = -1.0, 1.0
"""Of each coordinate of a search. SCSO pulls towards zero, which is thus the middle of a range."""


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False


Space = Mapping[str, Range | tuple[float, ...]]
"""By setting: a range, or the choices in order."""
Point = Mapping[str, Any]
"""By setting. The empty point stands for the settings that `mirepoix train` uses."""


@dataclass(frozen=True)
class Problem:
    space: Space
    fitness: Callable[[Point], float]
    """Measured inside the training split, on sources that the fit did not see."""
    metric: str
    lower_is_better: bool = False


Chooser = Callable[[Problem], Point]


def untuned(problem: Problem) -> Point:
    return {}


def setting_at(values: Range | tuple[float, ...], coordinate: float) -> float:
    """Each choice takes an equal part of the axis. A range gives three significant figures."""
    share = (coordinate - LOW) / (HIGH - LOW)
    if not isinstance(values, Range):
        return values[min(int(share * len(values)), len(values) - 1)]
    low, high = values.low, values.high
    return float(f"{low * (high / low) ** share if values.log else low + (high - low) * share:.3g}")
