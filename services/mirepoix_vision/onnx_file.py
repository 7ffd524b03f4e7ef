"""A vision encoder from a user's own ONNX file."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from pydantic import Field, PositiveFloat

from mirepoix.encoding.onnx_file import OnnxFileEncoder, OnnxSettings, mean_over_steps
from mirepoix.host import Host
from mirepoix.inference import Port
from mirepoix.vectors import Floats

_MODES = {1: "L", 3: "RGB"}
_DEFAULT_SIDE = 224


class OnnxEncoder(OnnxFileEncoder[Image.Image]):
    """A picture is squashed to the file's size. Floats are (pixel / 255 - mean) / std."""

    class Settings(OnnxSettings):
        mean: tuple[float, float, float] = Field((0.485, 0.456, 0.406), description="Of RGB.")
        std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = Field(
            (0.229, 0.224, 0.225), description="Of RGB. Both defaults are ImageNet's."
        )
        side: int = Field(_DEFAULT_SIDE, ge=8, le=4096, description="If the file takes any size.")

    def __init__(self, settings: Settings, host: Host) -> None:
        super().__init__(settings, host)
        self._settings = settings

    def prepare(self, inputs: Sequence[Port]) -> None:
        wanted = (
            "a vision encoder takes one input, of floats or uint8, shaped (batch, 3, height, "
            "width) or (batch, height, width, 3), or with 1 for grey"
        )
        if len(inputs) != 1 or not inputs[0].dtype.startswith(("float", "uint8")):
            raise self.wrong_inputs(wanted)
        self._port = inputs[0]
        shape = self._port.shape or (None,) * 4
        if len(shape) != 4:
            raise self.wrong_inputs(wanted)
        self._channels_last = shape[3] in _MODES and shape[1] not in _MODES
        channels, height, width = (shape[3], *shape[1:3]) if self._channels_last else shape[1:]
        if (channels := channels or 3) not in _MODES:
            raise self.wrong_inputs(wanted)
        self._mode = _MODES[channels]
        self._size = width or self._settings.side, height or self._settings.side
        self._mean, self._std = (
            np.array(each, np.float32).reshape(channels, -1).mean(1)
            for each in (self._settings.mean, self._settings.std)
        )

    def vector(self, given: Image.Image) -> Floats:
        squashed = given.convert(self._mode).resize(self._size, Image.Resampling.BILINEAR)
        pixels = np.atleast_3d(np.asarray(squashed))
        if self._port.dtype != "uint8":
            pixels = (pixels / np.float32(255) - self._mean) / self._std
        if self._channels_last:
            return mean_over_steps(self.run({self._port.name: pixels}))
        output = self.run({self._port.name: pixels.transpose(2, 0, 1)})
        # A map of features is laid out as its picture was.
        return mean_over_steps(output.transpose(1, 2, 0) if output.ndim == 3 else output)

    def probes(self) -> Sequence[Image.Image]:
        return [Image.radial_gradient("L").convert("RGB")]
