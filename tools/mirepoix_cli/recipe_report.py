"""What `recipes check` says of one recipe, for scripts and for people."""

from collections.abc import Iterator
from typing import Any

from mirepoix_policy.formats import identity
from mirepoix_policy.ingredients import DIETS, Restrictions, contents_of
from mirepoix_policy.nutrition import nutrition_of
from mirepoix_policy.recipe import Recipe

_NUTRIENTS = {
    "kcal": "kcal",
    "protein_g": "g protein",
    "fat_g": "g fat",
    "carbohydrate_g": "g carbohydrate",
    "sodium_mg": "mg sodium",
}
_LABEL_WIDTH = 11


def fields_of(recipe: Recipe, restrictions: Restrictions | None) -> dict[str, Any]:
    contents = contents_of(recipe)
    nutrition = nutrition_of(recipe, contents.lines)
    fields = {
        "name": recipe.name,
        "allergens": contents.allergens,
        "unknown_ingredients": contents.unknown,
        **nutrition.per_serving.model_dump(),
        "stated": nutrition.stated,
        "servings": nutrition.servings,
        "servings_stated": nutrition.servings_stated,
        "matched": round(nutrition.matched, 2),
        "unmatched": nutrition.unmatched,
        "left_out": nutrition.left_out,
        "diets": [each for each in DIETS if Restrictions(diets=frozenset({each})).allows(contents)],
        "why": {
            allergen: [
                {"food": each.food.key, "part": each.part, "text": each.text}
                for each in contents.why(allergen)
            ]
            for allergen in contents.allergens
        },
        "id": identity(recipe),
    }
    if restrictions is not None:
        reasons = list(dict.fromkeys(map(str, restrictions.reasons(contents))))
        fields |= {"withheld": bool(reasons), "withheld_because": reasons}
    return fields


def for_people(fields: dict[str, Any]) -> str:
    lines = [
        f"  {'' if number else label:{_LABEL_WIDTH}}{text}"
        for label, texts in _rows(fields)
        for number, text in enumerate(texts)
    ]
    return "\n".join([fields["name"], *lines, ""])


def _rows(fields: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
    unknown = fields["unknown_ingredients"]
    if fields.get("withheld"):
        yield "WITHHELD", fields["withheld_because"]
    elif "withheld" in fields:
        yield "Allowed", ["nothing in it breaks the restrictions given"]

    allergens = [f"{name}: {_sources(found)}" for name, found in fields["why"].items()]
    if unknown:
        yield "Allergens", [*allergens, "NOT FULLY KNOWN: an unknown ingredient may hold any"]
        yield "Unknown", ["; ".join(unknown)]
    else:
        yield "Allergens", allergens or ["none found"]
        yield "Diets", [", ".join(fields["diets"]) or "suits none of those checked"]

    figures = [
        f"{fields[field]:,.0f} {unit}" + " (stated)" * (field in fields["stated"])
        for field, unit in _NUTRIENTS.items()
        if fields[field] is not None
    ]
    yield "A serving", [", ".join(figures) or "not known: no ingredient could be weighed"]
    if len(fields["stated"]) < len(figures):
        basis = "stated" if fields["servings_stated"] else "assumed"
        share = f"{fields['matched']:.0%} of the ingredients"
        yield "Estimated", [f"from {share}; servings {basis}: {fields['servings']:g}"]
        if missing := fields["unmatched"] + fields["left_out"]:
            yield "Without", ["; ".join(_shortened(line) for line in missing)]


def _sources(found: list[dict[str, str]]) -> str:
    named = (
        _shortened(each["text"])
        if each["part"] == "ingredients"
        else f"{each['food']} (in the {each['part']})"
        for each in found
    )
    return "; ".join(dict.fromkeys(named))


def _shortened(line: str) -> str:
    return line if len(line) <= 60 else f"{line[:59]}…"
