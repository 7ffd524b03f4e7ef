"""What each phrase of a request does."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum, auto
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

from mirepoix_policy.ingredients import Taught
from mirepoix_policy.ingredients.lexicon import spellings_of
from mirepoix_policy.ingredients.teaching import keys_named
from mirepoix_policy.ingredients.tokens import data_lines
from mirepoix_policy.words.numbers import durations
from mirepoix_policy.words.utterance import Utterance, Word

LONGEST_PHRASE = 10
"""In words, or Chinese characters."""

_CLAIM = re.compile(r"\b(?:free|no|non|without|vegan|vegetarian)\b|^无(?!花果)")


class Tag(StrEnum):
    """vocabulary.txt explains those that it lists."""

    FOOD = auto()
    UNREAD = auto()
    COMMA = auto()
    STOP = auto()
    WITHOUT = auto()
    NOT = auto()
    CANNOT = auto()
    ALLERGIC = auto()
    FREE = auto()
    ALLERGY = auto()
    DOUBT = auto()
    BUT = auto()
    WITH = auto()
    USING = auto()
    AND = auto()
    OR = auto()
    DIET = auto()
    ALLERGEN = auto()
    AVOID = auto()
    UNHONOURED = auto()
    GOAL = auto()
    MINUTES = auto()
    QUICK = auto()
    ASKING = auto()
    CUISINE = auto()
    MEAL = auto()
    DISH = auto()
    AMOUNT = auto()
    FILLER = auto()


JOINERS = frozenset({Tag.AND, Tag.OR, Tag.COMMA})


class Piece(NamedTuple):
    tag: Tag
    start: int
    end: int
    value: str = ""
    keys: tuple[str, ...] = ()
    """A food's."""


class Reader:
    """Knows a household's own foods and names."""

    def __init__(self, taught: Taught | None, members: Sequence[str]) -> None:
        self._taught = taught
        self._spelt = [(Utterance.of(name).plain, name) for name in members]
        self._members = {_stems(Utterance.of(name).words) for name in members}

    def member(self, who: Utterance) -> str | None:
        """Only by the very name, as Luca is not Lucas."""
        said = Utterance.of(re.sub(r"['’]s$", "", who.said)).plain
        found = [name for plain, name in self._spelt if plain == said]
        return found[0] if len(found) == 1 else None

    def pieces(self, utterance: Utterance, *, products: bool = False) -> list[Piece]:
        """Unless it is listing `products`, "gluten-free pasta" is a restriction and a food."""
        pieces: list[Piece] = []
        for tag, run in groupby(self._scan(utterance, products), key=lambda piece: piece.tag):
            found = list(run)
            pieces += [found[0]._replace(end=found[-1].end)] if tag is Tag.UNREAD else found
        return pieces

    def _scan(self, utterance: Utterance, products: bool) -> Iterator[Piece]:
        times = {start: (end, minutes) for start, end, minutes in durations(utterance)}
        start = 0
        while start < len(utterance.words):
            if start in times:
                piece = Piece(Tag.MINUTES, start, times[start][0], str(times[start][1]))
            else:
                piece = self._longest(utterance, start, products)
            yield piece
            start = piece.end

    def _longest(self, utterance: Utterance, start: int, products: bool) -> Piece:
        words = utterance.words[start : start + LONGEST_PHRASE]
        plain, stems = tuple(word.plain for word in words), _stems(words)
        for length in range(len(words), 0, -1):
            end = start + length
            if known := _phrases().get(plain[:length]):
                return Piece(known[0], start, end, known[1])
            keys = keys_named(stems[:length], self._taught)
            if keys and (products or not _CLAIM.search(utterance[start:end].plain)):
                return Piece(Tag.FOOD, start, end, keys=keys)
            if stems[:length] in self._members:
                return Piece(Tag.FILLER, start, end)
        # "0 nuts" is no amount of them.
        is_amount = plain[0][0].isdigit() and plain[0] != "0"
        return Piece(Tag.AMOUNT if is_amount else Tag.UNREAD, start, start + 1)


def said(utterance: Utterance, first: Piece, last: Piece | None = None) -> str:
    return utterance[first.start : (last or first).end].said


def _stems(words: Sequence[Word]) -> tuple[str, ...]:
    return tuple(word.stem for word in words)


@cache
def _phrases() -> dict[tuple[str, ...], tuple[Tag, str]]:
    phrases: dict[tuple[str, ...], tuple[Tag, str]] = {
        (",",): (Tag.COMMA, ""),
        (".",): (Tag.STOP, ""),
        ("?",): (Tag.STOP, ""),
        ("w", ",", "o"): (Tag.WITHOUT, ""),  # "w/o".
    }
    meaning = Tag.UNREAD, ""
    for line in data_lines((files(__package__) / "vocabulary.txt").read_text("utf-8")):
        if line.startswith("["):
            tag, _, value = line.strip("[]").partition(" ")
            meaning = Tag(tag), value
            continue
        for phrase in spellings_of(line):
            words = tuple(re.findall(r"[a-z]+|\S", phrase))
            if phrases.setdefault(words, meaning) != meaning:
                raise ValueError(f"the vocabulary gives {phrase!r} two meanings")
    return phrases
