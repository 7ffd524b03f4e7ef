import time

import pytest

from mirepoix import client
from mirepoix.errors import UnavailableError
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED
from tests.support import eventually
from tests.support.broker import free_port, running_broker
from tests.support.commands import Served


def pan(value, at=None):
    return client.readings("home", {"pan": (value, "°C")}, time=at)


@pytest.mark.parametrize("bus", ["embedded", "kafka"])
def test_an_incident_outlives_a_killed_process(bus, request, tmp_path):
    env = {}
    if bus == "kafka":
        kafka = request.getfixturevalue("kafka_settings")
        env = {"MIREPOIX_KAFKA__SERVERS": kafka.servers, "MIREPOIX_KAFKA__PREFIX": kafka.prefix}
    now = time.time()
    with (
        Served(tmp_path / "1.log", "gateway", "guard", env=env) as server,
        server.connect() as first,
    ):
        first.ingest(pan(300, now), pan(301, now + 3))
        opened = next(first.watch(timeout_s=60))
        # A later alert shows that the first one's checkpoint has been written.
        first.ingest(client.readings("other", {"pan": (330, "°C")}))
        next(first.watch("other", timeout_s=60))
    with (
        Served(tmp_path / "2.log", "gateway", "guard", env=env) as server,
        server.connect() as again,
    ):
        again.ingest(pan(325, now + 6), *(pan(100, now + 10 * step) for step in range(1, 9)))
        watch = again.watch("home", after_cursor=opened.cursor, timeout_s=90)
        alerts = [opened.alert, next(watch).alert, next(watch).alert]
        assert [(each.id, each.sequence) for each in alerts] == [
            (opened.alert.id, n) for n in (1, 2, 3)
        ]
        assert alerts[2].transition == TRANSITION_CLEARED
        assert list(again.alerts("home")) == alerts[::-1]


def test_services_wait_for_the_broker_and_outlast_its_restart(tmp_path):
    port = free_port()
    env = {"MIREPOIX_KAFKA__SERVERS": f"127.0.0.1:{port}", "MIREPOIX_KAFKA__PARTITIONS": "1"}
    with Served(tmp_path / "log", "gateway", "guard", env=env) as server:
        with running_broker(tmp_path, port):
            connection = server.connect()
            connection.ingest(client.readings("before", {"pan": (330, "°C")}))
            next(connection.watch("before", timeout_s=90))
        with pytest.raises(UnavailableError, match="Kafka"):
            connection.ingest(pan(20))
        with running_broker(tmp_path, port), connection:

            def sent():
                try:
                    return connection.ingest(client.readings("after", {"pan": (330, "°C")}))
                except UnavailableError:
                    return None

            eventually(sent, 120)
            assert next(connection.watch("after", timeout_s=120)).alert.kind == "pan-overheating"
            server.stop()


def test_a_stop_while_models_load_is_graceful(tmp_path, models):
    models.service("vision")
    for wait_s in (0, 0.3, 0.8):
        with Served(tmp_path / "log") as server:
            server.listening()
            time.sleep(wait_s)
            server.stop()
            assert server.events("stopped")
