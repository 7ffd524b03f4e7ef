"""The recipes of a simulation, and the hidden tastes that its households are drawn from."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mirepoix_policy.digest import Digest
from mirepoix_policy.ranking import Crowd, Menu
from mirepoix_policy.recipe import Nutrients

Values = NDArray[np.float64]

SETTINGS: dict[str, Any] = tomllib.loads(Path(__file__).with_name("settings.toml").read_text())
_WORLD, _APPEAL = SETTINGS["world"], SETTINGS["appeal"]
_BASES = ("beef", "pork", "poultry", "fish", "crustacean", "tofu", "bean", "pasta", "egg")


class World:
    def __init__(self, digests: Sequence[Digest], seed: Sequence[int]) -> None:
        rng = np.random.default_rng(seed)
        self.truth = Menu(digests)
        self.menu = Menu([_blanked(each, rng) for each in digests])
        """What a policy is shown."""
        self.foods = list(self.truth.needs.numbers)
        self.food_shares = self.truth.needs.counts / max(self.truth.needs.counts.sum(), 1)
        self.bases = np.array(
            [next((at for at, key in enumerate(_BASES) if key in d.keys), -1) for d in digests]
        )
        cuisines = np.unique([each.cuisine for each in digests], return_inverse=True)[1]
        self._cuisines: NDArray[np.intp] = cuisines
        self._quality = rng.normal(size=len(digests))
        self._latent = rng.normal(size=(len(digests), _WORLD["latent_width"]))
        self._widths = [len(self.foods), len(_BASES) + 1, cuisines.max() + 1, self._latent.shape[1]]
        self._tribes = rng.normal(size=(_WORLD["tribes"], sum(self._widths)))
        self.liked = [
            self.favourites(self.appeal(rng), _WORLD["crowd_likes"], rng)
            for _ in range(_WORLD["crowd"])
        ]
        """By each household of the crowd."""
        self.crowd = Crowd([digests[at] for at in each] for each in self.liked)

    def appeal(self, rng: np.random.Generator) -> Values:
        """Of each recipe, to a new household."""
        tribal, count, needs = _APPEAL["tribal"], len(self.menu), self.truth.needs
        own = rng.normal(size=self._tribes.shape[1])
        leanings = tribal**0.5 * rng.choice(self._tribes) + (1 - tribal) ** 0.5 * own
        foods, bases, cuisines, latent = np.split(leanings, np.cumsum(self._widths[:-1]))
        of_foods = np.bincount(needs.owners, foods[needs.flat], count)
        parts = {
            "quality": self._quality,
            "foods": _standard(
                of_foods / self.truth.need_counts.clip(1) ** 0.5 + bases[self.bases]
            ),
            "cuisine": _standard(cuisines[self._cuisines]),
            "latent": _standard(self._latent @ latent),
            "whim": rng.normal(size=count),
        }
        appeal: Values = np.sum([_APPEAL[name] * each for name, each in parts.items()], 0)
        return appeal

    def favourites(self, appeal: Values, count: int, rng: np.random.Generator) -> list[int]:
        """What a household would have cooked by itself."""
        wishes = 1.5 * appeal + SETTINGS["evening"]["no_meal"] * (1 - self.truth.meal)
        rows: list[int] = np.argsort(-wishes - rng.gumbel(size=len(appeal)))[:count].tolist()
        return rows


def _blanked(digest: Digest, rng: np.random.Generator) -> Digest:
    minutes, category, cuisine, nutrients = rng.random(4) < _WORLD["blanked"]
    return replace(
        digest,
        minutes=None if minutes else digest.minutes,
        category="" if category else digest.category,
        cuisine="" if cuisine else digest.cuisine,
        nutrients=Nutrients() if nutrients else digest.nutrients,
    )


def _standard(values: Values) -> Values:
    standard: Values = (values - values.mean()) / (values.std() + 1e-9)
    return standard
