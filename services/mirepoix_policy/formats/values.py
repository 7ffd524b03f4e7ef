"""Text, servings, times and nutrients, as any format words them."""

import html
import re
from collections.abc import Mapping

from mirepoix_policy.quantities import NUMBER, first_number, value_of, with_digits
from mirepoix_policy.recipe import Nutrients

# Only real tags are removed: "<peanuts>" is an ingredient.
_BREAK = re.compile(r"</?(?:br|p|div|li|ul|ol|tr|table|h[1-6]|hr|details|summary)\b[^<>]*>", re.I)
_TAG = re.compile(
    r"</?(?:a|b|i|u|s|em|strong|span|su[bp]|small|font|img|tbody|thead)\b[^<>]*>", re.I
)
_CELL = re.compile(r"</?t[dh]\b[^<>]*>", re.I)
_MINUTES = {"d": 1440, "天": 1440, "h": 60, "小时": 60, "m": 1, "分": 1, "s": 1 / 60}
_DURATION = re.compile(
    rf"({NUMBER}) ?个?(days?|d|hours?|hrs?|h|minutes?|mins?|m|seconds?|s|天|小时|分)(?![a-su-z])"
)
_KJ_A_KCAL = 4.184
_LONGEST_VALUE = 300

NUTRIENT_PROPERTIES = {
    "kcal": ("calories", "kcal"),
    "protein_g": ("proteinContent", "g"),
    "fat_g": ("fatContent", "g"),
    "carbohydrate_g": ("carbohydrateContent", "g"),
    "sodium_mg": ("sodiumContent", "mg"),
}
"""Each field's schema.org property and unit."""


def plain_lines(text: str) -> list[str]:
    if "<" in (text := html.unescape(html.unescape(text))):
        text = _TAG.sub("", _CELL.sub(" ", _BREAK.sub("\n", text)))
    return [line for each in text.splitlines() if (line := " ".join(each.split()))]


def servings_in(text: str) -> float | None:
    """None for a yield such as "2 litres" or "1 loaf", which says nothing of portions."""
    text = with_digits(text[:_LONGEST_VALUE])
    if found := re.search(
        rf"({NUMBER}) ?(?:\w+ ){{0,2}}?(?:servings?|portions?|people|persons?|个?人)", text
    ) or re.search(rf"(?:serves|feeds)\D{{0,16}}({NUMBER})", text):
        return value_of(found[1]) or None
    bulk = r"\d ?(?:\w+ )?(?:k?g|grams?|m?l|lit(?:re|er)s?|oz|ounces?|lbs?|pounds?|quarts?|cups?"
    if re.search(rf"{bulk}|pints?|loaf|loaves|jars?|batch|克|毫升)\b|^1 .*(?:cake|pie)\b", text):
        return None
    return first_number(text) or None


def minutes_in(text: str) -> float | None:
    """Of "PT1H30M", "1 hour 30 min" or a bare number of minutes."""
    text = with_digits(text[:_LONGEST_VALUE])
    if re.fullmatch(NUMBER, text):
        return value_of(text) or None
    parts = _DURATION.findall(text)
    return (
        sum(value_of(n) * _MINUTES.get(unit, _MINUTES.get(unit[0], 0)) for n, unit in parts) or None
    )


def nutrients_in(texts: Mapping[str, str]) -> Nutrients:
    """`texts` is keyed by the fields of `Nutrients`."""
    figures = {}
    for field, given in texts.items():
        if not given:
            continue
        text = with_digits(given[:_LONGEST_VALUE])
        found = re.search(rf"({NUMBER}) ?(?:kcal|cal)", text) or re.search(
            rf"({NUMBER}) ?(kj|kilojoule|mg|milligram|g|%)?", text
        )
        if not found or text.startswith("-") or found[0].endswith("%"):
            continue
        value, unit = value_of(found[1]), found.groups()[-1]
        if unit in ("kj", "kilojoule"):
            value /= _KJ_A_KCAL
        elif field == "sodium_mg" and unit == "g":
            value *= 1000
        elif field.endswith("_g") and unit in ("mg", "milligram"):
            value /= 1000
        figures[field] = value
    # Sites and Mealie write zeros for a form that nobody filled in.
    return Nutrients(**figures) if any(figures.values()) else Nutrients()
