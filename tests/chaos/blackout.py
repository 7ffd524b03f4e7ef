"""The real oil fires, with Triton, every encoder and the database down."""

import csv
import threading
import time
from contextlib import suppress
from datetime import datetime

from mirepoix import client
from mirepoix.errors import DeadlineError, UnavailableError
from mirepoix.messages import seconds
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL
from tests.chaos.cluster import ENCODERS, wait_for
from tests.chaos.report import Check
from tests.chaos.stories import fire_log

LEAD_S = {"warning": 720, "critical": 540}
"""Before ignition, as a replay of either fire must give."""
MAX_DELAY_S = 30
PAN = "pan-overheating"


def blackout(cluster, traffic, data, length_s):
    """Returns the checks, and what was taken down."""
    end_time = time.monotonic() + length_s
    cluster.triton.kill()
    cluster.postgres.stop()
    encoders = cluster.replicas(*ENCODERS)
    for encoder in encoders:
        encoder.end()
    # These must be able to start without any of them.
    restarted = [cluster.replicas(service)[0] for service in ("gateway", "guard")]
    for replica in restarted:
        replica.end()
        cluster.start(replica.service)
    cluster.wait_until_working("gateway", "guard", "notify")
    checks = [check for name in ("SDC12", "SDC13") for check in _burn(cluster, data, name)]
    time.sleep(max(0, end_time - time.monotonic()))
    # The encoders come back first, and have to wait for Triton.
    for encoder in encoders:
        cluster.start(encoder.service)
    cluster.postgres.start()
    cluster.triton.start()
    cluster.wait_until_working()
    down = [(f"down for {length_s} s or more", each) for each in ("Triton", "PostgreSQL")]
    return checks, down + [("kill -9", each.service) for each in (*encoders, *restarted)]


def _burn(cluster, data, name):
    """The log is sent faster than life. The time that the alert really took counts against it."""
    with (data / "house-fires/tests.csv").open() as file:
        (row,) = (row for row in csv.DictReader(file) if row["test"] == name)
    ignition_s, kitchen = int(row["oil_ignition_s"]), f"oil-{name}"
    sender, watcher = (each.client() for each in cluster.replicas("gateway")[:2])
    watched = _watching(watcher, kitchen)
    start_time, sent_times = round(time.time()), {}
    for offset_s, values in fire_log(data, name):
        if offset_s < ignition_s:
            sent_times[offset_s] = time.time()
            _send(sender, client.readings(kitchen, values, time=start_time + offset_s))

    def told(severity):
        for request in cluster.webhook.requests[:]:
            alert = request.data
            if (alert["kitchen"], alert["kind"], alert["severity"]) == (kitchen, PAN, severity):
                return alert, request.arrival_time
        return None

    wait_for(lambda: told("critical") and watched.is_set(), f"the alert of {name}")
    # A critical overtakes a warning that has not gone out yet, and then stands for it.
    for severity, least_s in LEAD_S.items():
        alert, arrival_time = told(severity) or told("critical")
        offset_s = datetime.fromisoformat(alert["event_time"]).timestamp() - start_time
        cause_s = max(each for each in sent_times if each <= offset_s + 0.001)
        delay_s = arrival_time - sent_times[cause_s]
        lead_s = ignition_s - offset_s - delay_s
        yield Check(
            f"Oil fire {name}: {severity} with Triton, the encoders and the database down",
            lead_s >= least_s and delay_s <= MAX_DELAY_S and not alert["late"],
            f"{lead_s:.0f} s before ignition; at the webhook {delay_s:.2f} s after its reading",
        )


def _send(gateway, observation):
    observation.id = f"reading-{seconds(observation.source_time)}"

    def sent():
        with suppress(UnavailableError, DeadlineError):
            return gateway.ingest(observation)

    wait_for(sent, "the gateway to take a reading")
    time.sleep(0.03)


def _watching(gateway, kitchen):
    """Set once the critical has come over `Watch`, from the gateway that was not sent the fire."""
    seen = threading.Event()

    def watch():
        for each in gateway.watch(kitchen, timeout_s=600, reconnect=True):
            if (each.alert.kind, each.alert.severity) == (PAN, SEVERITY_CRITICAL):
                seen.set()
                return

    threading.Thread(target=watch, daemon=True).start()
    return seen
