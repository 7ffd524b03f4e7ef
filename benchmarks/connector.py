"""What the connector costs: `python -m benchmarks.connector`, with the `dev` extra.

Times are the connector's own processor time, so a busy machine changes them little. The broker
and the camera are the tests' own, on loopback.
"""

import json
import multiprocessing
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import structlog

from mirepoix.bus.embedded import EmbeddedBus
from tests.support import eventually
from tests.support.connector import connected, connector
from tests.support.home_assistant import HomeAssistantStandIn
from tests.support.mosquitto import Mosquitto
from tests.support.streams import RtspCamera, WebCamera

FULL_HD = 1920, 1080


class CountingBus(EmbeddedBus):
    count = 0

    def publish(self, outputs):
        super().publish(outputs)
        self.count += len(outputs)


@contextmanager
def elsewhere(work, *arguments):
    """Runs a generator in another process, whose time is not counted. Yields what it yields."""
    ours, theirs = multiprocessing.Pipe()

    def run():
        for value in work(*arguments):
            theirs.send(value)
            theirs.recv()

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    try:
        yield ours.recv()
    finally:
        ours.send(None)
        process.join()


def publish(mosquitto, count, filters):
    with mosquitto.client() as device:
        for number in range(count):
            state = {"temperature": number % 300, "humidity": 50, "battery": 90}
            device.publish(f"zigbee2mqtt/{number % filters}/pan", json.dumps(state))
    yield


def mqtt(folder, count, filters):
    topics = [{"topic": f"zigbee2mqtt/{n}/+", "format": "zigbee2mqtt"} for n in range(filters)]
    with (
        Mosquitto(folder) as mosquitto,
        connector({"mqtt": topics}, CountingBus(), mqtt=mosquitto.settings) as bus,
    ):
        eventually(lambda: connected("mqtt", topics[-1]["topic"]))
        start = time.process_time()
        with elsewhere(publish, mosquitto, count, filters):
            eventually(lambda: bus.count == count)
        each_us = (time.process_time() - start) / count * 1e6
    print(f"MQTT at QoS 1, {count:,} messages, {filters:,} filters: {each_us:.0f} µs a message")


def house(count):
    with HomeAssistantStandIn() as home:
        for number in range(count):
            home.set_state(f"sensor.s{number}", number, unit_of_measurement="°C")
        yield home.settings


def entities(count):
    with elsewhere(house, count) as settings:
        start = time.process_time()
        with connector({}, CountingBus(), home_assistant=settings) as bus:
            eventually(lambda: bus.count == count)
        print(f"Home Assistant, {count:,} entities: {time.process_time() - start:.2f} s to load")


def film(folder, kind):
    if kind == "RTSP":
        with RtspCamera(folder).filming(FULL_HD, 10) as camera:
            yield camera.address()
    else:
        with WebCamera(size=FULL_HD) as camera:
            camera.pause_s = 0.08
            yield camera.address(f"/{kind.lower()}")


def pictures(folder, kind):
    with elsewhere(film, folder, kind) as address:
        cameras = {"hob": {"kitchen": "home", "address": address}}
        with connector({"cameras": cameras}, CountingBus()) as bus:
            eventually(lambda: bus.count)
            start, first = time.process_time(), bus.count
            time.sleep(10)
            used_s, frames = time.process_time() - start, bus.count - first
    print(f"{kind} at 1080p: {frames} frames in 10 s, {used_s / 10:.1%} of a core")


if __name__ == "__main__":
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))
    with tempfile.TemporaryDirectory() as name:
        for size in ((1000, 1), (20_000, 1), (20_000, 1000)):
            mqtt(Path(name), *size)
        for size in (100, 1000, 20_000):
            entities(size)
        for kind in ("RTSP", "MJPEG", "Snapshot"):
            pictures(Path(name), kind)
