"""The foods that a line or a sentence names, once its claims and denials are applied."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mirepoix_policy.ingredients.foods import Food
from mirepoix_policy.ingredients.lexicon import Kind, Piece, built_in
from mirepoix_policy.ingredients.tokens import Tokens

_DOUBTS = frozenset({Kind.HEDGE, Kind.ORDINARY, Kind.MAY_CONTAIN})
_CHOICES = _DOUBTS | {Kind.OR, Kind.OPTIONAL}
_REACH = 4
"""How many words may stand between a food and one that bears on it."""


class Named(NamedTuple):
    at: int
    """Which piece names it."""
    food: Food
    is_implied: bool = False


class Phrase:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.pieces = built_in().names.pieces(tokens)
        self.kinds = [piece.term.kind for piece in self.pieces]
        self._present = frozenset(self.kinds)
        self._is_doubtful = not self._present.isdisjoint(_DOUBTS)
        self._has_one_food = self.kinds.count(Kind.FOOD) == 1

    def name(self, piece: Piece) -> Tokens:
        return self.tokens[piece.start : piece.end]

    def kind(self, at: int) -> Kind:
        return self.kinds[at] if 0 <= at < len(self.kinds) else Kind.MARK

    def foods(self) -> Iterator[Named]:
        for at, piece in enumerate(self.pieces):
            if piece.term.food is None or self._is_denied(at):
                continue
            yield Named(at, self._as_claimed(at, piece.term.food))
            if len(name := self.name(piece)) > 1:
                yield from (Named(at, food, True) for food in self._implied(at, name))

    def _is_denied(self, at: int) -> bool:
        """ "No nuts" is believed, but not "if you have no nuts" or "no egg noodles or rice"."""
        return (
            self.kind(at - 1) is Kind.WITHOUT
            and self._present.isdisjoint(_CHOICES)
            and (self.kind(at + 1) in (Kind.MARK, Kind.LINK) or self._is_added(at + 1))
            and "?" not in self.tokens[self.pieces[at].end : self.pieces[at].end + 1]
        )

    def _is_added(self, at: int) -> bool:
        return self.name(self.pieces[at]) in (("added",), ("的",))

    def _as_claimed(self, at: int, food: Food) -> Food:
        if Kind.CLAIM not in self._present:
            return food
        claimed = food
        for piece in self._claims_before(at) or self._claims_after(at):
            if piece.term.claim:
                claimed = piece.term.claim.applied_to(claimed, self.name(self.pieces[at]))
        if self._is_doubtful or not self._is_sure(at):
            return Food(food.key, food.contains | claimed.contains, food.is_dish)
        return claimed

    def _modifiers_start(self, at: int) -> int:
        start = at
        while at - start < _REACH and self.kind(start - 1) in (Kind.HARMLESS, Kind.CLAIM):
            start -= 1
        return start

    def _claims_before(self, at: int) -> list[Piece]:
        return [piece for piece in self.pieces[self._modifiers_start(at) : at] if piece.term.claim]

    def _claims_after(self, at: int) -> list[Piece]:
        if not self._has_one_food:
            return []
        return [piece for piece in self.pieces[at + 1 : at + 1 + _REACH] if piece.term.claim]

    def _is_sure(self, at: int) -> bool:
        """Whether the claim is the only choice, unlike in "white or gluten-free bread"."""
        if self._claims_before(at):
            start = self._modifiers_start(at)
            return self.kind(start - 1) is not Kind.OR or self.kind(start - 2) is Kind.FOOD
        return self._present.isdisjoint(_CHOICES | {Kind.LINK, Kind.UNKNOWN, Kind.VAGUE})

    def _implied(self, at: int, name: Tokens) -> Iterator[Food]:
        """Foods that share a name's ending: "soy or fish sauce", "oat milk (or regular)"."""
        names = built_in().names
        endings = [name[start:] for start in range(1, len(name))]
        follows_choice = self.kind(at - 1) is Kind.OR or (
            at > 0 and self.name(self.pieces[at - 1]) == ("and",)
        )
        shared = []
        if follows_choice:
            # Each earlier item of "soy, oyster or fish sauce".
            earlier = range(at - 2, max(at - 2 * _REACH, -1), -1)
            for item, after in pairwise([at - 1, *earlier]):
                if self.kinds[after] in (Kind.MARK, Kind.OR):
                    continue
                if self.kinds[item] not in (Kind.MARK, Kind.OR, Kind.LINK):
                    break
                beginning = self.name(self.pieces[after])
                shared += [food for end in endings if (food := names.food(beginning + end))][:1]
        yield from shared
        offers_ordinary = Kind.ORDINARY in self._present and Kind.OR in self._present
        replaces_adjective = self.kind(at - 1) is Kind.OR and self.kind(at - 2) is Kind.HARMLESS
        if offers_ordinary or (replaces_adjective and not shared and self._is_first_food(at)):
            yield from [food for end in endings if (food := names.food(end))][-1:]

    def _is_first_food(self, at: int) -> bool:
        return Kind.FOOD not in self.kinds[max(at - 2 * _REACH, 0) : at]
