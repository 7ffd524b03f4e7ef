"""Mealie's ingredients, which are records where schema.org's are text."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from mirepoix_policy.quantities import UNCOUNTED, with_digits

_OWN_KEYS = {"food", "note", "display", "originaltext", "referencedrecipe", "referenceid"}


def is_ingredient(record: Mapping[str, Any]) -> bool:
    return not _OWN_KEYS.isdisjoint(record)


def ingredient_lines(record: Mapping[str, Any], name_of: Callable[[Any], str]) -> list[str]:
    """`record` has its keys in lower case, without underscores."""
    food = " ".join(filter(None, (name_of(record.get(key)) for key in ("food", "name", "text"))))
    food = food or name_of(record.get("referencedrecipe"))
    note, unit = name_of(record.get("note")), name_of(record.get("unit"))
    quantity = name_of(record.get("quantity"))
    # A line that Mealie never parsed has the quantity 1, and its real amount in the note.
    if quantity == "0" or (quantity == "1" and not food and not unit):
        quantity = ""
    described = ", ".join(filter(None, (food, note)))
    lines = [" ".join(filter(None, (quantity, unit, described)))] if described else []
    # Mealie's parser can lose words, such as an alternative.
    for key in ("originaltext", "display", "substitutions"):
        text = name_of(record.get(key))
        if not _words(text) <= _words(" ".join(lines)):
            lines.append(UNCOUNTED + text if lines else text)
    return lines


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W\d]+", with_digits(text))}
