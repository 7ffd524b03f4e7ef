"""Recipes as TF-IDF vectors of their foods, cuisine and name."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from mirepoix.vectors import Floats
from mirepoix_policy.digest import Digest

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

MOST_TERMS = 40
_WORD = re.compile(r"(?=([一-鿿]{2}))|([^\W\d一-鿿]{3,})")
"""Chinese has no spaces, so each pair of characters counts as a word."""
_EMPTY_WORDS = frozenset({"and", "with", "the", "for"})


class Index:
    """For each name, the recipes that have it."""

    def __init__(self, names: Sequence[Collection[str]]) -> None:
        numbers = defaultdict[str, int](count().__next__)
        self.flat = np.fromiter(map(numbers.__getitem__, chain.from_iterable(names)), np.int32)
        self.sizes = np.fromiter(map(len, names), int)
        self.owners = np.repeat(np.arange(len(names)), self.sizes)
        self.numbers = dict(numbers)
        self.counts = np.bincount(self.flat, minlength=len(numbers))
        # In 16 bits or fewer, it is a radix sort.
        self.order = np.argsort(self.flat.astype(np.min_scalar_type(len(numbers))), kind="stable")
        self._rows = self.owners[self.order]
        self._edges: list[int] = [0, *self.counts.cumsum().tolist()]

    def span(self, number: int) -> slice:
        return slice(self._edges[number], self._edges[number + 1])

    def rows_of(self, number: int) -> Rows:
        return self._rows[self.span(number)]

    def having(self, names: Iterable[str]) -> Rows:
        """A recipe comes once for each of the names that it has."""
        found = [self.rows_of(self.numbers[each]) for each in names if each in self.numbers]
        return np.concatenate([self._rows[:0], *found])

    def any_of(self, names: Iterable[str]) -> Mask:
        mask = np.zeros(len(self.sizes), bool)
        mask[self.having(names)] = True
        return mask


class Vectors:
    """Of unit length. Each is a row of term numbers and a row of their values, padded with 0."""

    def __init__(self, digests: Sequence[Digest]) -> None:
        self._index = index = Index([terms_of(each) for each in digests])
        self._rarity = np.log((len(digests) + 1) / (index.counts + 0.5)).astype(np.float32)
        filled = np.arange(MOST_TERMS) < index.sizes[:, None]
        self.numbers = np.zeros(filled.shape, np.int32)
        self.values = np.zeros(filled.shape, np.float32)
        self.numbers[filled], self.values[filled] = index.flat, self._rarity[index.flat]
        self.values /= np.linalg.norm(self.values, axis=1, keepdims=True).clip(1e-6)
        self._values_by_term = self.values[filled][index.order]
        self.width = max(len(index.numbers), 1)

    def sum_of(self, rows: Rows, weights: Floats) -> Floats:
        weighted = self.values[rows] * weights[:, None]
        total = np.bincount(self.numbers[rows].ravel(), weighted.ravel(), self.width)
        return total.astype(np.float32)

    def of_stranger(self, digest: Digest) -> tuple[list[int], Floats]:
        """The terms and values of a recipe that is not among these."""
        known = self._index.numbers
        numbers = [known[each] for each in terms_of(digest) if each in known]
        values = self._rarity[numbers]
        return numbers, values / np.linalg.norm(values).clip(1e-6)

    def dot(self, rows: Rows, vector: Floats) -> Floats:
        products: Floats = np.einsum("rt,rt->r", self.values[rows], vector[self.numbers[rows]])
        return products

    def rough_dot(self, vector: Floats, terms: int = 24) -> Floats:
        """For every recipe, from the largest terms alone, so that most recipes are never read."""
        products = np.zeros(len(self.values), np.float32)
        used = np.flatnonzero(vector)
        for number in used[np.argsort(-np.abs(vector[used]), kind="stable")[:terms]].tolist():
            values = self._values_by_term[self._index.span(number)]
            np.add.at(products, self._index.rows_of(number), vector[number] * values)
        return products


def terms_of(digest: Digest) -> list[str]:
    words = [pair or word for pair, word in _WORD.findall(digest.name[:80].lower())]
    terms = ["@" + digest.cuisine.lower()] if digest.cuisine else []
    terms += ["#" + each.removesuffix("s") for each in words[:8] if each not in _EMPTY_WORDS]
    return list(dict.fromkeys((*terms, *digest.needs, *sorted(digest.keys))))[:MOST_TERMS]
