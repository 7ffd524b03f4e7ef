"""The encoder plugin that a head reads, for when this service must encode by itself."""

import threading
from collections.abc import Sequence
from typing import Generic

from mirepoix.encoding import Encoder
from mirepoix.encoding.batch import InputT, checked_rows
from mirepoix.encoding.choice import EncoderChoice
from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats


class HeadEncoder(Generic[InputT]):
    """It loads on first use. Beside an encoder service, the two share one network."""

    def __init__(self, modality: str, model: Model, host: Host, user: str) -> None:
        """`user` is what needs it, for an error's message."""
        self.model = model
        self._modality, self._host, self._user = modality, host, user
        self._plugin: Encoder[InputT] | None = None
        self._lock = threading.Lock()

    def load(self) -> Encoder[InputT]:
        with self._lock:
            if self._plugin is None:
                plugin = self._chosen()
                plugin.load()
                self._plugin = plugin
            return self._plugin

    def encode(self, inputs: Sequence[InputT]) -> Floats:
        return checked_rows(self.model.name, self.load(), inputs)

    def _chosen(self) -> Encoder[InputT]:
        name, version = self.model.name, self.model.version
        try:
            plugin = EncoderChoice[InputT](self._modality, name, {}, self._host).encoders.get(name)
            if plugin and plugin.version == version:
                return plugin
            cause = "another version of it is at hand, or none"
        except PreconditionError as error:
            cause = str(error)
        raise PreconditionError(
            f"{self._user} cannot run the encoder '{name}' version '{version}' ({cause}). "
            "`mirepoix models add` puts one, with its settings, into the model folder"
        )
