"""What is said of a recipe or a suggestion, for scripts and for people."""

from collections.abc import Iterator
from typing import Any

from mirepoix.v1.recipe_pb2 import CheckedRecipe
from mirepoix.v1.recommendation_pb2 import Recommendation, Suggestion
from mirepoix_cli.common import emit, printable, warn
from mirepoix_lab.progress import note
from mirepoix_policy.checking import NUTRIENT_UNITS

READ_THE_LABELS = "Brands differ and recipes leave things out: always read the labels."
_LABEL_WIDTH = 11


def fields_of(recipe: CheckedRecipe, *, restricted: bool) -> dict[str, Any]:
    known = {field.name: value for field, value in recipe.nutrients.ListFields()}
    fields: dict[str, Any] = {
        "name": recipe.name,
        "allergens": list(recipe.allergens),
        "unknown_ingredients": list(recipe.unknown_ingredients),
        **{name: known.get(name) for name in NUTRIENT_UNITS},
        "stated": list(recipe.stated),
        "servings": recipe.servings,
        "servings_stated": recipe.servings_stated,
        "matched": round(recipe.matched, 2),
        "unmatched": list(recipe.unmatched),
        "left_out": list(recipe.left_out),
        "diets": list(recipe.diets),
        "why": {allergen: [] for allergen in recipe.allergens},
        "id": recipe.id,
    }
    for each in recipe.sources:
        fields["why"][each.allergen].append(
            {"food": each.food, "part": each.part, "text": each.text}
        )
    if restricted:
        reasons = list(recipe.withheld_because)
        fields |= {"withheld": bool(reasons), "withheld_because": reasons}
    return fields


def show_suggestions(made: Recommendation, as_json: bool) -> None:
    for text in made.notes:
        warn(text)
    for rank, each in enumerate(made.suggestions, 1):
        fields = fields_of(each.recipe, restricted=False) | {
            "score": each.score,
            "why": each.why,
            "factors": {factor.name: factor.shapley_value for factor in each.factors},
            "missing": list(each.missing),
            "minutes": each.recipe.written.minutes or None,
            "explored": made.explored and rank == 1,
            "recommendation_id": made.id,
        }
        emit(as_json, fields, _laid_out(f"{rank}. {each.recipe.name}", _suggested(each, fields)))
    if made.no_suggestion:
        warn(f"No suggestion. {made.no_suggestion}")
    for advice in made.advice:
        warn(advice.why)
    if made.eaters:
        note(printable(f"For {', '.join(made.eaters)}."))
    if made.withheld_count:
        note(f"Recipes withheld: {made.withheld_count:,}. For instance:")
        for withheld in made.withheld:
            note(printable(f"  {withheld.name}: {withheld.reasons[0]}"))
    if made.suggestions and not as_json:
        starters = any(each.recipe.starter for each in made.suggestions)
        note(
            "Starter recipes are model-written and not kitchen-tested. " * starters
            + READ_THE_LABELS
        )


def _suggested(each: Suggestion, fields: dict[str, Any]) -> Iterator[tuple[str, list[str]]]:
    yield "Why", [each.why]
    unknown = fields["unknown_ingredients"]
    found = [
        *fields["allergens"],
        *([f"NOT FULLY KNOWN ({'; '.join(unknown)})"] if unknown else []),
    ]
    yield "Allergens", [", ".join(found) or "none found"]
    yield "A serving", [", ".join(_figures(fields))] if _figures(fields) else []
    yield "Takes", [f"{fields['minutes']:g} minutes"] if fields["minutes"] else []
    yield "Missing", ["; ".join(map(_shortened, each.missing))] if each.missing else []


def for_people(fields: dict[str, Any]) -> str:
    return _laid_out(fields["name"], _rows(fields))


def _laid_out(title: str, rows: Iterator[tuple[str, list[str]]]) -> str:
    lines = [
        f"  {'' if number else label:{_LABEL_WIDTH}}{text}"
        for label, texts in rows
        for number, text in enumerate(texts)
    ]
    return "\n".join([title, *lines, ""])


def _figures(fields: dict[str, Any]) -> list[str]:
    return [
        f"{fields[field]:,.0f} {unit}" + " (stated)" * (field in fields["stated"])
        for field, unit in NUTRIENT_UNITS.items()
        if fields[field] is not None
    ]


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

    figures = _figures(fields)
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
