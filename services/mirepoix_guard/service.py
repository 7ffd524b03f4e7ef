"""The guard on the bus."""

from collections.abc import Iterable, Mapping

import structlog

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import MirepoixError
from mirepoix.heartbeat import Heart
from mirepoix.host import Host
from mirepoix.kitchens.settings import limits_of
from mirepoix.messages import timestamp
from mirepoix.options import overlaid, validate
from mirepoix.runner.service import BULK, Service, StatefulHandler
from mirepoix.v1.command_pb2 import Command
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.v1.status_pb2 import KitchenStatus
from mirepoix_guard import cover
from mirepoix_guard.pausing import follow_clock, resume
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.snapshots import dump, load
from mirepoix_guard.stalls import after_stall
from mirepoix_guard.state import KitchenState
from mirepoix_guard.step import Event, is_busy, step

log = structlog.get_logger()

BUSY_TICK_S = 1
ROUND_S = 10
"""Idle kitchens are looked at, and running timers are checkpointed, this often."""


class GuardService(Service):
    Settings = GuardSettings

    def __init__(self, settings: GuardSettings, host: Host) -> None:
        self._host = host
        self._guarding = _Guarding(settings, host)
        self._heart: Heart | None = None
        self.handlers = {"guard": self._guarding}

    def load(self) -> None:
        if self._host.storage:  # Nobody watches over a replay.
            self._heart = Heart(self._host.bus, lambda: self._guarding.tick_time)

    def close(self) -> None:
        if self._heart:
            self._heart.close()


class _KitchenLimits:
    """Each kitchen's own limits, laid over the settings' once for each change."""

    def __init__(self, defaults: GuardSettings, host: Host) -> None:
        self._defaults = defaults
        self._kitchens = host.kitchens
        self._known: dict[str, tuple[Kitchen, GuardSettings]] = {}

    def of(self, name: str) -> GuardSettings:
        kitchen = self._kitchens.all().get(name)
        if kitchen is None:
            return self._defaults
        if name not in self._known or self._known[name][0] is not kitchen:
            self._known[name] = kitchen, self._read(kitchen)
        return self._known[name][1]

    def _read(self, kitchen: Kitchen) -> GuardSettings:
        if not kitchen.limits.fields:
            return self._defaults
        try:
            given = overlaid(self._kitchens.default_limits, limits_of(kitchen))
            return validate(GuardSettings, given, "limits")
        except MirepoixError as error:
            log.error("guarding with the default limits", kitchen=kitchen.name, cause=str(error))
            return self._defaults


class _Guarding(StatefulHandler[Observation | Detection | Command]):
    subscription = Subscription((topics.OBSERVATIONS_SENSOR, topics.DETECTIONS, topics.COMMANDS))
    state_topic = topics.GUARD_STATE
    batch_size = BULK

    def __init__(self, settings: GuardSettings, host: Host) -> None:
        self._limits = _KitchenLimits(settings, host)
        self._set_ups = host.kitchens
        self._applied: dict[str, tuple[Kitchen, float]] = {}
        self._clock = host.clock
        self._kitchens: dict[str, KitchenState] = {}
        self._published: dict[str, cover.Sensors] = {}
        self._stirred: set[str] = set()
        """Those that were busy at their last tick, or have had input since."""
        self._changed: set[str] = set()
        self.tick_time = self._round_time = 0.0

    def handle(self, message: Observation | Detection | Command, record: Record) -> list[Outgoing]:
        self._stirred.add(record.key)
        return self._step(record.key, message, self._clock())

    def tick(self, now: float) -> Iterable[Outgoing]:
        if abs(now - self.tick_time) < BUSY_TICK_S:
            return []
        self.tick_time = now
        everyone = abs(now - self._round_time) >= ROUND_S
        if everyone:
            self._round_time = now
        stirred, self._stirred = self._stirred, set()
        outputs = []
        for kitchen in list(self._kitchens) if everyone else stirred & self._kitchens.keys():
            state = self._kitchens[kitchen]
            busy = kitchen in stirred and is_busy(state)
            if everyone or busy or not self._published.get(kitchen):
                outputs += self._apply_mappings(kitchen, now)
                outputs += self._step(kitchen, None, now)
                outputs += self._status(kitchen, now)
                busy = is_busy(self._kitchens[kitchen])
            if busy:
                self._stirred.add(kitchen)
            elif everyone and _is_blank(self._kitchens[kitchen]):
                del self._kitchens[kitchen]
                self._published.pop(kitchen, None)
                self._changed.add(kitchen)
        if everyone:
            self._changed |= self._stirred
        return outputs

    def stalled(self, stalled_s: float) -> None:
        now = self._clock()
        self._kitchens = {
            name: after_stall(state, stalled_s, now) for name, state in self._kitchens.items()
        }

    def changed(self) -> Iterable[str]:
        changed, self._changed = self._changed, set()
        return changed

    def snapshot(self, key: str) -> bytes:
        return dump(self._state(key))

    def restore(self, snapshots: Mapping[str, bytes]) -> Iterable[Outgoing]:
        self._kitchens, self._published, self._changed = {}, {}, set()
        outputs = []
        for kitchen, snapshot in snapshots.items():
            try:
                state = resume(load(snapshot), self._clock())
                alerts = [incident.alert() for incident in state.incidents]
            except Exception:  # Whatever the damage, it must not stop the guard at every start.
                log.exception("unreadable state; guarding afresh", kitchen=kitchen)
                continue
            self._kitchens[kitchen] = state
            outputs += [Outgoing(topics.ALERTS, kitchen, alert) for alert in alerts]
        self._stirred = set(self._kitchens)
        return outputs

    def _state(self, kitchen: str) -> KitchenState:
        return self._kitchens.get(kitchen) or KitchenState(kitchen)

    def _step(self, kitchen: str, event: Event, now: float) -> list[Outgoing]:
        state = follow_clock(self._state(kitchen), now)
        state, alerts = step(state, event, now, self._limits.of(kitchen))
        self._kitchens[kitchen] = state
        return [Outgoing(topics.ALERTS, kitchen, alert) for alert in alerts]

    def _apply_mappings(self, kitchen: str, now: float) -> list[Outgoing]:
        """For a while after a change, as readings that were mapped before it may still come."""
        set_up = self._set_ups.all().get(kitchen)
        if set_up is None or not set_up.mappings:
            return []
        known, until = self._applied.get(kitchen, (None, now))
        if known is not set_up:
            self._applied[kitchen] = set_up, now + 2 * ROUND_S
        return self._step(kitchen, set_up, now) if known is not set_up or now < until else []

    def _status(self, kitchen: str, now: float) -> list[Outgoing]:
        sensors = cover.sensors_of(self._kitchens[kitchen])
        if sensors == self._published.get(kitchen):
            return []
        self._published[kitchen] = sensors
        status = KitchenStatus()  # Which deletes it.
        if sensors:
            status = cover.status_of(kitchen, sensors)
            status.change_time.CopyFrom(timestamp(now))
        return [Outgoing(topics.KITCHEN_STATUS, kitchen, status)]


def _is_blank(state: KitchenState) -> bool:
    return not (state.tracks or state.sightings or state.switches or state.pulses)
