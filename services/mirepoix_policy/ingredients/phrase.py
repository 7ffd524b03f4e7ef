"""The foods that a line or a sentence names, once its claims and denials are applied."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from mirepoix_policy.ingredients.claims import Claim
from mirepoix_policy.ingredients.foods import Food
from mirepoix_policy.ingredients.lexicon import Kind, Piece, built_in
from mirepoix_policy.ingredients.tokens import Tokens, tokens_of

_DOUBTS = frozenset({Kind.HEDGE, Kind.ORDINARY, Kind.MAY_CONTAIN})
_CHOICES = _DOUBTS | {Kind.OR, Kind.OPTIONAL}
_AFTER_DENIAL = frozenset({"added", "的"})
_NOT_ADJECTIVES = frozenset(tokens_of("add remove 加 用"))
_REACH = 4
"""How many words may stand between a food and one that bears on it."""


class Named(Struct, frozen=True, gc=False):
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
            if piece.end - piece.start > 1:
                yield from (Named(at, food, True) for food in self._implied(at, self.name(piece)))

    def word(self, at: int) -> str:
        return self.tokens[self.pieces[at].start] if 0 <= at < len(self.pieces) else ""

    def _is_denied(self, at: int) -> bool:
        """Believes "no nuts", but not "if you have no nuts" or "no nuts? Use seeds"."""
        return (
            self.kind(at - 1) is Kind.WITHOUT
            and not self._starts_with_a_food(at)
            and self._present.isdisjoint(_CHOICES)
            and (self.kind(at + 1) in (Kind.MARK, Kind.LINK) or self.word(at + 1) in _AFTER_DENIAL)
            and self.word(at + 1) != "?"
        )

    def _starts_with_a_food(self, at: int) -> bool:
        """Then only that part may be denied: "no-egg noodles" are still noodles."""
        first, *rest = self.name(self.pieces[at])
        return bool(rest) and first.isascii() and built_in().names.food((first,)) is not None

    def _as_claimed(self, at: int, food: Food) -> Food:
        if Kind.CLAIM not in self._present:
            return food
        claims, is_sure = self._claims_before(at)
        if not claims:
            claims, is_sure = self._claims_after(at)
        claimed = food
        for claim in claims:
            claimed = claim.applied_to(claimed, self.name(self.pieces[at]))
        if is_sure:
            return claimed
        return replace(food, contains=food.contains | claimed.contains)

    def _claims_before(self, at: int) -> tuple[list[Claim], bool]:
        """And whether they are the only choice, unlike in "white or gluten-free bread"."""
        start = at
        while (
            at - start < _REACH
            and self.kind(start - 1) in (Kind.HARMLESS, Kind.CLAIM)
            and self.word(start - 1) not in _NOT_ADJECTIVES
        ):
            start -= 1
        is_choice = self.kind(start - 1) is Kind.OR and self.kind(start - 2) is not Kind.FOOD
        return self._claims_in(start, at), not is_choice and self._present.isdisjoint(_DOUBTS)

    def _claims_after(self, at: int) -> tuple[list[Claim], bool]:
        """Sure in "pasta (gluten-free)", and not in "pasta (gluten-free works too)"."""
        if not self._has_one_food:
            return [], False
        rest = self.kinds[at + 1 :]
        is_sure = self._present.isdisjoint(_CHOICES) and {Kind.MARK, Kind.CLAIM}.issuperset(rest)
        return self._claims_in(at + 1, at + 1 + _REACH), is_sure and "?" not in self.tokens

    def _claims_in(self, start: int, end: int) -> list[Claim]:
        return [piece.term.claim for piece in self.pieces[start:end] if piece.term.claim]

    def _implied(self, at: int, name: Tokens) -> Iterator[Food]:
        """Foods that share a name's ending: "soy or fish sauce", "oat milk (or regular)"."""
        food_named = built_in().names.food
        endings = [name[start:] for start in range(1, len(name))]
        if not self._present.isdisjoint(_CHOICES) and not self._claims_before(at)[1]:
            # A listed name may have a claim of its own, as "gluten-free flour" has.
            for start, ending in enumerate(endings, 1):
                term = built_in().names.terms.get(name[:start])
                if term and term.claim and (food := food_named(ending)):
                    yield food
        for other in (*self._listed_before(at), *self._offered_after(at)):
            beginning = self.name(self.pieces[other])
            shared = [food for ending in endings if (food := food_named(beginning + ending))]
            if shared:
                yield shared[0]
            elif self.kinds[other] is Kind.ORDINARY:
                yield from [food for ending in endings if (food := food_named(ending))][-1:]

    def _listed_before(self, at: int) -> Iterator[int]:
        """Each earlier item of "soy, oyster or fish sauce"."""
        if self.kind(at - 1) is not Kind.OR and self.word(at - 1) != "and":
            return
        for other in range(at - 2, max(at - 2 * _REACH, -1), -1):
            if self.kinds[other] in (Kind.MARK, Kind.OR):
                continue
            if self.kinds[other + 1] not in (Kind.MARK, Kind.OR, Kind.LINK):
                return
            yield other

    def _offered_after(self, at: int) -> Iterator[int]:
        """The last word of "fish sauce (or soy)" or of "oat milk, or use regular"."""
        choice = at + 2 if self.kind(at + 1) is Kind.MARK else at + 1
        if self.kind(choice) is Kind.OR:
            for other in range(choice + 1, min(choice + _REACH, len(self.kinds))):
                if self.kind(other + 1) in (Kind.MARK, Kind.HEDGE, Kind.OPTIONAL):
                    yield other
                    return
