"""What notify remembers of one kitchen."""

from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from mirepoix.messages import parse
from mirepoix.v1.alert_pb2 import Alert

StoredAlert = Annotated[
    Alert,
    PlainValidator(lambda text: parse(Alert, b64decode(text))),
    PlainSerializer(lambda alert: b64encode(alert.SerializeToString()).decode()),
]


@dataclass(slots=True)
class Incident:
    alert: StoredAlert
    """Its latest transition."""
    held: bool = False
    """It came from a backlog, whose rest may end it, so nobody has been told yet."""
    told: dict[str, float] = field(default_factory=dict)
    """Each contact, with when the wait for their answer began."""
    unreachable: set[str] = field(default_factory=set)
    """Those of `told` whose answer is not worth waiting for."""
    reminders: int = 0


@dataclass(frozen=True, slots=True)
class Delivery:
    alert: StoredAlert
    queue_time: float
    reminder: int = 0


@dataclass(frozen=True, slots=True)
class Cut:
    """A power cut that is called for, and that the guard has not yet been told of."""

    alert_id: str
    sequence: int
    alert_time: float


@dataclass(slots=True)
class KitchenState:
    format: Literal[1] = 1
    incidents: dict[str, Incident] = field(default_factory=dict)
    """The open ones, by id."""
    finished: dict[str, int] = field(default_factory=dict)
    """The last sequence of the latest cleared incidents, by id."""
    unsent: dict[str, dict[str, list[Delivery]]] = field(default_factory=dict)
    """By contact, then by incident, oldest first."""
    cuts: dict[str, Cut] = field(default_factory=dict)
    """By switch."""
    cut_audience: set[str] = field(default_factory=set)
    """Who got the critical behind the last cut. It may clear before the cut is confirmed."""


STATE_JSON = TypeAdapter(KitchenState)
