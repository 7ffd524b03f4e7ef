"""What travels with RGBNet's weights. It needs no torch, so that a service can read it."""

from pydantic import BaseModel, Field

from mirepoix.weights import About

NAME = "rgbnet"


class Ideas(BaseModel, frozen=True):
    """What RGBNet adds to a Ghost network."""

    dilated_stem: bool = True
    asymmetric: bool = True
    dfc: bool = True


class RgbNetCard(About):
    ideas: Ideas = Ideas()
    side: int = Field(224, ge=32, le=1024)
    """Pictures are squashed to a square of this many pixels."""
    started_from: str = ""
    taught_by: str = ""
