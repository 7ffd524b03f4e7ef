"""Links a recognised dish to its recipe, its nutrients and its likely allergens."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mirepoix.names import name_key
from mirepoix_classification.zero_shot import INGREDIENT, glossary
from mirepoix_cli.common import warn
from mirepoix_lab.perception import Seen

if TYPE_CHECKING:
    from mirepoix_policy.recipe import Recipe

CAUTION = "A photo cannot show that food is free of any allergen."


class Links:
    def __init__(self, files: Sequence[Path]) -> None:
        """The recipes in `files` come before the starter ones."""
        self._own = _read(files)

    def fields_of(self, seen: Seen) -> dict[str, Any]:
        names, recipe = [], None
        if seen.recognition == "recognised":
            names = [seen.labels[0].name, *seen.other_names]
            if INGREDIENT not in (seen.labels[0].kind, glossary().kind_of(*names)):
                recipe = self._recipe(names)
        lookalikes = seen.lookalikes if names else []
        recipes = filter(None, [recipe, *(self._recipe([name]) for name in lookalikes)])
        held = [allergen for each in recipes for allergen in each["allergens"]]
        likely = _allergens([*names, *lookalikes, *seen.ingredients], held)
        return {
            "recipe": recipe,
            # Never an empty list, which a script could take for "free of all".
            "likely_allergens": likely or None,
            "allergen_note": CAUTION,
        }

    def _recipe(self, names: Sequence[str]) -> dict[str, Any] | None:
        keys = [name_key(name) for name in names]
        recipes = [*self._own, *self._starters]
        for match, fits in (("same", _is_called), ("similar", _is_a_kind_of)):
            for key in keys:
                for at, recipe in enumerate(recipes):
                    if fits(recipe, key):
                        return _described(recipe) | {
                            "match": match,
                            "starter": at >= len(self._own),
                        }
        return None

    @cached_property
    def _starters(self) -> list["Recipe"]:
        from mirepoix_policy.catalogue import FILES

        return _read(FILES)


def for_people(fields: dict[str, Any], recognised: bool) -> Iterator[str]:
    if recipe := fields["recipe"]:
        label = "recipe" if recipe["match"] == "same" else "a similar recipe"
        units = {"kcal": "kcal", "protein_g": "g protein", "sodium_mg": "mg sodium"}
        figures = [f"{recipe[key]:,.0f} {unit}" for key, unit in units.items() if recipe[key]]
        serving = f"; a serving has {', '.join(figures)}" if figures else ""
        yield f"{label}: {recipe['name']}{' (starter)' * recipe['starter']}{serving}"
    if likely := fields["likely_allergens"]:
        yield f"likely allergens: {', '.join(likely)}. {CAUTION}"
    elif recognised:
        yield f"allergens: not known. {CAUTION}"


def _read(files: Sequence[Path]) -> list["Recipe"]:
    from mirepoix_policy.formats import Unreadable, read_recipes

    recipes = []
    for outcome in (each for file in files for each in read_recipes(file)):
        if isinstance(outcome, Unreadable):
            warn(str(outcome))
        else:
            recipes.append(outcome)
    return recipes


def _is_called(recipe: "Recipe", key: str) -> bool:
    return key in map(name_key, (recipe.name, *recipe.keywords))


def _is_a_kind_of(recipe: "Recipe", key: str) -> bool:
    """As "Mushroom Risotto with Peas" is of "risotto"."""
    return f" {name_key(recipe.name).partition(' with ')[0]}".endswith(f" {key}")


def _described(recipe: "Recipe") -> dict[str, Any]:
    from mirepoix_policy.formats import identity
    from mirepoix_policy.ingredients import contents_of
    from mirepoix_policy.nutrition import nutrition_of

    contents = contents_of(recipe)
    return {
        "name": recipe.name,
        "id": identity(recipe),
        "ingredients": recipe.ingredients,
        "steps": recipe.steps,
        "allergens": contents.allergens,
        "unknown_ingredients": contents.unknown,
        **nutrition_of(recipe, contents.lines).per_serving.model_dump(),
    }


def _allergens(names: Sequence[str], of_the_recipe: Iterable[str]) -> list[str]:
    """Also those that the names tell of, as another cook's version may have them."""
    from mirepoix_policy.ingredients import ALLERGENS, read_line

    # Part of a name may mislead: the 贝 in 贝涅饼, a beignet, is no shellfish.
    lines = [read_line(name_key(name)) for name in names]
    lines = [
        each
        for each in lines
        if not each.unknown or each.text.isascii() or glossary().row_of(each.text) is None
    ] or lines
    foods = (mention.food for line in lines for mention in line.foods)
    held = set(of_the_recipe).union(*(food.contains for food in foods))
    return [each for each in ALLERGENS if each in held]
