"""The guard on the bus."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import structlog
from pydantic import TypeAdapter, ValidationError

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.host import Host
from mirepoix.runner.service import Service, StatefulHandler
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_guard.physical import resume
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import KitchenState
from mirepoix_guard.step import Event, step

log = structlog.get_logger()

_STATE_JSON = TypeAdapter(KitchenState)


class GuardService(Service):
    Settings = GuardSettings

    def __init__(self, settings: GuardSettings, host: Host) -> None:
        self.handlers = {"guard": _Guarding(settings, host)}


class _Guarding(StatefulHandler[Observation | Detection]):
    subscription = Subscription((topics.OBSERVATIONS_SENSOR, topics.DETECTIONS))
    state_topic = topics.GUARD_STATE

    def __init__(self, settings: GuardSettings, host: Host) -> None:
        self._settings = settings
        self._clock = host.clock
        self._kitchens: dict[str, KitchenState] = {}

    def handle(self, message: Observation | Detection, record: Record) -> Iterable[Outgoing]:
        return self._step(record.key, message, self._clock())

    def tick(self, now: float) -> Iterable[Outgoing]:
        outputs = [each for kitchen in self._kitchens for each in self._step(kitchen, None, now)]
        self._kitchens = {
            kitchen: state
            for kitchen, state in self._kitchens.items()
            if state.tracks or state.sightings
        }
        return outputs

    def snapshot(self, key: str) -> bytes:
        return _STATE_JSON.dump_json(self._state(key))

    def restore(self, snapshots: Mapping[str, bytes]) -> Iterable[Outgoing]:
        self._kitchens = {}
        for kitchen, snapshot in snapshots.items():
            try:
                state = _STATE_JSON.validate_json(snapshot)
                self._kitchens[kitchen] = replace(state, tracks=resume(state.tracks, self._clock()))
            except ValidationError:
                log.exception("unreadable state; guarding afresh", kitchen=kitchen)
        return [
            Outgoing(topics.ALERTS, kitchen, Alert.FromString(incident.last_alert))
            for kitchen, state in self._kitchens.items()
            for incident in state.incidents
        ]

    def _state(self, kitchen: str) -> KitchenState:
        return self._kitchens.get(kitchen) or KitchenState(kitchen)

    def _step(self, kitchen: str, event: Event, now: float) -> list[Outgoing]:
        self._kitchens[kitchen], alerts = step(self._state(kitchen), event, now, self._settings)
        return [Outgoing(topics.ALERTS, kitchen, alert) for alert in alerts]
