"""A server in the test's own process, and certificates for it."""

from contextlib import contextmanager

import trustme
from cryptography.hazmat.primitives import serialization

from mirepoix.access import RIGHTS
from mirepoix.client import Client
from mirepoix.runner.server import Server
from mirepoix.settings import Settings
from mirepoix.v1.token_pb2 import Token

ROOT_SECRET = "r" * 32
ROOT = {"root": {"secret": ROOT_SECRET, "rights": ["administer"]}}


@contextmanager
def serving(*names, server=(), connection=(), **sections):
    """Yields the server and a client, which bears the root token where there is one."""
    server = {"port": 0, "metrics_port": 0, "http_port": 0, **dict(server)}
    options = {"token": ROOT_SECRET if server.get("tokens") else "", **dict(connection)}
    with (
        Server(names, Settings.from_sections({"server": server, **sections})) as running,
        Client(running.address, **options) as client,
    ):
        client.wait_until_ready(timeout_s=500)  # A first run downloads and exports models.
        yield running, client


def token(name, rights, *kitchens):
    return Token(name=name, rights=[RIGHTS[each] for each in rights.split()], kitchens=kitchens)


def certificates(folder):
    """An authority's certificate, and a file with the key and certificate of 127.0.0.1."""
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    # As PKCS #8, the only form that Kafka reads.
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    folder.mkdir(exist_ok=True)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    (folder / "server.pem").write_bytes(key + issued.cert_chain_pems[0].bytes())
    return folder / "ca.pem", folder / "server.pem"
