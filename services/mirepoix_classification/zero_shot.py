"""Makes a head for pictures from names alone, with SigLIP 2's text tower."""

import threading
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache
from tokenizers import Tokenizer

from mirepoix.inference import Inference
from mirepoix.inference.catalogue import SIGLIP_ENCODER, SIGLIP_TEXT
from mirepoix.linear_head import Card, LinearHead
from mirepoix.runner.call import Call
from mirepoix.vectors import Floats

TEMPLATES = ("{}", "a photo of {}.", "a photo of {}, a type of food.")
LOGIT_SCALE = 100
TOKENS = 64
"""The tower reads its last position, so every text is padded to the length it was trained on."""


class ZeroShot:
    """Loads the text tower on first use: the shipped heads do not need it."""

    def __init__(self, inference: Inference) -> None:
        self._inference = inference
        self._tokenizer: Tokenizer | None = None
        self._known: LRUCache[str, Floats] = LRUCache(10_000)
        self._lock = threading.Lock()

    def head(self, names: Sequence[Sequence[str]], kinds: Sequence[str], call: Call) -> LinearHead:
        """Each label is a list of its names; the first is the one shown."""
        rows = []
        for aliases in names:
            call.check()
            row = sum(self._name_vector(name) for name in aliases)
            rows.append(row / np.linalg.norm(row))
        card = Card(
            encoder=SIGLIP_ENCODER.name,
            encoder_version=SIGLIP_ENCODER.version,
            labels=[aliases[0] for aliases in names],
            kinds=list(kinds),
        )
        weight = LOGIT_SCALE * np.array(rows, np.float32)
        return LinearHead("dishes", card, weight, np.zeros(len(rows), np.float32))

    def embed(self, texts: Sequence[str]) -> Floats:
        session = self._inference.load(SIGLIP_TEXT)
        if self._tokenizer is None:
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
