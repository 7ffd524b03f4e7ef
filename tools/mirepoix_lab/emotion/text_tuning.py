"""Tunes a text backbone for emotion, through low-rank adapters and a linear head."""

import random
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mirepoix.errors import InvalidInputError
from mirepoix.networks.adapters import adapt, adapters_of
from mirepoix.networks.tuned_text import MeanOfTokens
from mirepoix.vectors import Floats
from mirepoix.weights import Tensors
from mirepoix_lab.emotion.meld import Line
from mirepoix_lab.epochs import checkpoint_file, keep
from mirepoix_lab.progress import note, track
from mirepoix_text.tuned import Tokens

RANK = 16
TUNED_LAYERS = 9
"""The top ones. Those below them need no backward pass."""
BATCH = 16
BATCHES_A_STEP = 2
"""A batch is of one length, which saves padding. But length goes with emotion, so steps mix."""
WARM_UP = 0.06
BARE_SHARE = 0.1
"""Of lines, read in lower case with no punctuation, as people type and as transcripts come."""

Batch = list[tuple[str, int]]


class Tuning:
    def __init__(self, backbone: Path, seed: int) -> None:
        torch.manual_seed(seed)
        self._backbone, self._seed = backbone, seed
        self._tokens = Tokens(backbone)
        self._encoder = MeanOfTokens(backbone).requires_grad_(False)
        layers = self._encoder.backbone.encoder.layer
        adapt(layers[-TUNED_LAYERS:], RANK)
        # Several times faster where the processor has it, and far slower where it does not.
        self._half = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        for layer in layers.modules():
            if self._half and isinstance(layer, nn.Linear) and not layer.weight.requires_grad:
                layer.bfloat16()

    def adapters(self) -> Tensors:
        return adapters_of(self._encoder)

    @torch.no_grad()
    def encode(self, texts: Sequence[str]) -> Floats:
        self._encoder.eval()
        order = np.argsort([self._tokens.count(each) for each in texts])
        batches = track(np.array_split(order, 1 + len(order) // 64), "Encoding batches")
        vectors = torch.cat([self._vectors([texts[at] for at in each]) for each in batches])
        return vectors.numpy()[np.argsort(order)]

    def tune(
        self,
        lines: Sequence[Line],
        labels: list[str],
        start: tuple[Floats, Floats],
        rate: float,
        epochs: int,
        checkpoints: Path | None = None,
    ) -> tuple[Floats, Floats]:
        """From a head's weight and bias to the tuned ones.

        From a random head, RoBERTa learns little in its first epoch.
        """
        head = nn.Linear(start[0].shape[1], len(labels))
        head.load_state_dict({"weight": torch.tensor(start[0]), "bias": torch.tensor(start[1])})
        both = nn.ModuleList([self._encoder, head])
        tuned = {name: each for name, each in both.named_parameters() if each.requires_grad}
        optimiser = torch.optim.AdamW(tuned.values(), rate, weight_decay=0.01, fused=True)
        file = checkpoint_file(checkpoints, self._backbone, lines, rate, epochs, self._seed)
        done = 0
        if file and file.exists():
            state = torch.load(file)
            both.load_state_dict(state["tuned"], strict=False)
            optimiser.load_state_dict(state["optimiser"])
            done = state["done"]
            note(f"Tuning: resuming after epoch {done}")
        both.train()
        for epoch in range(done, epochs):
            steps = self._steps([(line.text, labels.index(line.label)) for line in lines], epoch)
            for at, step in enumerate(track(steps, f"Tuning, epoch {epoch + 1} of {epochs}")):
                gone = (epoch + (at + 0.5) / len(steps)) / epochs
                optimiser.param_groups[0]["lr"] = rate * min(
                    gone / WARM_UP, (1 - gone) / (1 - WARM_UP)
                )
                optimiser.zero_grad()
                for batch in step:
                    texts, targets = zip(*batch, strict=True)
                    logits = head(self._vectors(texts))
                    nn.functional.cross_entropy(logits, torch.tensor(targets)).backward()
                if not nn.utils.clip_grad_norm_(tuned.values(), 1).isfinite():
                    raise InvalidInputError("training diverged: its loss is no longer a number")
                optimiser.step()
            if file:
                keep({"tuned": tuned, "optimiser": optimiser.state_dict(), "done": epoch + 1}, file)
        return head.weight.detach().numpy(), head.bias.detach().numpy()

    def _steps(self, examples: Batch, epoch: int) -> list[list[Batch]]:
        seed = self._seed * 100_003 + epoch
        torch.manual_seed(seed)
        draws = random.Random(seed)
        varied = [
            (re.sub(r"[^\w\s']", " ", text.lower()) if draws.random() < BARE_SHARE else text, label)
            for text, label in examples
        ]
        varied.sort(key=lambda each: (self._tokens.count(each[0]), draws.random()))
        batches = [varied[at : at + BATCH] for at in range(0, len(varied), BATCH)]
        draws.shuffle(batches)
        return [batches[at : at + BATCHES_A_STEP] for at in range(0, len(batches), BATCHES_A_STEP)]

    def _vectors(self, texts: Sequence[str]) -> Tensor:
        inputs = {name: torch.from_numpy(each) for name, each in self._tokens(texts).items()}
        with torch.autocast("cpu", torch.bfloat16, enabled=self._half):
            vectors: Tensor = self._encoder(**inputs)
        return vectors
