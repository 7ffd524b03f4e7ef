"""Writes a live kitchen's observations as an episode, which is readable at every moment."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.messages import seconds
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_lab.episodes.format import (
    EARLIEST_S,
    EVENTS,
    MANIFEST,
    Episode,
    Event,
    EventReading,
    Gap,
    ImpossibleReading,
    Manifest,
    Span,
)
from mirepoix_lab.media_files import is_hidden

MEDIA = "media"
PROMPT_S = 1
"""A shorter wait on the bus is not worth a field on every line."""
MAX_GAPS = 1000

# Only so that people can open the files: the services tell a format from its bytes.
_SUFFIXES = {
    rb"\xff\xd8\xff": ".jpg",
    rb"\x89PNG": ".png",
    rb"GIF8": ".gif",
    rb"RIFF....WEBP": ".webp",
    rb"RIFF....WAVE": ".wav",
    rb"RIFF....AVI": ".avi",
    rb"....ftyp(hei|mif1)": ".heic",
    rb"....ftypavi": ".avif",
    rb"....ftypM4A": ".m4a",
    rb"....ftyp": ".mp4",
    rb"\x1a\x45\xdf\xa3": ".mkv",
    rb"OggS": ".ogg",
    rb"fLaC": ".flac",
    rb"\xff[\xf1\xf9]": ".aac",
    rb"ID3|\xff[\xe2-\xfb]": ".mp3",
}


def check_vacant(folder: Path) -> None:
    with _writing(folder):
        if (folder / MANIFEST).exists():
            raise InvalidInputError(f"{folder} holds an episode already; choose a new folder")
        if folder.exists() and not all(is_hidden(each.name) for each in folder.iterdir()):
            raise InvalidInputError(f"{folder} is not empty; name a new folder, such as one in it")


class EpisodeWriter:
    """`label` holds for the whole recording. `start` is by the gateway's clock."""

    def __init__(self, folder: Path, kitchen: str, start: float, label: Span | None) -> None:
        self.folder = folder
        self.start = start
        self.counts: Counter[str] = Counter()
        self.gaps: list[Gap] = []
        self.length_s = 0.0
        self._kitchen = kitchen
        self._label = label
        self._last_s = 0.0
        check_vacant(folder)
        with _writing(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _create(folder / EVENTS, b"")
            _create(folder / MANIFEST, b"")
        self.save()

    @property
    def end_s(self) -> float:
        """A source may send a log faster than life, or have a clock that runs ahead."""
        return max(self.length_s, self._last_s)

    def add(self, observation: Observation) -> None:
        fields = self._times(observation) | {"source": observation.source}
        with _writing(self.folder):
            event = Event.model_validate(fields | self._content(observation))
            # After its file, and in one write, so that a kill leaves no half of an event.
            with (self.folder / EVENTS).open("ab") as file:
                file.write(event.line().encode())
        self.counts[event.sense] += 1
        self._last_s = max(self._last_s, event.offset_s)
        self.length_s = max(self.length_s, event.arrival_s)

    def miss(self, start_s: float, end_s: float, missed: int) -> None:
        if self.gaps and (start_s <= self.gaps[-1].end_s or len(self.gaps) == MAX_GAPS):
            last = self.gaps.pop()
            start_s, end_s, missed = last.start_s, max(end_s, last.end_s), last.missed + missed
        self.gaps.append(Gap(start_s=round(start_s, 3), end_s=round(end_s, 3), missed=missed))
        self.save()

    def save(self) -> Episode:
        label = self._label and self._label.model_copy(update={"end_s": round(self.end_s, 3)})
        manifest = Manifest(
            kitchen=self._kitchen,
            start_time=datetime.fromtimestamp(self.start, UTC),
            length_s=round(self.length_s, 3),
            labels=(label,) if label else (),
            gaps=tuple(self.gaps),
        )
        episode = Episode(self.folder, manifest)
        with _writing(self.folder):
            episode.save()
        return episode

    def _times(self, observation: Observation) -> dict[str, Any]:
        arrival_s = max(0, round(seconds(observation.receive_time) - self.start, 6))
        offset_s = max(EARLIEST_S, round(seconds(observation.event_time) - self.start, 6))
        if not observation.HasField("source_time") and arrival_s - offset_s < PROMPT_S:
            return {"offset_s": max(0, offset_s)}
        return {"offset_s": offset_s, "delay_s": round(arrival_s - offset_s, 6)}

    def _content(self, observation: Observation) -> dict[str, Any]:
        content = observation.WhichOneof("content") or "text"
        if content == "text":
            return {"text": observation.text}
        if content == "readings":
            return {
                "readings": list(map(EventReading.of, observation.readings.readings)),
                "impossible": list(map(ImpossibleReading.of, observation.readings.impossible)),
            }
        data = getattr(observation, content).data
        known = (suffix for sign, suffix in _SUFFIXES.items() if re.match(sign, data, re.DOTALL))
        name = f"{MEDIA}/{self.counts.total() + 1:07}{next(known, '.bin')}"
        (self.folder / MEDIA).mkdir(mode=0o700, exist_ok=True)
        _create(self.folder / name, data)
        return {content: name}


def _create(file: Path, data: bytes) -> None:
    """For this user alone, and never in place of another file."""
    with open(file, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
        stream.write(data)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PreconditionError(f"cannot write to {folder}: {error.strerror}") from error
