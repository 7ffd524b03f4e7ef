"""The dish that a request is about."""

import re
from collections.abc import Sequence

from mirepoix_policy.words.utterance import Utterance
from mirepoix_policy.words.vocabulary import Piece, Tag, said

THAT = r"(?:it|th(?:at|is)(?: one)?|[这那](?:个|道)?菜?|它)"

_THE_LAST = re.compile(rf"(?:{THAT}|(?:th(?:at|is|e) )?(?:recipe|dish|meal))?")
_NAMING = frozenset({Tag.FOOD, Tag.DISH, Tag.UNREAD})


def dish_in(utterance: Utterance, pieces: Sequence[Piece]) -> str:
    """From the first word that could be part of a name to the last. Empty if there is none."""
    naming = [at for at, piece in enumerate(pieces) if piece.tag in _NAMING]
    if not naming:
        return ""
    first = naming[0]
    while first and pieces[first - 1].tag in (Tag.CUISINE, Tag.DIET):
        first -= 1
    return said(utterance, pieces[first], pieces[naming[-1]])


def is_the_last(about: Utterance) -> bool:
    """Whether the words, if there are any, only point to the last suggestion."""
    return bool(_THE_LAST.fullmatch(about.plain))


def names_food(pieces: Sequence[Piece]) -> bool:
    return any(each.tag in (Tag.FOOD, Tag.DISH) for each in pieces)
