"""Recipes as the contract carries them, and all that is read from one."""

import math
from collections.abc import Iterator

from mirepoix.errors import InvalidInputError
from mirepoix.v1 import recipe_pb2 as pb
from mirepoix_policy.formats import Unreadable, identity, recipes_in_bytes
from mirepoix_policy.formats.outcomes import Outcome, checked_recipe
from mirepoix_policy.ingredients import DIETS, Restrictions, Taught, contents_of
from mirepoix_policy.nutrition import nutrition_of
from mirepoix_policy.recipe import Nutrients, Recipe

NUTRIENT_UNITS = {
    "kcal": "kcal",
    "protein_g": "g protein",
    "fat_g": "g fat",
    "carbohydrate_g": "g carbohydrate",
    "sodium_mg": "mg sodium",
}
_DIETS = {name: Restrictions(diets=frozenset({name})) for name in DIETS}


def checked(recipe: Recipe, restrictions: Restrictions, taught: Taught | None) -> pb.CheckedRecipe:
    contents = contents_of(recipe, taught)
    nutrition = nutrition_of(recipe, contents.lines)
    return pb.CheckedRecipe(
        id=identity(recipe),
        name=recipe.name,
        written=message_of(recipe),
        allergens=contents.allergens,
        sources=[
            pb.AllergenSource(allergen=allergen, food=each.food.key, part=each.part, text=each.text)
            for allergen in contents.allergens
            for each in contents.why(allergen)
        ],
        unknown_ingredients=contents.unknown,
        diets=[name for name, diet in _DIETS.items() if diet.allows(contents)],
        withheld_because=dict.fromkeys(map(str, restrictions.reasons(contents))),
        nutrients=pb.Nutrients(**nutrition.per_serving.model_dump()),
        stated=nutrition.stated,
        servings=nutrition.servings,
        servings_stated=nutrition.servings_stated,
        matched=nutrition.matched,
        unmatched=nutrition.unmatched,
        left_out=nutrition.left_out,
    )


def sources_of(recipe: Recipe, restrictions: Restrictions, taught: Taught | None) -> list[str]:
    """The lines and steps that break the restrictions."""
    reasons = restrictions.reasons(contents_of(recipe, taught))
    return list(dict.fromkeys(each.finding.text for each in reasons if each.finding))


def message_of(recipe: Recipe) -> pb.Recipe:
    return pb.Recipe(**recipe.model_dump())


def recipe_of(message: pb.Recipe) -> Recipe:
    fields = {field.name: value for field, value in message.ListFields()}
    stated = {field.name: value for field, value in message.stated.ListFields()}
    if not message.name.strip():
        raise InvalidInputError("it has no name")
    figures = stated | {name: fields[name] for name in ("servings", "minutes") if name in fields}
    for name, figure in figures.items():
        if not math.isfinite(figure) or figure < 0:
            raise InvalidInputError(f"its {name} is {figure}")
    lists = {name: tuple(fields.get(name, ())) for name in ("ingredients", "steps", "notes")}
    return checked_recipe(
        **fields | lists | {"keywords": tuple(message.keywords), "stated": Nutrients(**stated)}
    )


def outcomes_in(source: pb.RecipeSource) -> Iterator[tuple[str, Outcome]]:
    """Each with the name of its file, if it came in one."""
    for file in source.files:
        yield from ((file.name, each) for each in recipes_in_bytes(file.content, file.name))
    for number, message in enumerate(source.recipes, 1):
        try:
            yield "", recipe_of(message)
        except InvalidInputError as error:
            yield "", Unreadable(f"recipe {number}, {message.name[:64]!r}", str(error))
