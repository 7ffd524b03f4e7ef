"""Finding foods in titles, steps and notes, where most words are not ingredients."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from mirepoix_policy.ingredients.foods import Food
from mirepoix_policy.ingredients.lexicon import Kind, built_in
from mirepoix_policy.ingredients.lines import Line
from mirepoix_policy.ingredients.phrase import Named, Phrase
from mirepoix_policy.ingredients.spelling import respelt_in_prose
from mirepoix_policy.ingredients.teaching import Taught
from mirepoix_policy.ingredients.tokens import Tokens, places_of, tokens_of

_SENTENCE_ENDS = frozenset(".;!\n")
_UNFINISHED = frozenset({"dough", "batter"})
# "The stock" after vegetable stock. Not "the butter", which seldom means peanut butter.
_SHORT_FORMS = {
    tokens_of(short): tokens_of(endings)
    for short, endings in {
        **dict.fromkeys(("stock", "broth"), "stock broth"),
        **{word: word for word in ("noodle", "pasta", "tortilla", "bread", "flour", "milk")},
        **{word: word for word in ("yogurt", "sausage", "muffin", "cracker", "cereal")},
        "nut": "nut almond walnut pecan cashew hazelnut pistachio macadamia peanut",
        "salad dressing": "dressing vinaigrette",
    }.items()
}
"""Each with the last words of the names that it may stand for."""
_SELDOM_TWO_KINDS = {(word,) for word in tokens_of("stock broth noodle pasta tortilla")}
_BEFORE_ANOTHER = frozenset(tokens_of("with on over or some extra more other regular any of"))
_BEFORE_A_SIDE = frozenset(tokens_of("with on onto add 配"))
_BEFORE_A_NOUN = _BEFORE_A_SIDE | set(tokens_of("over serve some of in into 下 煮 拌 加 入 放"))


class Prose(NamedTuple):
    foods: list[Food]
    unknown: list[str]
    """What it says to serve the dish with, where we do not know that."""


class Context(NamedTuple):
    """What the rest of a recipe says, which its sentences may refer to."""

    dishes: frozenset[str]
    listed: frozenset[Tokens]
    """The names in its ingredient lines, and their short forms."""


_tokens_of_name = lru_cache(maxsize=1 << 13)(tokens_of)


def context_of(title: str, lines: Iterable[Line]) -> Context:
    foods = [(line.text[each.start : each.end], each.food) for line in lines for each in line.foods]
    names = {_tokens_of_name(name) for name, _ in foods}
    endings = {name[-1] for name in names}
    short = {name for name, longer in _SHORT_FORMS.items() if not endings.isdisjoint(longer)}
    listed = frozenset[str]().union(*(food.contains for _, food in foods))
    words = tokens_of(title)
    return Context(_dishes_of(words) | _made_from(listed, words), frozenset(names | short))


def _made_from(listed: frozenset[str], title: Tokens) -> frozenset[str]:
    """The title's other dishes, or its only food, where the recipe lists their first part.

    So "chicken and dumpling soup" makes its dumplings if it lists flour, and "pesto" is made if it
    lists basil.
    """
    lexicon = built_in()
    pieces = lexicon.names.pieces(title)
    is_one_name = sum(piece.term.kind is Kind.FOOD for piece in pieces) == 1
    return frozenset(
        food.key
        for piece in takewhile(lambda piece: title[piece.start] not in _BEFORE_A_SIDE, pieces)
        if (food := piece.term.food)
        and (food.is_dish or (is_one_name and piece is pieces[-1]))
        and lexicon.bases.get(food.key) in listed
    )


def _dishes_of(title: Tokens) -> frozenset[str]:
    """The keys for what is being made: pancakes in "pancakes with jam", and a burger of beans."""
    names = built_in().names
    name: Tokens = ()
    for piece in names.pieces(title):
        if name and piece.term.kind is Kind.LINK:
            break
        if piece.term.food:
            name = title[piece.start : piece.end]
    whole, last_word = names.food(name), names.food(name[-1:])
    if not (whole and whole.is_dish):
        return frozenset()
    return frozenset(food.key for food in (whole, last_word) if food and food.is_dish)


def read_prose(text: str, context: Context, taught: Taught | None) -> Prose:
    tokens = tokens_of(text)
    lessons = taught.pieces(tokens) if taught else []
    foods = [piece.term.food for piece in lessons if piece.term.food]
    unread = []
    for start, sentence in _sentences(tokens):
        phrase = Phrase(tuple(map(respelt_in_prose, sentence)))
        foods += [item.food for item in phrase.foods() if _is_an_ingredient(phrase, item, context)]
        if Kind.SERVE_WITH in phrase.kinds:
            unread += [(start + first, start + last) for first, last in _unknown_sides(phrase)]
    learned = {token for piece in lessons for token in range(piece.start, piece.end)}
    places = places_of(text) if unread else []
    unknown = [
        text[places[first][0] : places[last][1]]
        for first, last in unread
        if not learned.issuperset(range(first, last + 1))
    ]
    return Prose(foods, unknown)


def _sentences(tokens: Tokens) -> Iterator[tuple[int, Tokens]]:
    ends = [at + 1 for at, token in enumerate(tokens) if token in _SENTENCE_ENDS]
    for start, end in zip([0, *ends], [*ends, len(tokens)], strict=True):
        if end > start:
            yield start, tokens[start:end]


def _is_an_ingredient(phrase: Phrase, named: Named, context: Context) -> bool:
    """A recipe's own pancakes or batter hold what went into them, not what a shop's would."""
    piece = phrase.pieces[named.at]
    before = phrase.tokens[max(piece.start - 3, 0) : piece.start]
    if named.food.key in _UNFINISHED:
        return False
    name = phrase.name(piece)
    if name in context.listed and not named.is_implied and _refers_back(name, before):
        return False
    if named.food.key in context.dishes:
        return not _BEFORE_A_SIDE.isdisjoint(before[-2:]) and "the" not in before[-2:]
    return not piece.term.is_ambiguous or not _BEFORE_A_NOUN.isdisjoint(before)


def _refers_back(name: Tokens, before: Tokens) -> bool:
    """Whether it is the one in the list: "add the milk" is, and "brush with milk" may not be."""
    if before[-1:] in (("the",), ("remaining",)):
        return True
    is_introduced = any(word in _BEFORE_ANOTHER or word[0].isdigit() for word in before)
    return name in _SELDOM_TWO_KINDS and not is_introduced


def _unknown_sides(phrase: Phrase) -> Iterator[tuple[int, int]]:
    """The first and last token of unknown words in the list that follows "serve with"."""
    is_listing = False
    for at, (piece, kind) in enumerate(zip(phrase.pieces, phrase.kinds, strict=True)):
        if kind is Kind.SERVE_WITH:
            is_listing = True
        elif is_listing and kind is Kind.UNKNOWN:
            last = at
            while phrase.kind(last + 1) in (Kind.UNKNOWN, Kind.VAGUE, Kind.LABEL):
                last += 1
            yield piece.start, phrase.pieces[last].end - 1
            is_listing = False
        elif kind in (Kind.FOOD, Kind.VAGUE, Kind.LABEL, Kind.EQUIPMENT) and is_listing:
            following = phrase.tokens[piece.end : piece.end + 1]
            is_listing = following in (("and",), (",",), ("or",), ("和",))
