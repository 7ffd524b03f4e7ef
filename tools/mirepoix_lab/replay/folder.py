"""A recording in a folder: an episode, or at most one sensor log with media and text.

A file's name starts with its time in seconds: `95.jpg`, `95s-hob.jpg`. If no name does, the files
play in name order, a second apart.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from mirepoix.errors import InvalidInputError
from mirepoix.v1.observation_pb2 import Media, Observation
from mirepoix_lab.episodes.format import EVENTS, MANIFEST, Episode, Event, episode_folders
from mirepoix_lab.media_files import PICTURES, SOUNDS, files_under, read
from mirepoix_lab.progress import note
from mirepoix_lab.replay.episode import episode_cues
from mirepoix_lab.replay.log_files import read_sheet
from mirepoix_lab.replay.player import Cue
from mirepoix_lab.replay.renames import Renames

_LOGS = {".csv", ".tsv"}
_MAYBE_LOGS = {".txt", ".json", ".jsonl", ".ndjson", ".gz"}
_SERVICES = {".txt": "text"} | dict.fromkeys(PICTURES, "vision") | dict.fromkeys(SOUNDS, "audio")
_TIMED = re.compile(r"(\d{1,7}(?:\.\d+)?)s?(?:[-_ ].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Recording:
    log: Path | None
    media: list[tuple[float, Path]]
    faults: list[str] = field(default_factory=list)
    episode: Episode | None = None
    events: list[Event] = field(default_factory=list)

    @classmethod
    def at(cls, path: Path) -> "Recording":
        """`path` may also be a sensor log or a media file by itself."""
        if folder := _episode_at(path):
            return cls._of(Episode.at(folder))
        if not path.is_dir():
            is_media = path.suffix.lower() in PICTURES | SOUNDS
            return cls(None, [(0, path)]) if is_media else cls(path, [])
        found = [
            file
            for file in files_under(path, _LOGS | _MAYBE_LOGS | _SERVICES.keys())
            if file.stem.lower() not in ("readme", "license", "licence")
        ]
        logs = [file for file in found if _is_log(file)]
        others = [file for file in found if file not in logs]
        files = sorted(
            (file for file in others if file.suffix.lower() in _SERVICES), key=_natural_order
        )
        if unread := [file.name for file in others if file.suffix.lower() not in _SERVICES]:
            note(f"Skipped, as no sensor log could be read from it: {unread[0]!r}.")
        if len(logs) > 1:
            raise InvalidInputError(f"it holds {len(logs)} sensor logs; replay one at a time")
        if not logs and (path / EVENTS) in others:
            raise InvalidInputError(f"its {EVENTS} is no sensor log; an episode needs {MANIFEST}")
        if not logs and not files:
            raise InvalidInputError("it holds no sensor log, photo, video, sound or text")
        timed = {file: float(named[1]) for file in files if (named := _TIMED.fullmatch(file.stem))}
        if untimed := timed and [file.name for file in files if file not in timed]:
            raise InvalidInputError(
                f"some of its files are named by their time, but not '{untimed[0]}'; "
                f"rename it like '95s-{untimed[0]}'"
            )
        media = [(timed.get(file, float(index)), file) for index, file in enumerate(files)]
        if len(files) > 1 and not timed:
            note("No file's name starts with its time, so they play in name order, a second apart.")
        return cls(logs[0] if logs else None, sorted(media))

    @classmethod
    def _of(cls, episode: Episode) -> "Recording":
        faults: list[str] = []
        events = episode.events(faults)
        media = [
            (each.offset_s, episode.file(each.picture or each.sound or EVENTS))
            for each in events
            if each.sense != "sensor"
        ]
        if missed := sum(each.missed for each in episode.manifest.gaps):
            note(f"Its recorder missed up to {missed:,} observations; see `gaps` in {MANIFEST}.")
        return cls(None, media, faults, episode, events)

    @property
    def length_s(self) -> float:
        """Without its log."""
        if self.episode:
            return max([self.episode.manifest.length_s, *(each.arrival_s for each in self.events)])
        return self.media[-1][0] if self.media else 0

    @property
    def has_readings(self) -> bool:
        return bool(self.log) or any(each.sense == "sensor" for each in self.events)

    def services(self) -> list[str]:
        """The encoder services that its media need, in the order in which messages pass them."""
        needed: set[str] = {each.sense for each in self.events}
        if not self.episode:
            needed = {_SERVICES[file.suffix.lower()] for _, file in self.media}
        if "audio" in needed:
            needed.add("text")  # For transcripts.
        return [name for name in ("vision", "audio", "text") if name in needed]

    def cues(self) -> Iterator[Cue]:
        if self.episode:
            yield from episode_cues(self.episode, self.events, self.faults)
            return
        for offset_s, file in self.media:
            try:
                yield Cue(offset_s, _observation(file), file.name)
            except InvalidInputError as error:
                self.faults.append(f"{file.name}: {error}")


def _episode_at(path: Path) -> Path | None:
    """The one that it is, is a part of, or holds."""
    if path.name in (MANIFEST, EVENTS) and path.with_name(MANIFEST).is_file():
        return path.parent
    found = list(episode_folders(path))
    if len(found) > 1:
        raise InvalidInputError(
            f"it holds {len(found):,} episodes; replay one at a time, such as {found[0]}"
        )
    if found and found != [path]:
        note(f"Playing only the episode {str(found[0])!r}.")
    return found[0] if found else None


def _is_log(file: Path) -> bool:
    if file.suffix.lower() not in _MAYBE_LOGS:
        return file.suffix.lower() in _LOGS
    if Path(file.stem).suffix.lower() in _LOGS and file.suffix.lower() == ".gz":
        return True
    try:
        return bool(read_sheet(read(file), Renames({})).series)
    except InvalidInputError:
        return False


def _natural_order(file: Path) -> str:
    """`frame2` before `frame10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file))


def _observation(file: Path) -> Observation:
    service, data = _SERVICES[file.suffix.lower()], read(file)
    if service == "vision":
        return Observation(source="camera", picture=Media(data=data))
    if service == "audio":
        return Observation(source="microphone", sound=Media(data=data))
    try:
        return Observation(source="keyboard", text=data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InvalidInputError("it is not UTF-8 text") from error
