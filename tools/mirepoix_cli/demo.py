"""`mirepoix demo`"""

import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix.errors import needs_extra
from mirepoix.runner import LOADER_THREAD
from mirepoix_cli.common import (
    RESULTS,
    Json,
    SettingsFile,
    check_models,
    inference_for,
    settings_for_command,
)
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from mirepoix.runner.service import Service
    from mirepoix.v1.detection_pb2 import Detection
    from mirepoix_lab.replay.player import Cue, Outcome, Player
    from mirepoix_lab.simulation.dinner import Story

_WITH_MODELS = ("vision", "audio", "text", "fusion", "classification")


def demo(
    speed: Annotated[float, typer.Option(min=1, help="Times faster than life.")] = 150,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Play a simulated dinner that turns into an unattended pan."""
    from mirepoix_lab.replay.player import Player

    with needs_extra("models", "the demo"):
        from mirepoix_lab.simulation import dinner

    settings = settings_for_command(settings_file, overrides={"audio.transcribe": False})
    check_models(settings)
    stage = _Stage(Player(settings, inference_for(settings)), speed, as_json)
    stage.say("A SIMULATED dinner: every reading, picture and sound is made up.")
    stage.say("The services, models and alerts are real. The guard starts while the models load.\n")
    loading = _load_in_background(stage.player)
    stage.play(dinner.cooking())
    if not loading.done():
        stage.say("\nThe guard did all that with no model. The story waits here for the models.")
    stage.player.add(loading.result())
    stage.play(dinner.fire(stage.offset_s))
    stage.show(stage.player.finish())
    stage.say("\nThat was simulated. Next: `mirepoix see PHOTO`, `replay LOG.csv`, or `serve`.")


def _load_in_background(player: "Player") -> "Future[list[Service]]":
    loading: Future[list[Service]] = Future()

    def load() -> None:
        try:
            loading.set_result([player.load(name) for name in _WITH_MODELS])
        except Exception as error:
            loading.set_exception(error)

    # Not an executor, whose thread would hold Ctrl+C until the download ends.
    threading.Thread(target=load, name=LOADER_THREAD, daemon=True).start()
    return loading


class _Stage:
    def __init__(self, player: "Player", speed: float, as_json: bool) -> None:
        self.player = player
        self.offset_s = 0.0
        self._speed = speed
        self._as_json = as_json

    def say(self, text: str) -> None:
        (note if self._as_json else RESULTS.print)(text)

    def play(self, script: Iterable["Story | Cue"]) -> None:
        from mirepoix_cli.alerts import clock
        from mirepoix_lab.replay.player import Cue

        for item in script:
            time.sleep((item.offset_s - self.offset_s) / self._speed)
            self.offset_s = item.offset_s
            if not isinstance(item, Cue):
                self.say(f"{clock(item.offset_s)}  {item.text}")
                continue
            if item.observation.HasField("readings") and item.offset_s % 180 == 120:
                readings = item.observation.readings.readings
                values = ", ".join(
                    f"{each.sensor} {round(each.value, 2):.3g} {each.unit}" for each in readings
                )
                self.say(f"{clock(item.offset_s)}      {values}")
            self.show(self.player.play(item))

    def show(self, outcomes: Iterable["Outcome"]) -> None:
        from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert
        from mirepoix_cli.alerts import clock, print_alert
        from mirepoix_lab.replay.player import Fault

        for outcome in outcomes:
            if isinstance(outcome, Fault):
                note(outcome.text)
            elif not isinstance(outcome, Alert):
                self.say(f"{clock(self.offset_s)}      {_described(outcome)}")
            elif outcome.transition != TRANSITION_CLEARED:
                print_alert(outcome, self._as_json, simulated=True)


def _described(detection: "Detection") -> str:
    names = ", ".join(each.labels[0].name for each in detection.findings if each.labels)
    fire = f"belief in a fire {detection.hazard.fire_belief:.2f}"
    if not detection.HasField("hazard"):
        fire = "no head looked for a fire"
    return f"recognised: {names or 'nothing'}; {fire}"
