"""What Home Assistant's entities last said, and when each is due to be sent again."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import translate
from typing import Any

from mirepoix.payloads.home_assistant import report_of
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix_connector.echoes import is_our_entity
from mirepoix_connector.settings import Entities

Json = Mapping[str, Any]


class EntityStates:
    """Times are from `time.monotonic`."""

    def __init__(self, settings: Entities) -> None:
        self.areas: Mapping[str, str] = {}
        self._settings = settings
        self._included, self._excluded = _any_of(settings.include), _any_of(settings.exclude)
        self._sent: dict[str, tuple[float, Json]] = {}

    def update(self, entity_id: str, state: Json | None, now: float) -> list[DeviceReport]:
        """One that is removed or unavailable is forgotten, so the guard notices its silence."""
        self._sent.pop(entity_id, None)
        if not state or not self._is_wanted(entity_id) or not (report := report_of(state)):
            return []
        self._sent[entity_id] = now, state
        # It is the state now, however long ago it became so.
        report.observation.ClearField("source_time")
        # For a measurement, an area such as "Dining room" would make a pan's role unclear.
        if entity_id.startswith("binary_sensor."):
            report.label = f"{self.areas.get(entity_id, '')} {report.label}".strip()
        return [self._settings.bind(report)]

    def due(self, now: float) -> list[DeviceReport]:
        """Home Assistant sends only changes, but the guard takes silence for a dead sensor."""
        return [
            report
            for entity_id, (sent_time, state) in list(self._sent.items())
            if now - sent_time >= self._settings.resend_s
            for report in self.update(entity_id, state, now)
        ]

    def _is_wanted(self, entity_id: str) -> bool:
        unwanted = self._excluded.match(entity_id) or is_our_entity(entity_id)
        return not unwanted and bool(self._included.match(entity_id))


def areas_of(
    areas: Sequence[Json], devices: Sequence[Json], entities: Sequence[Json]
) -> dict[str, str]:
    """From the three registries, each entity's area: its own, or else its device's."""
    names = {area["area_id"]: area["name"] for area in areas}
    own = {device["id"]: device.get("area_id") for device in devices}
    by_device = {
        each["id"]: own[each["id"]] or own.get(each.get("parent_device_id")) for each in devices
    }
    return {
        entity["entity_id"]: name
        for entity in entities
        if (name := names.get(entity.get("area_id") or by_device.get(entity.get("device_id"))))
    }


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)", re.IGNORECASE)
