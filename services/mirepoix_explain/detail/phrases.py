"""A text's words. A removed one is hidden from the others, which keep their positions."""

import math

import torch
from torch import Tensor

from mirepoix.inference.catalogue import MINILM
from mirepoix.names import check_text
from mirepoix.v1.explanation_pb2 import Attribution, Phrase
from mirepoix_explain.detail.backbones import frozen
from mirepoix_explain.detail.parts import Parts
from mirepoix_explain.means import Means

MAX_PHRASES = 48
"""A longer text has several words in each part."""


class Phrases(Parts):
    max_scores = 256
    batch = 16

    def __init__(self, text: str, means: Means) -> None:
        from mirepoix.networks.minilm import WordReader

        check_text(text)
        self._reader = frozen(WordReader, MINILM, means)
        tokens = self._reader.tokenizer.encode(text)
        words = 1 + max((each for each in tokens.word_ids if each is not None), default=-1)
        together = max(1, math.ceil(words / MAX_PHRASES))
        # The marks at either end belong to no word. Their index is that of an extra, open gate.
        parts = [-1 if word is None else word // together for word in tokens.word_ids]
        spans: dict[int, tuple[int, int]] = {}
        for part, (start, end) in zip(parts, tokens.offsets, strict=True):
            if part >= 0:
                spans[part] = spans.get(part, (start, end))[0], end
        numbers = {part: number for number, part in enumerate(spans)}
        self._part = torch.tensor([numbers.get(part, -1) for part in parts])
        self._tokens = torch.tensor(tokens.ids)
        self.places = [
            Attribution(phrase=Phrase(start=start, end=end, text=text[start:end]))
            for start, end in spans.values()
        ]

    def encode(self, gates: Tensor) -> Tensor:
        kept = torch.nn.functional.pad(gates, (0, 1), value=1)[:, self._part]
        return torch.as_tensor(self._reader(self._tokens, kept))
