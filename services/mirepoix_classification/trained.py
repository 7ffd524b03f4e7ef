"""The base of heads that are a linear classifier in a folder."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.linear_head import LinearHead
from mirepoix.options import Options
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.vectors import unpack


class TrainedHead:
    class Settings(Options):
        folder: Path | None = Field(None, description="In place of `models.trained`.")

    file: ClassVar[str]
    required_labels: ClassVar[tuple[str, ...]] = ()

    def __init__(self, settings: Settings, host: Host) -> None:
        self.folder = (settings.folder or host.weights.require(self.file)).expanduser()
        self.linear = LinearHead.load(self.folder, self.file)
        self.encoder = self.linear.encoder
        self.version = self.linear.version
        if missing := set(self.required_labels) - set(self.linear.card.labels):
            raise PreconditionError(
                f"the {self.file} head in {self.folder} lacks the labels {sorted(missing)}"
            )

    def scores(self, embedding: Embedding) -> dict[str, float]:
        return self.linear.by_label(unpack(embedding.vector, self.linear.width))
