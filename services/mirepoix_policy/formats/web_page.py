"""Recipes in a saved web page, as JSON-LD, microdata or RDFa."""

import json
import re
from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup, Tag

from mirepoix.errors import InvalidInputError
from mirepoix_policy.formats import limits
from mirepoix_policy.formats.outcomes import Outcome, Unreadable
from mirepoix_policy.formats.records import recipes_in
from mirepoix_policy.recipe import Recipe

_WRAPPING = re.compile(r"\A(?:\s|<!--|//|/\*|\*/|<!\[CDATA\[)+")
_RECIPE_TYPE = re.compile(r"\bRecipe/?(\s|$)", re.I)
_BLOCKS = {"p", "div", "li", "br", "tr", "h1", "h2", "h3", "h4", "h5", "h6"}


def recipes_on_page(data: bytes, where: str) -> list[Outcome]:
    limits.check_size(len(data), limits.MAX_PAGE_BYTES, "a web page")
    page = BeautifulSoup(data, "html.parser")
    found = list(_json_ld(page, where))
    if not any(isinstance(each, Recipe) for each in found):
        marked = list(recipes_in(list(_marked_recipes(page, 0)), where, on_page=True))
        found = marked or found
    if not found:
        raise InvalidInputError(
            "the page marks up no schema.org Recipe; copy its text into a Markdown file"
        )
    # Reviews repeat the recipe's name, with no ingredients.
    named = tuple(f"({each.name[:80]})" for each in found if isinstance(each, Recipe))
    return [each for each in found if isinstance(each, Recipe) or not each.where.endswith(named)]


def _json_ld(page: BeautifulSoup, where: str) -> Iterator[Outcome]:
    for script in page.find_all("script", type=re.compile(r"ld\+json", re.I)):
        text = _WRAPPING.sub("", script.get_text())
        if "recipe" not in text.lower():
            continue
        try:
            document, _ = json.JSONDecoder(strict=False).raw_decode(text)
        except (ValueError, RecursionError) as error:
            yield Unreadable(where, f"its JSON-LD is broken: {error}")
        else:
            yield from recipes_in(document, where, on_page=True)


def _children(element: Tag, depth: int) -> list[Tag]:
    limits.check_depth(depth, limits.MAX_PAGE_DEPTH)
    return [each for each in element.children if isinstance(each, Tag)]


def _type_of(element: Tag) -> str:
    return str(element.get("itemtype") or element.get("typeof") or "")


def _marked_recipes(element: Tag, depth: int) -> Iterator[dict[str, Any]]:
    for child in _children(element, depth):
        if _RECIPE_TYPE.search(_type_of(child)):
            if child.has_attr("itemref"):
                raise InvalidInputError("its recipe lies in several places (itemref)")
            yield _properties(child, depth + 1, {"@type": "Recipe"})
        else:
            yield from _marked_recipes(child, depth + 1)


def _properties(element: Tag, depth: int, record: dict[str, Any]) -> dict[str, Any]:
    for child in _children(element, depth):
        names = str(child.get("itemprop") or child.get("property") or "").split()
        scoped = child.has_attr("itemscope") or child.has_attr("typeof")
        if not scoped:
            value: Any = names and _text(child, depth)
        elif any("ingredient" in name.lower() for name in names):
            value = _text(child, depth)
        elif names:
            value = _properties(child, depth + 1, {}) or _text(child, depth)
        else:
            # A stray scope must not hide the recipe's own lines.
            inner = _properties(child, depth + 1, {})
            for name in inner.keys() & {"recipeIngredient", "ingredients", "recipeInstructions"}:
                record.setdefault(name, []).extend(inner[name])
        for name in names:
            record.setdefault(name, []).append(value)
        if not scoped:
            _properties(child, depth + 1, record)
    return record


def _text(element: Tag, depth: int) -> str:
    if given := element.get("content") or element.get("datetime"):
        return str(given)
    limits.check_depth(depth, limits.MAX_PAGE_DEPTH)
    parts = []
    for child in element.children:
        if not isinstance(child, Tag):
            parts.append(re.sub(r"\s+", " ", child.get_text()))
        elif (
            element.name in ("li", "p")
            and child.name == element.name
            and child.has_attr("itemprop")
        ):
            continue  # An unclosed <li> holds the items after it, which are read in their turn.
        elif child.name in _BLOCKS:
            parts.append(f"\n{_text(child, depth + 1)}\n")
        else:
            parts.append(f" {_text(child, depth + 1)} ")
    return "".join(parts)
