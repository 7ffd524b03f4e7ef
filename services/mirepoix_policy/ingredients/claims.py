"""What "gluten-free", "vegan" and their like take out of a food, and what they put in its place."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from mirepoix_policy.ingredients.foods import Food
from mirepoix_policy.ingredients.tokens import Tokens, tokens_of

_STAND_INS = {
    "milk": {"soy", "tree-nut"},
    "meat": {"soy", "wheat", "gluten"},
    "fish": {"soy"},
    "crustacean": {"soy", "wheat", "gluten"},
    "egg": {"soy"},
}
_FLESH = {"meat", "pork", "fish", "crustacean", "mollusc", "rennet", "insect"}
_NUTS = "nut peanut almond walnut cashew pecan hazelnut pistachio macadamia 花生 杏仁 核桃 腰果"


@dataclass(frozen=True)
class Claim:
    removes: set[str]
    despite: str = ""
    """Words of a food's name that outweigh the claim: gluten-free wheat starch is still wheat."""
    may_add: set[str] = field(default_factory=set)
    """What it allows in a stand-in for meat, besides plants."""

    def applied_to(self, food: Food, name: Tokens) -> Food:
        if not set(name).isdisjoint(tokens_of(self.despite)):
            return food
        removed = food.contains & self.removes
        added = set[str]().union(*(_STAND_INS.get(key, ()) for key in removed))
        if "meat" in removed:
            added |= self.may_add
        return replace(food, contains=(food.contains - removed) | added)


CLAIMS = {
    "gluten-free": Claim({"gluten", "wheat"}, "wheat spelt barley rye seitan gluten 小"),
    "wheat-free": Claim({"wheat"}, "wheat spelt seitan 小"),
    "dairy-free": Claim({"milk", "rennet"}, "whey casein caseinate creamer whitener topping"),
    "egg-free": Claim({"egg"}, "egg"),
    "nut-free": Claim({"tree-nut", "peanut"}, _NUTS),
    "peanut-free": Claim({"peanut"}, "peanut 花生"),
    "soy-free": Claim({"soy"}, "soy soya tofu"),
    "sesame-free": Claim({"sesame"}, "sesame tahini"),
    "sulphite-free": Claim({"sulphite"}),
    "alcohol-free": Claim({"alcohol"}),
    "vegetarian": Claim(_FLESH, may_add={"egg"}),
    "vegan": Claim(_FLESH | {"milk", "egg", "honey", "animal-product"}, "whey casein"),
}
