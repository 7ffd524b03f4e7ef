"""What the guard remembers of one kitchen.

Nothing here is ever changed in place, so there are no cycles for the garbage collector to find.
"""

from base64 import urlsafe_b64decode
from collections.abc import Mapping
from typing import Literal, NamedTuple

from msgspec import Struct, field

from mirepoix.v1.alert_pb2 import JUDGEMENT_UNSPECIFIED, Alert, Judgement, Severity
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.observation_pb2 import Reading


class Subject(NamedTuple):
    """What an incident is about. Late input has incidents of its own, so it hides nothing live."""

    kind: str
    place: str
    late: bool
    allergen: str = ""


class Track(Struct, frozen=True, gc=False):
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
    allowance: tuple[float, float] = (0, 0)
    """Added to the levels of its lesser limits, and of its critical ones."""
    interval_s: float | None = None
    """Between the last two readings, or the last two batches of them if that is longer."""
    stray_time: float | None = None
    """The time of a reading since, which was older than this one."""
    over_since: Mapping[float, float] = field(default_factory=dict)
    """For each limit's level that is exceeded, or was just now, since when in effect."""
    calm_since: float | None = None
    doubted: bool = False
    """The last reading is a jump that only a glitch or a flame can make."""
    history: tuple[tuple[float, float], ...] = ()
    alarmed: bool = False
    """It has passed a limit and not calmed down since, so it holds an incident open."""
    leaps: int = 0
    """One bit for each of the last readings, set for a jump."""
    dose: float = 0
    """Of carbon monoxide, where 1 calls for an alarm."""
    severity: int = 0
    """What its last reading called for."""


class Switch(Struct, frozen=True, gc=False):
    """An on/off sensor that has said "on" lately."""

    subject: Subject
    on: bool
    time: float
    handled_time: float
    """When it last said "on", or first said "off"."""
    episode: float
    """Tells a new alarm from the last, for a detector that never says "off"."""
    says_off: bool = False


# The next three are stored by position, so add fields only at the end.
class Rhythm(Struct, frozen=True, gc=False, array_like=True):
    """The gaps between a sensor's reports."""

    gaps: int = 0
    usual_s: float = 0
    regularity: float = 1
    """The share of recent gaps that were close to the usual one."""
    longest_s: float = 0
    second_longest_s: float = 0


class Pulse(Struct, frozen=True, gc=False, array_like=True):
    """The signs of life of a sensor, a camera or a microphone."""

    kind: str
    source: str
    sensor: str
    place: str
    time: float
    receive_time: float
    handled_time: float
    value: float
    rhythm: Rhythm = Rhythm()
    liveliness: float = 0
    """The share of recent readings that differed from the one before, as of the last change."""
    jitter: float = 0
    """The share of recent changes that reversed the one before."""
    rising: bool = False
    repeats: int = 0
    change_time: float = 0
    impossible: int = 0
    """How many such readings have come since the last sound one."""
    fault: str = ""
    fault_time: float = 0
    """When it last had one."""


class Heat(Struct, frozen=True, gc=False, array_like=True):
    """A pan, a hob or an oven, as one sensor shows it."""

    quantity: int
    sensor: str
    place: str
    value: float
    """For a temperature, the median of `recent`."""
    recent: tuple[float, ...]
    smoothed: float
    time: float
    handled_time: float
    anchor: float
    """The smoothed temperature when it had last moved by a step."""
    anchor_time: float
    falls: int = 0
    """How many steps in a row were down."""
    on_since: float | None = None
    hard_since: float | None = None
    """Since when it has been frying, or drawing full power without a break."""
    last_on: float = 0
    last_hard: float = 0
    """When a temperature last read frying heat."""
    tended: bool = False
    """It has levelled off or fallen since it reached frying heat, as oil left to burn does not."""
    dishes: int = 1
    """In this spell, as far as a power meter can tell."""


class Presence(Struct, frozen=True, gc=False):
    attended_time: float = 0
    """The last sign of a person."""
    occupied: tuple[str, ...] = ()
    """The occupancy sensors that say so."""
    sees_people: bool = False
    glimpse_time: float = 0
    """The last frame or sound of someone, which a second must confirm."""
    typed_time: float = 0
    spoken_time: float = 0
    """The last "I'm here" of each sort that counted. Only unattended cooking heeds them."""


class Cut(Struct, frozen=True, gc=False):
    """A power cut that the hob's meter is being watched for."""

    alert_id: str
    place: str
    time: float
    deadline: float
    error: str
    outcome: Literal["", "off", "failed"] = ""


class Sighting(Struct, frozen=True, gc=False):
    """One part of an observation that pointed to a hazard."""

    kind: str
    part_id: str
    time: float
    handled_time: float
    late: bool
    words: bool
    seen: bool = False
    """The camera's own head saw flames in it."""
    fused: bool = False
    """The learned fusion reported it, and not its own sense."""
    counts: bool = True
    """Towards a critical. Otherwise it only holds an incident open."""
    witness: str = ""


class Incident(Struct, frozen=True, gc=False):
    subject: Subject
    open_time: float
    sequence: int
    severity: int
    witnesses: tuple[str, ...]
    """Those that have reached its severity."""
    last_alert: str = ""
    """In URL-safe Base64. Sent again after a restart, in case it was never stored."""
    raised_sequence: int = 0
    """The transition in which it last got worse."""
    acknowledged: bool = False
    false_alarm: bool = False
    snooze_end_time: float | None = None
    eased_since: float | None = None
    """Since when, after it was acknowledged or snoozed, no sensor has been at its severity."""
    linger_end_time: float | None = None
    """It came back soon after clearing, so it stays open until then, and does not flap."""
    presumed: Literal["", "silence", "outage"] = ""
    """No reading has borne it out. "outage" once the silence proves to be readings held up."""

    def alert(self) -> Alert:
        return Alert.FromString(urlsafe_b64decode(self.last_alert))


class KitchenState(Struct, frozen=True, gc=False):
    kitchen: str
    format: Literal[1] = 1
    tracks: Mapping[str, Track] = field(default_factory=dict)
    sightings: tuple[Sighting, ...] = ()
    incidents: tuple[Incident, ...] = ()
    switches: Mapping[str, Switch] = field(default_factory=dict)
    pulses: Mapping[str, Pulse] = field(default_factory=dict)
    heats: Mapping[str, Heat] = field(default_factory=dict)
    presence: Presence = Presence()
    cuts: tuple[Cut, ...] = ()
    drill_time: float | None = None
    allergens: tuple[tuple[Subject, float], ...] = ()
    """Those seen lately, and when."""
    distress_time: float | None = None
    """Of the last sign of it."""
    standing: tuple[Subject, ...] = ()
    """The incidents that timers held open when time last passed."""
    cleared: tuple[tuple[Subject, float], ...] = ()
    """Those that cleared lately, and when."""
    command_ids: tuple[str, ...] = ()
    time: float | None = None
    """Of the last step."""


class Concern(Struct, frozen=True, gc=False):
    """A reason to have an alert open at some severity."""

    subject: Subject
    severity: Severity.ValueType
    reason: str
    time: float
    witness: str | None
    """The sensor, or usually "" for the senses. None adds nothing to an incident that is as bad."""
    cause: Reading | Detection | None = None
    actor: str = ""
    limit: str = ""
    """The rule that fired. A model's concern has a `judgement` instead."""
    judgement: Judgement.ValueType = JUDGEMENT_UNSPECIFIED
    presumed: bool = False
    """From the last reading of a sensor that has gone quiet."""


class Scene(Struct, frozen=True):
    """What else is known, when a reading is judged."""

    frying: bool = False
    """With someone by it, as far as is known. That explains some smoke."""
    tended: bool = False
    deserted: bool = False


def sensor_key(source: str, place: str, sensor: str) -> str:
    return f"{source}\n{place}\n{sensor}"
