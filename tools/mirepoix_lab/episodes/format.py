"""An episode on disk: a folder with `episode.yaml`, `events.jsonl` and media files."""

import codecs
import math
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator
from pydantic_core import from_json

from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.fused import NO_DISH, OTHER_DISH, Sense
from mirepoix.options import AS_WRITTEN, Name, Options, suggestion
from mirepoix.readings.quantities import QUANTITIES, name_of
from mirepoix.readings.units import ON_OFF
from mirepoix.v1.observation_pb2 import QUANTITY_UNSPECIFIED, Media, Observation, Reading
from mirepoix.yaml_files import parse_yaml
from mirepoix_lab.media_files import is_hidden, read

MANIFEST, EVENTS = "episode.yaml", "events.jsonl"
FORMAT = 1
EARLIEST_S = -86_400
"""An event that arrived during an episode may have happened before it."""
_PLACE = re.compile(r" at line \d+ column \d+$")

Hazard = Literal["none", "controlled-flame", "overheating", "smoke", "fire"]
DANGERS = ("overheating", "smoke", "fire")


def _hyphenated(given: object) -> object:
    return re.sub(r"[\s_]+", "-", given.strip().lower()) if isinstance(given, str) else given


def _listed(given: object) -> object:
    if isinstance(given, str) and "," in given:
        raise ValueError("write a list in brackets, such as [a, b]")
    return [given] if isinstance(given, str | int | float) else given


ItemT = TypeVar("ItemT")

_Text = Annotated[str, AS_WRITTEN]
_Keyword = Annotated[ItemT, BeforeValidator(_hyphenated)]
_OneOrMore = Annotated[tuple[ItemT, ...], BeforeValidator(_listed)]


class _Entry(Options):
    @model_validator(mode="before")
    @classmethod
    def _an_empty_key_is_left_out(cls, given: Any) -> Any:
        if isinstance(given, dict) and None in given.values():
            return {key: value for key, value in given.items() if value is not None}
        return given


class Span(_Entry):
    """What was true from `start_s` to `end_s`. What is left out is unknown, and teaches nothing."""

    start_s: float = Field(ge=0, le=1e9)
    end_s: float = Field(ge=0, le=1e9)
    hazard: _Keyword[Hazard] | None = None
    activity: Name | None = None
    dish: Name | None = None
    ingredients: _OneOrMore[Name] | None = None
    kcal: float | None = Field(None, ge=0, le=100_000)
    shown_by: _OneOrMore[_Keyword[Sense]] | None = None
    """The senses in which the hazard shows. Left out, all of them."""

    @field_validator("dish")
    @classmethod
    def _reserved_in_any_case(cls, dish: str | None) -> str | None:
        return dish.lower() if dish and dish.lower() in (NO_DISH, OTHER_DISH) else dish

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.end_s < self.start_s:
            raise ValueError("end_s is before start_s")
        return self


class FalseAlarm(_Entry):
    """An alert that someone called false."""

    offset_s: float = Field(ge=0)
    kind: _Keyword[Name]
    actor: _Text = ""
    place: _Text | None = None
    severity: _Keyword[Literal["notice", "warning", "critical"]] | None = None
    open_s: float | None = Field(None, ge=0)
    """When its incident opened, if that was before `offset_s`."""


class Gap(_Entry):
    """Up to `missed` observations of this stretch did not reach the recorder."""

    start_s: float
    end_s: float
    missed: int = Field(ge=0)


class Manifest(_Entry):
    format: Literal[1] = 1
    kitchen: _Text = ""
    start_time: datetime | None = None
    length_s: float = Field(0, ge=0, le=1e9)
    """How long the recorder listened. Left out, until the last event."""
    composed: bool = False
    """Put together from separate recordings or a simulator, and not recorded as one."""
    origins: dict[str, _Text] = Field(default_factory=dict)
    """What it shares with other episodes, by role, such as `vision: fire/17`."""
    tags: _OneOrMore[Name] = ()
    labels: tuple[Span, ...] = ()
    false_alarms: tuple[FalseAlarm, ...] = ()
    gaps: tuple[Gap, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _is_of_a_known_format(cls, given: Any) -> Any:
        if isinstance(given, dict) and (found := str(given.get("format", ""))).isdecimal():
            if int(found) > FORMAT:
                raise ValueError(
                    f"it is in format {found}, and this release reads only format {FORMAT}; "
                    "upgrade Mirepoix"
                )
            return given | {"format": int(found)}
        return given


class _Sensor(_Entry):
    sensor: _Text
    unit: str = ""
    quantity: _Keyword[str] = ""
    place: _Text = ""

    @field_validator("quantity")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name and name not in QUANTITIES:
            raise ValueError(f"there is no quantity {name[:40]!r}. {suggestion(name, QUANTITIES)}")
        return name

    @classmethod
    def of(cls, reading: Reading) -> Self:
        return cls.model_validate(
            {
                "sensor": reading.sensor,
                "value": reading.value if math.isfinite(reading.value) else None,
                "unit": reading.unit,
                "quantity": name_of(reading.quantity) if reading.quantity else "",
                "place": reading.place,
            }
        )

    def _reading(self, value: float) -> Reading:
        return Reading(
            sensor=self.sensor,
            value=value,
            unit=self.unit,
            quantity=QUANTITIES.get(self.quantity, QUANTITY_UNSPECIFIED),
            place=self.place,
        )


class EventReading(_Sensor):
    value: float

    @model_validator(mode="before")
    @classmethod
    def _true_is_on(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("value"), bool):
            return given | {"unit": ON_OFF}
        return given

    def reading(self) -> Reading:
        return self._reading(self.value)


class ImpossibleReading(_Sensor):
    """What no working sensor could read. With no value, it was not a finite number."""

    value: float | None = None

    def reading(self) -> Reading:
        return self._reading(math.nan if self.value is None else self.value)


class Event(Options):
    """A line of `events.jsonl`. A picture or a sound is a path from the episode's folder."""

    offset_s: float = Field(ge=EARLIEST_S, le=1e9)
    """When it happened."""
    delay_s: float = Field(0, ge=-1e9, le=1e9)
    """How much later it arrived."""
    source: _Text = ""
    readings: tuple[EventReading, ...] | None = None
    impossible: tuple[ImpossibleReading, ...] = ()
    picture: str | None = None
    sound: str | None = None
    text: _Text | None = None

    @model_validator(mode="after")
    def _holds_one_thing(self) -> Self:
        if [self.readings, self.picture, self.sound, self.text].count(None) != 3:
            raise ValueError("it needs exactly one of readings, picture, sound and text")
        if self.arrival_s < 0:
            raise ValueError("offset_s is before the start")
        return self

    @property
    def arrival_s(self) -> float:
        return round(self.offset_s + self.delay_s, 6)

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
            return cls(folder, Manifest.model_validate(parse_yaml(_read(file), MANIFEST)))
        except ValidationError as error:
            raise InvalidInputError(f"{file}: {cause_of(error)}") from error
        except (InvalidInputError, PreconditionError) as error:
            raise InvalidInputError(f"{file}: {error}") from error

    def save(self) -> None:
        fields = {"format": FORMAT} | self.manifest.model_dump(mode="json", exclude_defaults=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        replace_text(self.folder / MANIFEST, "".join(map(as_yaml, fields, fields.values())))

    def events(self, faults: list[str]) -> list[Event]:
        """In time order. A bad line, or a bad reading of a line, is named in `faults`."""
        file = self.folder / EVENTS
        try:
            lines = _read(file).removeprefix(codecs.BOM_UTF8).splitlines()
        except InvalidInputError as error:
            raise InvalidInputError(f"{file}: {error}") from error
        if lines and lines[0].lstrip().startswith(b"["):
            raise InvalidInputError(f"{file}: it holds a list; write one JSON object a line")
        events = []
        for number, line in enumerate(lines, 1):
            causes: list[str] = []
            if line.strip() and (event := _event_in(line, causes)):
                events.append(event)
            faults += (f"{EVENTS}, line {number}: {cause}" for cause in causes)
        return sorted(events, key=lambda event: event.offset_s)

    def file(self, name: str) -> Path:
        """A picture's or a sound's. A script on Windows writes backslashes."""
        return self.folder / name.replace("\\", "/")

    def observation(self, event: Event) -> Observation:
        """As the gateway passes it on, apart from its kitchen and times."""
        observation = Observation(source=event.source)
        if event.text is not None:
            observation.text = event.text
        elif event.readings is not None:
            observation.readings.SetInParent()
            observation.readings.readings.extend(each.reading() for each in event.readings)
            observation.readings.impossible.extend(each.reading() for each in event.impossible)
        elif event.picture is not None:
            observation.picture.CopyFrom(Media(data=_read(self.file(event.picture))))
        elif event.sound is not None:
            observation.sound.CopyFrom(Media(data=_read(self.file(event.sound))))
        return observation


def episode_folders(folder: Path) -> Iterator[Path]:
    """It, or those under it, in name order. Each comes once, however many links lead to it."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real not in seen and MANIFEST in names:
            yield Path(parent)
        ends = real in seen or MANIFEST in names
        folders[:] = [] if ends else sorted(filter(_is_shown, folders))
        seen.add(real)


def as_yaml(key: str, value: object) -> str:
    """One key of the manifest, laid out for people to edit."""
    style = None if isinstance(value, list | dict) else False
    return yaml.safe_dump(
        {key: value}, sort_keys=False, allow_unicode=True, default_flow_style=style
    )


def replace_text(file: Path, text: str) -> None:
    """Whole or not at all, and for no more readers than before."""
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        partial.touch()
        if file.exists():
            shutil.copymode(file, partial)
        partial.write_bytes(text.encode())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def cause_of(error: ValidationError) -> str:
    fault = error.errors()[0]
    cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"]
    if fault["type"] in ("tuple_type", "model_type"):
        cause = "it must be a list" if fault["type"] == "tuple_type" else "it must have keys"
    where = ".".join(map(str, fault["loc"]))
    return ": ".join(filter(None, [where, cause.removeprefix("Value error, ")]))


def _event_in(line: bytes, causes: list[str]) -> Event | None:
    try:
        fields = from_json(line)
        if isinstance(fields, dict) and (given := fields.get("readings")) and type(given) is list:
            fields["readings"] = list(_sound_readings(given, causes))
            if not fields["readings"] and not fields.get("impossible"):
                return None
        return Event.model_validate(fields)
    except ValidationError as error:
        causes.append(cause_of(error))
    except ValueError as error:
        cut = str(error).startswith("EOF")
        causes.append("it is cut off" if cut else f"it is not JSON: {_PLACE.sub('', str(error))}")
    return None


def _sound_readings(given: list[Any], causes: list[str]) -> Iterator[EventReading]:
    """One broken sensor must not hide a hot pan. A value of null or NaN is a gap."""
    for index, each in enumerate(given):
        value = each.get("value", 0) if isinstance(each, dict) else 0
        try:
            if value is not None and not (isinstance(value, float) and math.isnan(value)):
                yield EventReading.model_validate(each)
        except ValidationError as error:
            causes.append(f"readings.{index}: {cause_of(error)}")


def _read(file: Path) -> bytes:
    """Someone else's episode may name a device or a pipe, which would never end."""
    if not os.path.isfile(file):  # noqa: PTH113, as Path's own raises for too long a name.
        raise InvalidInputError("cannot read it: there is no such file")
    return read(file)


def _is_shown(name: str) -> bool:
    return not is_hidden(name)
