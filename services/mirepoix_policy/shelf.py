"""The recipes that a household chooses from, indexed so that masking reads none of them."""

from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache, cached_property

import numpy as np

from mirepoix.errors import InvalidInputError, NotFoundError
from mirepoix.names import folded, name_key
from mirepoix_policy.catalogue import FILES
from mirepoix_policy.digest import Digest, digest_of
from mirepoix_policy.formats import by_identity, read_recipes
from mirepoix_policy.ingredients import Restrictions, Taught, names_a_lesson
from mirepoix_policy.ranking import Menu
from mirepoix_policy.ranking.terms import Index, Mask
from mirepoix_policy.recipe import Recipe

_WIDER_CUISINES = {"sichuan": "chinese"}


@cache
def _starter_recipes() -> list[Recipe]:
    outcomes = (each for file in FILES for each in read_recipes(file))
    return [each for each in outcomes if isinstance(each, Recipe)]


@cache
def starter_foods() -> dict[str, frozenset[str]]:
    """All that the starter recipes hold, by the `name_key` of each one's name and keywords."""
    shelf, foods = starter_shelf(), dict[str, frozenset[str]]()
    for digest in shelf.digests:
        for key in map(name_key, (digest.name, *shelf.recipe(digest.id).keywords)):
            # A keyword that many share, such as "noodles", tells only what they all hold.
            foods[key] = frozenset(digest.keys).intersection(foods.get(key, digest.keys))
    return foods


class Shelf:
    def __init__(self, digests: Sequence[Digest], recipe: Callable[[str], Recipe]) -> None:
        self.digests = digests
        self.starters: Container[str] = ()
        """The ids of those that are starter recipes."""
        self.recipe = recipe
        """By its id."""
        self.menu = Menu(digests)
        self.rows = self.menu.row_of
        self.minutes = np.array([each.minutes or 0 for each in digests])
        """0 where the recipe does not say."""
        self._fully_known = np.array([each.fully_known for each in digests], bool)

    @classmethod
    def of(cls, recipes: Iterable[Recipe], taught: Taught | None) -> "Shelf":
        by_id = by_identity(recipes)
        return cls([digest_of(each, taught) for each in by_id.values()], by_id.__getitem__)

    def allowed(self, restrictions: Restrictions) -> Mask:
        if not restrictions.forbidden:
            return np.ones(len(self.digests), bool)
        return np.where(self._fully_known, ~self.menu.keys.any_of(restrictions.forbidden), False)

    def of_cuisine(self, cuisine: str) -> Mask:
        return self._cuisines.any_of([folded(cuisine).strip()])

    def matching(self, wanted: str) -> list[Digest]:
        """The one with that id, or else those with it in their name."""
        if wanted in self.rows:
            return [self.digests[self.rows[wanted]]]
        words = folded(wanted).strip()
        return [each for each, name in zip(self.digests, self._names, strict=True) if words in name]

    def one(self, wanted: str) -> Digest:
        found = self.matching(wanted)
        found = [each for each in found if folded(each.name) == folded(wanted).strip()] or found
        if not found:
            raise NotFoundError(f"no recipe is called {wanted[:64]!r}")
        if len(found) > 1:
            some = "; ".join(f"{each.name} ({each.id})" for each in found[:5])
            raise InvalidInputError(f"{len(found):,} recipes match {wanted[:64]!r}, such as {some}")
        return found[0]

    @cached_property
    def _names(self) -> list[str]:
        return [folded(each.name) for each in self.digests]

    @cached_property
    def _cuisines(self) -> Index:
        named = (
            [part.strip() for part in folded(each.cuisine).split(",")] for each in self.digests
        )
        return Index([{*names, *(_WIDER_CUISINES.get(n, n) for n in names)} for names in named])


NO_RECIPES = Shelf.of([], None)


def starter_shelf(taught: Taught | None = None) -> Shelf:
    """Households share it, apart from the recipes that name what they have taught."""
    shared = _shared_starter_shelf()
    named = (each.id for each in shared.digests if names_a_lesson(shared.recipe(each.id), taught))
    own = {key: digest_of(shared.recipe(key), taught) for key in named} if taught else {}
    if not own:
        return shared
    shelf = Shelf([own.get(each.id, each) for each in shared.digests], shared.recipe)
    shelf.starters = shelf.rows
    return shelf


@cache
def _shared_starter_shelf() -> Shelf:
    shelf = Shelf.of(_starter_recipes(), None)
    shelf.starters = shelf.rows
    return shelf
