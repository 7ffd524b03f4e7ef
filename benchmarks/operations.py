"""What tracing costs a reading, and what a takeover costs a kitchen. Times are of the CPU."""

import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

from mirepoix import client, tracing
from mirepoix.bus import Outgoing, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.bus.kafka import KafkaBus
from mirepoix.host import Host
from mirepoix.runner.worker import Worker
from mirepoix.settings import SERVICES, KafkaSettings
from tests.support import eventually
from tests.support.broker import running_broker
from tests.support.collector import running_collector

READINGS = 4000
KITCHENS, ROUNDS = 500, 20
STOP = threading.Event()


def workers(bus):
    host = Host(bus, None)
    return [
        Worker(group, SERVICES.create(name, None, name, host).handlers[group], host, STOP)
        for name, group in (("gateway", "gateway.readings"), ("guard", "guard"))
    ]


def readings(count, number):
    values = {"pan": (150 + number % 7, "°C"), "air": (21 + number % 3, "°C")}
    made = (client.readings(f"kitchen-{each}", values) for each in range(count))
    return [Outgoing(topics.INGEST_READINGS, each.kitchen, each) for each in made]


def reading_us(settings):
    bus = EmbeddedBus()
    both = workers(bus)
    with tracing.exporting(settings, ["guard"]):
        start = time.process_time()
        for number in range(READINGS // 20):
            bus.publish(readings(20, number))
            for worker in both:
                worker.step(0)
    return (time.process_time() - start) / READINGS * 1e6


def takeover(address):
    with closing(KafkaBus(KafkaSettings(servers=address))) as bus:
        both = workers(bus)
        for number in range(ROUNDS):
            bus.publish(readings(KITCHENS, number))
            for worker in both:
                eventually(worker.step)
                while worker.step():
                    pass
        state = topics.GUARD_STATE
        sizes = [len(each.value) for each in bus.read_whole(state, bus.partitions_of(state))]
        start = time.process_time()
        both[1]._checkpoints.restore()
        taken_s = time.process_time() - start
        for worker in both:
            worker.consumer.close()
    print(
        f"A takeover of {KITCHENS} kitchens, from {len(sizes):,} checkpoints of "
        f"{sum(sizes) / len(sizes):,.0f} bytes: {taken_s:.2f} s"
    )


with running_collector() as collector:
    choices = {"off": tracing.TracingSettings()} | {
        f"at {ratio:.0%}": tracing.TracingSettings(endpoint=collector.endpoint, sample_ratio=ratio)
        for ratio in (0.01, 1)
    }
    for name, settings in choices.items():
        least = min(reading_us(settings) for _ in range(3))
        print(f"A reading through the gateway and the guard, with tracing {name}: {least:.0f} µs")
with tempfile.TemporaryDirectory() as folder, running_broker(Path(folder)) as address:
    takeover(address)
