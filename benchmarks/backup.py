"""Times `mirepoix backup` and `restore` on a synthetic history, in SQLite and in PostgreSQL."""

import os
import tempfile
from contextlib import closing
from pathlib import Path

from mirepoix.v1.alert_pb2 import Alert
from mirepoix_gateway.database import ALERTS, Database
from tests.support.commands import MIREPOIX
from tests.support.postgres import Postgres, environment_of

VECTOR_BYTES = 3072


def fill(home: Path, alerts: int) -> None:
    home.mkdir()
    with closing(Database(home)) as database, database.transaction() as connection:
        for start in range(0, alerts, 500):
            rows = []
            for number in range(start, start + 500):
                alert = Alert(id=str(number), sequence=1, kitchen=f"flat {number % 2000}")
                alert.detection.context.inputs.add().embedding.vector = os.urandom(VECTOR_BYTES)
                row = {"incident_id": alert.id, "sequence": 1, "kitchen": alert.kitchen}
                rows.append(row | {"cleared": True, "message": alert.SerializeToString()})
            connection.execute(ALERTS.insert(), rows)


def cost(command: str, file: Path, environment: dict[str, str]) -> str:
    quiet = [(os.POSIX_SPAWN_OPEN, each, os.devnull, os.O_WRONLY, 0) for each in (1, 2)]
    arguments = [MIREPOIX, command, file, "--replace"]
    pid = os.posix_spawn(MIREPOIX, arguments, os.environ | environment, file_actions=quiet)
    _, status, used = os.wait4(pid, 0)
    assert status == 0
    return f"{used.ru_utime + used.ru_stime:.1f} s, {used.ru_maxrss / 1024:.0f} MiB"


def main() -> None:
    print("| Alerts | File | Backup, SQLite | Restore, SQLite | Restore, PostgreSQL ", end="")
    print("| Backup, PostgreSQL |\n" + "| --- " * 6 + "|")
    with Postgres() as server:
        for alerts in 500, 50_000:
            with tempfile.TemporaryDirectory() as folder:
                home, file = Path(folder, "home"), Path(folder, "backup.zip")
                fill(home, alerts)
                here = {"MIREPOIX_HOME": str(home)}
                there = here | environment_of(server.database())
                runs = ("backup", here), ("restore", here), ("restore", there), ("backup", there)
                costs = " | ".join(cost(command, file, where) for command, where in runs)
                print(f"| {alerts:,} | {file.stat().st_size / 1e6:.0f} MB | {costs} |")


if __name__ == "__main__":
    main()
