"""An episode on disk: a folder with `episode.yaml`, `events.jsonl` and media files."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, Self

import yaml
from pydantic import Field, ValidationError, model_validator

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.fused import Sense
from mirepoix.options import Name, Options
from mirepoix.readings.quantities import QUANTITIES, name_of
from mirepoix.v1.observation_pb2 import Media, Observation, Reading
from mirepoix.yaml_files import parse_yaml
from mirepoix_lab.media_files import is_hidden, read

MANIFEST, EVENTS = "episode.yaml", "events.jsonl"

Hazard = Literal["none", "controlled-flame", "overheating", "smoke", "fire"]
DANGERS = ("overheating", "smoke", "fire")


class Span(Options):
    """What was true from `start_s` to `end_s`. What is left out is unknown, and teaches nothing."""

    start_s: float = Field(ge=0)
    end_s: float = Field(ge=0)
    hazard: Hazard | None = None
    activity: Name | None = None
    dish: Name | None = None
    ingredients: tuple[Name, ...] | None = None
    kcal: float | None = Field(None, ge=0, le=100_000)
    shown_by: tuple[Sense, ...] | None = None
    """The senses in which the hazard shows. Left out, all of them."""

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.end_s < self.start_s:
            raise ValueError("end_s is before start_s")
        return self


class FalseAlarm(Options):
    """An alert that someone called false."""

    offset_s: float = Field(ge=0)
    kind: Name
    actor: str = ""


class Manifest(Options):
    format: Literal[1] = 1
    kitchen: str = ""
    start_time: datetime | None = None
    composed: bool = False
    """Put together from separate recordings or a simulator, and not recorded as one."""
    origins: dict[str, str] = Field(default_factory=dict)
    """What it shares with other episodes, by role, such as `vision: fire/17`."""
    tags: tuple[Name, ...] = ()
    labels: tuple[Span, ...] = ()
    false_alarms: tuple[FalseAlarm, ...] = ()


class EventReading(Options):
    sensor: str
    value: float
    unit: str = ""
    quantity: str = ""
    place: str = ""

    @classmethod
    def of(cls, reading: Reading) -> Self:
        return cls(
            sensor=reading.sensor,
            value=reading.value,
            unit=reading.unit,
            quantity=name_of(reading.quantity) if reading.quantity else "",
            place=reading.place,
        )

    def reading(self) -> Reading:
        if self.quantity and self.quantity not in QUANTITIES:
            raise InvalidInputError(f"there is no quantity '{self.quantity}'")
        return Reading(
            sensor=self.sensor,
            value=self.value,
            unit=self.unit,
            quantity=QUANTITIES.get(self.quantity),
            place=self.place,
        )


class Event(Options):
    """A line of `events.jsonl`. A picture or a sound is a path from the episode's folder."""

    offset_s: float = Field(ge=0, le=1e9)
    source: str = ""
    readings: tuple[EventReading, ...] | None = None
    picture: str | None = None
    sound: str | None = None
    text: str | None = None

    @model_validator(mode="after")
    def _holds_one_thing(self) -> Self:
        if [self.readings, self.picture, self.sound, self.text].count(None) != 3:
            raise ValueError("it needs exactly one of readings, picture, sound and text")
        return self

    @property
    def sense(self) -> Sense:
        if self.readings is not None:
            return "sensor"
        return "text" if self.text is not None else "vision" if self.sound is None else "audio"

    def line(self) -> str:
        return self.model_dump_json(exclude_defaults=True) + "\n"


@dataclass(frozen=True)
class Episode:
    folder: Path
    manifest: Manifest

    @classmethod
    def at(cls, folder: Path) -> Self:
        file = folder / MANIFEST
        try:
            return cls(folder, Manifest.model_validate(parse_yaml(read(file), MANIFEST)))
        except ValidationError as error:
            raise InvalidInputError(f"{file}: {_cause(error)}") from error
        except (InvalidInputError, PreconditionError) as error:
            raise InvalidInputError(f"{file}: {error}") from error

    def save(self) -> None:
        fields = {"format": 1} | self.manifest.model_dump(mode="json", exclude_defaults=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        text = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, default_flow_style=None)
        (self.folder / MANIFEST).write_text(text, encoding="utf-8")

    def events(self, faults: list[str]) -> list[Event]:
        """In time order. A bad line is named in `faults`."""
        events = []
        for number, line in enumerate(read(self.folder / EVENTS).splitlines(), 1):
            try:
                if line.strip():
                    events.append(Event.model_validate_json(line))
            except ValidationError as error:
                faults.append(f"{EVENTS}, line {number}: {_cause(error)}")
        return sorted(events, key=lambda event: event.offset_s)

    def observation(self, event: Event) -> Observation:
        observation = Observation(source=event.source, text=event.text)
        if event.readings is not None:
            observation.readings.SetInParent()
            observation.readings.readings.extend(each.reading() for each in event.readings)
        elif event.picture is not None:
            observation.picture.CopyFrom(Media(data=read(self.folder / event.picture)))
        elif event.sound is not None:
            observation.sound.CopyFrom(Media(data=read(self.folder / event.sound)))
        return observation


def episode_folders(folder: Path) -> Iterator[Path]:
    """It, or those under it, in name order."""
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [] if MANIFEST in names else sorted(filter(_is_shown, folders))
        if MANIFEST in names:
            yield Path(parent)


def _is_shown(name: str) -> bool:
    return not is_hidden(name)


def _cause(error: ValidationError) -> str:
    fault = error.errors()[0]
    cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
    return ": ".join(filter(None, [".".join(map(str, fault["loc"])), cause]))
