"""What a request wants and what it rules out.

A food is wanted only if every word of the request was read and every refusal found its object.
Otherwise it is `unknown`, as the word that we missed may have been what ruled it out.
"""

from collections.abc import Sequence
from difflib import get_close_matches
from enum import Enum, auto
from typing import cast

from mirepoix_policy.ingredients import ALLERGENS
from mirepoix_policy.words.intent import Goal, Intent, Name
from mirepoix_policy.words.utterance import Utterance
from mirepoix_policy.words.vocabulary import JOINERS, Piece, Tag, said


class _Role(Enum):
    WANTED = auto()
    AVOIDED = auto()
    FORBIDDEN = auto()
    """An allergy if it names an allergen, and otherwise avoided."""
    ALLERGY = auto()
    UNCLEAR = auto()


_REFUSALS = {
    Tag.WITHOUT: _Role.AVOIDED,
    Tag.NOT: _Role.AVOIDED,
    Tag.CANNOT: _Role.FORBIDDEN,
    Tag.ALLERGIC: _Role.ALLERGY,
    Tag.ALLERGY: _Role.ALLERGY,
    Tag.FREE: _Role.UNCLEAR,
    Tag.DOUBT: _Role.UNCLEAR,
}
RESTRICTING = frozenset({*_REFUSALS, Tag.DIET, Tag.ALLERGEN, Tag.AVOID, Tag.UNHONOURED})
_NAMES = frozenset({Tag.FOOD, Tag.UNREAD, Tag.DISH})
_QUALITIES = frozenset(
    {Tag.DIET, Tag.GOAL, Tag.MINUTES, Tag.QUICK, Tag.CUISINE, Tag.ALLERGEN, Tag.AVOID}
)
_INVITATIONS = frozenset({Tag.WITH, Tag.USING})
_NEVER_MISSPELT = (
    *ALLERGENS,
    *("without", "allergic", "allergy", "intolerant", "vegetarian", "vegan", "pescatarian"),
    *("coeliac", "dairy", "lactose", "nuts", "shellfish", "seafood", "avoid", "except"),
)


def wishes(name: Name, utterance: Utterance, pieces: Sequence[Piece]) -> Intent:
    return _Wishes(utterance, pieces).intent(name)


class _Wishes:
    def __init__(self, utterance: Utterance, pieces: Sequence[Piece]) -> None:
        self._utterance, self._pieces = utterance, pieces
        self._roles: dict[int, _Role] = {}
        self._qualities: list[Piece] = []
        self._unmet: list[str] = []
        """Refusals of nothing that we could read."""
        self._role = _Role.WANTED
        self._waiting: int | None = None
        """The refusal that has yet to find its object."""
        self._between: list[Tag] = []
        """What has come since the last name or refusal."""
        self._topics: list[int] = []
        """Foods that nothing has asked for, as in "nuts I can't have"."""
        self._is_invited = self._follows_free = False
        for at, piece in enumerate(pieces):
            self._read(at, piece)
        self._give_up(len(pieces))

    def intent(self, name: Name) -> Intent:
        named: dict[_Role, list[str]] = {role: [] for role in _Role}
        is_sure = not self._unmet and all(each.tag is not Tag.UNREAD for each in self._pieces)
        refused = {
            self._pieces[at].keys for at, role in self._roles.items() if role is not _Role.WANTED
        }
        for at, role in sorted(self._roles.items()):
            piece = self._pieces[at]
            if role is _Role.WANTED and piece.keys and piece.keys in refused:
                continue
            if role is _Role.FORBIDDEN:
                role = _Role.ALLERGY if _is_allergen(piece) else _Role.AVOIDED
            if not (is_sure if role is _Role.WANTED else piece.tag is Tag.FOOD):
                role = _Role.UNCLEAR
            named[role].append(said(self._utterance, piece))
        return Intent(
            name,
            allergies=_once(named[_Role.ALLERGY] + self._values(Tag.ALLERGEN)),
            diets=_once(self._values(Tag.DIET)),
            avoid=_once(named[_Role.AVOIDED] + self._values(Tag.AVOID)),
            unknown=_once(named[_Role.UNCLEAR] + self._unmet),
            have=_once(named[_Role.WANTED]),
            minutes=self._minutes(),
            goals=cast("tuple[Goal, ...]", _once(self._values(Tag.GOAL))),
            cuisine=next(iter(self._values(Tag.CUISINE)), ""),
        )

    def _values(self, tag: Tag) -> list[str]:
        return [each.value for each in self._qualities if each.tag is tag]

    def _minutes(self) -> float | None:
        return min(map(float, self._values(Tag.MINUTES) or self._values(Tag.QUICK)), default=None)

    def _tag(self, at: int) -> Tag:
        return self._pieces[at].tag if 0 <= at < len(self._pieces) else Tag.STOP

    def _read(self, at: int, piece: Piece) -> None:
        tag = piece.tag
        if tag in _NAMES:
            self._name(at, piece)
        elif tag in (Tag.FREE, Tag.ALLERGY) and self._tag(at - 1) in _NAMES:
            self._refuse_before(at)
        elif tag in _REFUSALS:
            self._refuse(at, _REFUSALS[tag])
        elif tag is Tag.UNHONOURED:
            self._unmet.append(said(self._utterance, piece))
        elif tag in _QUALITIES and self._waiting is None:
            self._qualities.append(piece)
            self._between.append(tag)
        elif tag in _QUALITIES:
            self._give_up(at + 1)
        elif tag in _INVITATIONS:
            self._invite(at)
        else:
            self._link(at, tag)

    def _name(self, at: int, piece: Piece) -> None:
        role = self._role
        if role is _Role.WANTED:
            is_asked_for = self._is_invited and self._tag(at - 1) in {*_INVITATIONS, *JOINERS}
            if piece.tag is not Tag.UNREAD or is_asked_for or self._is_misspelt(piece):
                self._roles[at] = role
            if not self._is_invited and self._tag(at + 1) is not Tag.MEAL and at in self._roles:
                self._topics.append(at)
        else:
            is_listed = self._waiting is not None or {*JOINERS, Tag.AMOUNT}.issuperset(
                self._between
            )
            self._roles[at] = role if is_listed else _Role.UNCLEAR
            self._role = self._roles[at]
        self._waiting, self._between, self._follows_free = None, [], False

    def _is_misspelt(self, piece: Piece) -> bool:
        words = self._utterance.words[piece.start : piece.end]
        return any(get_close_matches(each.plain, _NEVER_MISSPELT, 1, 0.75) for each in words)

    def _refuse(self, at: int, role: _Role) -> None:
        if self._tag(at) is Tag.FREE and self._tag(at - 1) is Tag.DIET:
            return  # "Vegan-friendly".
        if self._tag(at) is not Tag.WITHOUT:
            self._roles |= dict.fromkeys(self._topics, _Role.UNCLEAR)
            self._topics = []
        if self._waiting is not None and self._tag(self._waiting) in _REFUSALS:  # "Not without".
            self._give_up(at + 1)
        self._role, self._waiting, self._between = role, at, []

    def _refuse_before(self, at: int) -> None:
        """The list that ends in "nut, egg and dairy-free", or in "a sesame allergy"."""
        is_free = self._tag(at) is Tag.FREE
        role = _Role.AVOIDED if is_free else _Role.ALLERGY
        start = at - 1
        while self._tag(start - 1) in {*_NAMES, *JOINERS}:
            start -= 1
        is_wanted_list = is_free and self._tag(start - 1) in _INVITATIONS
        for each in range(at - 1, start - 1, -1):
            piece = self._pieces[each]
            if piece.tag in JOINERS:
                continue
            is_joined = not is_free or self._tag(each + 1) in JOINERS
            if each == at - 1 or (is_joined and not is_wanted_list):
                self._roles[each] = role
            elif self._tag(at - 2) is not Tag.COMMA or _is_allergen(piece):
                self._roles[each] = _Role.UNCLEAR
        self._topics = [each for each in self._topics if each < start]
        self._follows_free = is_free
        if not is_free:
            self._role = _Role.UNCLEAR
        self._between = [Tag.COMMA]

    def _invite(self, at: int) -> None:
        """Ends a refusal, except in "nothing with nuts" and "no nuts or anything with sesame"."""
        self._is_invited = True
        if self._waiting is not None or self._role is _Role.WANTED:
            self._follows_free = False
            return
        between = set(self._between)
        is_next_clause = bool(between) and {*JOINERS, Tag.BUT, *_QUALITIES}.issuperset(between)
        is_new = self._tag(at) is Tag.USING or is_next_clause or Tag.ASKING in between
        self._role = _Role.WANTED if is_new else _Role.UNCLEAR

    def _link(self, at: int, tag: Tag) -> None:
        if tag in (Tag.COMMA, Tag.STOP, Tag.BUT):
            self._give_up(at)
        if tag is Tag.OR and self._role is not _Role.WANTED and self._waiting is None:
            self._waiting = at
        elif (tag is Tag.BUT and self._tag(at + 1) in {*_NAMES, Tag.AMOUNT}) or (
            self._follows_free and tag in {*JOINERS, Tag.STOP}
        ):
            self._role = _Role.UNCLEAR
        self._between.append(tag)

    def _give_up(self, end: int) -> None:
        if self._waiting is not None:
            first, last = self._pieces[self._waiting], self._pieces[end - 1]
            self._unmet.append(said(self._utterance, first, last))
            self._waiting, self._role = None, _Role.UNCLEAR


def _is_allergen(piece: Piece) -> bool:
    return bool(piece.keys) and set(piece.keys).issubset(ALLERGENS)


def _once(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
