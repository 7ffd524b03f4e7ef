"""How much an ingredient line asks for."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from mirepoix_policy.quantities import NUMBER, value_of

CUP_ML = 236.6
_GRAMS = {
    "g|gr|gramm?e?s?|克": 1,
    "kg|kilos?|kilograms?|千克|公斤": 1000,
    "mg|毫克": 0.001,
    "oz|ounces?": 28.35,
    "lbs?|pounds?": 453.6,
    "斤": 500,
    "两": 50,
}
_MILLILITRES = {
    "ml|cc|millilit(?:re|er)s?|毫升": 1,
    "cl": 10,
    "dl": 100,
    "l|lit(?:re|er)s?|升": 1000,
    r"fl\.? ?oz|(?:us )?fluid ounces?": 29.57,
    "tsps?|teaspoons?|t|小勺|小匙|茶匙": 4.93,
    "tbsps?|tbs|tbl|tblsp|tb|tablespoons?|spoons?|spoonfuls?|大勺|大匙|汤匙|汤勺": 14.79,
    "dessertspoons?|勺|匙": 10,
    "cups?|c|glass(?:es)?|mugs?|杯": CUP_ML,
    "bowls?|[大小]?碗": 250,
    "pints?|pt": 473,
    "quarts?|qt": 946,
    "gallons?": 3785,
    "pinch(?:es)?|小?撮": 0.31,
    "dash(?:es)?": 0.62,
    "drops?|滴": 0.05,
    "splash(?:es)?|drizzles?|knobs?|dollops?": 15,
    "shots?": 44,
    "scoops?|handfuls?|小?把": 120,
}
_COUNTED = {
    "can": "cans?|tins?|罐|听",
    "package": "packages?|packs?|pkgs?|bags?|box(?:es)?|containers?"
    "|cartons?|jars?|bottles?|blocks?|tubs?|袋|盒|瓶",
    "packet": "packets?|envelopes?|sachets?|包",
    "slice": "slices?|rashers?|strips?|片",
    "clove": "cloves?|瓣",
    "head": "heads?|bulbs?|头|棵",
    "bunch": "bunch(?:es)?",
    "stick": "sticks?",
    "leaf": "leaf|leaves|叶",
    "sprig": "sprigs?",
    "floret": "florets?|flowerets?|朵",
    "chunk": "chunks?|cubes?|inch(?:es)?|cm|小?块|段",
    "piece": "pieces?",
    "each": "stalks?|ribs?|ears?|fillets?|sheets?|[个只根颗粒条张枚支节]",
}
# For a food that has no weight of its own for the unit.
_USUAL_GRAMS = {"can": 425, "package": 300, "slice": 20, "bunch": 100, "leaf": 1, "sprig": 1}
_USUAL_GRAMS |= {"chunk": 10, "floret": 12, "packet": 10}
_SIZES = {"baby": 0.25, "new": 0.25, "mini": 0.35, "small": 0.7, "large": 1.35}
_LARGEST_PIECE_G = 100
_SLICES_IN_ONE = 10
_WHOLE_BIRD_G = 1000
_LARGEST_COUNT = 99
_UNITS = (*_GRAMS, *_MILLILITRES, *_COUNTED.values())
_COUNTED_NAMES = {pattern: name for name, pattern in _COUNTED.items()}
_COUNTED_WORDS = {name: re.compile(rf"\b(?:{pattern})\b") for name, pattern in _COUNTED.items()}
_MEASURE = re.compile(
    rf"(?=[\d.])({NUMBER})(?![\d.]* ?(?:%|percent|°|度|分钟|人|mm))"
    r"(?:[ -]?(?:of an? )?(?:(?:small|medium|large|big|heap\w+"
    r"|level|scant|generous|thin|thick|whole) )?"
    rf"(?:{'|'.join(f'({unit})' for unit in _UNITS)})(?![a-z]))?"
)
_BARE_UNIT = re.compile(r"^(?=(?:pinch|dash|splash|handful|bunch|knob|drizzle|can|cup)\b)")


class Measure(NamedTuple):
    number: float
    unit: str
    """`g`, `ml`, a key of `_COUNTED`, or empty."""
    start: int
    end: int


class Weight(NamedTuple):
    grams: float
    as_bought: bool
    """Read off a label or a scale, so with its bones, peel or brine."""


def weight_of(text: str, weights: Mapping[str, float]) -> Weight | None:
    """`text` has been through `with_digits`. `weights` has the food's grams a cup, each, ..."""
    text = _BARE_UNIT.sub("1 ", text)
    measures = [each for each in map(_measure, _MEASURE.finditer(text)) if _is_amount(each, text)]
    if not measures:
        return None
    first, *others = measures
    usual = _weight(first, text, weights)
    if first.unit in ("g", "ml"):
        between = text[first.end : others[0].start].strip() if others else ""
        if usual and between in ("+", "plus", "and"):
            more = _weight(others[0], text, weights)
            return Weight(usual.grams + (more.grams if more else 0), usual.as_bought)
        if first.unit == "ml" and between in ("(", "/", "(about") and others[0].unit == "g":
            return Weight(others[0].number, False)
        return usual
    exact = next((each for each in others if each.unit in ("g", "ml")), None)
    if not exact or not (given := _weight(exact, text, weights)):
        return usual
    between = text[first.end : exact.start]
    if usual and re.search(r"\bor\b|或", between.rpartition("(")[2]):
        return usual
    every = Weight(given.grams * first.number, given.as_bought)
    if re.search(r"each|每|\bper\b", text) or (
        not first.unit and between.strip() in ("", "x", "×")
    ):
        return every
    # "2 potatoes (1 lb)" gives their sum, and "2 cans (15 oz)" the weight of one.
    is_volume_of_all = exact.unit == "ml" and first.unit not in ("can", "package")
    if is_volume_of_all or not usual or not given.grams or not usual.grams:
        return given
    return min(given, every, key=lambda each: abs(math.log(each.grams / usual.grams)))


def _is_amount(measure: Measure, text: str) -> bool:
    before = text[max(measure.start - 9, 0) : measure.start]
    if measure.unit:
        return not re.search(r"(?:每|\bper|\bevery) ?$", before)
    # A bare number counts things at the start, as in "2 eggs", or at the end, as in "Eggs: 2".
    leads = re.search(r"^\W*$|(?:of|from|about|around|:) $", before)
    return bool(leads or measure.end == len(text)) and measure.number <= _LARGEST_COUNT


def _measure(found: re.Match[str]) -> Measure:
    number = value_of(found[1])
    unit = ("", *_UNITS)[(found.lastindex or 1) - 1]
    if unit in _GRAMS:
        return Measure(number * _GRAMS[unit], "g", *found.span())
    if unit in _MILLILITRES:
        return Measure(number * _MILLILITRES[unit], "ml", *found.span())
    return Measure(number, _COUNTED_NAMES.get(unit, ""), *found.span())


def _weight(measure: Measure, text: str, weights: Mapping[str, float]) -> Weight | None:
    if measure.unit == "g":
        return Weight(measure.number, True)
    if measure.unit == "ml":
        return Weight(measure.number * weights.get("cup", CUP_ML) / CUP_ML, False)
    named = re.split("[,(]", text[measure.end :])[0]
    # The unit may follow the food, as in "2 garlic cloves".
    unit = measure.unit or next(
        (
            name
            for name, words in _COUNTED_WORDS.items()
            if (name in weights or name in ("can", "slice", "floret", "leaf", "sprig"))
            and words.search(named)
        ),
        "each",
    )
    own = weights.get("package" if unit == "packet" else unit)
    grams = own or _USUAL_GRAMS.get(unit) or weights.get("each")
    if grams is None:
        return None
    # "4 chicken pieces" and "鸡全翅 4 个" are not four birds.
    is_part = "edible" in weights and grams >= _WHOLE_BIRD_G and measure.number >= 2
    if unit == "piece" or (is_part and not re.search("whole|只", text)):
        grams = min(grams, _LARGEST_PIECE_G)
    elif unit == "slice" and unit not in weights and "each" in weights:
        grams = min(grams, weights["each"] / _SLICES_IN_ONE)
    elif unit in ("each", "head"):
        size = next((each for each in _SIZES if re.search(rf"\b{each}\b", text)), "")
        grams = (unit == "each" and weights.get(size)) or grams * _SIZES.get(size, 1)
        grams /= 2 if re.search(r"(?<!breast )\bhalves\b", named) else 1
    return Weight(measure.number * grams, unit == "can")
