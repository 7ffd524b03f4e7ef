"""Which foods can stand in for which.

The lexicon does not tell a kind of a food from something made of it: both cheddar and butter
contain milk. That suits allergies, but a cook needs the difference, so it is listed here.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from mirepoix_policy.digest import STAPLES

KINDS = """
milk: whole-milk low-fat-milk skim-milk
butter: unsalted-butter
cream: heavy-cream
sour-cream: low-fat-sour-cream
yogurt: low-fat-yogurt nonfat-yogurt greek-yogurt
cheese: cheddar american-cheese monterey-jack mozzarella parmesan swiss-cheese gruyere gouda
cheese: provolone feta goat-cheese blue-cheese brie
cheddar: low-fat-cheddar
cream-cheese: low-fat-cream-cheese
meat: beef pork lamb goat veal venison rabbit poultry
poultry: chicken turkey duck goose
beef: ground-beef steak
ground-beef: lean-ground-beef
pork: pork-loin pork-chop pork-belly pork-rib ground-pork
chicken: cooked-chicken chicken-breast chicken-thigh chicken-wing ground-chicken
turkey: ground-turkey
fish: white-fish catfish carp salmon trout tuna swordfish mackerel sardine
white-fish: cod tilapia
salmon: canned-salmon smoked-salmon
tuna: canned-tuna
rice: cooked-rice brown-rice instant-rice
brown-rice: cooked-brown-rice
quinoa: cooked-quinoa
pasta: cooked-pasta whole-wheat-pasta egg-noodle
noodle: ramen
flour: bread-flour whole-wheat-flour
bread: white-bread whole-wheat-bread seeded-bread rye-bread
breadcrumbs: seasoned-breadcrumbs
oil: olive-oil canola-oil sunflower-oil corn-oil grapeseed-oil avocado-oil soybean-oil peanut-oil
oil: blended-oil
vinegar: cider-vinegar wine-vinegar rice-vinegar black-vinegar malt-vinegar
sugar: brown-sugar
chocolate: chocolate-chip milk-chocolate
wine: red-wine white-wine
tofu: silken-tofu pressed-tofu
bean: dried-bean black-bean kidney-bean pinto-bean white-bean lima-bean black-eyed-pea
black-bean: canned-black-bean dried-black-bean
kidney-bean: canned-kidney-bean dried-kidney-bean
pinto-bean: canned-pinto-bean dried-pinto-bean
white-bean: canned-white-bean dried-white-bean
chickpea: canned-chickpea dried-chickpea
lentil: cooked-lentil
onion: shallot
tomato: cherry-tomato canned-tomato
bell-pepper: red-bell-pepper
chili: jalapeno dried-chili
squash: pumpkin
pumpkin: canned-pumpkin
cabbage: napa-cabbage
mushroom: shiitake
berry: strawberry blueberry raspberry blackberry
fruit: apple pear banana orange grape berry cherry peach apricot plum pineapple mango kiwi melon
orange: mandarin
melon: watermelon
tree-nut: almond walnut pecan cashew hazelnut pistachio macadamia
soy-sauce: low-sodium-soy-sauce
mayonnaise: light-mayonnaise
chicken-stock: low-sodium-chicken-stock
"""
"""A kind covers its general name, and the general name any kind. One kind is not another."""

YIELDS = {
    "egg": ("egg-white", "egg-yolk"),
    "lemon": ("lemon-juice", "lemon-zest"),
    "lime": ("lime-juice", "lime-zest"),
    "orange": ("orange-juice", "orange-zest"),
    "water": ("ice",),
    "chicken-stock": ("stock",),
    "beef-stock": ("stock",),
    "vegetable-stock": ("stock",),
    "stock": ("chicken-stock", "beef-stock", "vegetable-stock"),
    "nut": ("almond", "walnut", "pecan", "cashew", "hazelnut", "peanut"),
}
"""These go one way only."""


def at_hand(need_key: str, pantry: Mapping[str, float | None]) -> bool:
    """Whether a staple, or a food in the pantry that has not expired, will do for this need."""
    return need_key in STAPLES or any(need_key in covered_by(key) for key in unexpired(pantry))


def unexpired(pantry: Mapping[str, float | None]) -> dict[str, float | None]:
    return {key: days for key, days in pantry.items() if days is None or days >= 0}


def covered_by(key: str) -> frozenset[str]:
    return _covered().get(key) or frozenset({key})


@cache
def _covered() -> dict[str, frozenset[str]]:
    rows = (line.split(":") for line in KINDS.strip().splitlines())
    general_of = {kind: general for general, kinds in rows for kind in kinds.split()}
    covered = defaultdict(set, {key: set(each) for key, each in YIELDS.items()})
    for kind, general in general_of.items():
        while general:
            covered[kind].add(general)
            covered[general].add(kind)
            general = general_of.get(general, "")
    return {key: frozenset({key, *each}) for key, each in covered.items()}
