"""Convolutions and a bidirectional LSTM over a log-mel spectrogram."""

import io
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from transformers.audio_utils import mel_filter_bank

from mirepoix.networks.export import Export, restored
from mirepoix.senses.waves import RATE

NAME = "cnn-bilstm"
WIDTH = 512
BANDS = 80
_FREQUENCY_BINS = 201
_HIDDEN = WIDTH // 4


class CnnBiLstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(_block(1, 32, 5, 2), _block(32, 48), _block(48, 64))
        self.step = nn.Sequential(nn.Linear(64 * BANDS // 16, _HIDDEN), nn.LayerNorm(_HIDDEN))
        self.lstm = nn.LSTM(_HIDDEN, _HIDDEN, batch_first=True, bidirectional=True)
        self.convolutions.to(memory_format=torch.channels_last)

    def forward(self, mel: Tensor) -> Tensor:
        """(batch, 80, 16 frames or more) gives the mean and the peak of both directions' states."""
        steps = self.step(self.convolutions(mel[:, None]).permute(0, 3, 2, 1).flatten(2))
        states, _ = self.lstm(steps)
        return torch.cat([states.mean(1), states.amax(1)], 1)


def _block(inputs: int, outputs: int, side: int = 3, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False),
        nn.MaxPool2d(2),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


def assets() -> dict[str, bytes]:
    """What `senses.mel.LogMel` needs: the same bands as Whisper's, with no download."""
    filters = mel_filter_bank(_FREQUENCY_BINS, BANDS, 0, RATE / 2, RATE, "slaney", "slaney")
    file = io.BytesIO()
    np.save(file, filters.astype(np.float32))
    return {"mel_filters.npy": file.getvalue()}


def load(folder: Path) -> CnnBiLstm:
    return restored(CnnBiLstm(), folder, NAME)


def export(folder: Path) -> Export:
    return Export(load(folder), {"mel": torch.zeros(1, BANDS, 500)}, {"mel": [2]}, assets())
