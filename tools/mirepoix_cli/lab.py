"""`mirepoix train` and `mirepoix evaluate`"""

import dataclasses
import math
import os
import pkgutil
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mirepoix.errors import InvalidInputError, needs_extra
from mirepoix_cli.common import (
    Json,
    Model,
    Server,
    SettingsFile,
    check_models,
    emit,
    inference_for,
    models_for,
    settings_for_command,
)
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from mirepoix_lab.tuning.tuner import Tuner

TRAINERS = {
    "sounds": "sounds:train",
    "speech": "sounds:train_speech",
    "dishes": "dishes:train",
    "names": "dishes:train_names",
    "fire": "fire:train",
    "fire-words": "words:train",
    "person": "person_seen:train",
    "person-sounds": "person_heard:train",
    "calories": "calories:train",
    "sound-encoder": "sound_encoder:train",
    "rgbnet": "rgbnet:train",
    "sensors": "sensors:train",
    "fusion": "fusion:train",
    "policy": "policy:train",
    "emotion": "emotion:train",
    "emotion-words": "emotion_words:train",
    "emotion-voice": "emotion_voice:train",
    "emotion-face": "emotion_face:train",
    "emotion-capsule": "emotion:train_capsule",
    "face-finder": "face_finder:train",
}
EVALUATORS = {
    "sounds": "sounds:evaluate",
    "speech": "sounds:evaluate_speech",
    "dishes": "dishes:evaluate",
    "fire": "fire:evaluate",
    "person": "person_seen:evaluate",
    "person-sounds": "person_heard:evaluate",
    "calories": "calories:evaluate",
    "sound-encoder": "sound_encoder:evaluate",
    "rgbnet": "rgbnet:compare",
    "fusion": "fusion:evaluate",
    "policy": "policy:evaluate",
    "taste": "taste:evaluate",
    "intents": "intents:evaluate",
    "emotion": "emotion:evaluate",
    "emotion-words": "emotion_words:evaluate",
    "emotion-voice": "emotion_voice:evaluate",
    "emotion-face": "emotion_face:evaluate",
    "face-finder": "face_finder:evaluate",
}

REPORTED = ("fusion", "rgbnet", "emotion")
"""Evaluations that train what they compare, and write a report."""
EMOTION_HEADS = ("emotion-words", "emotion-voice", "emotion-face")

Data = Annotated[Path, typer.Argument(help="For most tasks, one subfolder for each class.")]
Epochs = Annotated[
    int | None,
    typer.Option(
        min=1, max=10_000, help="For rgbnet and tuned emotion encoders: passes through the data."
    ),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write into.")]
Ordinary = Annotated[
    list[Path] | None,
    typer.Option(
        exists=True,
        help="For fire and fire-words: more material with no fire. For emotion and "
        "emotion-voice: background sounds to mix under the voices.",
    ),
]
SimulateAlarms = Annotated[
    bool,
    typer.Option("--simulate-alarms", help="For sounds: add simulated smoke alarms and tones."),
]
Encoder = Annotated[
    str | None, typer.Option(metavar="NAME", help="For a head: the encoder that it reads.")
]
MoreLines = Annotated[
    list[Path] | None,
    typer.Option(
        exists=True, metavar="CSV", help="For emotion and emotion-words: more labelled lines."
    ),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="For folds and variations.")]
DataNote = Annotated[str, typer.Option(help="For the card: what the data is.")]
Licence = Annotated[str, typer.Option(help="For the card: the data's licence.")]
NonCommercial = Annotated[
    bool, typer.Option("--non-commercial", help="For the card: no commercial use is allowed.")
]
Limits = Annotated[str, typer.Option(help="For the card: where not to trust it.")]
Side = Annotated[
    int | None, typer.Option(min=64, max=320, help="For rgbnet: pictures' side, in pixels.")
]


def train(
    task: Annotated[str, typer.Argument(help=", ".join(TRAINERS))],
    data: Data,
    out: Out,
    ordinary: Ordinary = None,
    simulate_alarms: SimulateAlarms = False,
    encoder: Encoder = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For fusion: attention, concat, tensor, graph or late. For policy: ppo or joint. "
            "For rgbnet: tune, distil or published. For emotion: default or published. "
            "For emotion-face with squeezenet: plain or joined bypasses.",
        ),
    ] = None,
    epochs: Epochs = None,
    side: Side = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="PART", help="For rgbnet: dilated-stem, asymmetric or dfc."),
    ] = None,
    more_lines: MoreLines = None,
    seed: Seed = 0,
    data_note: DataNote = "",
    licence: Licence = "",
    non_commercial: NonCommercial = False,
    limits: Limits = "",
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Train a head, an encoder or a fusion, and write it with its card."""
    options = {
        "ordinary": tuple(ordinary or ()),
        "simulate_alarms": simulate_alarms,
        "encoder": encoder,
        "method": method,
        "epochs": epochs,
        "side": side,
        "without": tuple(without or ()),
        "more_lines": tuple(more_lines or ()),
    }
    about = {
        "data": data_note,
        "licence": licence,
        "non_commercial": non_commercial,
        "limits": limits,
    }
    run_training(task, data, out, seed, options, about, as_json, settings_file)


def run_training(
    task: str,
    data: Path,
    out: Path,
    seed: int,
    options: Mapping[str, Any],
    about: Mapping[str, Any],
    as_json: bool,
    settings_file: Path | None,
    tuner: "Tuner | None" = None,
) -> None:
    """`options` are fields of the job, and `about` of the card."""
    trainer = _task(TRAINERS, task)
    from mirepoix_lab.job import Training
    from mirepoix_lab.local import LocalModels

    _check_options(task, **options)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidInputError(f"cannot write into {out}: {error.strerror}") from error
    command = ["mirepoix", "tune" if tuner else "train", task, str(data), "--out", str(out)]
    command += ["--seed", str(seed), *_flags(options), *_flags(tuner.options if tuner else {})]
    given = {"command": shlex.join(command)} | {key: each for key, each in about.items() if each}
    # What is trained into a folder builds on the encoders already there.
    settings = settings_for_command(settings_file, out if any(out.glob("*.json")) else None)
    models = LocalModels(settings, inference_for(settings))
    checkpoints = out / ".checkpoints"
    job = Training(data, models, seed, checkpoints=checkpoints, out=out, **options)
    result = trainer(dataclasses.replace(job, choose=tuner.choose) if tuner else job)
    # A task of several steps yields its results, so that each is saved before the next starts.
    for trained in result if isinstance(result, list | Iterator) else [result]:
        card = trained.card.model_copy(update=given)
        dataclasses.replace(trained, card=tuner.recorded(card) if tuner else card).save(out)
        _print_scores(task, trained.card.scores, as_json)
        note(f"Wrote {trained.name} into {out}")
    shutil.rmtree(checkpoints, ignore_errors=True)


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        for each in filter(None, value if isinstance(value, tuple) else [value]):
            yield f"--{name.replace('_', '-')}" + ("" if each is True else f"={each}")


def _check_options(
    task: str,
    ordinary: object,
    simulate_alarms: object,
    encoder: object,
    more_lines: object,
    method: object = None,
    epochs: object = None,
    side: object = None,
    without: object = None,
) -> None:
    takes_ordinary = ("fire", "fire-words", "emotion", "emotion-voice")
    if (ordinary and task not in takes_ordinary) or (simulate_alarms and task != "sounds"):
        raise InvalidInputError(f"--ordinary or --simulate-alarms does not go with '{task}'")
    if more_lines and task not in ("emotion", "emotion-words"):
        raise InvalidInputError(f"--more-lines does not go with '{task}'")
    if (method and task not in ("fusion", "policy", "rgbnet", "emotion", "emotion-face")) or (
        encoder and task in ("fusion", "sensors", "policy", "rgbnet", "emotion", "emotion-capsule")
    ):
        raise InvalidInputError(f"--method or --encoder does not go with '{task}'")
    if (
        side or without or (epochs and task not in ("emotion", *EMOTION_HEADS))
    ) and task != "rgbnet":
        raise InvalidInputError(f"--epochs, --side or --without does not go with '{task}'")


def evaluate(
    task: Annotated[str, typer.Argument(help=", ".join(EVALUATORS))],
    data: Data,
    model: Model = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            help="For fusion, rgbnet and emotion: the report. By default, TASK-report.html.",
        ),
    ] = None,
    seeds: Annotated[
        int,
        typer.Option(
            min=0, max=100, help="For fusion and emotion: runs of each baseline. 0 trains none."
        ),
    ] = 5,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For one emotion head: default or published."),
    ] = None,
    epochs: Epochs = None,
    side: Side = None,
    server: Server = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Score the shipped heads or your own, through the same path as `see` and `hear`."""
    evaluator = _task(EVALUATORS, task)
    from mirepoix_lab.job import Evaluation

    if (epochs or side) and task != "rgbnet":
        raise InvalidInputError(f"--epochs or --side does not go with '{task}'")
    if preset and task not in EMOTION_HEADS:
        raise InvalidInputError(f"--preset does not go with '{task}'")
    if preset not in (None, "default", "published"):
        raise InvalidInputError(f"there is no preset '{preset}'. Choose default or published")
    if task in REPORTED:
        from mirepoix_lab.local import LocalModels

        report = out or Path(f"{task}-report.html")
        if server:
            raise InvalidInputError(f"{task} is evaluated in this process, so it takes no --server")
        if not os.access(report.parent, os.W_OK):
            raise InvalidInputError(f"cannot write into {report.parent}")
        settings = settings_for_command(settings_file, model)
        if task == "rgbnet":
            if model:
                raise InvalidInputError(
                    "this trains the networks that it compares. `evaluate dishes` scores a --model"
                )
            for fields, text in evaluator(data, inference_for(settings), report, epochs, side):
                emit(as_json, {"task": task, **fields}, text)
            return
        if task == "fusion":
            check_models(settings)
        scores = evaluator(data, LocalModels(settings, inference_for(settings)), seeds, report)
        shown = {
            name: each
            for name, each in scores.items()
            if as_json or name.startswith(("Models", "Pipelines"))
        }
        _print_scores(task, shown, as_json)
        return
    if out:
        raise InvalidInputError(f"--out does not go with '{task}'")
    overrides = {"audio.transcribe": False} if task.endswith("sounds") else {}
    with models_for(
        settings_for_command(settings_file, model, server, overrides), server
    ) as models:
        _print_scores(
            task, evaluator(Evaluation(data, models, model, preset or "default")), as_json
        )


def _task(tasks: Mapping[str, str], name: str) -> Any:
    if name not in tasks:
        raise InvalidInputError(f"there is no task '{name}'. Choose from: {', '.join(tasks)}")
    with needs_extra("lab", "training and evaluation"):
        return pkgutil.resolve_name(f"mirepoix_lab.tasks.{tasks[name]}")


def _print_scores(task: str, scores: Mapping[str, Mapping[str, float]], as_json: bool) -> None:
    for metric, score in scores.items():
        shown: dict[str, Any] = {"unit": "%", **score}
        interval = "95% interval {low:.1f} to {high:.1f}".format(**shown)
        if math.isnan(score["low"]):
            interval, shown = (
                "too few episodes for an interval",
                shown | {"low": None, "high": None},
            )
        value = f"{score['value']:.1f}{' ' * (shown['unit'] != '%')}{shown['unit']}"
        text = f"{metric}: {value} ({interval}, n = {score['n']:,})"
        emit(as_json, {"task": task, "metric": metric, **shown}, text)
