"""Times the management of many kitchens, through gRPC on the embedded bus.

python benchmarks/management.py [KITCHENS]
"""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mirepoix.access import SEND
from mirepoix.client import Client
from mirepoix.logs import configure_logging
from mirepoix.runner.server import Server
from mirepoix.settings import LogSettings, Settings
from mirepoix.v1.token_pb2 import Token
from mirepoix_cli.kitchen_files import KitchenFile, to_yaml

ROOT = {"secret": os.urandom(16).hex(), "rights": ["administer"]}


@contextmanager
def timed(what: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"{what:24} {time.perf_counter() - wall:6.2f} s, CPU {time.process_time() - cpu:6.2f} s")


def kitchen_file(count: int) -> str:
    """Each kitchen has a limit of its own, which is the slow case, and three mappings."""
    lines = ["kitchens:"]
    for n in range(count):
        limits = f"{{clear_after_s: {60 + n / count:.6f}}}"
        lines.append(f"  flat {n}: {{time_zone: Europe/Rome, groups: [a], limits: {limits}}}")
    lines.append("mappings:")
    for n in range(count):
        for field in ("pan-temperature", "air-temperature", "hob-power"):
            lines.append(
                f"- {{device: d{n}, field: {field}, kitchen: flat {n}, quantity: {field}}}"
            )
    return "\n".join(lines)


def main(count: int, folder: Path) -> None:
    os.environ["MIREPOIX_HOME"] = str(folder)
    configure_logging(LogSettings(level="error"))
    (folder / "kitchens.yaml").write_text(kitchen_file(count))
    settings = {"server": {"port": 0, "metrics_port": 0, "tokens": {"root": ROOT}}}
    with (
        Server(["gateway", "guard"], Settings.from_sections(settings)) as server,
        Client(server.address, token=str(ROOT["secret"])) as client,
    ):
        client.wait_until_ready()
        with timed("read the file"):
            kitchens = KitchenFile.read(folder / "kitchens.yaml").laid_over([])
        with timed("apply"):
            client.apply_kitchens(kitchens)
        kitchens[0].time_zone = "UTC"
        with timed("change one"):
            client.apply_kitchens(kitchens[:1])
        with timed("export"):
            to_yaml(list(client.kitchens()))
        with timed("status"):
            client.status()
        tokens = [Token(name=f"t{n}", rights=[SEND], kitchens=[f"flat {n}"]) for n in range(count)]
        with timed("a token for each"):
            client.create_tokens(tokens)
        with timed("revoke them"):
            client.revoke_tokens(token.name for token in tokens)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        main(int(sys.argv[1]) if sys.argv[1:] else 10_000, Path(home))
