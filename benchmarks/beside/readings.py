"""Readings a second from Kafka to an alert on Kafka, beside Quix Streams.

Each side runs as two processes, which start afresh in every round. They are paused while a backlog
is written, and timed from when they carry on until the last alert has been read.
"""

import os
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import psutil
import yaml
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from benchmarks.beside.environments import PEERS, programs_of
from benchmarks.beside.figures import Row, alternate
from benchmarks.beside.traffic import Traffic
from mirepoix.messages import seconds
from mirepoix.settings import KafkaSettings
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, Alert
from tests.support import eventually
from tests.support.broker import running_broker
from tests.support.commands import MIREPOIX
from tests.support.postgres import Postgres, section_of

TRAFFIC = Traffic(kitchens=1000, moments=15)
PARTITIONS = KafkaSettings().partitions
PROCESSES = 2
SETTLE_S = 1
PATIENCE_S = 60

Command = Callable[[Path, Path], Sequence[Any]]
"""Takes the settings file, and a folder of the process's own."""


def mirepoix(settings: Path, folder: Path) -> Sequence[Any]:
    ports = "--port", "0", "--metrics-port", "0", "--http-port", "0"
    return MIREPOIX, "serve", "gateway", "guard", "--settings", settings, *ports


def quix(python: Path, state: str, settings: Path, folder: Path) -> Sequence[Any]:
    return python, PEERS / "quix_guard.py", state, settings, folder


class Course:
    """Gives each contender the same traffic, and holds it to the same alerts."""

    def __init__(self, broker: str, postgres: Postgres, traffic: Traffic) -> None:
        self._broker = broker
        self._postgres = postgres
        self._traffic = traffic
        self._alerts: set[tuple[Any, ...]] = set()

    def readings_a_second(self, command: Command) -> float:
        prefix = f"{uuid.uuid4().hex[:8]}."
        with ExitStack() as stack:
            admin = stack.enter_context(closing(KafkaAdminClient(bootstrap_servers=self._broker)))
            layout = {"num_partitions": PARTITIONS, "replication_factor": 1}
            admin.create_topics({f"{prefix}{name}": layout for name in ("senml", "alerts")})
            processes = self._start(command, prefix, stack)
            end_time = round(time.time())
            messages = list(self._traffic.messages(end_time))
            eventually(partial(_have_joined, admin, prefix, processes), PATIENCE_S, 0.25)
            watcher = stack.enter_context(closing(KafkaConsumer(bootstrap_servers=self._broker)))
            watcher.assign([TopicPartition(f"{prefix}alerts", each) for each in range(PARTITIONS)])
            watcher.seek_to_beginning()
            time.sleep(SETTLE_S)
            for process in processes:
                process.suspend()
            self._write(f"{prefix}senml", messages)
            start = time.perf_counter()
            for process in processes:
                process.resume()
            alerts = self._await_alerts(watcher, end_time)
            taken_s = time.perf_counter() - start
        self._alerts = self._alerts or alerts
        if alerts != self._alerts:
            raise RuntimeError(f"the alerts differ: {sorted(alerts ^ self._alerts)[:4]}")
        return self._traffic.readings / taken_s

    def _start(self, command: Command, prefix: str, stack: ExitStack) -> list[psutil.Popen]:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sections = {
            "kafka": {"servers": self._broker, "prefix": prefix},
            "database": section_of(self._postgres.database()),
            "gateway": {"topics": [{"name": f"{prefix}senml", "format": "senml"}]},
            "mappings": self._traffic.mappings(),
        }
        (settings := folder / "mirepoix.yaml").write_text(yaml.safe_dump(sections))
        processes = []
        for number in range(PROCESSES):
            own = folder / str(number)
            process = psutil.Popen(
                command(settings, own),
                env=os.environ | {"MIREPOIX_HOME": str(own)},
                stdout=subprocess.DEVNULL,
                stderr=stack.enter_context(own.with_suffix(".log").open("w+")),
            )
            stack.callback(process.wait)
            stack.callback(process.kill)
            process.log = own.with_suffix(".log")
            processes.append(process)
        return processes

    def _write(self, topic: str, messages: Sequence[tuple[bytes, bytes]]) -> None:
        with closing(KafkaProducer(bootstrap_servers=self._broker, linger_ms=100)) as producer:
            for key, value in messages:
                producer.send(topic, value, key)
            producer.flush()

    def _await_alerts(self, watcher: KafkaConsumer, end_time: float) -> set[tuple[Any, ...]]:
        alerts, critical, deadline = set(), set(), time.monotonic() + PATIENCE_S
        while len(critical) < len(self._traffic.overheating):
            if time.monotonic() > deadline:
                raise RuntimeError(f"only {len(critical)} kitchens had their critical alert")
            for records in watcher.poll(1000).values():
                for alert in (Alert.FromString(record.value) for record in records):
                    at_s = seconds(alert.event_time) - end_time
                    alerts.add((alert.kitchen, alert.sequence, alert.severity, at_s, alert.reason))
                    if alert.severity == SEVERITY_CRITICAL:
                        critical.add(alert.kitchen)
        return alerts


def _have_joined(admin: KafkaAdminClient, prefix: str, processes: Sequence[psutil.Popen]) -> bool:
    for process in processes:
        if process.poll() is not None:
            raise RuntimeError(process.log.read_text())
    names = [each["group_id"] for each in admin.list_groups()]
    groups = admin.describe_groups([name for name in names if name.startswith(prefix)]).values()
    return bool(groups) and all(
        group["group_state"] == "Stable" and len(group["members"]) == PROCESSES for group in groups
    )


def rows(rounds: int) -> Iterator[Row]:
    peer = partial(quix, programs_of("quix") / "python")
    sides = {"Mirepoix": mirepoix, "durable": partial(peer, "cache")}
    sides |= {"manual": partial(peer, "store"), "memory": partial(peer, "memory")}
    with (
        tempfile.TemporaryDirectory() as folder,
        running_broker(Path(folder)) as broker,
        Postgres() as postgres,
    ):
        measure = Course(broker, postgres, TRAFFIC).readings_a_second
        rates = alternate({name: partial(measure, each) for name, each in sides.items()}, rounds)
    work, ours = f"Readings a second, {TRAFFIC.kitchens:,} kitchens", rates["Mirepoix"]
    yield Row(work, ours, "Quix Streams, with a cache before its store", rates["durable"], 2)
    yield Row(work, ours, "Quix Streams, as its manual uses its store", rates["manual"])
    yield Row(work, ours, "Quix Streams, with state in memory alone", rates["memory"])
