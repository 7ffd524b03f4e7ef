"""Turns the broker's messages into reports."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import structlog
from cachetools import LRUCache, TTLCache
from paho.mqtt.matcher import MQTTMatcher

from mirepoix.errors import InvalidInputError, MirepoixError
from mirepoix.host import Host
from mirepoix.kitchens.binding import Binding, check_allowed
from mirepoix.messages import LATE_S
from mirepoix.names import check_name
from mirepoix.payloads import PAYLOADS, Payload, PayloadFormat
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix_connector import ageing, metrics, subscription_ids
from mirepoix_connector.echoes import is_our_entity, is_our_topic
from mirepoix_connector.settings import ConnectorSettings

log = structlog.get_logger()

MAX_REMEMBERED = 100_000
MAX_COMPLAINTS, COMPLAINT_S = 20, 60
"""A faulty topic is logged once a minute, and so many topics at most."""


@dataclass(frozen=True)
class _Route:
    filter: str
    format: PayloadFormat
    binding: Binding | None
    """None where no one kitchen can be meant, so that messages only teach the format."""


class MqttReader:
    """Use it from one thread."""

    def __init__(self, settings: ConnectorSettings, host: Host) -> None:
        self._clock = host.clock
        self._routes = _routes(settings, host)
        self.filters = [route.filter for route in self._routes]
        self._matcher = MQTTMatcher()  # type: ignore[no-untyped-call]
        for index, each in enumerate(self.filters):
            self._matcher[each] = index
        self._heard: LRUCache[int, int | None] = LRUCache(MAX_REMEMBERED)
        self._complained: TTLCache[str, bool] = TTLCache(MAX_COMPLAINTS, COMPLAINT_S)

    def read(
        self, topic: str, data: bytes, retained: bool, identifiers: Sequence[int]
    ) -> list[DeviceReport]:
        """It never raises."""
        now = self._clock()
        index = min(self._matcher.iter_match(topic), default=None)  # type: ignore[no-untyped-call]
        # A broker may send a copy for each filter that matches.
        since = dict(subscription_ids.decode(each, now) for each in identifiers)
        if index is None or (since and index not in since) or is_our_topic(topic):
            return []
        route, earliest_time = self._routes[index], since.get(index, now)
        queued = now - earliest_time > LATE_S
        # Times that a format works out from this must not make an old message look new.
        time = now - 2 * LATE_S if retained else earliest_time if queued else now
        reports = self._parsed(route, Payload(data, topic, time))
        fresh = reports
        if retained:
            fresh = [each for each in reports if ageing.as_retained(each, now)]
            if self._heard.get(hash(topic)) == hash(data):
                fresh = []  # Each reconnection brings it again.
        elif queued:
            fresh = [each for each in reports if ageing.as_queued(each, earliest_time)]
        if reports:
            _count(route, "taken" if fresh else "stale")
            # An alarm that was queued is late. Its retained copy shows that it still stands.
            self._heard[hash(topic)] = None if queued and not retained else hash(data)
        return fresh

    def _parsed(self, route: _Route, payload: Payload) -> list[DeviceReport]:
        reports = []
        try:
            for report in route.format.parse(payload):
                if route.binding and not is_our_entity(report.observation.source):
                    reports.append(_bound(report, route.binding))
        except Exception as error:
            _count(route, "refused")
            topic = payload.topic[:200]
            if topic not in self._complained and len(self._complained) < MAX_COMPLAINTS:
                self._complained[topic] = True
                unexpected = not isinstance(error, MirepoixError)
                log.warning("bad message", topic=topic, cause=str(error), exc_info=unexpected)
        return reports


def _count(route: _Route, outcome: str) -> None:
    metrics.MESSAGES.labels("mqtt", route.filter, outcome).inc()


def _bound(report: DeviceReport, binding: Binding) -> DeviceReport:
    sent = binding.bind(report).observation
    check_name("source", sent.source)
    if not sent.HasField("readings"):
        # Media skips the gateway's mapping, where readings are checked.
        sent.kitchen = sent.kitchen or report.default_kitchen
        if not sent.kitchen:
            raise InvalidInputError("it names no kitchen, and its topic has none in the settings")
        check_name("kitchen", sent.kitchen)
        check_allowed(sent.kitchen, binding.only_kitchens)
    return report


def _routes(settings: ConnectorSettings, host: Host) -> list[_Route]:
    formats: dict[str, PayloadFormat] = {}
    routes = []
    for index, entry in enumerate(settings.mqtt):
        # Shared, as what a format learns on one topic it may need on another.
        key = json.dumps([entry.format, entry.options], sort_keys=True, default=str)
        if key not in formats:
            path = f"connector.mqtt.{index}.options"
            formats[key] = PAYLOADS.create(entry.format, entry.options, path, host)
        routes.append(_Route(entry.topic, formats[key], entry))
    nodes = [
        (entry, route)
        for entry, route in zip(settings.mqtt, routes, strict=True)
        if entry.format == "esphome"
    ]
    if not nodes:
        return routes
    # Discovery comes first, so that units are known before the retained states arrive.
    entry, route = nodes[0]
    alike = len({(each.kitchen, each.only_kitchens) for each, _ in nodes}) == 1
    filters = [
        f"{settings.discovery_prefix}/{kind}/+/+/config" for kind in ("sensor", "binary_sensor")
    ]
    return [
        *(_Route(each, route.format, entry if alike else None) for each in filters),
        *(each for each in routes if each.filter not in filters),
    ]
