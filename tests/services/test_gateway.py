import math
from contextlib import closing

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mirepoix import client
from mirepoix.bus import Record, Subscription, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.host import Host
from mirepoix.messages import seconds, timestamp
from mirepoix.runner.call import Call
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, Alert
from mirepoix.v1.gateway_service_pb2 import IngestRequest, ListAlertsRequest, WatchRequest
from mirepoix.v1.observation_pb2 import Observation
from mirepoix_gateway.clocks import SourceClock
from mirepoix_gateway.database import METADATA, Database
from mirepoix_gateway.service import GatewayService
from mirepoix_gateway.settings import GatewaySettings
from tests.support.buses import messages

NOW = 1_800_000_000


@pytest.fixture
def bus():
    return EmbeddedBus()


@pytest.fixture
def gateway(bus, tmp_path):
    with closing(
        GatewayService(GatewaySettings(), Host(bus, None, tmp_path, lambda: NOW))
    ) as service:
        yield service


@pytest.fixture
def admitted(bus):
    consumer = bus.subscribe("test", Subscription((topics.OBSERVATIONS_SENSOR,)))
    return lambda: messages(consumer.poll(100, 0))


def ingest(gateway, *observations):
    return gateway.ingest(IngestRequest(observations=observations), Call())


def store(gateway, *alerts):
    for alert in alerts:
        gateway.handlers["gateway.alerts"].handle(alert, None)


def test_what_is_admitted_is_standard_and_stamped_by_the_gateway_alone(gateway, admitted):
    sent = client.readings("home", {"pan": (392, "°F")}, time=NOW - 600)
    sent.MergeFrom(Observation(parent_id="forged", event_time=timestamp(5)))
    [name] = ingest(gateway, sent).observation_ids
    [observation] = admitted()
    assert (observation.id, observation.parent_id, observation.late) == (name, "", True)
    assert seconds(observation.receive_time) == NOW
    assert seconds(observation.event_time) == NOW - 600
    assert [(each.value, each.unit) for each in observation.readings.readings] == [(200, "°C")]


@pytest.mark.parametrize(
    ("observation", "cause"),
    [
        (client.text("", "hello"), "kitchen is required"),
        (client.text("k" * 129, "hello"), "longer than 128"),
        (client.text("home", "  "), "text is empty"),
        (client.text("home", "x" * 10_001), "longer than 10,000"),
        (client.sound("home", b""), "sound is empty"),
        (client.readings("home", {}), "from 1 to 1000 readings"),
        (client.readings("home", {"pan": (1, "blorps")}), "'blorps' is unknown"),
        (client.text("home", "hello", time=NOW * 1000), "milliseconds"),
        (Observation(kitchen="home"), "needs readings"),
    ],
)
def test_a_bad_observation_names_its_cause(gateway, observation, cause):
    with pytest.raises(InvalidInputError, match=cause):
        ingest(gateway, observation)


def test_a_broken_sensor_or_observation_does_not_hide_a_hot_pan(gateway, admitted):
    mixed = client.readings("home", {"air": (math.nan, "°C"), "pan": (330, "°C")})
    with pytest.raises(InvalidInputError, match=r"observations\[1\]: sensor 'air'.*nan"):
        ingest(gateway, Observation(), mixed)
    assert [each.sensor for each in admitted()[0].readings.readings] == ["pan"]


@pytest.mark.parametrize("error_s", [3600, 100, -100, -3600, -NOW])
def test_a_wrong_clock_is_corrected_within_a_minute_and_may_be_put_right(error_s):
    clock = SourceClock()
    times = range(NOW, NOW + 120, 10)
    assert [clock.event_time(time + error_s, time) for time in times][6:] == list(times)[6:]
    assert clock.event_time(NOW + 130, NOW + 130) == NOW + 130


@pytest.mark.parametrize("start", [NOW - 7200, NOW])
def test_a_log_sent_faster_than_life_keeps_its_times(start):
    clock = SourceClock()
    sent = [start + 10 * index for index in range(500)]
    assert [clock.event_time(time, NOW + index / 10) for index, time in enumerate(sent)] == sent


@pytest.mark.parametrize("stuck_at", [0, NOW])
def test_a_stopped_clock_is_run_on(stuck_at):
    clock = SourceClock()
    times = [clock.event_time(stuck_at, NOW + step) for step in range(60)]
    assert times[5] - times[2] == 3
    assert times[-1] == NOW + 59


def test_a_backlog_on_the_bus_keeps_the_times_at_which_it_was_written(gateway):
    record = Record(topics.INGEST_READINGS, "", b"", (NOW - 300) * 1000)
    sent = client.readings("home", {"smoke": (1, "1/m")})
    [output] = gateway.handlers["gateway.readings"].handle(sent, record)
    assert (seconds(output.message.event_time), output.message.late) == (NOW - 300, True)


def test_a_redelivered_alert_is_stored_once_and_pages_cover_everything(gateway):
    alerts = [Alert(id=str(number), sequence=1, kitchen="home") for number in range(7)]
    store(gateway, *alerts, *alerts, Alert(id="other", sequence=1, kitchen="' OR 1=1 --"))
    request, listed = ListAlertsRequest(kitchen="home", page_size=3), []
    while (page := gateway.list_alerts(request, Call())).next_page_token:
        listed += page.alerts
        request.page_token = page.next_page_token
    assert [*listed, *page.alerts] == alerts[::-1]
    with pytest.raises(InvalidInputError, match="page_token"):
        gateway.list_alerts(ListAlertsRequest(page_token="x"), Call())


def test_a_watch_starts_with_what_is_open_and_can_resume(gateway):
    store(
        gateway,
        Alert(id="open", sequence=1),
        Alert(id="over", sequence=1),
        Alert(id="open", sequence=2),
        Alert(id="over", sequence=2, transition=TRANSITION_CLEARED),
    )
    watch = gateway.watch(WatchRequest(), Call())
    first = next(watch)
    assert (first.alert.id, first.alert.sequence) == ("open", 2)
    store(gateway, Alert(id="new", sequence=1))
    assert next(watch).alert.id == "new"
    resumed = gateway.watch(WatchRequest(after_cursor=first.cursor), Call())
    assert [next(resumed).alert.id for _ in range(2)] == ["over", "new"]


def test_the_migrations_make_the_tables_that_the_code_expects(gateway, tmp_path):
    engine = sqlalchemy.create_engine(f"sqlite:///{tmp_path}/mirepoix.sqlite3")
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "gateway_version"})
        assert compare_metadata(context, METADATA) == []
        connection.exec_driver_sql("UPDATE gateway_version SET version_num = '9999'")
        connection.commit()
    with pytest.raises(PreconditionError, match="later release"):
        Database(tmp_path)
