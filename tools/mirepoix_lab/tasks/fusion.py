"""The fusion network and the heads on its `z`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mirepoix.fused import FUSION, SITUATION
from mirepoix.networks.fusion import METHODS
from mirepoix.weights import version_once_written
from mirepoix_lab.episodes.embeddings import Embeddings
from mirepoix_lab.episodes.splits import TEST, TRAIN, VAL
from mirepoix_lab.fusing.evaluation import evaluate
from mirepoix_lab.fusing.examples import Encoding, Examples
from mirepoix_lab.fusing.metrics import Answers, estimates, unit_of
from mirepoix_lab.fusing.moments import Moment, fingerprints, moments_in
from mirepoix_lab.fusing.training import DEFAULT_METHOD, FusedModel, Recipe, train_fusion
from mirepoix_lab.job import Trained, Training
from mirepoix_lab.local import LocalModels
from mirepoix_lab.scores import Scores

__all__ = ["evaluate", "train"]


def train(job: Training) -> list[Trained]:
    recipe = Recipe(job.method or DEFAULT_METHOD)
    METHODS.load(recipe.method)
    moments, examples = encoded(job.data, job.models)
    model = train_fusion(examples[TRAIN], examples[VAL], recipe, job.seed, job.checkpoints)
    return weights_of(model, moments, examples)


def encoded(data: Path, models: LocalModels) -> tuple[dict[str, list[Moment]], dict[str, Examples]]:
    """By split."""
    moments, encoding = moments_in(data), Encoding(Embeddings(models))
    return moments, {
        split: encoding.examples(each, f"Encoding {split}") for split, each in moments.items()
    }


def weights_of(
    model: FusedModel, moments: Mapping[str, list[Moment]], examples: Mapping[str, Examples]
) -> list[Trained]:
    scored = TEST if moments[TEST] else VAL
    tensors = {name: each.numpy() for name, each in model.network.state_dict().items()}
    heads = model.heads
    trained_on = np.unique(fingerprints(moments[TRAIN] + moments[VAL]))
    # Composed episodes hold photos and sounds that are not licensed for commercial use.
    terms = {"non_commercial": any(each.composed for each in examples[TRAIN].manifests)}
    card = heads.card.model_copy(
        update=terms
        | {
            "encoder_version": version_once_written(tensors),
            "scores": scores_of(model, examples[scored], scored),
        }
    )
    return [
        Trained(FUSION, model.card.model_copy(update=terms), tensors),
        Trained(
            SITUATION, card, {"weight": heads.weight, "bias": heads.bias, "trained_on": trained_on}
        ),
    ]


def scores_of(model: FusedModel, examples: Examples, split: str) -> Scores:
    composed = "composed " * any(each.composed for each in examples.manifests)
    answers = Answers(model.heads.card.labels, model.answers(examples), examples)
    return {
        f"{name} on {composed}{split} episodes": each.score(examples, unit_of(name))
        for name, each in estimates([answers]).items()
    }
