"""How far a recipe makes a meal. Most imported recipes name no category, so it is inferred."""

import re
from functools import lru_cache

from mirepoix_policy.digest import Digest

MAIN, LIGHT, SIDE, NO_MEAL = 1.0, 0.7, 0.35, 0.0

_WORDS = {
    NO_MEAL: (
        "dessert|sweets|cake|cupcake|cheesecake|shortcake|cookie|biscuit|brownie|muffin|pudding"
        "|crumble|cobbler|fudge|candy|ice cream|sorbet|popsicle|parfait|mousse|frosting|drink"
        "|beverage|cocktail|smoothie|shake|lemonade|punch|tea|juice|sauce|dressing|marinade|dip"
        "|seasoning|rub|condiment|jam|syrup|salsa|chutney|pesto|mayonnaise|vinaigrette|spread"
        "|stock|dough|snack|baking",
        "甜品|甜点|蛋糕|饼干|蛋挞|布丁|冰淇淋|冰粉|奶冻|糕|饮料|饮品|特调|茶|汁|酱|酱料|蘸料|糖色|油",
    ),
    SIDE: (
        "side|side dish|appetizer|appetiser|starter|breakfast|brunch|pancake|waffle|granola"
        "|oatmeal|porridge|bread|flatbread|slaw|coleslaw|pickle|hummus|fries",
        "早餐|凉菜|小菜|配菜|小吃",
    ),
    LIGHT: ("soup|salad|sandwich|lunch", "汤|羹|粥|沙拉|三明治|素菜"),
    MAIN: (
        "main|main course|main dish|entree|entrée|dinner|supper|stew|curry|casserole|stir[- ]fry"
        "|pasta|spaghetti|noodle|risotto|lasagna|pizza|taco|burrito|enchilada|burger|chili",
        "主菜|主食|荤菜|晚餐|饭|面|饺子?|煲|锅",
    ),
}
# The last word names the dish: "apple cake" is a cake, and "tea-smoked duck" no tea.
_ENDINGS = {
    share: re.compile(rf"(?:\b(?:{english})(?:e?s)?|{chinese})$")
    for share, (english, chinese) in _WORDS.items()
}
_AFTER_THE_DISH = re.compile(r" (?:with|in|on|over|for) |[(（,:]| [ivx]+$")

_FLESH = frozenset({"meat", "fish", "crustacean", "mollusc"})
_PROTEINS = _FLESH | {"tofu", "tempeh", "bean", "lentil", "chickpea", "paneer"}
_SAVOURY = _FLESH | {"allium", "nightshade", "soy-sauce", "mushroom", "cabbage", "tofu", "cheddar"}
_SWEET = frozenset({"sugar", "honey", "maple-syrup", "cocoa", "fruit", "vanilla", "sweetener"})


def meal_share(digest: Digest) -> float:
    """1 for a main course, down to 0 for a dessert, a drink or a sauce."""
    if (stated := _of_category(digest.category)) is not None:
        return stated
    keys, protein_g = set(digest.keys), digest.nutrients.protein_g
    if keys.isdisjoint(_SAVOURY) and not keys.isdisjoint(_SWEET):
        return NO_MEAL
    filling = not keys.isdisjoint(_PROTEINS) or (protein_g or 0) >= 15
    named = _of_name(_AFTER_THE_DISH.split(digest.name.lower(), 1)[0])
    if named is None:
        return MAIN if filling else SIDE if keys.isdisjoint(_SAVOURY) else LIGHT
    # Such as fish cakes, or spaghetti and meat sauce.
    return LIGHT if named < LIGHT and (protein_g or 0) >= 15 and filling else named


@lru_cache(maxsize=1024)
def _of_category(category: str) -> float | None:
    shares = map(_of_name, re.split(r"[,;/&、，]| and ", category.lower()))
    return max((each for each in shares if each is not None), default=None)


def _of_name(name: str) -> float | None:
    ending = name.strip()[-16:]
    return next((share for share, words in _ENDINGS.items() if words.search(ending)), None)
