"""The memory of a server's processes after the same work, as proportional set size.

That counts the weights which are mapped from files, and shared libraries once.
"""

import time
from collections.abc import Iterator

from benchmarks.beside import inputs, servers
from benchmarks.beside.encoders import WORKS, callers, served_s
from benchmarks.beside.figures import Row, say
from mirepoix import client

MOST_ROUNDS = 3
"""Each starts the servers anew."""
REST_S = 3


def mebibytes(server: servers.Running) -> float:
    time.sleep(REST_S)
    size = sum(each.memory_full_info().pss for each in server.processes()) / 2**20
    say(f"  {server.name}: {size:,.0f} MiB")
    return size


def worked(server: servers.Running) -> float:
    for work, (_, given, *_) in WORKS.items():
        served_s(server, work, given()[: callers(work)])
    return mebibytes(server)


def ours() -> tuple[float, float]:
    """Before and after it has transcribed speech, which the peer cannot do."""
    with servers.mirepoix() as server, client.Client(server.address) as connection:
        connection.encode([client.readings("home", {"pan": (180, "°C"), "air": (21, "°C")})])
        before = worked(server)
        speech = inputs.files("spoken-orders/01.ogg")[0].read_bytes()
        assert connection.encode([client.sound("", speech)])[0].transcript
        return before, mebibytes(server)


def theirs(peer) -> tuple[float, str]:
    with peer("stock", 1) as server:
        return worked(server), server.name


def rows(rounds: int) -> Iterator[Row]:
    rounds = min(rounds, MOST_ROUNDS)
    first = {peer: theirs(peer) for peer in (servers.bentoml, servers.ray)}
    smaller = min(first, key=first.get)
    size, name = first[smaller]
    sizes = [size, *(theirs(smaller)[0] for _ in range(rounds - 1))]
    silent, speaking = zip(*(ours() for _ in range(rounds)), strict=True)
    beside = f"{name}, stock models"
    yield Row("MiB, with every service and four encoders", silent, beside, sizes, at_most=0.5)
    yield Row("MiB, within ten minutes of transcribing", speaking, beside, sizes)
