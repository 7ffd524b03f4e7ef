"""Where networks run."""

from typing import TYPE_CHECKING

from pydantic import Field

from mirepoix.inference import Inference
from mirepoix.inference.local import LocalInference
from mirepoix.options import Options

if TYPE_CHECKING:
    from mirepoix.settings import Settings


class TritonSettings(Options):
    address: str = Field("", description="Its gRPC host:port. Empty runs networks in this process.")


def chosen_inference(settings: "Settings") -> Inference:
    return LocalInference(settings.models.folders)
