"""Writes schema.org recipes."""

from collections.abc import Iterable
from typing import Any

from mirepoix_policy.formats.outcomes import identity
from mirepoix_policy.formats.values import NUTRIENT_PROPERTIES
from mirepoix_policy.recipe import Recipe


def to_schema_org(recipe: Recipe) -> dict[str, Any]:
    """Holds only stated nutrients: an estimate, once written, would be read back as a fact."""
    nutrition = {
        term: f"{value:g} {unit}"
        for field, (term, unit) in NUTRIENT_PROPERTIES.items()
        if (value := getattr(recipe.stated, field)) is not None
    }
    record = {
        "@context": "https://schema.org",
        "@type": "Recipe",
        "identifier": identity(recipe),
        "name": recipe.name,
        "description": "\n".join(recipe.notes),
        "recipeYield": recipe.servings and f"{recipe.servings:g} servings",
        "totalTime": recipe.minutes and f"PT{recipe.minutes:g}M",
        "recipeCuisine": recipe.cuisine,
        "recipeCategory": recipe.category,
        "keywords": ", ".join(recipe.keywords),
        "recipeIngredient": list(recipe.ingredients),
        "recipeInstructions": [{"@type": "HowToStep", "text": step} for step in recipe.steps],
        "nutrition": nutrition and {"@type": "NutritionInformation", **nutrition},
    }
    return {key: value for key, value in record.items() if value}


def by_identity(recipes: Iterable[Recipe]) -> dict[str, Recipe]:
    """Keeps the first of each identity, with every copy's notes, which may name an allergen."""
    kept: dict[str, Recipe] = {}
    for recipe in recipes:
        key = identity(recipe)
        kept[key] = with_notes_of(kept.get(key, recipe), recipe)
    return kept


def with_notes_of(first: Recipe, copy: Recipe) -> Recipe:
    known = set(first.notes)
    added = tuple(note for note in copy.notes if note not in known)
    return first.model_copy(update={"notes": first.notes + added}) if added else first


def without_duplicates(recipes: Iterable[Recipe]) -> list[Recipe]:
    return list(by_identity(recipes).values())
