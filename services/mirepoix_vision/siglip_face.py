"""The default encoder for emotion in a cropped face."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageOps

from mirepoix.host import Host
from mirepoix.inference.catalogue import SIGLIP_FACE, SIGLIP_FACE_INT8
from mirepoix.vectors import Floats
from mirepoix.weights import Tensors, read_tensors, version_of
from mirepoix_vision.siglip import SiglipEncoder

NAME = "siglip2-face"
_SIDE, _BORDER = 224, 32


class FaceStates(SiglipEncoder):
    """What SigLIP makes of a face, averaged: half from close up, and half from further off."""

    version = f"{SIGLIP_FACE.version}-framed"
    in_floats, in_int8 = SIGLIP_FACE, SIGLIP_FACE_INT8

    def encode(self, inputs: Sequence[Image.Image]) -> Floats:
        close = [_framed(face, 0) for face in inputs]
        mirrored = [ImageOps.mirror(each) for each in close]
        far = [ImageOps.mirror(_framed(face, _BORDER)) for face in inputs]
        near = (super().encode(close) + super().encode(mirrored)) / 2
        states: Floats = np.mean([near, super().encode(far)], 0)
        return states


class SiglipFaceEncoder(FaceStates):
    """Those states along the directions in which the training faces differ most."""

    def __init__(self, settings: FaceStates.Settings, host: Host) -> None:
        super().__init__(settings, host)
        self._folder = host.weights.require(NAME)
        self.version = version_of(self._folder, NAME)

    def load(self) -> None:
        super().load()
        self._tensors = read_tensors(self._folder, NAME)

    def encode(self, inputs: Sequence[Image.Image]) -> Floats:
        return projected(super().encode(inputs), self._tensors)


def projected(states: Floats, tensors: Tensors) -> Floats:
    vectors: Floats = np.einsum("nw,cw->nc", states - tensors["mean"], tensors["directions"])
    return vectors


def _framed(face: Image.Image, border: int) -> Image.Image:
    side = _SIDE - 2 * border
    resized = face.convert("RGB").resize((side, side), Image.Resampling.BICUBIC)
    return ImageOps.expand(resized, border, "grey")
