"""MiniLM's sentence embedding: the mean of its tokens, as a unit vector."""

from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import BertModel

from mirepoix.networks.export import Export

MAX_TOKENS = 256
"""As many as the text service reads."""


class SentenceEncoder(nn.Module):
    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.bert = BertModel.from_pretrained(backbone, add_pooling_layer=False)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states = self.bert(input_ids=tokens, attention_mask=mask).last_hidden_state
        return _pooled(states * mask[..., None])


class WordReader(nn.Module):
    """The same network on one text, whose tokens can be faded out."""

    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.bert = SentenceEncoder(backbone).bert
        self.tokenizer = Tokenizer.from_file(str(backbone / "tokenizer.json"))
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.tokenizer.no_padding()

    def forward(self, tokens: Tensor, kept: Tensor) -> Tensor:
        """`kept`, (batch, tokens), weighs each token in attention and in the mean."""
        states = self.bert.embeddings(input_ids=tokens.expand(len(kept), -1))
        mask = (kept + 1e-9).log()[:, None, None]
        for layer in self.bert.encoder.layer:
            states = layer(states, mask)
        return _pooled(states * kept[..., None])


def _pooled(states: Tensor) -> Tensor:
    return nn.functional.normalize(states.sum(1))


def sentences(backbone: Path) -> Export:
    example = {name: torch.ones(2, 16, dtype=torch.int64) for name in ("tokens", "mask")}
    return Export(
        SentenceEncoder(backbone),
        example,
        {name: [0, 1] for name in example},
        {"tokenizer.json": (backbone / "tokenizer.json").read_bytes()},
    )
