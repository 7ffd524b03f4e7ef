"""Chooses the heads, and the folder that each one's weights come from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mirepoix import inventory
from mirepoix.errors import PreconditionError
from mirepoix.fused import FUSION, SITUATION, SituationCard
from mirepoix.host import Host
from mirepoix.inference import Network
from mirepoix.inference.catalogue import fusion
from mirepoix.inventory import ROLES
from mirepoix.linear_head import Card
from mirepoix.plugins import Choices
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.v1.inventory_pb2 import ModelInfo
from mirepoix.weights import SHIPPED, Weights, read_card, version_of
from mirepoix_classification.api import HEADS, Head
from mirepoix_classification.calories import FOOD
from mirepoix_classification.hazard_heads import FireHeardHead
from mirepoix_classification.trained import TrainedHead

DEFAULT_HEADS = (
    "dishes",
    "sounds",
    "fire-seen",
    "fire-heard",
    "fire-told",
    "person-seen",
    "person-heard",
    "calories",
)


class HeadChoice:
    """A default stays on unless it is set to `false`, or its licence leaves it out."""

    def __init__(self, choices: Choices, more: Path | None, host: Host) -> None:
        """`more` is a folder of heads, for those that the host's own lacks."""
        self.heads: dict[str, Head] = {}
        self.models: list[ModelInfo] = []
        """Also those that are left out."""
        self._host = host
        self._more = more and more.expanduser()
        if self._more and not any(self._more.glob("*.json")):
            raise PreconditionError(f"{more} holds no head; `mirepoix train` writes such folders")
        for name, given in {**dict.fromkeys(DEFAULT_HEADS), **choices}.items():
            self.models.append(self._add(name, given))
        if "calories" in self.heads and (folder := host.weights.find(FOOD)):
            self.models.append(inventory.of_weights(FOOD, "part", host.weights, folder))
            self.models[-1].version = version_of(folder, FOOD)

    def _add(self, name: str, given: Mapping[str, Any] | bool | None) -> ModelInfo:
        info = inventory.of_plugin(name, "head", HEADS)
        if given is False and name not in DEFAULT_HEADS:
            info.left_out = inventory.TURNED_OFF
            return info
        host, path, kind = self._host, f"classification.heads.{name}", HEADS.load(name)
        settings = HEADS.settings(name, None if isinstance(given, bool) else given, path)
        # Any other plugin finds its own weights.
        file = kind.file if issubclass(kind, TrainedHead) else name if name in ROLES else None
        if file and (folder := self._folder(name, file, getattr(settings, "folder", None))):
            info = inventory.of_weights(name, "head", host.weights, folder, file)
            settings = settings.model_copy(update={"folder": folder})
        if given is False:
            info.left_out = inventory.TURNED_OFF
        if not info.left_out:
            head = self.heads[name] = kind(settings, host)
            info.version = head.version
            modality = ROLES[name].modality if name in ROLES else ""
            info.reads.add(modality=modality, encoder=head.encoder)
        return info

    def _folder(self, name: str, file: str, given: Path | None) -> Path | None:
        weights = self._host.weights
        folders = [each for each in (weights.folder, self._more) if each]
        if given:
            folders = [given.expanduser()]
        elif name == "fire-heard":
            # A user's own sounds listen for the alarm only when ours are left out.
            folders = [SHIPPED, *(each for each in folders if _knows_alarms(each))]
        else:
            # The stand-in's shipped heads do not fit a user's own weights for it.
            if weights.stand_in and weights.find(weights.stand_in) == SHIPPED / weights.stand_in:
                folders.append(SHIPPED / weights.stand_in)
            folders.append(SHIPPED)
        return inventory.chosen_folder(weights, file, folders)


def _knows_alarms(folder: Path) -> bool:
    file, needed = FireHeardHead.file, set(FireHeardHead.required_labels)
    return (folder / f"{file}.json").exists() and needed <= set(
        read_card(Card, folder, file).labels
    )


def fused_models(weights: Weights) -> tuple[list[ModelInfo], Network | None]:
    """The fusion and its heads, which are trained together, and the network of that fusion."""
    models, folder = inventory.of_fusion(weights), weights.find(FUSION)
    network = fusion(folder) if folder else None
    if folder := inventory.chosen_folder(weights, SITUATION, (weights.folder, SHIPPED)):
        info = inventory.of_weights(SITUATION, "head", weights, folder)
        if not info.left_out:
            heads = read_card(SituationCard, folder, SITUATION)
            info.version = version_of(folder, SITUATION)
            method = Model(name=heads.encoder, version=heads.encoder_version)
            info.reads.add(modality=inventory.FUSED, encoder=method)
        models.append(info)
    return models, network
