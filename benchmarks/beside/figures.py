"""Rounds of measurements, and the table that compares them."""

import statistics
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

Rounds = Sequence[float]


def say(progress: str) -> None:
    print(progress, file=sys.stderr, flush=True)


def alternate(contenders: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Each takes its turn in every round, so a change in the machine's speed hits them all."""
    figures: dict[str, list[float]] = {name: [] for name in contenders}
    for number in range(rounds):
        for name, measure in contenders.items():
            figures[name].append(measure())
            say(f"  round {number + 1}, {name}: {shown(figures[name][-1])}")
    return figures


def shown(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def spread(rounds: Rounds) -> str:
    middle = shown(statistics.median(rounds))
    return f"{middle} ({shown(min(rounds))} to {shown(max(rounds))})" if rounds[1:] else middle


@dataclass(frozen=True)
class Row:
    work: str
    ours: Rounds
    beside: str
    theirs: Rounds
    at_least: float | None = None
    at_most: float | None = None

    def cells(self) -> list[str]:
        ratios = [ours / theirs for ours, theirs in zip(self.ours, self.theirs, strict=True)]
        ratio, target = statistics.median(ratios), ""
        if self.at_least is not None:
            target = f"At least {self.at_least:g}: {'met' if ratio >= self.at_least else 'missed'}"
        if self.at_most is not None:
            target = f"At most {self.at_most:g}: {'met' if ratio <= self.at_most else 'missed'}"
        ours, theirs = spread(self.ours), spread(self.theirs)
        return [self.work, ours, self.beside, theirs, spread(ratios), target]


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
