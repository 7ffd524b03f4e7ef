"""Home Assistant's state objects, as its Kafka export and its API both send them."""

from collections.abc import Iterator, Mapping
from typing import Any

from mirepoix.errors import InvalidInputError
from mirepoix.payloads import Payload
from mirepoix.payloads.fields import Fields, Kind
from mirepoix.payloads.format import Faults, Format
from mirepoix.payloads.values import number, object_of, part, word
from mirepoix.v1.device_pb2 import DeviceReport

_STATES = {"on": True, "off": False}
# Their states may look like numbers.
_TEXT_CLASSES = {"enum", "date", "timestamp"}


class HomeAssistant(Format):
    def read(self, payload: Payload, faults: Faults) -> Iterator[DeviceReport | None]:
        if not payload.data:
            return
        state = object_of(payload)
        if not word(state, "entity_id") or "state" not in state:
            raise InvalidInputError("a Home Assistant state needs an entity_id and a state")
        yield _report(state, faults)


def report_of(state: Mapping[str, Any]) -> DeviceReport | None:
    """None unless it is a sensor with a number, or a binary sensor that is on or off.

    It never raises. The device is the entity's id, and its one field is "state".
    """
    return _report(state, Faults())


def _report(state: Mapping[str, Any], faults: Faults) -> DeviceReport | None:
    entity, attributes = word(state, "entity_id"), part(state, "attributes")
    kind = Kind(word(attributes, "unit_of_measurement"), word(attributes, "device_class"))
    given = state.get("state")
    value: float | bool | None = None
    if entity.startswith("binary_sensor."):
        value = _STATES.get(word(state, "state"))
    elif entity.startswith("sensor.") and kind.device_class not in _TEXT_CLASSES:
        value = given if isinstance(given, float) else number(word(state, "state"))
    if value is None:
        return None
    fields = Fields(entity, faults, word(attributes, "friendly_name"))
    fields.add("state", value, kind)
    times = (state.get(key) for key in ("last_reported", "last_updated", "last_changed"))
    fields.set_time(next(filter(None, times), None))
    return fields.report()
