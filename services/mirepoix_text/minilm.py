"""The default text encoder."""

from collections.abc import Sequence

from tokenizers import Tokenizer

from mirepoix.host import Host
from mirepoix.inference.catalogue import MINILM_ENCODER, MINILM_SENTENCES
from mirepoix.options import Options
from mirepoix.vectors import Floats
from mirepoix_text.packing import packed

MAX_TOKENS = 256
"""The length that the model was published with. The rest of a text is not read."""


class MiniLmEncoder:
    Settings = Options
    version = MINILM_ENCODER.version

    def __init__(self, settings: Options, host: Host) -> None:
        self._inference = host.inference

    def load(self) -> None:
        self._session = self._inference.load(MINILM_SENTENCES)
        _, slots, _ = self._session.outputs[0].shape or ()
        self._slots = slots or 1
        self._tokenizer = Tokenizer.from_file(str(self._session.assets / "tokenizer.json"))
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.no_padding()  # The file asks for 128 tokens always.

    def encode(self, inputs: Sequence[str]) -> Floats:
        batch = packed([self._tokenizer.encode(each).ids for each in inputs], self._slots)
        vectors: Floats = self._session.run(batch.inputs)[0][batch.rows, batch.slots]
        return vectors
