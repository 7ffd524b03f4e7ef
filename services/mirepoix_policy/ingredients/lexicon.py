"""The names of foods and the other words of recipes, read from the files in data/."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property, lru_cache
from graphlib import TopologicalSorter
from itertools import chain, product
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from mirepoix_policy.ingredients.claims import CLAIMS, Claim
from mirepoix_policy.ingredients.foods import Food
from mirepoix_policy.ingredients.tokens import DATA, Tokens, data_lines, is_mark, tokens_of


class Kind(StrEnum):
    """What a word does in a line. data/words.txt explains those that it lists."""

    FOOD = "food"
    CLAIM = "claim"
    MARK = "mark"
    UNKNOWN = "unknown"
    HARMLESS = "harmless"
    REMARK = "remark"
    EQUIPMENT = "equipment"
    FORM = "form"
    SHAPE = "shape"
    VAGUE = "vague"
    LABEL = "label"
    LINK = "link"
    OR = "or"
    OPTIONAL = "optional"
    MAY_CONTAIN = "may-contain"
    WITHOUT = "without"
    HEDGE = "hedge"
    ORDINARY = "ordinary"
    SERVE_WITH = "serve-with"


class Term(Struct, frozen=True, gc=False):
    kind: Kind
    food: Food | None = None
    claim: Claim | None = None
    is_ambiguous: bool = False
    """In a sentence it is more often something else, as "roll" and "toast" are."""


class Piece(Struct, frozen=True, gc=False):
    """A term, and the tokens that spell it."""

    start: int
    end: int
    term: Term


_NUMBER, _MARK, _UNKNOWN = Term(Kind.HARMLESS), Term(Kind.MARK), Term(Kind.UNKNOWN)


class Names:
    def __init__(self, terms: Mapping[Tokens, Term]) -> None:
        self.terms = terms
        self._tree: dict[str | None, Any] = {}
        """A branch for each token that may come next, and under None the term that ends here."""
        for name, term in terms.items():
            branch = self._tree
            for token in name:
                branch = branch.setdefault(token, {})
            branch[None] = term

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(chain.from_iterable(self.terms))

    def food(self, name: Tokens) -> Food | None:
        return self.terms.get(name, _UNKNOWN).food

    def pieces(self, tokens: Tokens) -> list[Piece]:
        """Every name that is not inside a longer one, and each token left over.

        So "peanut butter" hides "butter", but names that only overlap are both found.
        """
        pieces = []
        reached, count, tree = 0, len(tokens), self._tree
        for start, token in enumerate(tokens):
            term, branch = None, tree.get(token)
            end = further = start + 1
            while branch:
                if None in branch:
                    term, end = branch[None], further
                branch = further < count and branch.get(tokens[further])
                further += 1
            if end > reached:
                reached = end
                pieces.append(Piece(start, end, term or _unlisted(token)))
        return pieces


@dataclass(frozen=True)
class Lexicon:
    foods: Mapping[str, Food]
    names: Names
    bases: Mapping[str, str]
    """The first part of each mixture, which a recipe that makes it must list."""


class _Row(NamedTuple):
    marker: str
    parts: list[str]
    names: str


@cache
def built_in() -> Lexicon:
    rows = _rows()
    order = list(TopologicalSorter({key: row.parts for key, row in rows.items()}).static_order())
    kinds: defaultdict[str, set[str]] = defaultdict(set)
    for key in reversed(order):
        if len(parts := rows[key].parts) == 1:
            kinds[parts[0]] |= {key} | kinds[key]
    any_of = {key: kinds[key] if row.marker == "+" else set() for key, row in rows.items()}

    foods: dict[str, Food] = {}
    terms: dict[Tokens, Term] = {}
    for key in order:
        marker, parts, names = rows[key]
        contains = frozenset({key}).union(*(foods[part].contains for part in parts))
        if len(parts) > 1:
            contains = contains.union(*(any_of[part] for part in parts))
        foods[key] = Food(key, contains, is_dish=marker == "*")
        named = Term(Kind.FOOD, Food(key, contains | any_of[key], is_dish=marker == "*"))
        # A key that is also listed with a tilde is as ambiguous as that name.
        for name in spellings_of(names if f"~{key}" in names.split(", ") else f"{key},{names}"):
            term = replace(named, is_ambiguous=True) if name[0] == "~" else named
            _add(terms, name.lstrip("~"), term)
    for name, term in _words():
        _add(terms, name, term)
    bases = {key: row.parts[0] for key, row in rows.items() if len(row.parts) > 1}
    return Lexicon(foods, Names(terms), bases)


def _rows() -> dict[str, _Row]:
    rows = {}
    for file in sorted((DATA / "foods").iterdir(), key=lambda file: file.name):
        for line in data_lines(file.read_text("utf-8")):
            head, parts, names = (cell.strip() for cell in line.split("|"))
            key = head.lstrip("*+")
            if key in rows:
                raise ValueError(f"the lexicon lists {key} twice")
            rows[key] = _Row(head.removesuffix(key), parts.split(), names)
    return rows


def _words() -> Iterator[tuple[str, Term]]:
    term = _UNKNOWN
    for line in data_lines((DATA / "words.txt").read_text("utf-8")):
        if line.startswith("["):
            title = line.strip("[]")
            term = Term(Kind.CLAIM, claim=CLAIMS[title]) if title in CLAIMS else Term(Kind(title))
        else:
            yield from ((name, term) for name in spellings_of(",".join(line.split())))


def spellings_of(names: str) -> Iterator[str]:
    """Each name of a list with commas, where "{red/green} pepper" stands for two."""
    for name in filter(None, map(str.strip, names.split(","))):
        if "{" not in name:
            yield name
            continue
        parts = re.split(r"[{}]", name)
        choices = [part.split("/") if odd % 2 else [part] for odd, part in enumerate(parts)]
        yield from ("".join(chosen).strip() for chosen in product(*choices))


def _add(terms: dict[Tokens, Term], name: str, term: Term) -> None:
    if terms.setdefault(tokens_of(name), term) != term:
        raise ValueError(f"the lexicon gives {name!r} two meanings")


@lru_cache(maxsize=1 << 14)
def _unlisted(token: str) -> Term:
    if token[0].isdigit():
        return _NUMBER
    return _MARK if is_mark(token) else _UNKNOWN
