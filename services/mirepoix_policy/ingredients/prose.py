"""Finding foods in titles, steps and notes, where most words are not ingredients."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from mirepoix_policy.ingredients.foods import Food
from mirepoix_policy.ingredients.lexicon import Kind, built_in
from mirepoix_policy.ingredients.phrase import Phrase
from mirepoix_policy.ingredients.teaching import Taught
from mirepoix_policy.ingredients.tokens import Tokens, places_of, tokens_of

_SENTENCE_ENDS = frozenset(".;!\n")
_BEFORE_A_NOUN = frozenset(tokens_of("with on onto over add serve some of 配 下 煮 拌 加 入 放"))
# Long enough that few other words are one slip away.
_OFTEN_MISSPELT = tokens_of(
    "peanut almond walnut cashew hazelnut pistachio macadamia sesame tahini shrimp anchovy "
    "parmesan mozzarella mayonnaise mustard celery yoghurt worcestershire"
)


class Prose(NamedTuple):
    foods: list[Food]
    unknown: list[str]
    """What it says to serve the dish with, where we do not know that."""


def read_prose(text: str, taught: Taught | None = None) -> Prose:
    tokens = tokens_of(text)
    lessons = taught.pieces(tokens) if taught else []
    foods = [piece.term.food for piece in lessons if piece.term.food]
    unread = []
    for start, sentence in _sentences(tokens):
        phrase = Phrase(tuple(map(_respelt, sentence)))
        foods += [item.food for item in phrase.foods() if _is_a_food_here(phrase, item.at)]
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


def _is_a_food_here(phrase: Phrase, at: int) -> bool:
    piece = phrase.pieces[at]
    before = phrase.tokens[max(piece.start - 3, 0) : piece.start]
    return not piece.term.is_ambiguous or not _BEFORE_A_NOUN.isdisjoint(before)


def _unknown_sides(phrase: Phrase) -> Iterator[tuple[int, int]]:
    """The first and last token of unknown words in the list that follows "serve with"."""
    is_listing = False
    for at, (piece, kind) in enumerate(zip(phrase.pieces, phrase.kinds, strict=True)):
        if kind is Kind.SERVE_WITH:
            is_listing = True
        elif is_listing and kind is Kind.UNKNOWN:
            last = at
            while phrase.kind(last + 1) in (Kind.UNKNOWN, Kind.VAGUE):
                last += 1
            yield piece.start, phrase.pieces[last].end - 1
            is_listing = False
        elif kind in (Kind.FOOD, Kind.VAGUE, Kind.EQUIPMENT) and is_listing:
            following = phrase.tokens[piece.end : piece.end + 1]
            is_listing = following in (("and",), (",",), ("or",), ("和",))


@lru_cache(maxsize=1 << 16)
def _respelt(word: str) -> str:
    """An unknown word as the allergen that is one slip of the finger away, if there is one."""
    if not 5 <= len(word) <= 15 or (word,) in built_in().names.terms:
        return word
    slips = _shortened(word)
    close = (name for name in _OFTEN_MISSPELT if name[0] == word[0] and slips & _shortened(name))
    return next(close, word)


def _shortened(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}
