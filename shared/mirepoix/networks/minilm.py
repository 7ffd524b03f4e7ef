"""MiniLM's sentence embedding: the mean of its tokens, as a unit vector."""

from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import BertModel

from mirepoix.networks.export import Export


class SentenceEncoder(nn.Module):
    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.bert = BertModel.from_pretrained(backbone, add_pooling_layer=False)

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states = self.bert(input_ids=tokens, attention_mask=mask).last_hidden_state
        return nn.functional.normalize((states * mask[..., None]).sum(1))


def sentences(backbone: Path) -> Export:
    example = {name: torch.ones(2, 16, dtype=torch.int64) for name in ("tokens", "mask")}
    return Export(
        SentenceEncoder(backbone),
        example,
        {name: [0, 1] for name in example},
        {"tokenizer.json": (backbone / "tokenizer.json").read_bytes()},
    )
