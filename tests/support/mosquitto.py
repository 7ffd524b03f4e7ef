"""A real Mosquitto on loopback."""

import getpass
import queue
import socket
import subprocess
import threading
import uuid
from contextlib import contextmanager

import trustme

from mirepoix.connections import MqttSettings
from mirepoix.mqtt import MqttConnection
from tests.support import eventually
from tests.support.broker import free_port
from tests.support.programs import program


class Mosquitto:
    """Runs within a `with` block. After `stop`, `start` brings it back on the same port.

    `section` is the settings' `mqtt` section that reaches it, and `settings` the same, checked.
    With `persistent`, sessions and retained messages outlive a restart.
    """

    def __init__(
        self, folder, *, tls=False, password=None, client_certificate=False, persistent=False
    ):
        folder = folder / f"mosquitto-{uuid.uuid4().hex[:8]}"
        folder.mkdir()
        self.port = free_port()
        self.log = folder / "log"
        self.section = {"address": f"{'mqtts' if tls else 'mqtt'}://127.0.0.1:{self.port}"}
        lines = [
            f"listener {self.port} 127.0.0.1",
            f"user {getpass.getuser()}",  # Started by root, it would become another user.
            f"allow_anonymous {'false' if password else 'true'}",
            "set_tcp_nodelay true",
            "max_queued_messages 0",  # Or a busy machine would lose a burst.
        ]
        if persistent:
            lines += ["persistence true", f"persistence_location {folder}/"]
        if password:
            passwords = folder / "passwords"
            add_user = [program("mosquitto_passwd"), "-c", "-b", passwords, "cook", password]
            subprocess.run(add_user, check=True, capture_output=True)
            lines.append(f"password_file {passwords}")
            self.section |= {"username": "cook", "password": password}
        if tls:
            authority = trustme.CA()
            ca, server, client = (folder / f"{name}.pem" for name in ("ca", "server", "client"))
            authority.cert_pem.write_to_path(ca)
            authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(server)
            authority.issue_cert("cook").private_key_and_cert_chain_pem.write_to_path(client)
            lines += [f"cafile {ca}", f"certfile {server}", f"keyfile {server}"]
            self.section["ca_file"] = str(ca)
            if client_certificate:
                lines.append("require_certificate true")
                self.section["certificate_file"] = str(client)
        self.settings = MqttSettings(**self.section)
        self._config = folder / "mosquitto.conf"
        self._config.write_text("\n".join(lines) + "\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("a") as log:
            command = [program("mosquitto"), "-c", self._config]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)

        def listening():
            assert self._process.poll() is None, self.log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        eventually(listening)

    def stop(self):
        self._process.terminate()
        self._process.wait(30)

    @contextmanager
    def client(self, *filters):
        """A device or a listener, which is connected and has subscribed to `filters`."""
        peer = Peer(self.settings, filters)
        try:
            assert peer.ready.wait(30), self.log.read_text()
            yield peer
        finally:
            peer.connection.stop()

    def publish(self, topic, payload, **options):
        with self.client() as peer:
            peer.publish(topic, payload, **options)


class Peer:
    """`messages` lists paho's messages as they come. It subscribes again after a restart."""

    def __init__(self, settings, filters):
        self.messages = []
        self.ready = threading.Event()
        self._unread = queue.SimpleQueue()
        self._filters = [(each, 1) for each in filters]
        self.connection = MqttConnection(settings, uuid.uuid4().hex, self._up, self.ready.clear)
        self.connection.client.on_subscribe = lambda *_: self.ready.set()
        self.connection.client.on_message = self._received
        self.connection.start()

    def publish(self, topic, payload, qos=1, **options):
        """Return once the broker has it."""
        sent = self.connection.client.publish(topic, payload, qos, **options)
        sent.wait_for_publish(30)
        assert sent.is_published()

    def next(self, timeout_s=60):
        return self._unread.get(timeout=timeout_s)

    def _up(self):
        if self._filters:
            self.connection.client.subscribe(self._filters)
        else:
            self.ready.set()

    def _received(self, _client, _data, message):
        self.messages.append(message)
        self._unread.put(message)
