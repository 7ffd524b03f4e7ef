"""ESPHome over MQTT: bare states, whose units and classes come in discovery messages."""

import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from cachetools import LRUCache

from mirepoix.errors import InvalidInputError
from mirepoix.names import MAX_NAME
from mirepoix.options import Options
from mirepoix.payloads import Payload
from mirepoix.payloads.fields import NO_VALUE, UNKNOWN, Fields, Kind
from mirepoix.payloads.format import MAX_TOPIC, Faults, Format, text_of
from mirepoix.payloads.values import number, object_of, part, shown, word
from mirepoix.readings.units import TEMPERATURE_UNITS
from mirepoix.v1.device_pb2 import DeviceReport

if TYPE_CHECKING:
    from mirepoix.host import Host

MAX_ENTITIES = 20_000
HELD_S = 60
"""How long a state waits for its discovery. A broker sends retained messages in any order."""

_CONFIG = re.compile(r"/(sensor|binary_sensor)/([^/]+)/([^/]+)/config$")
_STATE = re.compile(r"(.+)/(sensor|binary_sensor)/([^/]+)/state")
_ESPHOME_ID = re.compile(r"ESP|dallas-|[0-9a-f]{12}-")
_ON_OFF = {"ON": True, "OFF": False}
_MAX_STATE = 64


class _Entity(NamedTuple):
    device: str
    field: str
    binary: bool
    kind: Kind = UNKNOWN
    label: str = ""


class Esphome(Format):
    def __init__(self, settings: Options, host: "Host") -> None:
        self._entities: LRUCache[str, _Entity] = LRUCache(MAX_ENTITIES)
        self._state_topics: LRUCache[str, str] = LRUCache(MAX_ENTITIES)
        self._held: LRUCache[str, tuple[str, float]] = LRUCache(MAX_ENTITIES)

    def read(self, payload: Payload, faults: Faults) -> Iterator[DeviceReport | None]:
        if "/" not in payload.topic:
            raise InvalidInputError("ESPHome's sensors are named by the topic: make that the key")
        if config := _CONFIG.search(payload.topic):
            yield self._discover(config, payload, faults)
            return
        discovered = self._entities.get(payload.topic)
        entity = discovered or _entity_at(payload.topic)
        if entity is None or not payload.data:
            return
        state = text_of(payload).strip()
        if len(state) > _MAX_STATE:
            state = f"{state[:_MAX_STATE]}…"
        if not discovered:
            # Sent on at once as well, as a mapping or its name may say enough.
            self._held[payload.topic] = state, payload.time
        yield _fields(entity, state, faults).report()

    def _discover(
        self, topic: re.Match[str], payload: Payload, faults: Faults
    ) -> DeviceReport | None:
        config = object_of(payload) if payload.data else {}
        self._entities.pop(self._state_topics.pop(payload.topic, ""), None)
        state_topic = _either(config, "stat_t", "state_topic")
        if not (entity := _described(config, state_topic, topic)):
            return None
        self._entities[state_topic], self._state_topics[payload.topic] = entity, state_topic
        state, time = self._held.pop(state_topic, ("", 0.0))
        if not state or payload.time - time > HELD_S or entity.kind == UNKNOWN:
            return None
        fields = _fields(entity, state, faults)
        fields.set_time(float(time))
        return fields.report()


def _entity_at(state_topic: str) -> _Entity | None:
    found = _STATE.fullmatch(state_topic)
    return _Entity(found[1], found[3], found[2] == "binary_sensor") if found else None


def _described(config: Mapping[str, Any], state_topic: str, topic: re.Match[str]) -> _Entity | None:
    """None for what other programs announce under the same prefix, such as our own alerts."""
    if not state_topic or _either(config, "val_tpl", "value_template"):
        return None
    entity = _entity_at(state_topic)
    if not entity and _ESPHOME_ID.match(_either(config, "uniq_id", "unique_id")):
        entity = _Entity(topic[2], topic[3], topic[1] == "binary_sensor")
    if not entity:
        return None
    unit = _either(config, "unit_of_meas", "unit_of_measurement")
    device_class = _either(config, "dev_cla", "device_class")
    if device_class == "connectivity" and not _STATE.fullmatch(state_topic):
        return None  # The node's own "online".
    if not device_class and unit in TEMPERATURE_UNITS:
        device_class = "temperature"
    device = part(config, "dev") or part(config, "device")
    label = f"{_either(device, 'sa', 'suggested_area')} {word(device, 'name')[:MAX_NAME]}"
    kind = Kind(unit[: MAX_NAME + 1], device_class[: MAX_NAME + 1])
    return entity._replace(kind=kind, label=label.strip()[:MAX_NAME])


def _either(config: Mapping[str, Any], short: str, long: str) -> str:
    return (word(config, short) or word(config, long))[: MAX_TOPIC + 1]


def _fields(entity: _Entity, state: str, faults: Faults) -> Fields:
    fields = Fields(entity.device, faults, entity.label)
    value: object = _ON_OFF.get(state) if entity.binary else number(state)
    if state.lower() in ("nan", "-nan", "none"):
        value = NO_VALUE
    # Text sensors share the topics of numbers, but have no unit.
    elif value is None and (entity.binary or entity.kind.unit):
        wanted = "ON or OFF" if entity.binary else "a number"
        fields.fault(f"{shown(entity.field)} is {shown(state)}, not {wanted}")
    fields.add(entity.field, value, entity.kind)
    return fields
