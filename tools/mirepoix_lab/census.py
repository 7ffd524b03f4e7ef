"""Gathers what the model services load: by the settings, or from running servers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib.util import find_spec

from mirepoix import inventory
from mirepoix.client import Client
from mirepoix.errors import MirepoixError, MissingExtraError, PreconditionError, UnavailableError
from mirepoix.fused import SENSES
from mirepoix.inference.choice import chosen_inference
from mirepoix.inference.local import LocalInference
from mirepoix.settings import Settings
from mirepoix.v1 import encoder_service_pb2_grpc as encoders
from mirepoix.v1.classification_service_pb2 import ListHeadsRequest
from mirepoix.v1.classification_service_pb2_grpc import ClassificationServiceStub
from mirepoix.v1.encoder_service_pb2 import ListEncodersRequest
from mirepoix.v1.fusion_service_pb2 import ListFusionsRequest
from mirepoix.v1.fusion_service_pb2_grpc import FusionServiceStub
from mirepoix.v1.inventory_pb2 import ModelInfo
from mirepoix.v1.policy_service_pb2 import ListPoliciesRequest
from mirepoix.v1.policy_service_pb2_grpc import PolicyServiceStub
from mirepoix_lab.local import LocalModels

CLASSIFICATION, FUSION, POLICY = "classification", "fusion", "policy"
MODEL_SERVICES = ("vision", "audio", "text", "sensor", FUSION, CLASSIFICATION)
"""Those whose networks Triton may serve."""
_PURPOSES = {
    "vision": "all that a camera gives",
    "audio": "all that a microphone gives",
    "text": "all that words give",
    "sensor": "the fusion's view of the sensors",
    FUSION: "all that a camera, a microphone or words give",
    CLASSIFICATION: "every head",
    POLICY: "every suggestion",
}


@dataclass(frozen=True)
class Census:
    listed: list[ModelInfo]
    """As each service gave them. One that cannot start is a line of the kind "service"."""
    elsewhere: frozenset[str] = frozenset()
    """The services that could not be asked. On Kafka, other processes may run them."""

    @classmethod
    def of_settings(cls, settings: Settings, *, strict: bool = False) -> "Census":
        """Loads no weights. With `strict`, a service that cannot start raises its error."""
        from mirepoix_policy.listing import described

        # On Triton, or with no runtime, loading is quick, and shows what could not be run.
        load = not strict and bool(settings.triton.address or not find_spec("openvino"))
        models = LocalModels(settings, chosen_inference(settings) if load else LocalInference())
        listed = [each for name in MODEL_SERVICES for each in _local(models, name, strict, load)]
        return cls([*listed, described(models.host.weights)])

    @classmethod
    def of_server(cls, client: Client, peers: Mapping[str, str] = {}) -> "Census":
        """A service that it does not run is asked at its address in `peers`."""
        client.runs("")  # So that no server at all is not taken for services that are loading.
        listed, elsewhere = [], set()
        for name in _PURPOSES:
            found = _remote(client, name)
            if found is None and name in peers:
                with Client(peers[name]) as peer:
                    found = _remote(peer, name)
            if found is None:
                elsewhere.add(name)
            listed += found or []
        return cls(listed, frozenset(elsewhere))

    @property
    def unknown(self) -> set[str]:
        """The modalities whose makers could not be asked."""
        return {inventory.FUSED if each == FUSION else each for each in self.elsewhere}

    @property
    def models(self) -> list[ModelInfo]:
        """Here a head whose encoder is not running counts as left out."""
        return inventory.settled(self.listed, self.unknown)

    @property
    def working_heads(self) -> set[str]:
        return {each.name for each in self.models if each.kind == "head" and not each.left_out}

    def refuse_mismatches(self, services: Collection[str] = MODEL_SERVICES) -> None:
        """Those that one of `services` is a side of."""
        found = inventory.mismatches(self.listed, self.unknown)
        if faults := [text for model, text in found if _concerns(model, services)]:
            raise PreconditionError("\n".join(faults))


def checked(settings: Settings, services: Collection[str] = ()) -> list[ModelInfo]:
    """Refuses a user's folder that does not fit the encoders. It never waits for Triton.

    Returns what licences leave out, and the heads whose encoder is turned off. A process that
    runs only some `services` may lack the files and extras of the others.
    """
    heads_folder = (settings.services.get(CLASSIFICATION) or {}).get("model")
    own = not settings.models.non_commercial or bool(settings.models.trained or heads_folder)
    choices = ((settings.services.get(each) or {}).get("encoders") or {} for each in SENSES)
    turned_off = any(given is False for each in choices for given in each.values())
    if not (own or turned_off):
        return []
    here, models = services or MODEL_SERVICES, LocalModels(settings, LocalInference())
    listed = [
        each for name in MODEL_SERVICES for each in _local(models, name, own and name in here)
    ]
    unready = {each.name for each in listed if each.kind == "service"}
    census = Census(listed, frozenset(unready.difference(here)))
    census.refuse_mismatches(here)
    lost = [each for each in listed if each.left_out == inventory.NON_COMMERCIAL]
    lost += inventory.stranded(listed, census.unknown) if turned_off else []
    return [each for each in lost if _concerns(each, here)]


def _concerns(model: ModelInfo, services: Collection[str]) -> bool:
    if model.kind == "part":
        return True  # It does not say whose it is.
    role = inventory.role_of(model)
    sides = {model.modality, role.modality if role else "", *(one.modality for one in model.reads)}
    sides.add({"head": CLASSIFICATION, "fusion": FUSION}.get(model.kind, ""))
    return any((FUSION if each == inventory.FUSED else each) in services for each in sides)


def _local(models: LocalModels, name: str, strict: bool, load: bool = False) -> list[ModelInfo]:
    try:
        return _own(name, (models.service(name) if load else models.unloaded(name)).models())
    except MissingExtraError:
        return [_unready(name, "the 'models' extra is not installed")]
    except MirepoixError as error:
        # With no sensor encoder, the guard still has the readings.
        if strict and name != "sensor":
            raise
        return [_unready(name, str(error))]


def _remote(client: Client, name: str) -> list[ModelInfo] | None:
    """None if that server does not run it."""
    channel = client._channel
    try:
        if name in SENSES:
            stub = getattr(encoders, f"{name.title()}ServiceStub")(channel)
            reply = client._ask(stub.ListEncoders, ListEncodersRequest())
        elif name == FUSION:
            reply = client._ask(FusionServiceStub(channel).ListFusions, ListFusionsRequest())
        elif name == POLICY:
            reply = client._ask(PolicyServiceStub(channel).ListPolicies, ListPoliciesRequest())
        else:
            reply = client._ask(ClassificationServiceStub(channel).ListHeads, ListHeadsRequest())
    except UnavailableError:
        return [_unready(name, "it is down or loading, and its log says why")]
    except PreconditionError:
        return None
    return _own(name, list(reply.models))


def _own(service: str, models: list[ModelInfo]) -> list[ModelInfo]:
    """Classification lists the fusion too, but cannot tell whether another process runs it."""
    return [each for each in models if each.kind != "fusion" or service == FUSION]


def _unready(service: str, cause: str) -> ModelInfo:
    return ModelInfo(name=service, kind="service", purpose=_PURPOSES[service], left_out=cause)
