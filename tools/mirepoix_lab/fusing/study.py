"""Trains the baselines, methods and ablations over several seeds, and keeps what each answers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from mirepoix.networks.fusion import METHODS
from mirepoix.vectors import Floats
from mirepoix_lab.epochs import Curve, Schedule, checkpoint_file, keep
from mirepoix_lab.fusing.examples import Column, Examples
from mirepoix_lab.fusing.metrics import Answers
from mirepoix_lab.fusing.targets import labels_of
from mirepoix_lab.fusing.training import (
    DEFAULT_METHOD,
    FusedModel,
    Recipe,
    Whitening,
    can_teach,
    train_fusion,
    whitening_of,
)
from mirepoix_lab.progress import note

CLEAN, NOISY, MASKED, VALIDATION = "clean", "noise on sound", "sensors masked", "validation"
SINGLE, METHOD, ABLATION, SIZE, TRANSFER = "single", "method", "ablation", "size", "transfer"
SIZES = (0.1, 0.3)
TARGET_CUISINE = "chinese"


@dataclass(frozen=True)
class Material:
    train: Examples
    conditions: Mapping[str, Examples]
    """The validation examples, and the test examples as they are and degraded."""

    def changed(self, change: Callable[[Examples], Examples]) -> "Material":
        return Material(change(self.train), {k: change(v) for k, v in self.conditions.items()})


@dataclass(frozen=True)
class Variant:
    name: str
    group: str
    recipe: Recipe
    material: Material


@dataclass(frozen=True)
class Run:
    answers: Mapping[str, Answers]
    """By condition."""
    curve: Curve


def variants(material: Material, with_statistics: Material | None) -> Iterator[Variant]:
    """`with_statistics` is the same material through the other sensor encoder."""
    default, train, val = Recipe(), material.train, material.conditions[VALIDATION]
    for sense in train.columns:
        alone = material.changed(lambda each, sense=sense: each.only([sense]))  # type: ignore[misc]
        yield Variant(f"{sense} alone", SINGLE, default, alone)
    for method in METHODS.names():
        yield Variant(method, METHOD, Recipe(method), material)
    plain = Recipe("attention", {"residual": False})
    yield Variant("attention with no residual, as published", ABLATION, plain, material)
    yield Variant("no modality dropout", ABLATION, replace(default, modality_dropout=0), material)
    published = replace(default, schedule=Schedule(rate=2e-4, most_epochs=30, patience=3))
    yield Variant("a steady rate of 2e-4, as published", ABLATION, published, material)
    if with_statistics:
        yield Variant("sensor statistics in place of the graph", ABLATION, default, with_statistics)
    names = sorted(set(train.episodes))
    order = dict(zip(names, np.random.default_rng(0).permutation(len(names)), strict=True))
    for size in SIZES:
        kept = train.where([order[each] < size * len(names) for each in train.episodes])
        if can_teach(kept, val):
            yield Variant(
                f"{size:.0%} of the episodes", SIZE, default, replace(material, train=kept)
            )
    western = (each.where(~each.tagged(TARGET_CUISINE)) for each in (train, val))
    both = all(each.tagged(TARGET_CUISINE).any() for each in (train, material.conditions[CLEAN]))
    if both and "dish" in labels_of(train.labels) and can_teach(*western):
        yield Variant("trained without Chinese dishes", TRANSFER, default, material)


def run_all(variants: list[Variant], seeds: int, checkpoints: Path) -> dict[str, list[Run]]:
    """Each finished run is kept in `checkpoints`, so that an interrupted study carries on."""
    runs: dict[str, list[Run]] = {}
    whitenings: dict[bytes, Whitening] = {}

    def whitening(column: Column) -> Whitening:
        key = column.made_by.encoder.encode() + np.unique(column.rows).tobytes()
        if key not in whitenings:
            whitenings[key] = whitening_of(column)
        return whitenings[key]

    for number, variant in enumerate(variants, 1):
        material = variant.material
        sets = [material.train, *material.conditions.values()]
        arrays = [
            torch.tensor(array)
            for each in sets
            for column in each.columns.values()
            for array in (column.vectors, column.rows)
        ]
        stem = checkpoint_file(
            checkpoints, variant.name, variant.recipe, *arrays, *(each.labels for each in sets)
        )
        assert stem
        for seed in range(seeds):
            file = stem.with_stem(f"{stem.stem}-{seed}")
            if not file.exists():
                doing = f"{variant.name} ({number} of {len(variants)}), seed {seed + 1} of {seeds}"
                note(doing)
                keep(_trained(variant, seed, whitening, doing), file)
            kept = torch.load(file)
            answers = {
                name: Answers(
                    kept["labels"],
                    {k: v.numpy() for k, v in scores.items()},
                    material.conditions[CLEAN if name.startswith("without ") else name],
                )
                for name, scores in kept["scores"].items()
            }
            runs.setdefault(variant.name, []).append(Run(answers, kept["curve"]))
    return runs


def _trained(
    variant: Variant, seed: int, whitening: Callable[[Column], Whitening], doing: str
) -> dict[str, object]:
    train, conditions = variant.material.train, dict(variant.material.conditions)
    val = conditions[VALIDATION]
    if variant.group == TRANSFER:
        train, val = (each.where(~each.tagged(TARGET_CUISINE)) for each in (train, val))
    fitted = {
        sense: whitening(each) for sense, each in train.columns.items() if train.has(sense).any()
    }
    model = train_fusion(train, val, variant.recipe, seed, None, fitted, doing)
    if variant.name == DEFAULT_METHOD:
        for sense in train.columns:
            others = [each for each in train.columns if each != sense]
            conditions[f"without {sense}"] = conditions[CLEAN].only(others)
    labels = dict(model.heads.card.labels)
    scores = {name: model.answers(each) for name, each in conditions.items()}
    if variant.group == TRANSFER:
        labels["dish"], dishes = _dishes_refitted(model, variant.material.train, conditions[CLEAN])
        scores = {CLEAN: scores[CLEAN] | {"dish": dishes}}
    tensors = {name: {k: torch.tensor(v) for k, v in each.items()} for name, each in scores.items()}
    return {"labels": labels, "scores": tensors, "curve": model.curve}


def _dishes_refitted(
    model: FusedModel, train: Examples, test: Examples
) -> tuple[list[str], Floats]:
    """The two cuisines share no dish, so a new linear head is fitted on the frozen `z`."""
    named = train.where([each.dish is not None for each in train.labels])
    scaler = StandardScaler().fit(z := model.z(named))
    head = LogisticRegression(C=0.01, max_iter=300, tol=1e-3)
    head.fit(scaler.transform(z), [each.dish for each in named.labels])
    return head.classes_.tolist(), head.predict_proba(scaler.transform(model.z(test)))
