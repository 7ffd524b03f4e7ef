"""Words such as "sauce" that name no food alone, but that the rest of their line completes."""

from collections.abc import Iterator
from itertools import groupby

from mirepoix_policy.ingredients.foods import Food
from mirepoix_policy.ingredients.lexicon import Kind, Piece, built_in
from mirepoix_policy.ingredients.phrase import Phrase
from mirepoix_policy.ingredients.tokens import Tokens, tokens_of

VAGUE = frozenset({Kind.VAGUE, Kind.LABEL})

_INCOMPLETE = VAGUE | {Kind.FORM}
_MANNERS = frozenset(tokens_of("style type"))
_MIXES = frozenset(tokens_of("mix blend"))
_SOLD_AS_MIXES = frozenset(tokens_of("seasoning spice herb masala dressing gravy"))
_REACH = 16


def completed(phrase: Phrase) -> Iterator[tuple[Piece, Food]]:
    """Each such word, with each food that it stands for."""
    if _INCOMPLETE.isdisjoint(phrase.kinds):
        return
    last_food = None
    is_first = True
    for at, piece in enumerate(phrase.pieces):
        if piece.term.food:
            last_food = piece
        elif piece.term.kind in _INCOMPLETE:
            if food := _by_what_precedes(phrase, at, last_food):
                yield piece, food
            elif is_first and not last_food:
                yield from ((piece, food) for food in _by_what_follows(phrase, at))
            is_first = False


def _by_what_precedes(phrase: Phrase, at: int, last_food: Piece | None) -> Food | None:
    """As in "Alfredo-style sauce", "jerk spice mix", "ginger, minced or paste"."""
    word, kind, before = phrase.name(phrase.pieces[at]), phrase.kinds[at], phrase.kind(at - 1)
    if at > 1 and phrase.word(at - 1) in _MANNERS:
        return _first_named(phrase.name(phrase.pieces[at - 2]) + word)
    if not last_food:
        return None
    name = phrase.name(last_food)
    if before is Kind.FOOD:
        return last_food.term.food if word[0] in _MIXES and name[-1] in _SOLD_AS_MIXES else None
    if kind is Kind.FORM or before is Kind.OR:
        return _first_named(name + word, name[:1] + word)
    return None


def _by_what_follows(phrase: Phrase, at: int) -> list[Food]:
    """As in "dressing, Italian, low-fat" and "sauce (soy or fish)", if every food there fits."""
    if phrase.word(at + 1) not in (",", "("):
        return []
    word = phrase.name(phrase.pieces[at])
    foods = []
    rest = phrase.pieces[at + 2 :]
    for is_break, run in groupby(rest, lambda piece: piece.term.kind in (Kind.MARK, Kind.OR)):
        pieces = list(run)
        names = (phrase.tokens[each.start : pieces[-1].end] + word for each in pieces[-_REACH:])
        if not is_break and (food := _first_named(*names)):
            foods.append(food)
        elif any(each.term.food for each in pieces):
            return []
    return foods


def _first_named(*names: Tokens) -> Food | None:
    return next(filter(None, map(built_in().names.food, names)), None)


def is_spelt_out(phrase: Phrase, at: int) -> bool:
    """As in "spices (cumin, paprika)", and not the flavours of "seasoning (chicken or beef)"."""
    following = phrase.pieces[at + 1 : at + _REACH]
    foods = [piece for piece in following if piece.term.food]
    if len(foods) < 2:
        return False
    opening = phrase.tokens[following[0].start : foods[0].start]
    between = phrase.tokens[foods[0].end : foods[1].start]
    return not {":", "(", "such", "like"}.isdisjoint(opening) and "," in between
