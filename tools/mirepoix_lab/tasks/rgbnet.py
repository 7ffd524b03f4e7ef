"""Trains RGBNet with its dish head, and compares it with other small networks."""

import dataclasses
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mirepoix.errors import InvalidInputError
from mirepoix.inference import Inference
from mirepoix.inference.catalogue import MOBILENET, SIGLIP
from mirepoix.inference.exports import backbone_folder
from mirepoix.linear_head import Card, LinearHead
from mirepoix.networks.rgbnet import WIDTH, RgbNet, folded
from mirepoix.rgbnet_card import NAME, Ideas, RgbNetCard
from mirepoix.weights import version_once_written
from mirepoix_lab.epochs import checkpoint_file, keep
from mirepoix_lab.job import Trained, Training
from mirepoix_lab.progress import note, track
from mirepoix_lab.scores import top_k
from mirepoix_lab.small_vision import comparison, report
from mirepoix_lab.small_vision.inheriting import inherit, load_donor, sample_of
from mirepoix_lab.small_vision.photos import Photos, taught_and_held_out
from mirepoix_lab.small_vision.recipes import Published, Tuning
from mirepoix_lab.small_vision.training import Learner, Run

METHODS = ("tune", "distil", "published")
COMPARED = Published(epochs=12, side=64)
"""About 15 minutes for all the networks, on 1,400 photos and one core."""


def train(job: Training) -> list[Trained | LinearHead]:
    method, ideas = job.method or METHODS[0], _ideas(job.without)
    if method not in METHODS:
        raise InvalidInputError(f"there is no method '{method}'. Choose from: {', '.join(METHODS)}")
    usual = Published() if method == "published" else Tuning()
    recipe = dataclasses.replace(
        usual, epochs=job.epochs or usual.epochs, side=job.side or usual.side
    )
    card = RgbNetCard(ideas=ideas, side=recipe.side, started_from="Random weights")
    photos, held_out = taught_and_held_out(job.data, job.seed)
    if method == "distil":
        photos = dataclasses.replace(photos, taught=_teachers_vectors(job, photos))
        card.taught_by = f"{SIGLIP.repository} ({SIGLIP.licence})"

    torch.manual_seed(job.seed)
    network = RgbNet(ideas)
    learner = Learner(network, WIDTH, len(photos.labels), photos.taught.shape[1])
    if method != "published":
        donor = load_donor(backbone_folder(MOBILENET, job.models.settings.models.folders, note))
        inherit(network, donor, sample_of(photos))
        card.started_from = f"{MOBILENET.repository} ({MOBILENET.licence}), trained on ImageNet"
    name = " without ".join([f"RGBNet ({method})", *sorted(set(job.without))])
    Run(name, recipe, job.seed, job.checkpoints).train(learner, photos)

    # Stored in 16 bits, which halves the file, and scored as stored.
    learner.body = folded(network).half().float()
    tensors = {key: each.half().numpy() for key, each in learner.body.state_dict().items()}
    ranked = learner.logits(held_out, recipe.side).argsort(descending=True).tolist()
    rankings = [[photos.labels[index] for index in each] for each in ranked]
    scores = top_k(held_out.names(), rankings, held_out.groups())
    head = Card(
        encoder=NAME,
        encoder_version=version_once_written(tensors),
        labels=photos.labels,
        kinds=["dish"] * len(photos.labels),
        scores={f"held-out {metric}": score for metric, score in scores.items()},
    )
    weight, bias = (each.detach().numpy() for each in learner.classifier.parameters())
    trained_on = frozenset(photos.fingerprints.tolist())
    return [Trained(NAME, card, tensors), LinearHead("dishes", head, weight, bias, trained_on)]


def compare(
    data: Path, inference: Inference, out: Path, epochs: int | None, side: int | None
) -> Iterator[tuple[dict[str, Any], str]]:
    """Each network's figures, as fields and as a line for people."""
    recipe = Published(epochs or COMPARED.epochs, side or COMPARED.side)
    photos, held_out = taught_and_held_out(data, 0)
    scratch = out.with_name(f".{out.name}.checkpoints")
    outcomes = list(comparison.outcomes(photos, held_out, recipe, 0, scratch))
    note("Exporting and timing each")
    networks = [each.network for each in outcomes]
    speeds = comparison.photos_a_second(networks, report.SIDE, inference, scratch)
    rows = {
        each.name: report.figures(each, held_out, speed)
        for each, speed in zip(outcomes, speeds, strict=True)
    }
    out.write_text(report.html(rows, outcomes, recipe, photos, held_out), encoding="utf-8")
    shutil.rmtree(scratch)
    note(f"Wrote {out}")
    for each in outcomes:
        curve = [epoch._asdict() for epoch in each.curve]
        row = rows[each.name]
        yield {"network": each.name, **row, "curve": curve}, report.line(each.name, row)


def _ideas(without: Sequence[str]) -> Ideas:
    parts = {each.replace("_", "-"): each for each in Ideas.model_fields}
    if unknown := sorted(set(without) - set(parts)):
        raise InvalidInputError(f"there is no part '{unknown[0]}'. Choose from: {', '.join(parts)}")
    return Ideas(**{parts[each]: False for each in without})


def _teachers_vectors(job: Training, photos: Photos) -> Tensor:
    """About their mean, as what all the photos share teaches nothing."""
    kept = checkpoint_file(job.checkpoints, SIGLIP.name, photos.fingerprints)
    if kept and kept.exists():
        vectors: Tensor = torch.load(kept)["vectors"]
    else:
        teacher = job.models.encoder("vision", SIGLIP.name)
        pictures = track(photos.pictures(), "Asking SigLIP", len(photos))
        vectors = torch.cat([torch.tensor(teacher.encode([each])) for each in pictures])
        if kept:
            keep({"vectors": vectors}, kept)
    return vectors - vectors.mean(0)
