"""MiniLM's sentence embedding: the mean of its tokens, as a unit vector."""

from pathlib import Path

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import BertModel

from mirepoix.networks.export import Export

MAX_TOKENS = 256
"""As many as the text service reads."""
SLOTS = 16
"""The most texts in one row."""
_UNSEEN = -1e4
"""Added to a score, it leaves no attention at all, and fits in 16 bits."""


class SentenceEncoder(nn.Module):
    """On rows that each hold several texts, none of which can see another."""

    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.bert = _bert(backbone)

    def forward(self, tokens: Tensor, positions: Tensor, slots: Tensor) -> Tensor:
        """(rows, `SLOTS`, 384). Each input is (rows, tokens), and padding's slot is -1."""
        mask = (slots[:, None, :, None] != slots[:, None, None, :]).float() * _UNSEEN
        states = self.bert.embeddings(tokens, torch.zeros_like(tokens), positions)
        for layer in self.bert.encoder.layer:
            states = layer(states, mask)
        members = slots[:, None, :] == torch.arange(SLOTS)[:, None]
        return nn.functional.normalize(members.float() @ states, dim=-1)


def _bert(backbone: Path) -> BertModel:
    # The other kind of attention exports with guards against rows that see nothing.
    return BertModel.from_pretrained(backbone, add_pooling_layer=False, attn_implementation="eager")


class WordReader(nn.Module):
    """The same network on one text, whose tokens can be faded out."""

    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.bert = _bert(backbone)
        self.tokenizer = Tokenizer.from_file(str(backbone / "tokenizer.json"))
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.tokenizer.no_padding()

    def forward(self, tokens: Tensor, kept: Tensor) -> Tensor:
        """`kept`, (batch, tokens), weighs each token in attention and in the mean."""
        states = self.bert.embeddings(input_ids=tokens.expand(len(kept), -1))
        mask = (kept + 1e-9).log()[:, None, None]
        for layer in self.bert.encoder.layer:
            states = layer(states, mask)
        return nn.functional.normalize((states * kept[..., None]).sum(1))


def sentences(backbone: Path) -> Export:
    names = "tokens", "positions", "slots"
    example = {name: torch.ones(2, 24, dtype=torch.int64) for name in names}
    return Export(
        SentenceEncoder(backbone),
        example,
        {name: [0, 1] for name in example},
        {"tokenizer.json": (backbone / "tokenizer.json").read_bytes()},
    )
