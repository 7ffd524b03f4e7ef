"""The encoder plugin API.

An encoder's entry point group is `mirepoix.encoders.MODALITY`, which fixes what it is given:

| Modality | One input |
| --- | --- |
| vision | An upright RGB `PIL.Image.Image` |
| audio | Mono float32 samples at 16 kHz, up to 7.5 s of them |
| text | A `str` |
| sensor | A sequence of `mirepoix_sensor.windows.Series`: a kitchen's recent readings |
"""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from mirepoix.vectors import Floats

InputT_contra = TypeVar("InputT_contra", contravariant=True)


class Encoder(Protocol[InputT_contra]):
    @property
    def version(self) -> str:
        """Change it whenever vectors stop being comparable with earlier ones."""

    def load(self) -> None:
        """Do slow set-up. Called once, before `encode`."""

    def encode(self, inputs: Sequence[InputT_contra]) -> Floats:
        """One row for each input. May be called from several threads at once."""
