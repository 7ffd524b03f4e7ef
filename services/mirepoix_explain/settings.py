"""The `explain` section of the settings."""

from typing import Literal

from pydantic import Field

from mirepoix.options import Options
from mirepoix.v1 import explanation_pb2 as pb

Method = Literal["integrated-gradients", "shap"]
METHODS: dict[Method, pb.AttributionMethod.ValueType] = {
    "integrated-gradients": pb.ATTRIBUTION_METHOD_INTEGRATED_GRADIENTS,
    "shap": pb.ATTRIBUTION_METHOD_SHAP,
}


class ExplainSettings(Options):
    method: Method = Field("integrated-gradients", description="For the parts of each input.")
    detail: bool = Field(True, description="Off, alerts are explained by modality alone.")
    show_media: bool = Field(
        False, description="Put frames, spectrograms and words in alerts' stored explanations."
    )
    media_mib: int = Field(128, ge=0, le=65_536, description="Recent media to keep in memory.")
    timeout_s: float = Field(300, gt=0, le=3600, description="For one detailed explanation.")
    niceness: int = Field(19, ge=0, le=19, description="Of the process that makes them.")
