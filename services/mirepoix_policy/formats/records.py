"""Recipes in JSON values: schema.org's and Mealie's, whose keys differ mostly in spelling."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from mirepoix.errors import InvalidInputError
from mirepoix_policy.formats import limits, mealie, values
from mirepoix_policy.formats.outcomes import Outcome, Unreadable, checked_recipe
from mirepoix_policy.quantities import UNCOUNTED
from mirepoix_policy.recipe import Recipe

Record = dict[str, Any]

_INGREDIENTS = ("recipeingredient", "recipeingredients", "ingredients", "ingredient")
_STEPS = ("recipeinstructions", "instructions", "directions", "steps", "step")
_NOTES = ("description", "notes", "recipenotes", "supply")
_NOT_TEXT = {"id", "type", "context", "url", "image", "video", "position", "numberofitems"}
_NOT_TEXT |= {"ingredientreferences", "notereferences", "itemlistorder", "language", "sameas"}
_AMOUNT_FIRST = ("requiredquantity", "amount", "quantity", "value", "unittext", "unit")
_UNIT_CODES = {"GRM": "g", "KGM": "kg", "MLT": "ml", "LTR": "l", "ONZ": "oz", "LBR": "lb"}
_UNIT_CODES |= {"G21": "cup", "G24": "tbsp", "G25": "tsp"}


def recipes_in(document: Any, where: str, *, on_page: bool = False) -> Iterator[Outcome]:
    """A page's JSON describes much else, so only there is a stray value no fault."""
    listed = isinstance(document, list)
    number = 0
    for entry in document if listed else [document]:
        try:
            nodes: dict[str, Record] = {}
            found = list(_recipe_records(_respelled(entry, nodes)))
            if not found and not on_page and not (listed and _type_of(entry)):
                raise InvalidInputError("it is neither a schema.org Recipe nor one of Mealie's")
        except InvalidInputError as error:
            number += 1
            yield Unreadable(f"{where}, entry {number}" if listed else where, str(error))
            continue
        for record in found:
            number += 1
            try:
                yield _Reader(nodes).recipe(record)
            except InvalidInputError as error:
                name = record.get("name")
                named = f" ({name[:80]})" if isinstance(name, str) else ""
                yield Unreadable(f"{where}, recipe {number}{named}", str(error))


def fields_of(document: Any) -> Record:
    """The fields of a `Recipe`, unchecked, from a mapping such as Markdown's front matter."""
    return _Reader({}).fields(_respelled(document, {}))


@lru_cache(maxsize=1 << 10)
def _bare(term: str) -> str:
    """`recipe_yield`, `recipeYield` and `schema:recipeYield` are one term."""
    return re.sub("[_ @-]", "", re.split("[/:#]", term)[-1]).lower()


def _respelled(value: Any, nodes: dict[str, Record], depth: int = 0) -> Any:
    """Also fills `nodes` with whatever a graph can refer to by its `@id`."""
    limits.check_depth(depth)
    if isinstance(value, list):
        return [_respelled(each, nodes, depth + 1) for each in value]
    if not isinstance(value, dict):
        return value
    record: Record = {}
    for key, each in value.items():
        term, given = _bare(key), _respelled(each, nodes, depth + 1)
        record[term] = [record[term], given] if record.get(term) else given
    if isinstance(value.get("@id"), str) and record.keys() - {"id", "type"}:
        nodes[value["@id"]] = record
    return record


def _type_of(value: Any) -> set[str]:
    given = value.get("type", value.get("@type")) if isinstance(value, dict) else None
    names = given if isinstance(given, list) else [given]
    return {_bare(each) for each in names if isinstance(each, str)}


def _is_recipe(record: Record) -> bool:
    if kinds := _type_of(record):
        return "recipe" in kinds or "recipeingredient" in record
    return any(key in record for key in (*_INGREDIENTS, "recipeinstructions", "recipeyield"))


def _ingredient_values(record: Record) -> list[Any]:
    """Also under a key of the writer's own, such as `optionalIngredients`."""
    return [
        value
        for key, value in record.items()
        if "ingredient" in key and isinstance(value, str | list | dict)
    ]


def _recipe_records(value: Any) -> Iterator[Record]:
    if isinstance(value, dict):
        if "recipesingredients" in value:
            raise InvalidInputError("it is a backup of Mealie's database; export the recipes")
        if _is_recipe(value):
            if value.keys() - {"id", "type"} or "id" not in value:
                yield value
            return
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from _recipe_records(each)


class _Reader:
    """Reads one recipe. References can loop or multiply, so it counts what it visits."""

    def __init__(self, nodes: dict[str, Record]) -> None:
        self._nodes = nodes
        self._visited = 0
        self._characters = 0
        self._steps_of_parts: list[str] = []

    def recipe(self, record: Record) -> Recipe:
        fields = self.fields(record)
        return checked_recipe(**fields | {"name": fields["name"] or "Unnamed recipe"})

    def fields(self, record: Record) -> Record:
        def lines(*keys: str) -> list[str]:
            return self._lines([record.get(key) for key in keys])

        def names(*keys: str) -> list[str]:
            return [name for key in keys if (name := self._name(record.get(key)))]

        def minutes(*keys: str) -> float:
            return next(filter(None, map(values.minutes_in, lines(*keys))), 0)

        ingredients = self._ingredients(_ingredient_values(record))
        for part in _recipe_records(self._resolved(record.get("haspart"))):
            ingredients += self._part(part, 1)
        yields = lines("recipeservings", "servings", "serves", "recipeyieldquantity")
        if "recipeyieldquantity" in record:
            yields[-1:] = [" ".join(lines("recipeyieldquantity", "recipeyield"))]
        yields += lines("recipeyield", "yield")
        nutrition = self._resolved(record.get("nutrition"))
        if isinstance(nutrition, list):
            nutrition = next(iter(nutrition), None)
        if not isinstance(nutrition, dict) or re.fullmatch(
            r"(per )?100 ?(g|ml|grams)", self._name(nutrition.get("servingsize")).lower()
        ):
            nutrition = {}
        stated = {
            field: " ".join(self._lines(nutrition.get(term.lower())))
            for field, (term, _) in values.NUTRIENT_PROPERTIES.items()
        }
        keywords = ",".join(names("keywords", "tags")).split(",")
        return {
            "name": next(iter(names("name", "title", "headline")), ""),
            "ingredients": ingredients,
            "steps": lines(*_STEPS),
            "notes": lines(*_NOTES) + self._steps_of_parts,
            "servings": next(filter(None, map(values.servings_in, yields)), None),
            "minutes": minutes("totaltime")
            or minutes("totaltimeseconds") / 60
            or minutes("preptime") + minutes("cooktime", "performtime")
            or None,
            "cuisine": ", ".join(names("recipecuisine", "cuisine")),
            "category": ", ".join(names("recipecategory", "category")),
            "keywords": [each.strip() for each in keywords if each.strip()],
            "stated": values.nutrients_in(stated),
        }

    def _resolved(self, value: Any, depth: int = 0) -> Any:
        limits.check_depth(depth)
        self._visited += 1
        self._characters += len(value) if isinstance(value, str) else 0
        # Markup may be most of the text.
        if self._visited > limits.MAX_RECIPE_VALUES or (
            self._characters > 10 * limits.MAX_RECIPE_CHARACTERS
        ):
            raise InvalidInputError("it is over the limit of text or values in a recipe")
        if isinstance(value, list):
            return [self._resolved(each, depth + 1) for each in value]
        if isinstance(value, dict) and value.keys() <= {"id", "type"} and "id" in value:
            return self._nodes.get(str(value["id"]), value)
        return value

    def _name(self, value: Any, depth: int = 0) -> str:
        value = self._resolved(value, depth)
        if isinstance(value, list):
            return ", ".join(filter(None, (self._name(each, depth + 1) for each in value)))
        if isinstance(value, dict) and value.get("name"):
            value = value["name"]
        return " ".join(self._lines(value, depth + 1))

    def _lines(self, value: Any, depth: int = 0) -> list[str]:
        """All the text in a value, whatever its shape."""
        value = self._resolved(value, depth)
        if isinstance(value, dict):
            parts = {key: each for key, each in value.items() if key not in _NOT_TEXT}
            if isinstance(name := parts.get("name"), str) and str(parts.get("text")).startswith(
                name.rstrip(".… ")
            ):
                del parts["name"]
            value = list(parts.values())
        if isinstance(value, list):
            return [line for each in value for line in self._lines(each, depth + 1)]
        if value is None or isinstance(value, bool):
            return []
        return values.plain_lines(f"{value:g}" if isinstance(value, float) else str(value))

    def _ingredients(self, value: Any, depth: int = 0) -> list[str]:
        value = self._resolved(value, depth)
        if isinstance(value, list):
            return [line for each in value for line in self._ingredients(each, depth + 1)]
        if not isinstance(value, dict):
            return self._lines(value, depth)
        if value.keys() <= {"id", "type"} and "id" in value:
            raise InvalidInputError(f"the ingredient {value['id']!s:.80} is not in the file")
        if "recipe" in _type_of(value):
            return [self._name(value.get("name")) or "recipe", *self._part(value, depth + 1)]
        if mealie.is_ingredient(value):
            self._steps_of_parts += self._lines(value.get("title"))
            lines = mealie.ingredient_lines(value, self._name)
            part = value.get("referencedrecipe")
            if value.get("referencedrecipeid") and not part:
                raise InvalidInputError("it uses another recipe, which is not in the file")
            return lines + (self._part(part, depth + 1) if isinstance(part, dict) else [])
        parts = {key: each for key, each in value.items() if key not in _NOT_TEXT}
        groups = [
            key
            for key, each in parts.items()
            if key == "item" or (isinstance(each, list | dict) and key not in _AMOUNT_FIRST)
        ]
        if groups:
            self._steps_of_parts += self._lines([parts[key] for key in parts if key not in groups])
            return self._ingredients([parts[key] for key in groups], depth + 1)
        amount = [parts.pop(key, None) for key in _AMOUNT_FIRST]
        unit = _UNIT_CODES.get(str(parts.pop("unitcode", "")))
        # {"peanuts": "50 g"} names its food in the key.
        named = not parts.keys().isdisjoint({"name", "text", "description"})
        if parts and not named:
            return [" ".join(self._lines([*amount, each, key])) for key, each in parts.items()]
        line = " ".join(self._lines([*amount, unit, *parts.values()], depth + 1))
        return [line] if line else []

    def _part(self, record: Record, depth: int) -> list[str]:
        self._steps_of_parts += self._lines([record.get(key) for key in (*_STEPS, *_NOTES)], depth)
        lines = self._ingredients(_ingredient_values(record), depth)
        return [UNCOUNTED + line.removeprefix(UNCOUNTED) for line in lines]
