"""Times exporting and erasing a kitchen with a synthetic history, beside another as large."""

import os
import tempfile
import time
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

from mirepoix.messages import timestamp
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix_cli import kitchen_data
from mirepoix_gateway.database import Database
from mirepoix_gateway.explanations import Explanations
from mirepoix_gateway.history import AlertHistory

VECTOR_BYTES, PICTURE_BYTES = 3072, 20_000


def fill(home: Path, incidents: int) -> None:
    now = time.time()
    with closing(Database(home)) as database:
        history, explanations = AlertHistory(database), Explanations(database)
        for number in range(2 * incidents):
            kitchen, name = ("home", "flat")[number % 2], str(number)
            alert = Alert(id=name, sequence=1, kitchen=kitchen, transition=TRANSITION_CLEARED)
            alert.detection.context.inputs.add().embedding.vector = os.urandom(VECTOR_BYTES)
            history.add(alert, now)
            picture = os.urandom(PICTURE_BYTES)
            explanations.add(
                Explanation(
                    kitchen=kitchen, alert_id=name, create_time=timestamp(now), picture=picture
                )
            )


def main() -> None:
    print("| Incidents | Database | Export, CPU | Erase, CPU |\n| --- | --- | --- | --- |")
    for incidents in 50, 500, 5000:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MIREPOIX_HOME"] = folder
            fill(Path(folder), incidents)
            size = Path(folder, "mirepoix.sqlite3").stat().st_size
            kitchen_data.erase("warm-up", None)
            started = time.process_time()
            with ZipFile(Path(folder, "export.zip"), "w") as archive:
                kitchen_data.export_into(archive, "home", None)
            exported = time.process_time()
            assert kitchen_data.erase("home", None).incidents == incidents
            times = f"{exported - started:.2f} s | {time.process_time() - exported:.2f} s"
            print(f"| {incidents:,} | {size / 1e6:.0f} MB | {times} |")


if __name__ == "__main__":
    main()
