"""A text backbone with our adapters merged into it. Its vector is the mean of its tokens."""

from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoModel, logging

from mirepoix.networks.adapters import merge
from mirepoix.networks.export import Export
from mirepoix.weights import read_tensors


class MeanOfTokens(nn.Module):
    def __init__(self, backbone: Path) -> None:
        super().__init__()
        logging.set_verbosity_error()  # It would list the layers that only pretraining used.
        logging.disable_progress_bar()
        self.backbone = AutoModel.from_pretrained(
            backbone,
            add_pooling_layer=False,
            # On short lines and a CPU, both make training faster.
            attn_implementation="eager",
            attention_probs_dropout_prob=0.0,
        )

    def forward(self, tokens: Tensor, mask: Tensor) -> Tensor:
        states: Tensor = self.backbone(input_ids=tokens, attention_mask=mask).last_hidden_state
        return (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def _export(name: str, backbone: Path, adapters: Path) -> Export:
    network = MeanOfTokens(backbone)
    merge(network, read_tensors(adapters, name))
    example = {name: torch.ones(2, 16, dtype=torch.int64) for name in ("tokens", "mask")}
    tokenizer = {"tokenizer.json": (backbone / "tokenizer.json").read_bytes()}
    return Export(network, example, {name: [0, 1] for name in example}, tokenizer)


roberta = partial(_export, "roberta-emotion")
minilm = partial(_export, "minilm-emotion")
