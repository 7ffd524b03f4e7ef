"""Chooses a modality's encoders, from the default, the settings and the user's model folder."""

from typing import Any, Generic

from mirepoix import inventory
from mirepoix.encoding import Encoder
from mirepoix.encoding.added import added_to, read_by_heads
from mirepoix.encoding.batch import InputT
from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.inference.catalogue import BACKBONES
from mirepoix.options import suggestion
from mirepoix.plugins import Choices, PluginGroup
from mirepoix.v1.inventory_pb2 import ModelInfo

ONNX = "onnx"
TRAINED = {
    "graph": "sensor-graph",
    "cnn-bilstm": "cnn-bilstm",
    "rgbnet": "rgbnet",
    "squeezenet": "squeezenet",
    "siglip2-face": "siglip2-face",
}
"""The built-in encoders that `mirepoix train` makes, with the name of their weights."""


def encoder_plugins(modality: str) -> PluginGroup[Encoder[Any]]:
    return PluginGroup(f"mirepoix.encoders.{modality}")


class EncoderChoice(Generic[InputT]):
    """A default stays on unless it is set to `false`: adding an encoder must not blind us."""

    def __init__(self, modality: str, default: str, choices: Choices, host: Host) -> None:
        self.encoders: dict[str, Encoder[InputT]] = {}
        self.models: dict[str, ModelInfo] = {}
        """Also those that are left out."""
        self._modality = modality
        self._host = host
        self._plugins = encoder_plugins(modality)
        self._added = {
            each.name: each for each in added_to(host.weights.folder) if each.modality == modality
        }
        installed = self._plugins.names()
        implied = [name for name in read_by_heads(host.weights) if name in installed]
        first = [name for name in (default, *choices, *implied) if name not in self._added]
        for name in dict.fromkeys([*first, *self._added]):
            self.add(name, choices.get(name))
        if not self.encoders:
            causes = "; ".join(f"{name}: {each.left_out}" for name, each in self.models.items())
            raise PreconditionError(f"setting {modality}.encoders: choose at least one ({causes})")

    def add(self, name: str, given: Any = None) -> None:
        info = self._describe(name)
        info.modality = self._modality
        if given is False:
            info.left_out = inventory.TURNED_OFF
        if not info.left_out:
            plugin, settings = name, None if given is True else given
            if (added := self._added.get(name)) and (folder := self._host.weights.folder):
                plugin, settings = added.plugin, added.settings_in(folder) | dict(settings or {})
            path = f"{self._modality}.encoders.{name}"
            self.encoders[name] = self._plugins.create(plugin, settings, path, self._host)
            info.version = self.encoders[name].version
        self.models[name] = info

    def _describe(self, name: str) -> ModelInfo:
        weights, added = self._host.weights, self._added.get(name)
        file = TRAINED.get(name, "")
        if file and (folder := inventory.chosen_folder(weights, file, weights.folders(file))):
            return inventory.of_weights(name, "encoder", weights, folder, file)
        if added and added.plugin == ONNX and weights.folder:
            info = ModelInfo(source="folder", origin=weights.folder.name)
        elif name == ONNX:
            info = ModelInfo(name=name, kind="encoder", source="plugin")
        elif name in self._plugins.names():
            info = inventory.of_plugin(name, "encoder", self._plugins)
        else:
            hint = suggestion(name, {*self._plugins.names(), *self._added} - {name})
            raise PreconditionError(f"'{name}' is not installed in {self._plugins.group}. {hint}")
        if backbone := BACKBONES.get(name):
            info.source, info.origin, info.licence = "hub", backbone.repository, backbone.licence
        if added:
            info.MergeFrom(inventory.of_card(name, "encoder", weights, added))
        return info
