"""The default text encoder."""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from mirepoix.host import Host
from mirepoix.inference.catalogue import MINILM_ENCODER, MINILM_SENTENCES
from mirepoix.options import Options
from mirepoix.vectors import Floats

MAX_TOKENS = 256
"""The length that the model was published with. The rest of a text is not read."""


class MiniLmEncoder:
    Settings = Options
    version = MINILM_ENCODER.version

    def __init__(self, settings: Options, host: Host) -> None:
        self._inference = host.inference

    def load(self) -> None:
        self._session = self._inference.load(MINILM_SENTENCES)
        self._tokenizer = Tokenizer.from_file(str(self._session.assets / "tokenizer.json"))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        # To the batch's longest text; the file asks for 128 tokens always.
        self._tokenizer.enable_padding()

    def encode(self, inputs: Sequence[str]) -> Floats:
        encoded = self._tokenizer.encode_batch(list(inputs))
        tokens = np.array([each.ids for each in encoded], np.int64)
        mask = np.array([each.attention_mask for each in encoded], np.int64)
        return self._session.run({"tokens": tokens, "mask": mask})[0]
