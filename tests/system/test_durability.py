"""What was answered outlives `kill -9`, and a watcher misses nothing."""

import pytest

from mirepoix import client
from mirepoix.errors import DeadlineError, UnauthenticatedError
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, TRANSITION_OPENED
from mirepoix.v1.kitchen_pb2 import Kitchen
from tests.support import eventually
from tests.support.broker import free_port
from tests.support.commands import Served
from tests.support.servers import serving, token


def pan(kitchen, value=330, at=None):
    return client.readings(kitchen, {"pan": (value, "°C")}, time=at)


@pytest.mark.parametrize("bus", ["embedded", "kafka"])
def test_no_acknowledged_write_is_lost_to_a_kill(bus, request, tmp_path):
    env = {}
    if bus == "kafka":
        kafka = request.getfixturevalue("kafka_settings")
        env = {
            "MIREPOIX_KAFKA__SERVERS": kafka.servers,
            "MIREPOIX_KAFKA__PREFIX": kafka.prefix,
            "MIREPOIX_KAFKA__PARTITIONS": "1",
            "MIREPOIX_KAFKA__SESSION_TIMEOUT_S": "6",
        }
    kitchen = Kitchen(name="flat", time_zone="Europe/Rome")
    with Served(tmp_path / "1.log", "gateway", "guard", env=env) as server:
        with server.connect() as anyone:
            secret, revoked = anyone.create_tokens([token("a", "administer"), token("b", "read")])
        with server.connect(token=secret) as first:
            first.ingest(pan("home"))
            alert = next(first.watch(timeout_s=90)).alert
            first.revoke_tokens(["b"])
            first.apply_kitchens([kitchen])
            # The guard is kept busy, so that the kill finds the last reading still waiting.
            first.ingest(*(pan("busy", 100 + each % 9) for each in range(2000)), pan("last"))
            first.acknowledge(alert.id, false_alarm=True, actor="Ann")
            server.process.kill()
    with (
        Served(tmp_path / "2.log", "gateway", "guard", env=env) as server,
        server.connect(token=secret) as again,
    ):
        assert list(again.kitchens()) == [kitchen]
        assert [each.alert for each in again.false_alarms()] == [alert]
        with server.connect(token=revoked) as former, pytest.raises(UnauthenticatedError):
            former.status()
        assert next(again.watch("last", timeout_s=90)).alert.kind == "pan-overheating"
        eventually(lambda: any(each.acknowledged for each in again.alerts("home")), 90)
        assert [(each.action, each.applied) for each in again.audit("home")] == [
            ("false-alarm", True)
        ]


def test_a_token_made_or_revoked_in_one_process_counts_in_another(kafka_settings):
    kafka = kafka_settings.model_dump()
    with (
        serving("gateway", kafka=kafka) as (gateway, anyone),
        serving("sensor", kafka=kafka) as (sensor, _),
    ):
        root, secret = anyone.create_tokens([token("root", "administer"), token("hob", "send")])

        def works(secret):
            try:
                return client.Client(sensor.address, token=secret).encode([pan("home")])
            except UnauthenticatedError:
                return False

        eventually(lambda: not works("") and works(secret))
        client.Client(gateway.address, token=root).revoke_tokens(["hob"])
        eventually(lambda: not works(secret))


def test_a_watch_outlasts_a_kill_and_misses_nothing_that_happened_meanwhile(tmp_path):
    port = free_port()
    with Served(tmp_path / "1.log", "gateway", "guard", port=port) as server:
        watcher = server.connect()
        with pytest.raises(DeadlineError):
            next(watcher.watch(reconnect=True, timeout_s=0.2))
        watcher.ingest(pan("before"))
        watch = watcher.watch(reconnect=True, timeout_s=120)
        assert next(watch).alert.kitchen == "before"
    # A whole incident comes and goes on another port, where the watcher cannot see it.
    with serving("gateway", "guard") as (_, elsewhere):
        now = next(elsewhere.alerts()).event_time.seconds
        elsewhere.ingest(
            pan("away", 330, now), *(pan("away", 90, now + 10 * n) for n in range(1, 20))
        )
        eventually(lambda: len(list(elsewhere.alerts("away"))) == 2)
    with serving("gateway", "guard", server={"port": port}) as (_, back), watcher:
        back.ingest(pan("after"))
        assert [
            (each.kitchen, each.transition) for each in (next(watch).alert for _ in range(3))
        ] == [
            ("away", TRANSITION_OPENED),
            ("away", TRANSITION_CLEARED),
            ("after", TRANSITION_OPENED),
        ]
