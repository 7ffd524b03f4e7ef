"""Foods as people name them, and the ingredients that a household has taught us."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from mirepoix_policy.ingredients.foods import Food
from mirepoix_policy.ingredients.lexicon import Kind, Piece, Term, built_in
from mirepoix_policy.ingredients.tokens import Tokens, tokens_of

LONGEST_NAME = 100

# Words for several foods at once, or whose everyday meaning is wider than in a recipe.
_GROUPS = {
    tokens_of(name): keys
    for names, keys in {
        "nut,坚果,果仁": ("tree-nut", "peanut"),
        "shellfish,贝壳类,甲壳贝类": ("crustacean", "mollusc"),
        "seafood,海鲜,海产品,水产": ("fish", "crustacean", "mollusc"),
        "coeliac,celiac,coeliac disease,celiac disease,乳糜泻": ("gluten",),
        "coriander": ("cilantro", "coriander-seed"),
        "pepper": ("black-pepper", "bell-pepper", "chili"),
        "red meat,红肉": ("beef", "pork", "lamb", "venison", "goat"),
    }.items()
    for name in names.split(",")
}


class UnknownNameError(ValueError):
    """An allergy, a diet or a food that we do not know, and so could not honour."""

    def __init__(self, what: str, name: str, choices: Iterable[str], advice: str) -> None:
        name = name[:LONGEST_NAME]
        close = get_close_matches(name.casefold(), list(choices), n=1)
        guess = f" Did you mean {close[0]!r}?" if close else ""
        super().__init__(f"Unknown {what} {name!r}.{guess} {advice}")


class Taught:
    """More ingredients, each with the allergens or known foods that it is made of.

    They are looked for after the built-in foods and only add to what was found, so no lesson can
    take an allergen away.
    """

    def __init__(self, ingredients: Mapping[str, Iterable[str]]) -> None:
        foods = built_in().foods
        self._contents: dict[Tokens, Food] = {}
        for name, parts in ingredients.items():
            tokens = tokens_of(name)
            if len(name) > LONGEST_NAME or not any(map(str.isalpha, name)):
                raise ValueError(
                    f"An ingredient's name needs a letter and at most {LONGEST_NAME} characters: "
                    f"{name[:LONGEST_NAME]!r}"
                )
            known = self._contents.get(tokens) or built_in().names.food(tokens)
            food = known or Food(f"taught:{name}", frozenset({f"taught:{name}"}))
            contains = set(food.contains)
            for part in [parts] if isinstance(parts, str) else parts:
                keys = keys_named(tokens_of(part))
                if not keys:
                    advice = f"Say what {name!r} is made of with allergens or simpler foods."
                    raise UnknownNameError("food", part, foods, advice)
                contains.update(*(foods[key].contains for key in keys))
            self._contents[tokens] = Food(food.key, frozenset(contains))
        self._longest = max(map(len, self._contents), default=0)
        self._first_words = {name[0] for name in self._contents}

    def food(self, name: Tokens) -> Food | None:
        return self._contents.get(name)

    def pieces(self, tokens: Tokens) -> list[Piece]:
        """Every taught name, even inside a longer one, so that no lesson hides another."""
        return [
            Piece(start, end, Term(Kind.FOOD, food))
            for start, token in enumerate(tokens)
            if token in self._first_words
            for end in range(start + 1, min(start + self._longest, len(tokens)) + 1)
            if (food := self.food(tokens[start:end]))
        ]


def keys_named(name: Tokens, taught: Taught | None = None) -> tuple[str, ...]:
    """The keys of the foods that a whole name stands for; none if it is unknown."""
    if name in _GROUPS:
        return _GROUPS[name]
    food = built_in().names.food(name) or (taught.food(name) if taught else None)
    return (food.key,) if food else ()
