"""A whole replay: a recording, the services that it needs, and what they made of it."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from mirepoix.client import Client
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.inference import Inference
from mirepoix.kitchens.settings import kitchens_in
from mirepoix.settings import Settings
from mirepoix_lab.media_files import read
from mirepoix_lab.progress import note
from mirepoix_lab.replay.folder import Recording
from mirepoix_lab.replay.player import Cue, Outcome, Player, is_about_silence
from mirepoix_lab.replay.sensor_log import SensorLog, chosen_kitchen
from mirepoix_lab.replay.times import DateOrder


class Replay:
    """Reads the recording, and says how. Call `add_models` if `uses_models`, and then `play`."""

    def __init__(
        self,
        path: Path,
        settings: Settings,
        inference: Inference,
        *,
        kitchen: str | None = None,
        always_models: bool = False,
        renames: Mapping[str, str] = {},
        header: Sequence[str] = (),
        dates: DateOrder | None = None,
    ) -> None:
        with _about(path):
            self.recording = recording = Recording.at(path)
        self.uses_models = always_models or bool(recording.media)
        kitchens = kitchens_in(settings.kitchens, settings.mappings)
        self.log = None
        if recording.log:
            with _about(recording.log):
                self.log = SensorLog(
                    read(recording.log),
                    renames,
                    dates,
                    header=header,
                    kitchens=kitchens,
                    kitchen=kitchen,
                    ambient=self.uses_models,
                )
            note(self.log.summary())
            chosen = self.log.kitchen
        else:
            names = [each.name for each in kitchens]
            own = recording.episode.manifest.kitchen if recording.episode else None
            chosen = chosen_kitchen(own if kitchen is None and own in names else kitchen, names)
        if chosen:
            note(f"Using the mappings and limits of the kitchen '{chosen}'.")
        elif kitchens:
            note(
                "No kitchen's mappings or limits apply. --kitchen chooses among the settings' own."
            )
        self.length_s = max(recording.length_s, self.log.length_s if self.log else 0)
        self.player = Player(settings, inference, chosen)

    @property
    def faults(self) -> list[str]:
        """Those met in reading so far. The services' own come as outcomes."""
        return [*(self.log.faults if self.log else ()), *self.recording.faults]

    def add_models(self, client: Client | None = None) -> None:
        """Those of this process, or of the client's server."""
        player, has_readings = self.player, self.recording.has_readings
        if client:
            from mirepoix_lab.replay.remote import remote_services

            player.add(remote_services(client, player, has_readings))
            return
        player.add(map(player.load, self.recording.services()))
        if has_readings:
            try:
                player.add([player.load("sensor")])
            except PreconditionError as error:
                note(f"Only the guard's limits see the readings, as {error}.")
        player.add(map(player.load, ["fusion", "classification"]))

    def cues(self) -> Iterator[Cue]:
        logged = self.log.cues(not self.recording.media) if self.log else ()
        return heapq.merge(logged, self.recording.cues(), key=lambda cue: cue.offset_s)

    def play(self, cues: Iterator[Cue] | None = None) -> Iterator[Outcome]:
        """To look at each cue as it passes, give `cues` that wrap this replay's own."""
        log, player = self.log, self.player
        for cue in cues or self.cues():
            log_ended = log is not None and cue.offset_s > log.length_s
            for outcome in player.play(cue):
                if not (log_ended and is_about_silence(outcome)):
                    yield outcome
        # A log's rows, or a recorder, may go on after a guarded sensor has stopped.
        if log or self.recording.episode:
            yield from player.wait(log.length_s if log else self.length_s)
        yield from player.finish()


@contextmanager
def _about(path: Path) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        named = str(error).startswith(str(path))
        raise InvalidInputError(str(error) if named else f"{path}: {error}") from error
