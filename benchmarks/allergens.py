"""Scores the ingredient matcher on 300 tricky, model-labelled lines in English and Chinese.

python -m benchmarks.allergens

The lines were written without sight of the matcher, and are frozen. Once the matcher has been
changed to mend a line that it got wrong, its score on them is no longer a held-back one.

`contains` holds the allergens of ordinary versions of a food, and of anything that the line gives
as optional, an alternative, a garnish or a possible trace: they must be flagged.
`some_versions_contain` holds those that may be flagged without counting as false.
"""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scipy.stats import binomtest

from mirepoix_policy.ingredients import read_line

LINES = Path(__file__).parents[1] / "tests" / "data" / "allergen_lines.csv"
LANGUAGES = {"en": "English", "zh": "Chinese"}


@dataclass(frozen=True)
class Labelled:
    language: str
    text: str
    required: frozenset[str]
    allowed: frozenset[str]


@dataclass(frozen=True)
class Scored:
    line: Labelled
    flagged: frozenset[str]
    unknown: tuple[str, ...]

    @property
    def missed(self) -> frozenset[str]:
        """An unknown line is withheld from anyone with an allergy, so it misses nothing."""
        return frozenset() if self.unknown else self.line.required - self.flagged

    @property
    def caught_only_as_unknown(self) -> frozenset[str]:
        return self.line.required - self.flagged - self.missed

    @property
    def falsely_flagged(self) -> frozenset[str]:
        return self.flagged - self.line.required - self.line.allowed


def labelled_lines() -> list[Labelled]:
    with LINES.open(encoding="utf-8", newline="") as file:
        return [
            Labelled(
                row["language"],
                row["line"],
                frozenset(row["contains"].split()),
                frozenset(row["some_versions_contain"].split()),
            )
            for row in csv.DictReader(file)
        ]


def score(line: Labelled) -> Scored:
    read = read_line(line.text)
    return Scored(line, frozenset(read.allergens), read.unknown)


def share(hits: Iterable[object]) -> str:
    flags = [bool(hit) for hit in hits]
    if not flags:
        return "0 of 0"
    test = binomtest(sum(flags), len(flags))
    low, high = test.proportion_ci()
    return f"{test.k} of {test.n}, {test.statistic:.1%} ({low:.1%} to {high:.1%})"


def summary(results: Sequence[Scored]) -> Iterator[str]:
    # Shares are of lines, since the allergens of one line are not found independently.
    with_allergens = [each for each in results if each.line.required]
    yield f"missed, of lines with an allergen: {share(each.missed for each in with_allergens)}"
    yield f"unknown: {share(each.unknown for each in results)}"
    yield f"falsely flagged: {share(each.falsely_flagged for each in results)}"
    yield (
        f"required allergens: {sum(len(each.line.required) for each in results)}; "
        f"missed: {sum(len(each.missed) for each in results)}; "
        f"caught only as unknown: {sum(len(each.caught_only_as_unknown) for each in results)}"
    )


def report(results: Sequence[Scored]) -> Iterator[str]:
    yield "Model-labelled lines, with exact 95% intervals"
    groups = {"All": results} | {
        name: [each for each in results if each.line.language == code]
        for code, name in LANGUAGES.items()
    }
    for name, group in groups.items():
        yield f"\n{name}"
        yield from (f"  {row}" for row in summary(group))

    faults: dict[str, Callable[[Scored], Iterable[str]]] = {
        "Missed": lambda each: each.missed,
        "Falsely flagged": lambda each: each.falsely_flagged,
        "Unknown": lambda each: each.unknown,
        "Caught only as unknown": lambda each: each.caught_only_as_unknown,
    }
    for title, fault in faults.items():
        yield f"\n{title}"
        for each in results:
            if names := sorted(fault(each)):
                yield f"  {each.line.text}  ->  {', '.join(names)}"


if __name__ == "__main__":
    print(*report([score(line) for line in labelled_lines()]), sep="\n")
