"""BentoML with adaptive batching."""

import os
from base64 import b64encode
from pathlib import Path

import bentoml

from benchmarks.beside.peers.models import BATCH, load


@bentoml.service(
    workers=int(os.environ["PEER_WORKERS"]),
    traffic={"timeout": 300},
    logging={"access": {"enabled": False}},
)
class Encoders:
    def __init__(self):
        self._models = load(os.environ["PEER_MODELS"])

    @bentoml.api(batchable=True, max_batch_size=BATCH["photos"])
    def photos(self, inputs: list[Path]) -> list[str]:
        return self._encode("photos", [each.read_bytes() for each in inputs])

    @bentoml.api(batchable=True, max_batch_size=BATCH["sounds"])
    def sounds(self, inputs: list[Path]) -> list[str]:
        return self._encode("sounds", [each.read_bytes() for each in inputs])

    @bentoml.api(batchable=True, max_batch_size=BATCH["sentences"])
    def sentences(self, inputs: list[str]) -> list[str]:
        return self._encode("sentences", inputs)

    def _encode(self, work, inputs):
        # Quicker on both ends than a JSON list of numbers.
        return [b64encode(each).decode() for each in self._models[work](inputs)]
