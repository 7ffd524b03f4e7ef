"""The default vision encoder: SigLIP 2's image tower."""

from collections.abc import Sequence
from typing import Literal

from PIL import Image
from pydantic import Field

from mirepoix.host import Host
from mirepoix.inference.catalogue import SIGLIP_ENCODER, SIGLIP_IMAGE, SIGLIP_IMAGE_INT8
from mirepoix.inventory import of_weights
from mirepoix.options import Options
from mirepoix.senses.frames import pixels
from mirepoix.v1.inventory_pb2 import ModelInfo
from mirepoix.vectors import Floats
from mirepoix.weights import SHIPPED

INT8_RANGES = "siglip2-int8"


class SiglipEncoder:
    class Settings(Options):
        precision: Literal["auto", "float"] = Field(
            "auto", description="'auto' is int8 on a processor that computes it exactly."
        )

    version = SIGLIP_ENCODER.version
    in_floats, in_int8 = SIGLIP_IMAGE, SIGLIP_IMAGE_INT8

    def __init__(self, settings: Settings, host: Host) -> None:
        self._inference = host.inference
        self.ranges: ModelInfo | None = None
        """The weights that int8 needs, unless it runs in floats whatever their licence."""
        if settings.precision == "auto":
            self.ranges = of_weights(INT8_RANGES, "part", host.weights, SHIPPED)
            self.ranges.purpose = "faster vision, in int8"
            self.ranges.version = "" if self.ranges.left_out else self.in_int8.version

    def load(self) -> None:
        int8 = self.ranges is not None and not self.ranges.left_out
        if int8 and not self._inference.has_exact_int8():
            int8, self.ranges = False, None
        self._session = self._inference.load(self.in_int8 if int8 else self.in_floats)

    def encode(self, inputs: Sequence[Image.Image]) -> Floats:
        return self._session.run({"pixels": pixels(inputs)})[0]
