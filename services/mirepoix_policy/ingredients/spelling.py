"""Reading a slip of the finger as the word that was meant, where nothing else could be."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from string import ascii_lowercase

from mirepoix_policy.ingredients.lexicon import Kind, built_in
from mirepoix_policy.ingredients.tokens import DATA, data_lines, tokens_of

_VOWELS = frozenset("aeiouy")
_LONGEST = 20
# The shorter a word, the likelier that it is a food we lack, and not a slip. A wrong guess that
# names an allergen costs less than one that hides it.
_SHORTEST_ALLERGEN = 6
_SHORTEST_OTHER = 8
# Long enough that few other words are one slip away, even in a sentence.
_OFTEN_MISSPELT = tokens_of(
    "peanut almond walnut cashew hazelnut pistachio macadamia sesame tahini shrimp anchovy "
    "parmesan mozzarella mayonnaise mustard celery yoghurt worcestershire"
)
_GUESSABLE = (Kind.FOOD, Kind.HARMLESS, Kind.REMARK, Kind.OPTIONAL)


@lru_cache(maxsize=1 << 16)
def respelt(word: str) -> str:
    """A token of an ingredient line. One that is left unknown withholds its recipe."""
    names = built_in().names
    if word in _listed() or not _may_be_a_slip(word):
        return _listed().get(word, word)
    near = names.words.intersection(_edits(word)) | _by_single_letters().get(_single(word), set())
    term, *others = [names.terms.get((each,)) for each in near] or [None]
    if not term or term.kind not in _GUESSABLE or any(other != term for other in others):
        return word
    shortest = _SHORTEST_ALLERGEN if term.food and term.food.allergens else _SHORTEST_OTHER
    likely = (each for each in sorted(near) if _is_a_slip(word, each, shortest))
    return next(likely, word)


@lru_cache(maxsize=1 << 16)
def respelt_in_prose(word: str) -> str:
    """Most words of a sentence are unknown and rightly spelt, so only allergens are guessed."""
    if word in _listed() or not _may_be_a_slip(word):
        return _listed().get(word, word)
    slips = _shortened(word)
    close = (name for name in _OFTEN_MISSPELT if name[0] == word[0] and slips & _shortened(name))
    return next(close, word)


@cache
def _listed() -> dict[str, str]:
    rows = map(tokens_of, data_lines((DATA / "misspellings.txt").read_text("utf-8")))
    return {slip: meant for meant, *slips in rows for slip in slips}


def _may_be_a_slip(word: str) -> bool:
    is_a_word = 5 <= len(word) <= _LONGEST and word.isascii() and word.isalpha()
    return is_a_word and word not in built_in().names.words


def _is_a_slip(word: str, meant: str, shortest: int) -> bool:
    """Of two near words. The other changes too often make another word.

    Such as "amaretti" from "amaretto", or "battered" from "buttered".
    """
    if word[0] != meant[0] or len(meant) < _SHORTEST_ALLERGEN:
        return False
    if sorted(word) == sorted(meant) or _single(word) == _single(meant):
        return True
    if len(meant) < shortest or word[-1] != meant[-1]:
        return False
    if len(word) != len(meant):
        return True
    changed = set[str]().union(
        *(pair for pair in zip(word, meant, strict=True) if pair[0] != pair[1])
    )
    return word[:2] == meant[:2] and changed <= _VOWELS


def _edits(word: str) -> Iterator[str]:
    """With a letter dropped, added or changed, or two swapped."""
    for at in range(len(word) + 1):
        head, tail = word[:at], word[at:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in ascii_lowercase:
            yield head + letter + tail
            yield head + letter + tail[1:]


def _shortened(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}


def _single(word: str) -> str:
    """Without its doubled letters, so that "brocolli" is "broccoli"."""
    return re.sub(r"(.)(?=\1)", "", word)


@cache
def _by_single_letters() -> dict[str, set[str]]:
    words = defaultdict(set)
    for word in filter(str.isascii, built_in().names.words):
        words[_single(word)].add(word)
    return dict(words)
