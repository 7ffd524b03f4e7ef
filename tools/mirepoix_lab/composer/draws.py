"""The composer's settings, and what its senses have in common."""

import random
import tomllib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from mirepoix.errors import InvalidInputError
from mirepoix_lab.episodes.splits import deal
from mirepoix_lab.media_files import files_under

SETTINGS: dict[str, Any] = tomllib.loads((files(__package__) / "settings.toml").read_text("utf-8"))

ItemT = TypeVar("ItemT")


class Draws(random.Random):
    def weighted(self, weights: Mapping[str, float]) -> str:
        return self.choices(list(weights), list(weights.values()))[0]

    def chance(self, share: float) -> bool:
        return self.random() < share

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self.getrandbits(64))


@dataclass(frozen=True)
class Piece(Generic[ItemT]):
    item: ItemT
    origin: str
    """The recording, or the set of near-duplicates. It belongs to one split."""


class Pools(Generic[ItemT]):
    """Pieces by split and kind. Each pool is dealt round, so that all of it is used."""

    def __init__(self) -> None:
        self._pools: defaultdict[tuple[str, str], list[Piece[ItemT]]] = defaultdict(list)
        self._left: dict[tuple[str, str], list[Piece[ItemT]]] = {}

    def add(self, split: str, kind: str, piece: Piece[ItemT]) -> None:
        self._pools[split, kind].append(piece)

    def add_split(
        self,
        pieces: Sequence[tuple[str, Piece[ItemT]]],
        settled: Mapping[str, str] = {},
        shares: Mapping[str, float] = SETTINGS["shares"],
        stratum: Callable[[str, ItemT], Hashable] = lambda kind, item: kind,
    ) -> None:
        """Splits by origin. `settled` gives the origins whose split is already known."""
        strata = {
            each.origin: stratum(kind, each.item)
            for kind, each in pieces
            if each.origin not in settled
        }
        splits = {**deal(strata, shares), **settled}
        for kind, piece in pieces:
            self.add(splits[piece.origin], kind, piece)

    def all(self, split: str, kind: str) -> list[Piece[ItemT]]:
        return self._pools[split, kind]

    def take(self, split: str, kind: str, draws: Draws) -> Piece[ItemT]:
        pool = self._pools[split, kind]
        if not pool:
            raise InvalidInputError(f"the data has too little of '{kind}' for the {split} split")
        if not self._left.get((split, kind)):
            self._left[split, kind] = draws.sample(pool, len(pool))
        return self._left[split, kind].pop()


BESIDE_OWN_TEST = {"train": 0.85, "val": 0.15}
"""For a data set whose own `val` is our test."""


def found(folder: Path, suffixes: Iterable[str]) -> list[Path]:
    if files := files_under(folder, set(suffixes)):
        return files
    raise InvalidInputError(f"the composer needs files in {folder}")
