"""A real Apache Kafka broker, from Maven Central, on loopback."""

import hashlib
import shutil
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from mirepoix import paths
from tests.support import eventually, require

POM = Path(__file__).with_name("pom.xml")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _jars():
    folder = paths.cache() / f"test-broker-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    with maven_lock():
        if not folder.exists():
            require(shutil.which("mvn"), "fetching Kafka needs Maven")
            partial = folder.with_suffix(".partial")
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={partial}"]
            subprocess.run(["mvn", "--quiet", "--batch-mode", "--file", POM, *goal], check=True)
            partial.rename(folder)
    return folder


def maven_lock():
    """Tests run in two processes, and Maven does not lock its repository."""
    paths.cache().mkdir(parents=True, exist_ok=True)
    return FileLock(paths.cache() / "test-maven.lock")


@dataclass
class Secured:
    """A SASL_SSL listener with one user, for PLAIN and SCRAM."""

    key_and_certificate: Path
    username: str
    password: str
    port: int = field(default_factory=free_port)

    def properties(self, plain_port, controller):
        listeners = f"PLAINTEXT://127.0.0.1:{plain_port},SASL_SSL://127.0.0.1:{self.port}"
        protocols = "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT"
        prefix, module = "listener.name.sasl_ssl", "org.apache.kafka.common.security"
        plain = f'plain.PlainLoginModule required user_{self.username}="{self.password}"'
        return f"""
            listeners={listeners},CONTROLLER://{controller}
            listener.security.protocol.map={protocols}
            ssl.keystore.type=PEM
            ssl.keystore.location={self.key_and_certificate}
            sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
            {prefix}.plain.sasl.jaas.config={module}.{plain};
            {prefix}.scram-sha-256.sasl.jaas.config={module}.scram.ScramLoginModule required;
            {prefix}.scram-sha-512.sasl.jaas.config={module}.scram.ScramLoginModule required;
        """

    def users(self):
        login = f"[name={self.username},password={self.password}]"
        return [part for bits in (256, 512) for part in ("-S", f"SCRAM-SHA-{bits}={login}")]


class Broker:
    """Given the same folder and port again, it comes back with its data.

    `secured` is a `Secured`, for a second listener.
    """

    def __init__(self, folder, port=None, secured=None):
        require(shutil.which("java"), "Kafka needs Java 17 or later")
        self._port = port or free_port()
        self.address = f"127.0.0.1:{self._port}"
        self.process = None
        self._config = folder / "server.properties"
        self._log = folder / "broker.log"
        self._java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", f"{_jars()}/*"]
        if not self._config.exists():
            _format(self._java, self._config, self._port, secured)

    def start(self, apart=False):
        command = [*self._java, "kafka.Kafka", self._config]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, start_new_session=apart
            )
        eventually(self._is_listening, 240)

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _is_listening(self):
        assert self.process.poll() is None, f"the broker exited: {self._log.read_text()}"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


def _format(java, config, port, secured):
    controller = f"127.0.0.1:{free_port()}"
    config.write_text(f"""
        process.roles=broker,controller
        node.id=1
        controller.quorum.voters=1@{controller}
        listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://{controller}
        controller.listener.names=CONTROLLER
        log.dirs={config.with_name("data")}
        offsets.topic.replication.factor=1
        offsets.topic.num.partitions=1
        group.initial.rebalance.delay.ms=0
        log.index.size.max.bytes=65536
        {secured.properties(port, controller) if secured else ""}
    """)
    storage = [
        "kafka.tools.StorageTool",
        "format",
        "-t",
        "bWlyZXBvaXgtdGVzdC0wMQ",
        "-c",
        config,
        *(secured.users() if secured else ()),
    ]
    subprocess.run([*java, *storage], check=True, capture_output=True)


@contextmanager
def running_broker(folder, port=None, secured=None):
    broker = Broker(folder, port, secured)
    try:
        broker.start()
        yield broker.address
    finally:
        broker.stop()
