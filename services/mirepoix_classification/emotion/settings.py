"""The setting `classification.emotion`. Each kitchen has its own switch."""

from typing import Literal

from pydantic import Field

from mirepoix.options import Options


class EmotionSettings(Options):
    preset: Literal["default", "published"] = Field(
        "default", description="The emotion models for kitchens, and for calls that name none."
    )
    outside_kitchens: bool = Field(
        True, description="Whether Feel answers a call that names no kitchen."
    )
    fear: float = Field(
        0.8,
        ge=0.3,
        le=1,
        description="A voice whose score for fear passes this raises a notice. 1 is never.",
    )
