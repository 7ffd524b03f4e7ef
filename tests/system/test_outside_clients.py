"""Clients that share no code with us: the lines of the Java example's README, on real Kafka."""

import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import pytest

from tests.support import ROOT, eventually, require
from tests.support.broker import maven_lock
from tests.support.commands import Served
from tests.support.programs import program

EXAMPLE = Path("examples/java_gateway")


class Reader:
    """Follows the README in a copy of the example, with this test's addresses and topics."""

    def __init__(self, root, broker):
        shutil.copytree(ROOT / "protos", root / "protos")
        shutil.copytree(ROOT / EXAMPLE, root / EXAMPLE, ignore=shutil.ignore_patterns("target"))
        self.folder, self.grpc = root / EXAMPLE, ""
        self.prefix = f"t{uuid.uuid4().hex[:8]}-"
        self._broker = broker
        for file in self.folder / "mirepoix.yaml", self.folder / "producer.properties":
            file.write_text(self._adapted(file.read_text()))

    def block(self, holding):
        readme = (self.folder / "README.md").read_text()
        return next(
            each for each in re.findall(r"```sh\n(.*?)```", readme, re.S) if holding in each
        )

    @contextmanager
    def start(self, commands):
        tools = [program(name).parent for name in ("kcat", "grpcurl") if name in commands]
        path = os.pathsep.join(map(str, [*tools, Path(sys.executable).parent, os.environ["PATH"]]))
        with subprocess.Popen(
            ["bash", "-eo", "pipefail", "-c", self._adapted(commands)],
            cwd=self.folder,
            env=os.environ | {"PATH": path},
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, commands, expect=0):
        with self.start(commands) as process:
            out, err = process.communicate()
        assert process.returncode == expect, out + err
        return out, err

    def codecs_in(self, topic):
        """Of each partition's last batch, as it lies on the broker."""
        _, log = self.run(f"kcat -C -b 127.0.0.1:9092 -t {topic} -o -1 -e -f '' -d fetch")
        return set(re.findall(r"Enqueue \d+ message.*, (\w+)\)$", log, re.MULTILINE))

    def _adapted(self, text):
        text = text.replace("127.0.0.1:9092", self._broker).replace("127.0.0.1:50051", self.grpc)
        return re.sub(r"(?<= )(?=(ingest\.readings|alerts|sensors)\b)", self.prefix, text)


@pytest.fixture(scope="module")
def reader(broker, tmp_path_factory):
    return Reader(tmp_path_factory.mktemp("example"), broker)


@pytest.fixture(scope="module")
def gateway(reader):
    _, _, *arguments, settings = reader.block("mirepoix serve").split()
    env = {
        "MIREPOIX_HOME": str(reader.folder / "home"),
        "MIREPOIX_KAFKA__PREFIX": reader.prefix,
        "MIREPOIX_KAFKA__PARTITIONS": "2",
    }
    with (
        Served(reader.folder / "log", *arguments, reader.folder / settings, env=env) as server,
        server.connect() as client,
    ):
        reader.grpc = server.listening()["grpc"]
        yield client


def raised(gateway, kitchen, count):
    def enough():
        alerts = list(gateway.alerts(kitchen))
        return len(alerts) >= count and alerts

    return eventually(enough)


def test_the_java_gateway_builds_from_our_protos_and_raises_alerts(reader, gateway):
    require(shutil.which("mvn"), "the Java example needs Maven")
    with maven_lock():
        reader.run(reader.block("mvn"))
    assert reader.run(reader.block("java -jar")) == ("", "")
    pan, smoke = sorted(raised(gateway, "flat-1", 2), key=lambda alert: alert.kind)
    assert "The pan (left hob) is at 327 °C" in pan.reason
    assert (smoke.kind, smoke.reading.state) == ("smoke-alarm", True)
    assert reader.codecs_in("ingest.readings") == {"zstd"}

    faulty = reader.block("java -jar").replace("620", "hot").replace("flat-1", "flat-9")
    assert "'hot' is not a number" in reader.run(faulty, expect=1)[1]
    assert [each.kind for each in raised(gateway, "flat-9", 1)] == ["smoke-alarm"]


def test_kcat_sends_json_in_every_codec_and_reads_the_alerts(reader, gateway):
    reader.run(reader.block("kcat -P"))
    assert "327 °C" in raised(gateway, "flat-2", 1)[0].reason
    alert = json.loads(reader.run(reader.block("kcat -C"))[0])
    assert alert["id"] in {each.id for each in gateway.alerts(alert["kitchen"])}

    alarms = {"gzip": "smoke", "snappy": "leak", "lz4": "co_alarm", "zstd": "gas_alarm"}
    for codec, name in alarms.items():
        # librdkafka compresses only what shrinks.
        pack = json.dumps([{"bn": "detector:", "n": name, "vb": True}]) + " " * 500
        reader.run(f"echo '{pack}' | kcat -P -b 127.0.0.1:9092 -t sensors -z {codec}")
        assert codec in reader.codecs_in("sensors")
    kinds = {each.kind for each in raised(gateway, "flat-2", 5)}
    assert kinds >= {"smoke-alarm", "water-leak", "carbon-monoxide", "fuel-gas"}


def test_grpcurl_finds_the_service_sends_a_reading_and_gets_its_alert(reader, gateway):
    listed, _ = reader.run(reader.block("Health/Check"))
    assert "mirepoix.v1.GatewayService\n" in listed
    assert '"status": "SERVING"' in listed
    with reader.start(f"exec {reader.block('/Watch')}") as watch:
        assert json.loads(reader.run(reader.block("/Ingest"))[0])["observation_ids"]
        lines = takewhile(lambda line: line != "}\n", watch.stdout)
        streamed = json.loads("".join(lines) + "}")["alert"]
    assert (streamed["kind"], streamed["place"]) == ("water-leak", "sink")
    assert json.loads(reader.run(reader.block("/ListAlerts"))[0])["alerts"] == [streamed]

    _, refusal = reader.run(reader.block("/Ingest").replace("flat-3", ""), expect=64 + 3)
    assert "InvalidArgument" in refusal
    assert "kitchen is required" in refusal
