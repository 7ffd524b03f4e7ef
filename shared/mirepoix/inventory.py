"""Describes the models that a service runs, and finds those that do not fit together."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mirepoix.fused import FUSION, SITUATION, FusionCard
from mirepoix.plugins import PluginGroup
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.v1.inventory_pb2 import ModelInfo, ModelInput
from mirepoix.weights import SHIPPED, About, Weights, read_card, version_of

FUSED = "fused"
"""The modality of what a fusion makes."""
NON_COMMERCIAL = "models.non_commercial is false"
TURNED_OFF = "turned off in the settings"


class Role(NamedTuple):
    modality: str
    purpose: str
    task: str
    """Of `mirepoix train`."""


ROLES = {
    "dishes": Role("vision", "naming dishes", "dishes"),
    "fire-seen": Role("vision", "seeing fire", "fire"),
    "person-seen": Role("vision", "seeing whether someone is there", "person"),
    "calories": Role("vision", "estimating calories", "calories"),
    "sounds": Role("audio", "naming sounds", "sounds"),
    "fire-heard": Role("audio", "hearing a smoke alarm", "sounds"),
    "person-heard": Role("audio", "hearing whether someone is there", "person-sounds"),
    "speech": Role("audio", "writing down speech", "speech"),
    "fire-told": Role("text", "noticing words about a fire", "fire-words"),
    FUSION: Role("", "weighing the senses together", "fusion"),
    SITUATION: Role(FUSED, "naming the hazard and the activity from all senses", "fusion"),
}
"""Of the built-in heads, and of the fusion."""


def role_of(model: ModelInfo) -> Role | None:
    """A fusion is listed by its method's name."""
    return ROLES.get({"head": model.name, "fusion": FUSION}.get(model.kind, ""))


def chosen_folder(weights: Weights, file: str, folders: Iterable[Path | None]) -> Path | None:
    """The first that holds weights which may be loaded, or else the first that holds any."""
    holding = [each for each in folders if each and (each / f"{file}.json").exists()]
    return next((each for each in holding if weights.allows(each, file)), next(iter(holding), None))


def of_weights(name: str, kind: str, weights: Weights, folder: Path, file: str = "") -> ModelInfo:
    """Trained weights, which are left out if their licence says so."""
    info = of_card(name, kind, weights, read_card(About, folder, file or name))
    shipped = folder.is_relative_to(SHIPPED)
    info.source, info.origin = ("shipped", "") if shipped else ("folder", folder.name)
    return info


def of_fusion(weights: Weights) -> list[ModelInfo]:
    """The learned fusion, if there are weights for one."""
    if not (folder := chosen_folder(weights, FUSION, (weights.folder, SHIPPED))):
        return []
    info = of_weights(FUSION, "fusion", weights, folder)
    card = read_card(FusionCard, folder, FUSION)
    info.name = card.method
    if not info.left_out:
        info.version = version_of(folder, FUSION)
        for each in card.inputs:
            encoder = Model(name=each.encoder, version=each.encoder_version)
            info.reads.add(modality=each.modality, encoder=encoder)
    return [info]


def of_card(name: str, kind: str, weights: Weights, card: About) -> ModelInfo:
    info = ModelInfo(
        name=name,
        kind=kind,
        licence=card.licence,
        non_commercial=card.non_commercial,
        left_out=NON_COMMERCIAL if card.non_commercial and not weights.non_commercial else "",
    )
    if role := role_of(info):
        info.purpose = role.purpose
    return info


def of_plugin(name: str, kind: str, plugins: PluginGroup[Any]) -> ModelInfo:
    package, licence = plugins.package(name)
    if package == "mirepoix":
        return ModelInfo(name=name, kind=kind, source="shipped", licence="No weights")
    return ModelInfo(name=name, kind=kind, source="plugin", origin=package, licence=licence)


def settled(models: Sequence[ModelInfo], unknown: Iterable[str] = ()) -> list[ModelInfo]:
    """Marks as left out what has nothing to read. Other processes run the `unknown` modalities."""
    unknown = set(unknown)
    result = [ModelInfo.FromString(each.SerializeToString()) for each in models]
    for model in sorted(result, key=lambda each: each.kind != "fusion"):
        for each in model.reads:
            each.missing = each.modality not in unknown and not _is_made(each, result)
        if model.reads and all(each.missing for each in model.reads) and not model.left_out:
            model.left_out = f"it reads {_named(model.reads[0])}, which is not running"
    return result


def stranded(models: Sequence[ModelInfo], unknown: Iterable[str] = ()) -> list[ModelInfo]:
    """The heads that are lost because the encoder that they read does not run."""
    lost = []
    for given, model in zip(models, settled(models, unknown), strict=True):
        if model.kind == "head" and model.left_out and not given.left_out:
            model.left_out = f"'{model.reads[0].encoder.name}' is not running"
            lost.append(model)
    return lost


def mismatches(
    models: Sequence[ModelInfo], unknown: Collection[str] = ()
) -> Iterator[tuple[ModelInfo, str]]:
    """Each model that the user's weights leave unable to read an input, with what to do about it.

    Shipped weights whose encoder is merely turned off are not among them. Other processes run the
    `unknown` modalities.
    """
    for model in models:
        for wanted in () if model.left_out else model.reads:
            makers = _makers(wanted, models)
            same_name = [each for each in makers if each.name == wanted.encoder.name]
            maker = next(iter(makers if wanted.modality == FUSED else same_name), None)
            if wanted.modality in unknown or _is_made(wanted, models):
                continue
            if wanted.modality == FUSED and (maker is None or maker.left_out):
                continue  # With no fusion in use, its heads only lie idle.
            if model.source == "folder" or (
                maker and maker.source == "folder" and not maker.left_out
            ):
                yield model, _mismatch(model, wanted, maker, makers)


def _named(wanted: ModelInput) -> str:
    kind = "fusion" if wanted.modality == FUSED else "encoder"
    return f"the {kind} '{wanted.encoder.name}' version '{wanted.encoder.version}'"


def _mismatch(
    model: ModelInfo, wanted: ModelInput, maker: ModelInfo | None, makers: Sequence[ModelInfo]
) -> str:
    name = FUSION if model.kind == "fusion" else model.name
    if maker and maker.left_out:
        instead = f"that encoder is left out ({maker.left_out})"
    else:
        running = [maker] if maker else [each for each in makers if not each.left_out]
        instead = "the settings run " + (
            ", ".join(f"'{each.name}' version '{each.version}'" for each in running) or "none"
        )
        if maker and maker.source == "folder":
            instead += f" from the folder '{maker.origin}'"
    whose = (
        f"the {name} weights in '{model.origin}'" if model.origin else f"the shipped {name} weights"
    )
    again = f"Run `mirepoix train {role.task}`" if (role := role_of(model)) else "Train them"
    return (
        f"{whose} were trained on {_named(wanted)}, but {instead}. "
        f"{again} into that folder, or run what they were trained on"
    )


def _makers(wanted: ModelInput, models: Sequence[ModelInfo]) -> list[ModelInfo]:
    if wanted.modality == FUSED:
        return [each for each in models if each.kind == "fusion"]
    encoders = (each for each in models if each.kind == "encoder")
    return [each for each in encoders if wanted.modality in ("", each.modality)]


def _is_made(wanted: ModelInput, models: Sequence[ModelInfo]) -> bool:
    return any(
        (each.name, each.version) == (wanted.encoder.name, wanted.encoder.version)
        for each in _makers(wanted, models)
        if not each.left_out
    )
