"""`mirepoix demo`"""

import signal
import sys
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix.errors import needs_extra
from mirepoix.runner import LOADER_THREAD
from mirepoix_cli.browser import show_page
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
    from mirepoix_lab.simulation.showing import Showing

_WITH_MODELS = ("vision", "audio", "text", "fusion", "classification")
_SPEED, _WATCHED_SPEED = 150, 30
_FIRE_SLOWER = 20
"""For someone who watches, as the fire's 20 s would otherwise be over in a blink."""
_LOOK_S = 0.25


def demo(
    speed: Annotated[
        float | None,
        typer.Option(min=1, help=f"Times faster than life: {_SPEED}, or {_WATCHED_SPEED} to stay."),
    ] = None,
    stay: Annotated[
        bool | None,
        typer.Option(help="Keep the page up until interrupted. By default, only on a terminal."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, if it stays.")] = True,
    http_port: Annotated[
        int, typer.Option(min=0, max=65535, help="For the page. 0 picks one.")
    ] = 0,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Play a simulated dinner that turns into an unattended pan, and show it on the page."""
    from mirepoix_lab.replay.player import Player
    from mirepoix_lab.simulation.showing import KITCHEN, showing

    with needs_extra("models", "the demo"):
        from mirepoix_lab.simulation import dinner

    settings = settings_for_command(settings_file, overrides={"audio.transcribe": False})
    check_models(settings)
    if stay is None:
        stay = sys.stdout.isatty() and sys.stderr.isatty() and not as_json
    speed = speed or (_WATCHED_SPEED if stay else _SPEED)
    # So that the page's throw-away folder is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    player = Player(settings, inference_for(settings), played_as=KITCHEN)
    cooking = list(dinner.cooking())
    with showing(player, settings, cooking[-1].offset_s, port=http_port, interactive=stay) as page:
        stage = _Stage(player, page, as_json)
        stage.say("A SIMULATED dinner: every reading, picture and sound is made up.")
        stage.say("The services, models and alerts are real. The guard starts while models load.")
        if sys.stderr.isatty():
            show_page(page.url, launch=stay and browser)
        else:
            note(f"The page is at {page.url}")
        stage.say("")
        loading = _load_in_background(player)
        stage.play(cooking, speed)
        if not loading.done():
            stage.say("\nThe guard did all that with no model. The story waits for the models.")
        while not loading.done():
            page.exchange(_LOOK_S)
        player.add(loading.result())
        stage.play(dinner.fire(stage.offset_s), max(1, speed / _FIRE_SLOWER) if stay else speed)
        if not stay:  # Or the page would end on sensors that fall silent as the story stops.
            stage.show(player.finish())
        stage.say("\nThat was simulated. Next: `mirepoix see PHOTO`, `replay LOG.csv`, or `serve`.")
        if stay:
            stage.say("The page stays up for you to try. Ctrl+C ends it, and nothing is kept.")
            with suppress(KeyboardInterrupt):
                while True:
                    page.exchange(_LOOK_S)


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
    def __init__(self, player: "Player", page: "Showing", as_json: bool) -> None:
        self.offset_s = 0.0
        self._player = player
        self._page = page
        self._as_json = as_json

    def say(self, text: str) -> None:
        (note if self._as_json else RESULTS.print)(text)

    def play(self, script: Iterable["Story | Cue"], speed: float) -> None:
        from mirepoix_cli.alerts import clock
        from mirepoix_lab.replay.player import Cue

        for item in script:
            self._page.exchange((item.offset_s - self.offset_s) / speed)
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
            self.show(self._player.play(item))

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
