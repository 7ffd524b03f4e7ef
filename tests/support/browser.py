"""Chromium, and a relay by which a test cuts or freezes a page's network."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import program
from tests.support.web import LoopbackServer

PATIENCE_MS = 120_000
INSECURE_HOST = "kitchen.test"
"""Chromium takes it for loopback's address, but gives it no secure context."""
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
    f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    path = program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_FLAGS, timeout=PATIENCE_MS)


class Relay(LoopbackServer):
    """Passes bytes to and from the server at `url`, but only while `flowing` is set."""

    def __init__(self, url):
        super().__init__()
        self.target = urlsplit(url).hostname, urlsplit(url).port
        self.flowing = threading.Event()
        self.flowing.set()

    class handler(BaseRequestHandler):  # noqa: N801
        def handle(self):
            relay = self.server.owner
            relay.connections.append(self.request)
            with socket.create_connection(relay.target) as far:
                threading.Thread(target=self._pass, args=(far, self.request), daemon=True).start()
                self._pass(self.request, far)

        def _pass(self, source, sink):
            with suppress(OSError):
                while data := source.recv(65536):
                    self.server.owner.flowing.wait()
                    sink.sendall(data)
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)
