"""The taste model against popularity and EASE, on real people's interactions. Nothing is kept.

One recipe a person is left out, and ranked among 99 drawn from those that they did not have.
"""

import gzip
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from mirepoix.errors import InvalidInputError
from mirepoix.vectors import Floats
from mirepoix_lab.job import Evaluation
from mirepoix_lab.progress import note, track
from mirepoix_lab.scores import Score, Scores
from mirepoix_policy.digest import Digest, digest_of
from mirepoix_policy.ranking import Crowd, Event, Menu
from mirepoix_policy.ranking.taste import Taste
from mirepoix_policy.ranking.terms import Rows
from mirepoix_policy.recipe import Recipe

RIVALS = 99
PENALTIES = (100, 300, 1000, 2000, 3000, 10_000)
"""EASE's, chosen among by top-5 on a second recipe left out."""
LEAST_INTERACTIONS = 5

Liked = NDArray[np.bool_]


def evaluate(job: Evaluation) -> Scores:
    digests, liked = read(job.data)
    rng = np.random.default_rng(0)
    train, test = left_out(liked, liked, rng)
    less, validation = left_out(train, liked, rng)
    penalty = max(PENALTIES, key=lambda each: hits(ease(less, each), validation, 5).mean())
    note(f"EASE's penalty is {penalty}. Fitting the taste model")
    menu = Menu(digests)
    by_model = {
        "taste model": with_crowd(menu, train),
        "taste model, one household alone": alone(menu, train),
        "EASE": ease(train, penalty),
        "popularity": np.broadcast_to(train.sum(0, dtype=np.float32), train.shape),
    }
    scores: Scores = {}
    for k in (1, 5):
        found = {name: hits(each, test, k) for name, each in by_model.items()}
        for other in ("EASE", "popularity"):
            found[f"taste model less {other}"] = found["taste model"] - found[other]
        scores |= {f"top-{k}, {name}": _mean(each) for name, each in found.items()}
    return scores


def read(folder: Path) -> tuple[list[Digest], Liked]:
    try:
        with gzip.open(folder / "recipes.jsonl.gz", "rt", encoding="utf-8") as lines:
            rows = [json.loads(line) for line in lines]
        row_of = {each["course_index"]: at for at, each in enumerate(rows)}
        people, recipes = np.loadtxt(folder / "interactions.tsv", int, ndmin=2).T
        people = np.unique(people, return_inverse=True)[1]
        liked = np.zeros((people.max() + 1, len(rows)), bool)
        liked[people, [row_of[each] for each in recipes.tolist()]] = True
        digests = [_digest(each) for each in track(rows, "Reading recipes")]
    except (OSError, EOFError, ValueError, KeyError, TypeError) as error:
        raise InvalidInputError(
            f"{folder} must hold recipes.jsonl.gz and interactions.tsv: {error}"
        ) from error
    liked = liked[(liked.sum(1) >= LEAST_INTERACTIONS) & ((~liked).sum(1) >= RIVALS)]
    if len(liked) < 2:
        raise InvalidInputError(
            f"too few people have had {LEAST_INTERACTIONS} recipes, and not had {RIVALS} others"
        )
    return digests, liked


def left_out(liked: Liked, ever: Liked, rng: np.random.Generator) -> tuple[Liked, Rows]:
    """What remains, and for each person the recipe left out followed by its rivals."""
    contests = np.array(
        [
            [rng.choice(np.flatnonzero(own)), *rng.choice(np.flatnonzero(~had), RIVALS, False)]
            for own, had in zip(liked, ever, strict=True)
        ]
    )
    rest = liked.copy()
    np.put_along_axis(rest, contests[:, :1], False, 1)
    return rest, contests


def hits(scores: Floats, contests: Rows, k: int) -> NDArray[np.float64]:
    """Whether each left-out recipe is among the best k. A tie counts as if broken at random."""
    entered = np.take_along_axis(scores, contests, 1)
    above, level = (entered > entered[:, :1]).sum(1), (entered == entered[:, :1]).sum(1)
    chances: NDArray[np.float64] = ((k - above) / level).clip(0, 1)
    return chances


def ease(liked: Liked, penalty: float) -> Floats:
    """Steck 2019, for recipes not yet had. Woodbury's identity makes it a solve over people."""
    x = liked.astype(np.float32)
    gram = x @ x.T
    solved = np.linalg.inv(gram + penalty * np.eye(len(x))).astype(np.float32) @ x
    scores: Floats = gram @ solved / (1 - (x * solved).sum(0))
    return scores


def with_crowd(menu: Menu, liked: Liked) -> Floats:
    """The policy's `crowd` feature."""
    likes = [[menu.digests[at] for at in np.flatnonzero(each).tolist()] for each in liked]
    crowd = Crowd(likes)
    return np.stack([crowd.scores(menu, [d.id for d in each]) for each in likes])


def alone(menu: Menu, liked: Liked) -> Floats:
    """The policy's `liked` feature, which draws on no other household."""
    everything, scores = np.arange(len(menu)), []
    for own in liked:
        history = [
            Event(menu.digests[at], "cooked", None, 0) for at in np.flatnonzero(own).tolist()
        ]
        scores.append(Taste(menu, history, 0).liked.likeness(everything))
    return np.stack(scores)


def _digest(row: dict[str, Any]) -> Digest:
    recipe = Recipe(
        name=row["title"] or "",
        ingredients=row["ingredients"] or (),
        cuisine=row.get("cuisine") or "",
    )
    # Some have neither title nor ingredients, and would be taken for one recipe.
    return replace(digest_of(recipe), id=str(row["course_index"]))


def _mean(values: NDArray[np.float64]) -> Score:
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    value, low, high = (round(100 * float(values.mean() + e), 1) for e in (0, -margin, margin))
    return Score(value=value, low=low, high=high, n=len(values))
