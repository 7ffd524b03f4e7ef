"""Text encoders that were tuned for emotion."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from mirepoix.host import Host
from mirepoix.inference.catalogue import tuned_text
from mirepoix.options import Options
from mirepoix.vectors import Floats
from mirepoix_text.typography import plain

MAX_TOKENS = 128
"""The rest of a text is not read."""


class Tokens:
    """Texts as the network takes them, in training and in serving."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.enable_padding()

    def __call__(self, texts: Sequence[str]) -> dict[str, NDArray[Any]]:
        encoded = self._tokenizer.encode_batch([plain(text) for text in texts])
        return {
            "tokens": np.array([each.ids for each in encoded], np.int64),
            "mask": np.array([each.attention_mask for each in encoded], np.int64),
        }

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(plain(text)))


class _TunedEncoder:
    Settings = Options
    name: ClassVar[str]

    def __init__(self, settings: Options, host: Host) -> None:
        self._inference = host.inference
        self._network = tuned_text(self.name, host.weights.require(self.name))
        self.version = self._network.version

    def load(self) -> None:
        self._session = self._inference.load(self._network)
        self._tokens = Tokens(self._session.assets)

    def encode(self, inputs: Sequence[str]) -> Floats:
        return self._session.run(self._tokens(inputs))[0]


class RobertaEmotionEncoder(_TunedEncoder):
    name = "roberta-emotion"


class MiniLmEmotionEncoder(_TunedEncoder):
    name = "minilm-emotion"
