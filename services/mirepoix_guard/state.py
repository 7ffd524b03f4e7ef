"""What the guard remembers of one kitchen. Nothing here is ever changed in place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import ConfigDict, with_config

from mirepoix.v1.alert_pb2 import Severity
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.observation_pb2 import Reading


class Subject(NamedTuple):
    """What an incident is about. Late input has incidents of its own, so it hides nothing live."""

    kind: str
    place: str
    late: bool


@dataclass(frozen=True, slots=True)
class Track:
    """One sensor against one set of limits."""

    check: str
    source: str
    sensor: str
    place: str
    late: bool
    value: float
    """The last reading, in its standard unit."""
    level: float
    """What the limits are held against: the value, or its rate of rise."""
    time: float
    receive_time: float
    interval_s: float | None = None
    """Between the last two readings, or the last two batches of them if that is longer."""
    stray_time: float | None = None
    """The time of a reading since, which was older than this one."""
    over_since: Mapping[float, float] = field(default_factory=dict)
    """For each limit's level that is exceeded now, since when."""
    calm_since: float | None = None
    leap_time: float | None = None
    """When it last jumped as only a glitch or a flame can."""
    doubted: bool = False
    """The last reading is such a jump, and the first of late."""
    history: tuple[tuple[float, float], ...] = ()
    alarmed: bool = False
    """It has passed a limit and not calmed down since, so it holds an incident open."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """One part of an observation that pointed to a hazard."""

    kind: str
    part_id: str
    time: float
    handled_time: float
    late: bool
    words: bool


@dataclass(frozen=True, slots=True)
class Incident:
    subject: Subject
    open_time: float
    sequence: int
    severity: int
    witnesses: tuple[str, ...]
    """Those that have reached its severity."""
    last_alert: bytes = b""
    """Sent again after a restart, in case it was never stored."""


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True, slots=True)
class KitchenState:
    kitchen: str
    format: Literal[1] = 1
    tracks: Mapping[str, Track] = field(default_factory=dict)
    sightings: tuple[Sighting, ...] = ()
    incidents: tuple[Incident, ...] = ()


@dataclass(frozen=True, slots=True)
class Concern:
    """A reason to have an alert open at some severity."""

    subject: Subject
    severity: Severity.ValueType
    reason: str
    time: float
    witness: str
    """The sensor, or nothing for the models."""
    cause: Reading | Detection
