"""Stored incidents of three kitchens, each with a 3 kB embedding and a 20 kB picture."""

import random
import time
from contextlib import closing
from pathlib import Path

from benchmarks.scale.stopwatch import Stopwatch
from mirepoix.messages import timestamp
from mirepoix.v1.alert_pb2 import SEVERITY_WARNING, TRANSITION_CLEARED, Alert
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix_gateway.database import Database
from mirepoix_gateway.explanations import Explanations
from mirepoix_gateway.history import AlertHistory
from tests.support.postgres import Postgres, environment_of

SIZES, UNIT = (600, 6000), "incidents"


def measure(watch: Stopwatch, size: int) -> None:
    fill(watch.folder / "home", size)
    watch.run("migrate")
    watch.command("backup backup.zip --replace", grows=True)
    watch.command("restore backup.zip --replace", grows=True)
    watch.command("household export home.zip --kitchen k0", grows=True, once=True)
    watch.command("household delete --yes --kitchen k0", grows=True, once=True)
    with watch.serving("gateway"):
        for name in "ListAlerts", "ListFalseAlarms", "ListExplanations":
            watch.call(f"Gateway.{name}", kitchen="k1", note="a page")
        watch.command("alerts --limit 0", grows=True)
        watch.command("explain --alert 1")
        watch.call("Gateway.ExportKitchen", kitchen="k1", grows=True)
        watch.call("Gateway.EraseKitchen", kitchen="k1", grows=True, once=True)
    with Postgres() as server:
        watch.environment |= environment_of(server.database())
        for command in "restore", "backup":
            watch.command(f"{command} backup.zip --replace", note="PostgreSQL", grows=True)


def fill(home: Path, incidents: int) -> None:
    home.mkdir()
    draw, now = random.Random(0), time.time()
    with closing(Database(home)) as database, database.transaction():
        history, explanations = AlertHistory(database), Explanations(database)
        for number in range(incidents):
            alert = Alert(id=str(number), sequence=1, kitchen=f"k{number % 3}", kind="fire")
            alert.transition, alert.severity = TRANSITION_CLEARED, SEVERITY_WARNING
            alert.detection.context.inputs.add().embedding.vector = draw.randbytes(3072)
            history.add(alert, now)
            if number % 2:
                history.label(alert, "Sam", now)
            explanation = Explanation(kitchen=alert.kitchen, alert_id=alert.id)
            explanation.create_time.CopyFrom(timestamp(now))
            explanation.picture = draw.randbytes(20_000)
            explanations.add(explanation)
