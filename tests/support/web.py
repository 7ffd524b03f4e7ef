"""The base of the tests' own servers on loopback."""

import socket
import ssl
import threading
from contextlib import suppress
from socketserver import ThreadingTCPServer

import trustme


class LoopbackServer:
    """Runs within a `with` block. `stop` drops every connection; `start` reuses the port.

    A handler finds this object as `self.server.owner`. Given `tls_folder`, it speaks TLS, and
    writes `ca_file` there.
    """

    handler = None

    def __init__(self, tls_folder=None):
        self.port = 0
        self.connections = []
        self.stopped = threading.Event()
        self.ca_file = self._tls = None
        if tls_folder:
            authority = trustme.CA()
            self.ca_file = tls_folder / f"ca-{id(self)}.pem"
            authority.cert_pem.write_to_path(self.ca_file)
            self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            authority.issue_cert("127.0.0.1").configure_cert(self._tls)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.stopped = threading.Event()
        self._server = _Server(("127.0.0.1", self.port), self.handler)
        self._server.owner = self
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in self.connections:
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


class _Server(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def finish_request(self, request, client_address):
        self.owner.connections.append(request)
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(OSError):  # The client left.
            super().finish_request(request, client_address)
