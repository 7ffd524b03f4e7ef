"""`mirepoix tune`"""

from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix.errors import InvalidInputError, needs_extra
from mirepoix_cli import lab
from mirepoix_cli.common import Json, SettingsFile, emit

if TYPE_CHECKING:
    from mirepoix_lab.tuning.search import Trial

TUNABLE = (
    "dishes",
    "sounds",
    "speech",
    "fire",
    "fire-words",
    "person",
    "person-sounds",
    "calories",
    *lab.EMOTION_HEADS,
    "emotion-capsule",
)


class Method(StrEnum):
    SCSO = "scso"
    RANDOM = "random"


def tune(
    task: Annotated[str, typer.Argument(help=", ".join(TUNABLE))],
    data: lab.Data,
    out: lab.Out,
    method: Annotated[
        Method, typer.Option(help="Sand cat swarm optimisation, or random search.")
    ] = Method.SCSO,
    trials: Annotated[
        int, typer.Option(min=1, max=1000, help="How many different settings to try.")
    ] = 30,
    seed: lab.Seed = 0,
    encoder: lab.Encoder = None,
    ordinary: lab.Ordinary = None,
    simulate_alarms: lab.SimulateAlarms = False,
    more_lines: lab.MoreLines = None,
    data_note: lab.DataNote = "",
    licence: lab.Licence = "",
    non_commercial: lab.NonCommercial = False,
    limits: lab.Limits = "",
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Search for a head's best settings, and write it as `train` would."""
    if task not in TUNABLE:
        raise InvalidInputError(f"'{task}' cannot be tuned. Choose from: {', '.join(TUNABLE)}")
    if (task, encoder) == ("emotion-face", "squeezenet"):
        raise InvalidInputError(
            "squeezenet's head is part of its network, so it cannot be tuned. Leave out --encoder, "
            "or tune emotion-capsule over it"
        )
    with needs_extra("lab", "tuning"):
        from mirepoix_lab.tuning.tuner import Tuner

    tuner = Tuner(method.value, trials, seed, partial(_show, task, as_json))
    options = {
        "ordinary": tuple(ordinary or ()),
        "simulate_alarms": simulate_alarms,
        "encoder": encoder,
        "more_lines": tuple(more_lines or ()),
    }
    about = {
        "data": data_note,
        "licence": licence,
        "non_commercial": non_commercial,
        "limits": limits,
    }
    lab.run_training(task, data, out, seed, options, about, as_json, settings_file, tuner)


def _show(task: str, as_json: bool, number: int, trial: "Trial", metric: str, best: bool) -> None:
    settings = ", ".join(f"{name} {value}" for name, value in trial.settings.items())
    fields = {"task": task, "trial": number, "best": best, "fitness_metric": metric, **vars(trial)}
    title = "Best, trial" if best else "Trial"
    text = (
        f"{title} {number}: {metric} {trial.fitness:.1f}, with {settings or 'the usual settings'}"
    )
    emit(as_json, fields, text)
