"""Gathers what the model services load: by the settings, or from a running server."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mirepoix import inventory
from mirepoix.client import Client
from mirepoix.errors import MirepoixError, MissingExtraError, PreconditionError, UnavailableError
from mirepoix.fused import SENSES
from mirepoix.inference.local import LocalInference
from mirepoix.settings import SERVICES, Settings
from mirepoix.v1 import encoder_service_pb2_grpc as encoders
from mirepoix.v1.classification_service_pb2 import ListHeadsRequest
from mirepoix.v1.classification_service_pb2_grpc import ClassificationServiceStub
from mirepoix.v1.encoder_service_pb2 import ListEncodersRequest
from mirepoix.v1.inventory_pb2 import ModelInfo
from mirepoix_lab.local import LocalModels

CLASSIFICATION = "classification"
MODEL_SERVICES = ("vision", "audio", "text", "sensor", "fusion", CLASSIFICATION)
_PURPOSES = {
    "vision": "all that a camera gives",
    "audio": "all that a microphone gives",
    "text": "all that words give",
    "sensor": "the fusion's view of the sensors",
    CLASSIFICATION: "every head",
}


@dataclass(frozen=True)
class Census:
    listed: list[ModelInfo]
    """As each service gave them. One that cannot start is a line of the kind "service"."""
    elsewhere: frozenset[str] = frozenset()
    """The services that the server does not run. On Kafka, other processes may."""

    @classmethod
    def of_settings(cls, settings: Settings, *, strict: bool = False) -> "Census":
        """Loads no network. With `strict`, a service that cannot start raises its error."""
        models = LocalModels(settings, LocalInference())
        listed = [each for name in _PURPOSES for each in _local(models, name, strict)]
        fusion = SERVICES.settings("fusion", settings.services.get("fusion"), "fusion")
        for each in listed:
            if each.kind == "fusion" and not fusion.model_dump()["learned"]:
                each.left_out = inventory.TURNED_OFF
        return cls(listed)

    @classmethod
    def of_server(cls, client: Client) -> "Census":
        client.runs("")  # So that no server at all is not taken for services that are loading.
        listed, elsewhere = [], set()
        for name in _PURPOSES:
            try:
                listed += _remote(client, name)
            except UnavailableError:
                listed.append(_unready(name, "it is loading, or the server's log says why not"))
            except PreconditionError:
                elsewhere.add(name)
        return cls(listed, frozenset(elsewhere))

    @property
    def models(self) -> list[ModelInfo]:
        """Here a head whose encoder is not running counts as left out."""
        return inventory.settled(self.listed, self.elsewhere)

    @property
    def working_heads(self) -> set[str]:
        return {each.name for each in self.models if each.kind == "head" and not each.left_out}

    def refuse_mismatches(self) -> None:
        if faults := [text for _, text in inventory.mismatches(self.listed)]:
            raise PreconditionError("\n".join(faults))


def checked(settings: Settings, services: Sequence[str] = ()) -> list[ModelInfo]:
    """Refuses a user's folder that does not fit the encoders.

    Returns what licences leave out, and the heads whose encoder is turned off.
    """
    heads_folder = (settings.services.get(CLASSIFICATION) or {}).get("model")
    own = not settings.models.non_commercial or bool(settings.models.trained or heads_folder)
    choices = ((settings.services.get(each) or {}).get("encoders") or {} for each in SENSES)
    turned_off = any(given is False for each in choices for given in each.values())
    if not (own or turned_off):
        return []
    census = Census.of_settings(settings, strict=own)
    census.refuse_mismatches()
    lost = [each for each in census.listed if each.left_out == inventory.NON_COMMERCIAL]
    return lost + (inventory.stranded(census.listed) if turned_off else [])


def _local(models: LocalModels, name: str, strict: bool) -> Iterator[ModelInfo]:
    try:
        yield from models.unloaded(name).models()
    except MissingExtraError:
        yield _unready(name, "the 'models' extra is not installed")
    except MirepoixError as error:
        # With no sensor encoder, the guard still has the readings.
        if strict and name != "sensor":
            raise
        yield _unready(name, str(error))


def _remote(client: Client, name: str) -> list[ModelInfo]:
    if name in SENSES:
        stub = getattr(encoders, f"{name.title()}ServiceStub")(client._channel)
        return list(client._ask(stub.ListEncoders, ListEncodersRequest()).models)
    heads = ClassificationServiceStub(client._channel).ListHeads
    return list(client._ask(heads, ListHeadsRequest()).models)


def _unready(service: str, cause: str) -> ModelInfo:
    return ModelInfo(name=service, kind="service", purpose=_PURPOSES[service], left_out=cause)
