"""Assimilated n-grams (Sanku and Sandhya 2025): the trigrams that hold a sentiment word.

Parts of speech come from TextBlob (MIT), which holds Brill's lexicon (MIT) with words from
Gimpel et al. (CC BY 3.0). Stems come from NLTK's Snowball stemmer (Apache-2.0).
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np
from nltk.stem.snowball import EnglishStemmer
from textblob.en import parser

from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.options import Options
from mirepoix.vectors import Floats
from mirepoix.weights import Tensors, read_tensors, version_of
from mirepoix_text.typography import plain

NAME = "ana"
LEAST_COUNT = 6
MOST_SHARE = 0.5
NEGATIONS = frozenset(
    {"no", "not", "nor", "neither", "never", "none", "nobody", "nothing", "nowhere", "without"}
)
TAGS = ("NN", "VB", "JJ", "RB", "PR", "DT", "IN", "MD", "UH", "CD", "CC", "")
"""How Penn Treebank tags begin. The last stands for any other."""

_stem = lru_cache(50_000)(EnglishStemmer().stem)


class Term(NamedTuple):
    """A trigram's nine features are its three terms."""

    stem: str
    tag: str
    polarity: float


Trigram = tuple[Term | None, ...]
"""None fills up a sentence that is left with under three words."""


def sentences(text: str) -> list[list[str]]:
    """In lower case, without special characters, and with "n't" as a word."""
    text = re.sub(r"\bcan(?:'t|not)\b", "can not", plain(text).casefold())
    text = text.replace("won't", "will not").replace("n't", " not")
    text = re.sub(r"'(?:s|m|d|re|ve|ll)\b", "", text)
    return [words for each in re.split("[.!?]", text) if (words := re.findall(r"[^\W_]+", each))]


@dataclass(frozen=True)
class Vocabulary:
    polarities: Mapping[str, float]
    """Of each stem that is kept, from -1 to 1. It is 0 for one that the lexicon lacks."""
    stop_words: frozenset[str]

    @classmethod
    def fit(
        cls, texts: Sequence[str], lexicon: Mapping[str, float], stop_words: Collection[str]
    ) -> "Vocabulary":
        dropped = frozenset(stop_words) - NEGATIONS
        uses: defaultdict[str, list[float]] = defaultdict(list)
        holders: Counter[str] = Counter()
        for text in texts:
            words = [word for each in sentences(text) for word in each if word not in dropped]
            holders.update(set(map(_stem, words)))
            for word in words:
                uses[_stem(word)].append(lexicon.get(word, 0))
        polarities = {
            stem: round(fmean([each for each in seen if each] or [0]), 3)
            for stem, seen in sorted(uses.items())
            if len(seen) >= LEAST_COUNT and holders[stem] <= MOST_SHARE * len(texts)
        }
        return cls(polarities, dropped)

    @classmethod
    def of(cls, tensors: Tensors) -> "Vocabulary":
        polarities, stop_words = json.loads(tensors["json"].tobytes())
        return cls(polarities, frozenset(stop_words))

    def tensors(self) -> Tensors:
        text = json.dumps([self.polarities, sorted(self.stop_words)])
        return {"json": np.frombuffer(text.encode(), np.uint8)}

    def trigrams(self, text: str) -> Iterator[Trigram]:
        for words in sentences(text):
            terms: list[Term | None] = [
                Term(stem, tag, self.polarities[stem])
                for word, tag in parser.find_tags(words)
                if word not in self.stop_words and (stem := _stem(word)) in self.polarities
            ]
            terms += [None] * (3 - len(terms))
            for trigram in zip(terms, terms[1:], terms[2:], strict=False):
                if any(term and term.polarity for term in trigram):
                    yield trigram

    def vector(self, text: str) -> Floats:
        """The trigrams' sum, as a unit vector, or zeros if there are none.

        Each of the three places has a count for each stem and each tag, and then its positive and
        its negative polarity.
        """
        stems = len(self.polarities)
        places = np.zeros((3, stems + len(TAGS) + 2), np.float32)
        for trigram in self.trigrams(text):
            for place, term in zip(places, trigram, strict=True):
                if term:
                    tag = next(at for at, each in enumerate(TAGS) if term.tag.startswith(each))
                    place[[self._columns[term.stem], stems + tag]] += 1
                    place[-2 + (term.polarity < 0)] += abs(term.polarity)
        return places.ravel() / (np.linalg.norm(places) or 1)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {stem: at for at, stem in enumerate(self.polarities)}


class AnaEncoder:
    Settings = Options

    def __init__(self, settings: Options, host: Host) -> None:
        self._folder = host.weights.require(NAME)
        self.version = version_of(self._folder, NAME)

    def load(self) -> None:
        try:
            self._vocabulary = Vocabulary.of(read_tensors(self._folder, NAME))
        except (KeyError, ValueError) as error:
            raise PreconditionError(f"the {NAME} weights in {self._folder} are damaged") from error

    def encode(self, inputs: Sequence[str]) -> Floats:
        return np.array([self._vocabulary.vector(text) for text in inputs], np.float32)
