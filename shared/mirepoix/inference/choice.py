"""Where networks run."""

from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from mirepoix.errors import needs_extra
from mirepoix.inference import Inference
from mirepoix.inference.local import LocalInference
from mirepoix.options import Options

if TYPE_CHECKING:
    from mirepoix.settings import Settings


class TritonSettings(Options):
    address: str = Field(
        "",
        description="Its gRPC host:port. Calls take turns over all the host's addresses. "
        "Empty runs networks in this process.",
    )
    deadline_s: float = Field(30, gt=0, le=600, description="For one call to it.")
    tries: int = Field(3, ge=1, le=10, description="Of a call, before it counts as an outage.")
    tls: bool = Field(False, description="Any of the three files below turns it on too.")
    ca_file: Path | None = Field(None, description="Who to trust. Left out, the public ones.")
    certificate_file: Path | None = Field(None, description="Ours, if Triton asks for one.")
    key_file: Path | None = Field(None, description="Its key, unless that is in the same file.")

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs certificate_file")
        if self.address.startswith(("http://", "https://", "grpc://")):
            raise ValueError("address is host:port, such as triton:8001, and not a URL")
        return self


def chosen_inference(settings: "Settings") -> Inference:
    if not settings.triton.address:
        return LocalInference(settings.models.folders, device=settings.models.device)
    with needs_extra("cluster", "the setting triton.address"):
        from mirepoix.inference.triton import TritonInference

    return TritonInference(settings.triton, settings.models.folders)
