"""From a device to an alert, through `mirepoix serve gateway guard connector`."""

import json
import re
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from mirepoix.settings import load_settings
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL
from tests.support import ROOT, eventually
from tests.support.commands import Served, mirepoix
from tests.support.connector import Clock, connected, connector
from tests.support.home_assistant import HomeAssistantStandIn
from tests.support.mosquitto import Mosquitto
from tests.support.payloads import TIME_ZONE, WRITERS, Sample
from tests.support.streams import LOGIN, RtspCamera, WebCamera

FILTERS = {
    "zigbee2mqtt": "zigbee2mqtt/#",
    "tasmota": "tele/+/SENSOR",
    "esphome": "hob/sensor/#",
    "shelly": "+/events/rpc",
}
ZIGBEE = {"topic": "zigbee2mqtt/#", "format": "zigbee2mqtt", "kitchen": "home"}


@contextmanager
def serving(home, sections):
    home.mkdir(exist_ok=True)
    (home / "mirepoix.yaml").write_text(json.dumps(sections))
    with Served(home / "log", "gateway", "guard", "connector") as server, server.connect() as api:
        yield server, api
        server.stop()


def gauges(server):
    found = re.findall(r'connector_connected\{.*source="(.*)"\} (\d)', server.metrics())
    return {source: value == "1" for source, value in found}


def critical(api, kind, kitchen="home"):
    def found():
        alerts = api.alerts(kitchen)
        return [each for each in alerts if (each.kind, each.severity) == (kind, SEVERITY_CRITICAL)]

    return eventually(found)[-1]


def test_every_format_raises_a_critical_over_tls_with_a_password(tmp_path, home):
    writers = {name: kind() for name, kind in WRITERS.items()}
    topics = [
        {"topic": FILTERS.get(name, f"{name}/#"), "format": name, "only_kitchens": [name]}
        for name in writers
    ]
    with Mosquitto(tmp_path, tls=True, password="hunter2") as mosquitto:
        sections = {
            "mqtt": mosquitto.section,
            "connector": {"mqtt": topics},
            "kitchens": {name: {"time_zone": TIME_ZONE} for name in writers},
            "mappings": [
                mapping | {"kitchen": name}
                for name, writer in writers.items()
                # The two name one device alike, and a device has one mapping.
                for mapping in writer.mappings() * (name != "influx")
            ],
        }
        with serving(home, sections) as (server, api), mosquitto.client() as device:
            eventually(lambda: all(gauges(server).values()))
            for degrees in (322, 324, 326, 328):
                for name, writer in writers.items():
                    sample = Sample(time.time(), degrees, 22, 0)
                    for topic, data in [*writer.announce(), *writer.write(sample)]:
                        device.publish(topic if name in FILTERS else f"{name}/{topic}", data)
                time.sleep(1)  # Some formats' clocks count whole seconds.
            for name in writers:
                assert not critical(api, "pan-overheating", name).late
            assert not server.events("bad message")
    assert "hunter2" not in (home / "log").read_text()


def test_an_alarm_gets_through_after_the_broker_restarts(tmp_path, home):
    with Mosquitto(tmp_path) as mosquitto:
        sections = {"mqtt": mosquitto.section, "connector": {"mqtt": [ZIGBEE]}}
        with serving(home, sections) as (server, api):
            eventually(lambda: all(gauges(server).values()))
            mosquitto.stop()
            eventually(lambda: not any(gauges(server).values()))
            mosquitto.start()
            mosquitto.publish("zigbee2mqtt/ceiling", '{"smoke": true}', retain=True)
            assert not critical(api, "smoke-alarm").late


def test_an_alarm_from_a_long_absence_is_late_and_an_old_hot_pan_is_no_alert(tmp_path, home):
    with Mosquitto(tmp_path) as mosquitto:
        with connector({"mqtt": [ZIGBEE]}, mqtt=mosquitto.settings, clock=Clock(-1800)):
            eventually(lambda: connected("mqtt", ZIGBEE["topic"]))
        for degrees in (330, 332, 334):
            mosquitto.publish("zigbee2mqtt/pan", f'{{"temperature": {degrees}}}', retain=True)
        mosquitto.publish("zigbee2mqtt/ceiling", '{"smoke": true}')
        sections = {"mqtt": mosquitto.section, "connector": {"mqtt": [ZIGBEE]}}
        with serving(home, sections) as (server, api):
            assert critical(api, "smoke-alarm").late
            eventually(lambda: all(gauges(server).values()))
            mosquitto.publish("zigbee2mqtt/sink", '{"water_leak": true}')
            assert not critical(api, "water-leak").late
            assert {each.kind for each in api.alerts()} == {"smoke-alarm", "water-leak"}


def test_home_assistants_entities_raise_criticals_before_and_after_it_restarts(home):
    with HomeAssistantStandIn(token="hunter2") as house:
        house.set_state("binary_sensor.ceiling", "off", device_class="smoke")
        sections = {
            "home_assistant": house.section,
            "connector": {"home_assistant": {"kitchen": "home", "resend_s": 1}},
            "log": {"level": "debug"},
        }
        with serving(home, sections) as (_, api):
            house.set_state("sensor.pan_temperature", 620, unit_of_measurement="°F")
            assert "327 °C" in critical(api, "pan-overheating").reason
            house.stop()
            house.set_state("binary_sensor.ceiling", "on")
            house.start()
            assert not critical(api, "smoke-alarm").late
    assert "hunter2" not in (home / "log").read_text()


def test_passwords_in_addresses_reach_no_log_and_no_metric(tmp_path, home):
    secret = "?user=cook&password=hunter2"
    with WebCamera("digest") as web, RtspCamera(tmp_path).filming() as rtsp:
        web.raw["/echo"] = b"What is {path}?\r\n\r\n"
        web.raw["/moved"] = b"HTTP/1.0 302 Found\r\nLocation: gopher://127.0.0.1{path}\r\n\r\n"
        good = {
            "mjpeg": web.address(f"/mjpeg{secret}", LOGIN),
            "snapshot": web.address(f"/snapshot{secret}", LOGIN),
            "rtsp": rtsp.address(query=secret),
        }
        bad = {
            "echo": web.address(f"/echo{secret}", LOGIN),
            "moved": web.address(f"/moved{secret}", LOGIN),
            "missing": web.address(f"/password=hunter2{secret}", LOGIN),
            "refused": web.address(f"/mjpeg{secret}", "cook:hunter3"),
            "rtsp refused": rtsp.address("cook:hunter3", secret),
            "rtsp missing": rtsp.address(query=f"s/password=hunter2{secret}"),
            "not rtsp": web.address(f"/mjpeg{secret}", LOGIN).replace("http", "rtsp"),
        }
        cameras = {
            name: {"kitchen": "home", "address": address, "timeout_s": 3}
            for name, address in (good | bad).items()
        }
        sections = {"connector": {"cameras": cameras}, "log": {"level": "debug"}}
        with serving(home, sections) as (server, _):
            eventually(lambda: {name for name, up in gauges(server).items() if up} == set(good))
            eventually(lambda: {e["source"] for e in server.events("source is down")} >= set(bad))
            metrics = server.metrics()
            # Stopping must not wait for these, nor crash in them.
            web.stalled = rtsp.stalled = True
    assert "hunter" not in (home / "log").read_text() + metrics


def test_a_mistake_in_the_settings_stops_the_server_without_showing_the_address(tmp_path):
    camera = {"address": "rtsp://cook:hunter2@127.0.0.1/hob"}
    (tmp_path / "s.yaml").write_text(json.dumps({"connector": {"cameras": {"hob": camera}}}))
    said = mirepoix("serve", "connector", "--settings", tmp_path / "s.yaml", expect=1).err
    assert "connector.cameras.hob.kitchen" in said
    assert "hunter2" not in said


@pytest.mark.parametrize(
    ("section", "ending"),
    [
        ({}, "[]"),
        ({"cameras": {"a": {"kitchen": "a", "address": "rtsp://127.0.0.1"}}}, "'.[models]'"),
    ],
)
def test_libraries_are_needed_only_for_what_is_set_up(section, ending):
    code = f"""
import sys
from mirepoix.host import Host
from mirepoix.settings import SERVICES
sys.modules["av"] = None
SERVICES.create("connector", {section}, "connector", Host(None, None)).load()
print([name for name in ("paho", "httpx", "websockets", "PIL") if name in sys.modules])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout + done.stderr).strip().endswith(ending)


def test_the_manuals_samples_are_valid_settings(tmp_path):
    page = (ROOT / "docs" / "connector.md").read_text(encoding="utf-8")
    samples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    assert len(samples) == 3
    for sample in samples:
        (tmp_path / "settings.yaml").write_text(sample, encoding="utf-8")
        assert load_settings(tmp_path / "settings.yaml").services["connector"]
