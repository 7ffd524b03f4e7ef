"""The figures in `settings.toml`, and seeded draws from them."""

import random
import tomllib
from importlib.resources import files
from typing import Any

BASES = ("fitted", "sourced", "judged")
SETTINGS = tomllib.loads(files(__package__).joinpath("settings.toml").read_text(encoding="utf-8"))
FIGURES: dict[str, Any] = {
    f"{section}.{name}": next(entry[basis] for basis in BASES if basis in entry)
    for section, entries in SETTINGS.items()
    for name, entry in entries.items()
}


class Draw:
    """Called with a figure's name, gives its value, or one from its range."""

    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)

    def __call__(self, name: str) -> float:
        figure = FIGURES[name]
        return self.random.uniform(*figure) if isinstance(figure, list) else float(figure)

    def count(self, name: str) -> int:
        return self.random.randint(*FIGURES[name])

    def chance(self, name: str) -> bool:
        return self.random.random() < self(name)

    def choice(self, name: str, among: set[str] | None = None) -> str:
        """One of a figure's keys, by their weights."""
        weights: dict[str, float] = FIGURES[name]
        keys = [key for key in weights if among is None or key in among]
        return self.random.choices(keys, [weights[key] for key in keys])[0]
