"""The default vision encoder: SigLIP 2's image tower."""

from collections.abc import Sequence
from typing import Literal

from PIL import Image
from pydantic import Field

from mirepoix.host import Host
from mirepoix.inference.catalogue import SIGLIP_ENCODER, SIGLIP_IMAGE, SIGLIP_IMAGE_INT8
from mirepoix.options import Options
from mirepoix.senses.frames import pixels
from mirepoix.vectors import Floats


class SiglipEncoder:
    class Settings(Options):
        precision: Literal["auto", "float"] = Field(
            "auto", description="'auto' is int8 on a processor that computes it exactly."
        )

    version = SIGLIP_ENCODER.version

    def __init__(self, settings: Settings, host: Host) -> None:
        self._precision = settings.precision
        self._inference = host.inference

    def load(self) -> None:
        int8 = self._precision == "auto" and self._inference.has_exact_int8()
        self._session = self._inference.load(SIGLIP_IMAGE_INT8 if int8 else SIGLIP_IMAGE)

    def encode(self, inputs: Sequence[Image.Image]) -> Floats:
        return self._session.run({"pixels": pixels(inputs)})[0]
