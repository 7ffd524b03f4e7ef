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
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from operator import sub
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import yaml
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from benchmarks.beside.environments import PEERS, programs_of
from benchmarks.beside.figures import Row, alternate
from benchmarks.beside.traffic import Traffic, paced
from mirepoix.messages import seconds
from mirepoix.settings import KafkaSettings
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, Alert
from tests.support import eventually
from tests.support.broker import running_broker
from tests.support.commands import MIREPOIX
from tests.support.postgres import Postgres, section_of

TRAFFIC = Traffic(kitchens=1000, moments=20)
PARTITIONS = KafkaSettings().partitions
PROCESSES = 2
SETTLE_S = 1
PATIENCE_S = 60
BEST = "Quix Streams, tuned"
"""The fastest way that we found to write it that also outlives a crash."""
QUIXES = {
    BEST: "--tuned cache",
    "Quix Streams, at its defaults": "store",
    "Quix Streams, tuned, with state in memory alone": "--tuned memory",
}

Command = Callable[[Path, Path], Sequence[Any]]
"""Takes the settings file, and a folder of the process's own."""


def mirepoix(services: str, settings: Path, folder: Path) -> Sequence[Any]:
    ports = "--port", "0", "--metrics-port", "0", "--http-port", "0"
    return MIREPOIX, "serve", *services.split(), "--settings", settings, *ports


def quix(python: Path, way: str, settings: Path, folder: Path) -> Sequence[Any]:
    return python, PEERS / "quix_guard.py", *way.split(), settings, folder


class Run(NamedTuple):
    taken_s: float
    cpu_s: list[float]
    grown_bytes: list[int]
    """These two are of each process."""


class Course:
    """Gives each contender the same traffic, and holds it to the same alerts."""

    def __init__(self, broker: str, postgres: Postgres, traffic: Traffic) -> None:
        self._broker = broker
        self._postgres = postgres
        self._traffic = traffic
        self._alerts: set[tuple[Any, ...]] = set()

    def readings_a_second(self, command: Command) -> float:
        return self._traffic.readings / self.run([command] * PROCESSES).taken_s

    def run(self, commands: Sequence[Command], *, live: bool = False) -> Run:
        """If `live`, the traffic comes in real time, and not as a backlog."""
        prefix = f"{uuid.uuid4().hex[:8]}."
        with ExitStack() as stack:
            admin = stack.enter_context(closing(KafkaAdminClient(bootstrap_servers=self._broker)))
            layout = {"num_partitions": PARTITIONS, "replication_factor": 1}
            admin.create_topics({f"{prefix}{name}": layout for name in ("senml", "alerts")})
            processes = self._start(commands, prefix, stack)
            replicas = commands.count(commands[0])
            eventually(partial(_have_joined, admin, prefix, processes, replicas), PATIENCE_S, 0.25)
            end_time = round(time.time() + live * self._traffic.length_s)
            messages = list(self._traffic.messages(end_time))
            watcher = stack.enter_context(closing(KafkaConsumer(bootstrap_servers=self._broker)))
            watcher.assign([TopicPartition(f"{prefix}alerts", each) for each in range(PARTITIONS)])
            watcher.seek_to_beginning()
            time.sleep(SETTLE_S)
            cpu_s, held = usage(processes)
            for process in () if live else processes:
                process.suspend()
            self._write(f"{prefix}senml", messages, live * self._traffic.length_s)
            start = time.perf_counter()
            for process in processes:
                process.resume()
            alerts = self._await_alerts(watcher, end_time)
            taken_s = time.perf_counter() - start
            cpu_s, held = (
                list(map(sub, *each)) for each in zip(usage(processes), (cpu_s, held), strict=True)
            )
        self._alerts = self._alerts or alerts
        if alerts != self._alerts:
            raise RuntimeError(f"the alerts differ: {sorted(alerts ^ self._alerts)[:4]}")
        return Run(taken_s, cpu_s, held)

    def _start(
        self, commands: Sequence[Command], prefix: str, stack: ExitStack
    ) -> list[psutil.Popen]:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sections = {
            "kafka": {"servers": self._broker, "prefix": prefix},
            "database": section_of(self._postgres.database()),
            "gateway": {"topics": [{"name": f"{prefix}senml", "format": "senml"}]},
            "mappings": self._traffic.mappings(),
        }
        (settings := folder / "mirepoix.yaml").write_text(yaml.safe_dump(sections))
        processes = []
        for number, command in enumerate(commands):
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

    def _write(self, topic: str, messages: Sequence[tuple[bytes, bytes]], over_s: float) -> None:
        producer = KafkaProducer(bootstrap_servers=self._broker, linger_ms=5 if over_s else 100)
        with closing(producer):
            for key, value in paced(messages, over_s):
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


def usage(processes: Sequence[psutil.Process]) -> tuple[list[float], list[int]]:
    """Each one's CPU time, and its memory."""
    cpu_s = [sum(each.cpu_times()[:2]) for each in processes]
    return cpu_s, [each.memory_info().rss for each in processes]


def _have_joined(
    admin: KafkaAdminClient, prefix: str, processes: Sequence[psutil.Popen], replicas: int
) -> bool:
    for process in processes:
        if process.poll() is not None:
            raise RuntimeError(process.log.read_text())
    names = [each["group_id"] for each in admin.list_groups()]
    groups = admin.describe_groups([name for name in names if name.startswith(prefix)]).values()
    return bool(groups) and all(
        group["group_state"] == "Stable" and len(group["members"]) == replicas for group in groups
    )


@contextmanager
def courses() -> Iterator[Callable[[Traffic], Course]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_broker(Path(folder)) as broker,
        Postgres() as postgres,
    ):
        yield partial(Course, broker, postgres)


def rows(rounds: int) -> Iterator[Row]:
    python = programs_of("quix") / "python"
    sides = {name: partial(quix, python, way) for name, way in QUIXES.items()}
    sides = {"Mirepoix": partial(mirepoix, "gateway guard"), **sides}
    with courses() as course:
        measure = course(TRAFFIC).readings_a_second
        rates = alternate({name: partial(measure, each) for name, each in sides.items()}, rounds)
    work = f"Readings a second, Kafka to alert, {TRAFFIC.kitchens:,} kitchens"
    for name in QUIXES:
        yield Row(work, rates["Mirepoix"], name, rates[name], at_least=2 if name == BEST else None)
