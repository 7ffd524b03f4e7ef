"""Evaluates the fusion in use, and studies the alternatives, on a folder of episodes."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.fused import FUSION, SITUATION, FusionCard, Sense, SituationHeads
from mirepoix.networks import fusion
from mirepoix.weights import Weights, read_card, read_tensors
from mirepoix_lab.episodes.embeddings import Embeddings
from mirepoix_lab.episodes.splits import TEST, TRAIN, VAL
from mirepoix_lab.fusing import study
from mirepoix_lab.fusing.examples import Encoding, Examples, sensor_column
from mirepoix_lab.fusing.findings import IN_USE, Findings
from mirepoix_lab.fusing.metrics import Answers
from mirepoix_lab.fusing.moments import Moment, fingerprints, moments_in
from mirepoix_lab.fusing.plots import plots
from mirepoix_lab.fusing.report import page
from mirepoix_lab.fusing.study import CLEAN, MASKED, NOISY, VALIDATION, Material, Run
from mirepoix_lab.fusing.training import FusedModel
from mirepoix_lab.local import LocalModels
from mirepoix_lab.progress import note
from mirepoix_lab.scores import Scores
from mirepoix_sensor.statistics import StatisticsEncoder

Moments = Mapping[str, Sequence[Moment]]


def evaluate(data: Path, models: LocalModels, seeds: int, out: Path) -> Scores:
    """Writes the report. Returns every cell that has an interval."""
    model = _in_use(models)
    if not model and not seeds:
        raise PreconditionError("no fusion is in use, so there is nothing to score with no seeds")
    moments = moments_in(data, training=bool(seeds))
    if model:
        moments[TEST] = _unseen(moments[TEST], models.host.weights)
    if not moments[TEST]:
        raise InvalidInputError(
            f"{data} leaves no episode for testing; put some under {data / TEST}"
        )
    embeddings = Embeddings(models)
    chosen: dict[Sense, str] = (
        {each.modality: each.encoder for each in model.card.inputs} if model else {}
    )
    material = _material(Encoding(embeddings, chosen), moments)
    runs: dict[str, list[Run]] = {}
    if model:
        tested = {name: material.conditions[name] for name in (CLEAN, NOISY, MASKED)}
        _check_encoders(model.card, tested[CLEAN])
        labels = model.heads.card.labels
        runs[IN_USE] = [
            Run({k: Answers(labels, model.answers(v), v) for k, v in tested.items()}, [])
        ]
    checkpoints = out.with_name(f".{out.name}.checkpoints")
    variants = (
        list(study.variants(material, _with_statistics(material, moments, models))) if seeds else []
    )
    runs |= study.run_all(variants, seeds, checkpoints)
    findings = Findings(material.train, variants, runs)
    tables = list(findings.tables())
    out.write_text(page(_about(material, seeds), tables, plots(findings)), encoding="utf-8")
    shutil.rmtree(checkpoints, ignore_errors=True)
    note(f"Wrote the report, {out}")
    composed = " (composed)" * any(each.composed for each in findings.test.manifests)
    return {
        f"{table.title}{composed} / {row} / {column}": cell
        for table in tables
        for row, cells in table.rows.items()
        for column, cell in cells.items()
        if isinstance(cell, dict)
    }


def _in_use(models: LocalModels) -> FusedModel | None:
    folder, heads = (models.host.weights.find(name) for name in (FUSION, SITUATION))
    if not folder or not heads:
        return None
    card = read_card(FusionCard, folder, FUSION)
    return FusedModel(card, fusion.load(folder), SituationHeads.load(heads))


def _unseen(test: Sequence[Moment], weights: Weights) -> list[Moment]:
    """Adding episodes to a folder may deal its earlier ones to other splits."""
    trained_on = set(read_tensors(weights.require(SITUATION), SITUATION).get("trained_on", ()))
    unseen = list(compress(test, (each not in trained_on for each in fingerprints(test))))
    if seen := len(test) - len(unseen):
        note(f"Leaving out {seen:,} test moments that the model in use was trained on.")
    return unseen


def _check_encoders(card: FusionCard, examples: Examples) -> None:
    for wanted in card.inputs:
        column = examples.columns.get(wanted.modality)
        if column and column.made_by != wanted:
            raise PreconditionError(
                f"the fusion was trained on '{wanted.encoder}' version {wanted.encoder_version}, "
                f"not {column.made_by.encoder_version}; run `mirepoix train fusion`"
            )


def _material(encoding: Encoding, moments: Moments) -> Material:
    return Material(
        encoding.examples(moments[TRAIN], "Encoding train"),
        {
            VALIDATION: encoding.examples(moments[VAL], "Encoding val"),
            CLEAN: encoding.examples(moments[TEST], "Encoding test"),
            NOISY: encoding.examples(moments[TEST], "Encoding test with noise", noisy=True),
            MASKED: encoding.examples(
                moments[TEST], "Encoding test with fewer sensors", masked=True
            ),
        },
    )


def _with_statistics(material: Material, moments: Moments, models: LocalModels) -> Material | None:
    column = material.train.columns.get("sensor")
    if not column or column.made_by.encoder != "graph":
        return None
    encoder = StatisticsEncoder(StatisticsEncoder.Settings(), models.host)

    def swapped(examples: Examples, split: str) -> Examples:
        windows = [each.series for each in moments[split]]
        others = {k: v for k, v in examples.columns.items() if k != "sensor"}
        return replace(examples, columns=others | sensor_column("statistics", encoder, windows))

    conditions = {VALIDATION: VAL, CLEAN: TEST}
    return Material(
        swapped(material.train, TRAIN),
        {name: swapped(material.conditions[name], split) for name, split in conditions.items()},
    )


def _about(material: Material, seeds: int) -> str:
    test = material.conditions[CLEAN]
    composed = sum(each.composed for each in test.manifests)
    encoders = ", ".join(
        f"{each.made_by.encoder} {each.made_by.encoder_version}" for each in test.columns.values()
    )
    sentences = [
        f"Scored on {len(test):,} held-out moments of {len(set(test.episodes)):,} episodes.",
        f"{composed:,} of them are COMPOSED from unrelated recordings and a simulator, so the "
        "scores say how the methods compare, and not how a real kitchen will fare."
        if composed
        else "",
        f"Each model but the one in use was trained on {len(material.train):,} moments, with "
        f"{seeds} seeds, and its scores are their mean."
        if seeds
        else "",
        f"The encoders were frozen: {encoders}.",
        "Ranges are 95% intervals, which allow for the seeds and for episodes that share a source.",
    ]
    return " ".join(filter(None, sentences))
