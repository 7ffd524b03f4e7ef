"""Writes a pan's, the air's and a smoke sensor's readings as each kind of device would."""

import json
from datetime import UTC, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from mirepoix.messages import timestamp
from mirepoix.payloads import PAYLOADS, Payload
from mirepoix.v1.observation_pb2 import Observation

TIME_ZONE = "America/New_York"
"""Of the devices that send local time."""


class Sample(NamedTuple):
    time: float
    """By the device's clock."""
    pan: float
    air: float
    smoke: float


class Sent(NamedTuple):
    topic: str
    data: bytes


def _json(topic, document):
    return Sent(topic, json.dumps(document).encode())


def _iso(time):
    return datetime.fromtimestamp(time, UTC).isoformat()


class Writer:
    """One device, which may remember what it has sent. Every sample is given in °C."""

    has_clock = True
    has_fahrenheit = True

    def __init__(self, fahrenheit=False):
        self.degrees = "°F" if fahrenheit else "°C"
        self._last = {}

    def mappings(self):
        """What a user must write where the names do not say enough. Each lacks its kitchen."""
        return []

    def announce(self):
        return []

    def write(self, sample):
        if self.degrees == "°F":
            pan, air = (round(value * 1.8 + 32, 6) for value in (sample.pan, sample.air))
            sample = sample._replace(pan=pan, air=air)
        return self._write(*sample)

    def _changed(self, values):
        changed = {name: value for name, value in values.items() if self._last.get(name) != value}
        self._last |= changed
        return changed

    def _units(self):
        return {"pan": self.degrees, "air": self.degrees, "smoke": "1/m"}


def _mapping(device, field, quantity, **more):
    return {"device": device, "field": field, "quantity": quantity, **more}


class ProtobufWriter(Writer):
    def _write(self, time, *values):
        observation = Observation(source="hob", source_time=timestamp(time))
        for (name, unit), value in zip(self._units().items(), values, strict=True):
            observation.readings.readings.add(sensor=name, value=value, unit=unit)
        return [Sent("hob", observation.SerializeToString())]


class SenmlWriter(Writer):
    def _write(self, time, pan, air, smoke):
        degrees = "Cel" if self.degrees == "°C" else "degF"
        pack = [
            {"bn": "hob:", "bt": time, "bu": degrees, "n": "pan", "v": pan},
            {"n": "air", "v": air},
            {"n": "smoke", "u": "1/m", "v": smoke},
        ]
        return [_json("hob", pack)]


class HomeAssistantWriter(Writer):
    def _write(self, time, pan, air, smoke):
        names = {"pan": "pan_temperature", "air": "kitchen_temperature", "smoke": "kitchen_smoke"}
        sent = []
        for name, value in self._changed({"pan": pan, "air": air, "smoke": smoke}).items():
            attributes = {
                "unit_of_measurement": self._units()[name],
                "friendly_name": names[name].replace("_", " ").capitalize(),
            }
            if name != "smoke":
                attributes["device_class"] = "temperature"
            state = {
                "entity_id": f"sensor.{names[name]}",
                "state": str(value),
                "attributes": attributes,
                **dict.fromkeys(["last_changed", "last_reported", "last_updated"], _iso(time)),
                "context": {"id": "01JGXYZ", "parent_id": None, "user_id": None},
            }
            sent.append(_json(state["entity_id"], state))
        return sent


class TelegrafWriter(Writer):
    def mappings(self):
        return [_mapping("hob,host=pi", "smoke", "smoke", unit="1/m")]

    def _fields(self, pan, air, smoke):
        suffix = self.degrees[1].lower()
        return {f"pan_{suffix}": pan, f"air_{suffix}": air, "smoke": smoke}

    def _write(self, time, *values):
        metric = {"fields": self._fields(*values), "name": "hob", "tags": {"host": "pi"}}
        return [_json("pi", metric | {"timestamp": round(time)})]


class InfluxWriter(TelegrafWriter):
    def _write(self, time, *values):
        fields = ",".join(f"{name}={value}" for name, value in self._fields(*values).items())
        return [Sent("pi", f"hob,host=pi {fields} {round(time * 1000)}000000\n".encode())]


class Zigbee2MqttWriter(Writer):
    has_fahrenheit = False

    def mappings(self):
        return [_mapping("kitchen/ceiling", "smoke_density", "smoke", unit="1/m")]

    def _write(self, time, pan, air, smoke):
        common = {"battery": 100, "linkquality": 120, "last_seen": _iso(time)}
        return [
            _json("zigbee2mqtt/kitchen/pan", {"temperature": pan, **common}),
            _json(
                "zigbee2mqtt/kitchen/ceiling",
                {"temperature": air, "smoke_density": smoke, **common},
            ),
        ]


class TasmotaWriter(Writer):
    def mappings(self):
        return [
            _mapping("hob", "MAX31855.Temperature", "pan-temperature"),
            _mapping("hob", "DS18B20.Temperature", "air-temperature"),
            _mapping("hob", "ANALOG.Range1", "smoke", unit="1/m"),
        ]

    def _write(self, time, pan, air, smoke):
        sensors = {
            "Time": datetime.fromtimestamp(time, ZoneInfo(TIME_ZONE)).strftime("%Y-%m-%dT%H:%M:%S"),
            "ANALOG": {"Range1": smoke},
            "DS18B20": {"Id": "01191ED4", "Temperature": air},
            "MAX31855": {"Temperature": pan, "ReferenceTemperature": air, "Error": 0},
            "TempUnit": self.degrees[1],
        }
        return [_json("tele/hob/SENSOR", sensors)]


class EsphomeWriter(Writer):
    has_clock = False

    def announce(self):
        return [
            _json(
                f"homeassistant/sensor/hob/{name}/config",
                {
                    "name": name.capitalize(),
                    "unit_of_meas": unit,
                    "stat_t": f"hob/sensor/{name}/state",
                    "uniq_id": f"ESPsensor{name}",
                    "dev": {"ids": "a4cf12b3c4d5", "name": "Hob", "mf": "Espressif"},
                },
            )
            for name, unit in self._units().items()
        ]

    def _write(self, time, *values):
        return [
            Sent(f"hob/sensor/{name}/state", str(value).encode())
            for name, value in zip(self._units(), values, strict=True)
        ]


class ShellyWriter(Writer):
    def mappings(self):
        return [
            _mapping("hob", "temperature:100", "pan-temperature"),
            _mapping("hob", "temperature:101", "air-temperature"),
            _mapping("hob", "number:200", "smoke", unit="1/m"),
        ]

    def _write(self, time, pan, air, smoke):
        key = f"t{self.degrees[1]}"
        components = {
            "temperature:100": {"id": 100, key: pan},
            "temperature:101": {"id": 101, key: air},
            "number:200": {"id": 200, "value": smoke},
        }
        frame = {
            "src": "shellyplus1-a8032ab12345",
            "dst": "hob/events",
            "method": "NotifyStatus",
            "params": {"ts": time, **self._changed(components)},
        }
        return [_json("hob/events/rpc", frame)]


WRITERS = {
    "protobuf": ProtobufWriter,
    "senml": SenmlWriter,
    "home-assistant": HomeAssistantWriter,
    "telegraf": TelegrafWriter,
    "influx": InfluxWriter,
    "zigbee2mqtt": Zigbee2MqttWriter,
    "tasmota": TasmotaWriter,
    "esphome": EsphomeWriter,
    "shelly": ShellyWriter,
}


def parser(name, **options):
    """A format that has heard its writer's announcements."""
    plugin = PAYLOADS.create(name, options, "options", host=None)
    for topic, data in WRITERS[name]().announce():
        list(plugin.parse(Payload(data, topic, 0)))
    return plugin
