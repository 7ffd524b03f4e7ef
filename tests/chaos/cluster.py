"""Kafka, PostgreSQL, Triton and Mosquitto, and each service's replicas as processes."""

import itertools
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from urllib.error import URLError
from urllib.request import urlopen

import psutil
from kafka import KafkaAdminClient
from kafka.errors import KafkaError
from prometheus_client.parser import text_string_to_metric_families

from mirepoix.bus.kafka import KafkaBus
from mirepoix.client import Client
from mirepoix.errors import UnavailableError
from mirepoix.settings import KafkaSettings
from tests.support import eventually
from tests.support.broker import Broker
from tests.support.mosquitto import Mosquitto
from tests.support.notifying import Receiver
from tests.support.postgres import Postgres, section_of
from tests.support.triton import running_triton, write_repository

PATIENCE_S = 300
"""For anything to come back. It is long, so that a crowded machine only takes longer."""
ENCODERS = ("vision", "audio", "text", "sensor")
_ON_TRITON = (*ENCODERS, "fusion", "classification")
_NEVER_SHED = {"gateway.readings", "gateway.devices", "guard", "notify"}


class Replica:
    def __init__(self, service, folder, settings_file, environment):
        self.service = service
        self.name = folder.name
        self.log = folder.with_suffix(".log")
        self.ended = False
        self._addresses = self._client = None
        command = [sys.executable, "-m", "mirepoix_cli", "serve", service]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, "--settings", settings_file],
                env=environment | {"MIREPOIX_HOME": str(folder)},
                stdout=log,
                stderr=log,
                # Like a pod, it then has a share of the CPU of its own, and misses Ctrl+C.
                start_new_session=True,
            )

    def client(self):
        """None until it listens."""
        if not self._client and self._listening():
            self._client = Client(self._addresses["grpc"], timeout_s=5)
        return self._client

    def metric(self, name):
        """By the first label's value, summed over any others. Empty if it does not answer."""
        values = {}
        with suppress(URLError, OSError):
            if self._listening():
                url = f"http://{self._addresses['metrics']}/metrics?name[]={name}"
                with urlopen(url, timeout=10) as response:
                    families = text_string_to_metric_families(response.read().decode())
                for sample in (each for family in families for each in family.samples):
                    label = sample.labels.get("handler") or sample.labels.get("service")
                    values[label] = values.get(label, 0) + sample.value
        return values

    def is_working(self):
        assert self.process.poll() is None, f"{self.name} exited by itself; see {self.log}"
        if not self.metric("mirepoix_ready").get(self.service):
            return False
        lags = self.metric("mirepoix_lag_seconds")
        return all(lag_s < 5 for handler, lag_s in lags.items() if handler in _NEVER_SHED)

    def memory_bytes(self):
        return psutil.Process(self.process.pid).memory_info().rss

    def end(self, number=signal.SIGKILL):
        self.ended = True
        with suppress(ProcessLookupError):
            (os.killpg if number == signal.SIGKILL else os.kill)(self.process.pid, number)
        return self.process.wait(PATIENCE_S)

    def _listening(self):
        if not self._addresses:
            for line in self.log.read_text().split("\n")[:-1]:
                if '"event": "listening"' in line:
                    self._addresses = json.loads(line)
        return self._addresses


class Cluster:
    """Runs within a `with` block. `wanted` is how many replicas each service has."""

    def __init__(self, folder, wanted, sections, environment):
        self.folder = folder
        self.wanted = wanted
        self.started = []
        self._sections = sections
        self._environment = environment
        self._numbers = itertools.count(1)
        self._settings_file = folder / "mirepoix.yaml"

    def __enter__(self):
        with ExitStack() as cleanup:
            (self.folder / "kafka").mkdir()
            self.broker = Broker(self.folder / "kafka")
            cleanup.callback(lambda: self.broker.process and self.broker.kill())
            self.broker.start(apart=True)
            self.postgres = cleanup.enter_context(Postgres())
            self.database = self.postgres.database()
            self.mosquitto = cleanup.enter_context(Mosquitto(self.folder))
            self.webhook = cleanup.enter_context(Receiver())
            served = [each for each in _ON_TRITON if each in self.wanted]
            models = write_repository(self.folder / "models", self._sections, served)
            # Triton keeps that many spent requests. The default takes too long to fill to tell
            # from a leak.
            pool = ["--grpc-infer-allocation-pool-size=1"]
            self.triton = cleanup.enter_context(running_triton(models, flags=pool))
            self.kafka = KafkaSettings(servers=self.broker.address, **self._sections["kafka"])
            self.bus = cleanup.enter_context(closing(wait_for(self._bus, "Kafka")))
            self._settings_file.write_text(json.dumps(self._all_sections()))
            cleanup.callback(lambda: [each.end() for each in self.replicas()])
            for service, count in self.wanted.items():
                for _ in range(count):
                    self.start(service)
            self.wait_until_working()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def start(self, service):
        folder = self.folder / f"{service}-{next(self._numbers)}"
        replica = Replica(service, folder, self._settings_file, self._environment)
        self.started.append(replica)
        return replica

    def replicas(self, *services):
        """Those that should be running, oldest first."""
        running = [each for each in self.started if not each.ended]
        return [each for each in running if not services or each.service in services]

    def wait_until_working(self, *services):
        for replica in self.replicas(*services):
            try:
                wait_for(replica.is_working, f"{replica.name} to work")
            except AssertionError as error:
                error.add_note(f"Its lag in seconds: {replica.metric('mirepoix_lag_seconds')}")
                raise

    def members(self, group):
        """How many share a group's partitions. None during a rebalance, or with no broker."""
        with suppress(KafkaError), closing(KafkaAdminClient(**self.bus.connection())) as admin:
            found = admin.describe_groups([group])[group]
            return len(found["members"]) if found["group_state"] == "Stable" else None

    def _bus(self):
        with suppress(UnavailableError):
            return KafkaBus(self.kafka)

    def _all_sections(self):
        return self._sections | {
            "server": {"port": 0, "metrics_port": 0, "http_port": 0},
            "kafka": self._sections["kafka"] | {"servers": self.broker.address},
            "database": section_of(self.database),
            "triton": {"address": self.triton.address},
            "mqtt": self.mosquitto.section,
            "notify": {"contacts": self.webhook.contacts("desk"), "mqtt": {"enabled": False}},
        }


def wait_for(probe, what):
    try:
        return eventually(probe, PATIENCE_S, pause_s=0.5)
    except AssertionError as error:
        raise AssertionError(f"waiting for {what}: {error}") from None
