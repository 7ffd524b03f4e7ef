"""Turns names into vectors among SigLIP 2's pictures: from the glossary, or by its text tower."""

import re
import threading
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from mirepoix.inference import Inference
from mirepoix.inference.catalogue import SIGLIP_ENCODER, SIGLIP_TEXT
from mirepoix.linear_head import Card, LinearHead
from mirepoix.names import name_key
from mirepoix.runner.call import Call
from mirepoix.vectors import Floats
from mirepoix.weights import SHIPPED

if TYPE_CHECKING:
    from tokenizers import Tokenizer

DISHES, TAUGHT = "dishes", "taught"
"""The heads that name pictures: everyone's, and a kitchen's own."""
DISH, INGREDIENT, SCENE, GIVEN = "dish", "ingredient", "scene", "given"
LOOKS = "looks:"
"""Starts a description, among a thing's names."""
ALSO = "also:"
"""Starts a name that only finds the thing: SigLIP knows pizza better than 披萨."""
TEMPLATES = ("{}", "a photo of {}.", "a photo of {}, a type of food.")
LOGIT_SCALE = 100
TOKENS = 64
"""The tower reads its last position, so every text is padded to the length it was trained on."""


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled


class Glossary:
    """A head that was made from names, as a table of them."""

    def __init__(self, head: LinearHead) -> None:
        self.head = head
        self.labels, self.kinds = head.card.labels, np.array(head.card.kinds)
        self.vectors = head.weight / np.float32(LOGIT_SCALE)
        self._rows = {
            name_key(name): row
            for row, label in enumerate(self.labels)
            for name in (label, *head.card.other_names.get(label, ()))
        }

    def row_of(self, *names: str) -> int | None:
        """Of the first that it has. "麻婆豆腐 (mapo tofu)" is found too, if both parts agree."""
        for key in map(name_key, names):
            parts = [key] if key in self._rows else re.findall(r"[一-鿿]+|[^一-鿿()/]+", key)
            rows = {self._rows.get(part.strip()) for part in parts if part.strip()}
            if len(rows) == 1 and None not in rows:
                return rows.pop()
        return None

    def kind_of(self, *names: str) -> str:
        row = self.row_of(*names)
        return DISH if row is None else str(self.kinds[row])

    def uncovered(self, head: LinearHead) -> NDArray[np.bool_]:
        """Its rows that stand for none of that head's labels."""
        rows = np.ones(len(self.labels), bool)
        rows[[self._rows[key] for key in map(name_key, head.card.covers) if key in self._rows]] = 0
        return rows

    def cosines(self, vector: Floats) -> Floats:
        cosines: Floats = np.einsum("lw,w->l", self.vectors, vector)
        return cosines


@cache
def glossary() -> Glossary:
    """The shipped dishes head."""
    return Glossary(LinearHead.load(SHIPPED, DISHES))


class ZeroShot:
    """Loads the text tower on first use: the glossary's names do not need it."""

    def __init__(self, inference: Inference) -> None:
        self._inference = inference
        inference.declare(SIGLIP_TEXT)
        self._tokenizer: Tokenizer | None = None
        self._known: LRUCache[str, Floats] = LRUCache(10_000)
        self._lock = threading.Lock()

    def head(self, names: Sequence[Sequence[str]], kinds: Sequence[str], call: Call) -> LinearHead:
        """Each label is a list of its names; the first is the one shown. Only those are used."""
        rows = []
        for aliases in names:
            call.check()
            rows.append(self.written(aliases))
        others = {
            first: kept
            for first, *rest in names
            if (
                kept := [
                    each.removeprefix(ALSO).strip() for each in rest if not each.startswith(LOOKS)
                ]
            )
        }
        return _head([aliases[0] for aliases in names], kinds, rows, others)

    def choice(self, labels: Sequence[str], call: Call) -> LinearHead:
        """A head that chooses among `labels`, helped by the glossary."""
        rows = []
        for label in labels:
            call.check()
            rows.append(self.vector([label]))
        head = _head(labels, [GIVEN] * len(labels), rows, {})
        found = (glossary().row_of(label) for label in labels)
        head.card.covers = [glossary().labels[row] for row in found if row is not None]
        return head

    def vector(self, names: Sequence[str]) -> Floats:
        """Of one thing. If the glossary has it, that also knows its other names and its looks."""
        row = glossary().row_of(*names)
        return self.written(names) if row is None else glossary().vectors[row]

    def written(self, names: Sequence[str]) -> Floats:
        """A description weighs as much as all the names together."""
        looks = [each.removeprefix(LOOKS).strip() for each in names[1:] if each.startswith(LOOKS)]
        plain = [names[0], *(each for each in names[1:] if not each.startswith((LOOKS, ALSO)))]
        vector = unit(np.sum([self._name_vector(each) for each in plain], 0))
        return unit(vector + unit(self.embed(looks).sum(0))) if looks else vector

    def embed(self, texts: Sequence[str]) -> Floats:
        session = self._inference.load(SIGLIP_TEXT)
        if self._tokenizer is None:
            from tokenizers import Tokenizer  # The base install reads the glossary without it.

            tokenizer = Tokenizer.from_file(str(session.assets / "tokenizer.json"))
            tokenizer.enable_truncation(TOKENS)
            tokenizer.enable_padding(length=TOKENS)
            self._tokenizer = tokenizer
        encoded = self._tokenizer.encode_batch([text.lower() for text in texts])
        return session.run({"tokens": np.array([each.ids for each in encoded], np.int64)})[0]

    def _name_vector(self, name: str) -> Floats:
        with self._lock:
            if name not in self._known:
                words = name.replace("_", " ").replace("-", " ")
                self._known[name] = self.embed([each.format(words) for each in TEMPLATES]).mean(0)
            return self._known[name]


def _head(
    labels: Sequence[str],
    kinds: Sequence[str],
    rows: Sequence[Floats],
    other_names: dict[str, list[str]],
) -> LinearHead:
    card = Card(
        encoder=SIGLIP_ENCODER.name,
        encoder_version=SIGLIP_ENCODER.version,
        labels=list(labels),
        kinds=list(kinds),
        other_names=other_names,
    )
    weight = LOGIT_SCALE * np.array(rows, np.float32)
    return LinearHead(DISHES, card, weight, np.zeros(len(rows), np.float32))
