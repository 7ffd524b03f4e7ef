"""A sound's stretches, each in bands of pitch. A removed one is turned down."""

from collections.abc import Callable
from itertools import pairwise, product

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from mirepoix.inference import Network
from mirepoix.inference.catalogue import WHISPER, WHISPER_ENCODER, WHISPER_FEATURES
from mirepoix.senses.mel import FRAMES_PER_S, RANGE, LogMel
from mirepoix.senses.waves import decode, windows
from mirepoix.v1.embedding_pb2 import Embedding, Model
from mirepoix.v1.explanation_pb2 import Attribution, Stretch
from mirepoix_explain.detail.backbones import frozen, trained
from mirepoix_explain.detail.parts import Parts
from mirepoix_explain.means import Means

STRETCH_S = 0.5
BANDS = 4
DEPTH = RANGE / 2
"""To 40 dB under the peak. A hole of utter silence is itself a sound that moves the score."""


class Stretches(Parts):
    max_steps = 96
    max_scores = 320
    batch = 8

    def __init__(self, data: bytes, embedding: Embedding, means: Means) -> None:
        offset_s = embedding.offset_s
        start_s, wave = min(windows(decode(data)), key=lambda each: abs(each[0] - offset_s))
        network, self._module = _definitions(embedding.encoder, means)
        self._session = means.host.inference.load(network)
        log_mel = LogMel(self._session.assets)
        mel = log_mel(wave)
        self._floor = torch.tensor(np.minimum(mel, mel.max() - DEPTH))
        self._height = torch.tensor(mel) - self._floor
        self.backdrop = Image.fromarray(
            (255 * (1 + (mel[::-1] - mel.max()) / RANGE)).clip(0, 255).astype(np.uint8)
        )
        rows, columns = mel.shape
        count = max(1, round(columns / FRAMES_PER_S / STRETCH_S))
        band, stretch = torch.arange(rows) * BANDS // rows, torch.arange(columns) * count // columns
        self._part = band[:, None] + BANDS * stretch
        times_s = start_s + np.linspace(0, columns / FRAMES_PER_S, count + 1)
        self.places = [
            Attribution(stretch=Stretch(start_s=start, end_s=end, low_hz=low, high_hz=high))
            for (start, end), (low, high) in product(
                pairwise(times_s), pairwise(log_mel.edges_hz(BANDS))
            )
        ]

    def encode(self, gates: Tensor) -> Tensor:
        mels = self._mel(gates).numpy()[:, None]
        return torch.cat([torch.tensor(self._session.run({"mel": each})[0]) for each in mels])

    def fade(self, gates: Tensor) -> Tensor:
        return torch.as_tensor(self._module()(self._mel(gates)))

    def _mel(self, gates: Tensor) -> Tensor:
        return self._floor + gates[:, self._part] * self._height


def _definitions(encoder: Model, means: Means) -> tuple[Network, Callable[[], nn.Module]]:
    """Exported, and in torch."""
    if encoder == WHISPER_ENCODER:
        from mirepoix.networks.whisper import Features

        return WHISPER_FEATURES, lambda: frozen(Features, WHISPER, means)
    from mirepoix.networks import cnn_bilstm

    folder = trained(cnn_bilstm.NAME, encoder, means)
    module = cnn_bilstm.load(folder).requires_grad_(False)
    definition = f"{cnn_bilstm.__name__}:export"
    return Network.trained(cnn_bilstm.NAME, folder, definition), lambda: module
