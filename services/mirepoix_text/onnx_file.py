"""A text encoder from a user's own ONNX file and its tokenizer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field
from tokenizers import Tokenizer

from mirepoix.encoding.onnx_file import OnnxFileEncoder, OnnxSettings, mean_over_steps
from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.inference import Port
from mirepoix.vectors import Floats

_ROLES = {"mask": "mask", "type": "types", "segment": "types", "position": "positions"}
"""By a word in an input's name. The input with none of them takes the tokens."""


class OnnxEncoder(OnnxFileEncoder[str]):
    class Settings(OnnxSettings):
        tokenizer: Path = Field(description="Its `tokenizer.json`.")
        max_tokens: int = Field(256, ge=4, le=8192, description="If the file takes any number.")

    def __init__(self, settings: Settings, host: Host) -> None:
        super().__init__(settings, host)
        self._settings = settings

    def prepare(self, inputs: Sequence[Port]) -> None:
        self._roles = {each.name: _role(each.name) for each in inputs}
        tokens = [each for each in inputs if self._roles[each.name] == "tokens"]
        if len(tokens) != 1 or "int" not in tokens[0].dtype or len(tokens[0].shape or "  ") != 2:
            raise self.wrong_inputs(
                "a text encoder takes integer tokens shaped (batch, length), and perhaps a mask, "
                "token types and positions"
            )
        file = self._settings.tokenizer.expanduser()
        try:
            self._tokenizer = Tokenizer.from_file(str(file))
        except Exception as error:  # The library raises nothing narrower.
            raise PreconditionError(f"{file} is not a tokenizer.json: {error}") from error
        length = tokens[0].shape[1] if tokens[0].shape else None
        padding = self._tokenizer.padding or {}
        self._tokenizer.enable_truncation(length or self._settings.max_tokens)
        # A text of which the tokenizer keeps nothing still needs one token.
        self._tokenizer.enable_padding(length=length or 1, pad_id=padding.get("pad_id", 0))

    def vector(self, given: str) -> Floats:
        encoded = self._tokenizer.encode(given)
        mask = np.array(encoded.attention_mask, bool)
        mask[0] = True
        arrays = {
            "tokens": np.array(encoded.ids),
            "mask": mask,
            "types": np.array(encoded.type_ids),
            "positions": np.arange(len(mask)),
        }
        output = self.run({name: arrays[role] for name, role in self._roles.items()})
        return mean_over_steps(output[mask] if output.shape[:-1] == mask.shape else output)

    def probes(self) -> Sequence[str]:
        return ["fire", "the soup is on the hob " * self._settings.max_tokens]


def _role(name: str) -> str:
    return next((role for word, role in _ROLES.items() if word in name.lower()), "tokens")
