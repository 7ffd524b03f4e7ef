"""Reading an ingredient line, in which every word must be accounted for."""

from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from itertools import groupby

from msgspec import Struct

from mirepoix_policy.ingredients.completion import VAGUE, completed, is_spelt_out
from mirepoix_policy.ingredients.foods import Food, allergens_in
from mirepoix_policy.ingredients.lexicon import Kind, Piece, built_in
from mirepoix_policy.ingredients.phrase import Named, Phrase
from mirepoix_policy.ingredients.spelling import respelt
from mirepoix_policy.ingredients.teaching import Taught
from mirepoix_policy.ingredients.tokens import is_han, places_of, tokens_of

_NEARBY = 8
"""How many words from a food's name its variety may be given."""
_LONGEST_REMEMBERED = 100
_DOUBTFUL = VAGUE | {Kind.UNKNOWN, Kind.SHAPE, Kind.FORM}
_ASIDES = frozenset({Kind.OR, Kind.MAY_CONTAIN})
_DESCRIBING = (Kind.HARMLESS, Kind.REMARK, Kind.UNKNOWN)


class Role(StrEnum):
    """Foods of every role count for allergies and diets."""

    MAIN = "main"
    ALTERNATIVE = "alternative"
    """After "or", in brackets after the main food, or another way to read the same words."""
    OPTIONAL = "optional"
    MAY_CONTAIN = "may-contain"


class Mention(Struct, frozen=True, gc=False):
    food: Food
    start: int
    end: int
    """The line's text[start:end] names it."""
    role: Role

    @property
    def key(self) -> str:
        return self.food.key


class Line(Struct, frozen=True, gc=False):
    text: str
    foods: tuple[Mention, ...]
    unknown: tuple[str, ...]
    """Phrases that we could not read. With any, `allergens` may be incomplete."""

    @property
    def allergens(self) -> tuple[str, ...]:
        return allergens_in(mention.food for mention in self.foods)


def read_line(text: str, taught: Taught | None = None) -> Line:
    lessons = taught.pieces(tokens_of(text)) if taught else []
    if lessons or len(text) > _LONGEST_REMEMBERED:
        return _read(text, lessons)
    return _remembered(text)


@lru_cache(maxsize=1 << 13)
def _remembered(text: str) -> Line:
    """Recipes share many of their lines."""
    return _read(text, [])


def _read(text: str, lessons: list[Piece]) -> Line:
    phrase = Phrase(tuple(map(respelt, tokens_of(text))))
    places = places_of(text)

    found = list(_with_roles(phrase))
    forms = list(completed(phrase))
    found += [(piece, food, Role.ALTERNATIVE) for piece, food in forms]
    found += [(piece, piece.term.food, Role.MAIN) for piece in lessons if piece.term.food]
    foods = tuple(
        Mention(food, places[piece.start][0], places[piece.end - 1][1], role)
        for piece, food, role in found
    )
    unread = _unread(phrase, [*lessons, *(piece for piece, _ in forms)])
    unknown = tuple(text[places[first][0] : places[last][1]] for first, last in unread)
    if not foods and _is_a_heading(phrase):
        unknown = ()
    elif not (foods or unknown or _needs_no_food(phrase)):
        # Harmless words can spell a food that we lack, as "hundreds and thousands" would.
        unknown = (text.strip(),)
    return Line(text, foods, unknown)


def _with_roles(phrase: Phrase) -> Iterator[tuple[Piece, Food, Role]]:
    named = list(phrase.foods())
    overlapped = _overlapped(phrase, named)
    roles = _roles(phrase, {item.at for item in named} - overlapped)
    for each in named:
        at, food, is_implied = each.at, each.food, each.is_implied
        role = roles[at]
        if (is_implied or at in overlapped) and role is not Role.MAY_CONTAIN:
            role = Role.ALTERNATIVE
        yield phrase.pieces[at], food if is_implied else _as_variety(phrase, at, food), role


def _overlapped(phrase: Phrase, named: list[Named]) -> set[int]:
    """Of two names that share a word the later is meant, as in "can tomato paste"."""
    overlapped = set()
    limit = len(phrase.tokens)
    for at in sorted({item.at for item in named}, reverse=True):
        if phrase.pieces[at].end > limit:
            overlapped.add(at)
        else:
            limit = phrase.pieces[at].start
    return overlapped


def _roles(phrase: Phrase, foods: set[int]) -> list[Role]:
    """The role that a food would have at each piece."""
    role = Role.OPTIONAL if Kind.OPTIONAL in phrase.kinds else Role.MAIN
    if _ASIDES.isdisjoint(phrase.kinds) and "(" not in phrase.tokens:
        return [role] * len(phrase.pieces)
    roles = []
    has_food = False
    for at, piece in enumerate(phrase.pieces):
        is_aside = piece.term.kind is Kind.OR or phrase.tokens[piece.start] == "("
        if piece.term.kind is Kind.MAY_CONTAIN:
            role = Role.MAY_CONTAIN
        elif has_food and is_aside and role is not Role.MAY_CONTAIN:
            role = Role.ALTERNATIVE
        has_food |= at in foods
        roles.append(role)
    return roles


def _varieties(phrase: Phrase, at: int) -> Iterator[tuple[int, Food]]:
    """Nearby words that belong before a food's name, as in "milk (skim)", and what they make it."""
    piece, food_named = phrase.pieces[at], built_in().names.food
    name, food = phrase.name(piece), piece.term.food
    for other in range(max(at - _NEARBY, 0), min(at + _NEARBY, len(phrase.pieces))):
        if food and phrase.kinds[other] in _DESCRIBING:
            variety = food_named(phrase.name(phrase.pieces[other]) + name)
            if variety and food.key in variety.contains:
                yield other, variety


def _as_variety(phrase: Phrase, at: int, food: Food) -> Food:
    """The key may change, and nothing that the food contains is lost."""
    varieties = [variety for _, variety in _varieties(phrase, at) if variety.key != food.key]
    if not varieties:
        return food
    added = (variety.contains - built_in().foods[food.key].contains for variety in varieties)
    return Food(varieties[0].key, food.contains.union(*added), varieties[0].is_dish)


def _unread(phrase: Phrase, explained: list[Piece]) -> Iterator[tuple[int, int]]:
    """The first and last token of each unknown phrase, with the foods that it touches."""
    if _DOUBTFUL.isdisjoint(phrase.kinds):
        return
    learned = {token for piece in explained for token in range(piece.start, piece.end)}
    if Kind.UNKNOWN in phrase.kinds:
        varieties = (other for named in phrase.foods() for other, _ in _varieties(phrase, named.at))
        learned.update(phrase.pieces[other].start for other in varieties)
    doubtful = set[int]()
    naming = set[int]()
    for at, piece in enumerate(phrase.pieces):
        kind, tokens = piece.term.kind, range(piece.start, piece.end)
        follows_food = phrase.kind(at - 1) in (Kind.FOOD, Kind.FORM) or piece.start - 1 in learned
        if kind is Kind.LABEL and not follows_food and is_spelt_out(phrase, at):
            continue
        if kind in (Kind.UNKNOWN, *VAGUE, Kind.SHAPE if follows_food else Kind.FORM):
            doubtful.update(token for token in tokens if token not in learned)
        elif kind in (Kind.FOOD, Kind.FORM):
            naming.update(tokens)
    naming |= doubtful | learned
    # A harmless character may be part of an unknown name, as 制 is of 秘制酱.
    naming |= {at + 1 for at in doubtful if at + 2 in naming and is_han(phrase.tokens[at + 1])}
    for is_name, run in groupby(range(len(phrase.tokens)), naming.__contains__):
        name = list(run)
        if is_name and not doubtful.isdisjoint(name):
            yield name[0], name[-1]


def _is_a_heading(phrase: Phrase) -> bool:
    """As "Dressing:" is, whose foods are on the lines below."""
    return (
        phrase.tokens[-1:] == (":",)
        and Kind.UNKNOWN not in phrase.kinds
        and (VAGUE.isdisjoint(phrase.kinds) or not any(map(str.isdigit, phrase.tokens)))
    )


def _needs_no_food(phrase: Phrase) -> bool:
    """Whether the line is equipment, a conversion such as "1 tbsp = 15 ml", or only a rule."""
    return (
        Kind.EQUIPMENT in phrase.kinds
        or ("=" in phrase.tokens and phrase.tokens[0].isdigit() and len(phrase.pieces) == 5)
        or all(kind is Kind.MARK for kind in phrase.kinds)
    )
