"""The connector on a real Mosquitto."""

import json
import time
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from structlog.testing import capture_logs

from mirepoix import client
from mirepoix.bus import Subscription, topics
from mirepoix.bus.kafka import KafkaBus
from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.messages import seconds
from mirepoix_connector import outlet, subscription_ids
from mirepoix_connector.mqtt_reader import MAX_COMPLAINTS, MqttReader
from mirepoix_connector.settings import MAX_TOPICS, ConnectorSettings
from tests.support import eventually
from tests.support.buses import messages, take
from tests.support.connector import Clock, WatchedBus, connected, connector, counted
from tests.support.mosquitto import Mosquitto
from tests.support.payloads import WRITERS

ZIGBEE = {"topic": "zigbee2mqtt/#", "format": "zigbee2mqtt", "kitchen": "home"}


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@contextmanager
def listening(mosquitto, *entries, **options):
    entries = entries or [ZIGBEE]
    with connector({"mqtt": entries}, mqtt=mosquitto.settings, **options) as bus:
        eventually(lambda: all(connected("mqtt", each["topic"]) for each in entries))
        yield bus


def say(mosquitto, device, retain=False, **state):
    mosquitto.publish(f"zigbee2mqtt/{device}", json.dumps(state), retain=retain)


def settled(mosquitto, bus):
    """Every reading before a last one, which shows that no more are coming."""
    mark = len(bus.reports) + 1000
    say(mosquitto, "last", power=mark)
    bus.wait_for("last", "power", mark)
    return [each for each in bus.values() if each[0] != "last"]


def test_a_message_becomes_a_report_bound_to_its_kitchens(mosquitto):
    with listening(mosquitto, ZIGBEE | {"only_kitchens": ["home", "annex"]}) as bus:
        say(mosquitto, "pan", temperature=182)
        bus.wait_for("pan", "temperature", 182)
    (report,) = bus.reports
    assert (report.default_kitchen, report.allowed_kitchens) == ("home", ["home", "annex"])
    assert not report.observation.HasField("source_time")
    assert connected("mqtt", ZIGBEE["topic"]) == 0


def test_the_first_of_overlapping_filters_reads_a_message_once(mosquitto):
    say(mosquitto, "annex/alarm", retain=True, smoke=False)
    annex = ZIGBEE | {"topic": "zigbee2mqtt/annex/+", "kitchen": "annex"}
    with listening(mosquitto, annex, ZIGBEE, ZIGBEE | {"topic": "#"}) as bus:
        say(mosquitto, "annex/pan", temperature=182)
        say(mosquitto, "annex/pan", temperature=182)
        assert [each[2] for each in settled(mosquitto, bus)] == [False, 182, 182]
    assert [each.default_kitchen for each in bus.reports] == ["annex"] * 3 + ["home"]


def test_of_retained_messages_an_alarm_stands_but_a_hot_pan_and_a_cook_do_not(mosquitto):
    long_ago = datetime(2026, 1, 1, tzinfo=UTC)
    say(mosquitto, "pan", retain=True, temperature=340)
    say(mosquitto, "old pan", retain=True, temperature=340, last_seen=long_ago.isoformat())
    say(mosquitto, "new pan", retain=True, temperature=90, last_seen=round(time.time() * 1000))
    say(mosquitto, "motion", retain=True, occupancy=True)
    say(mosquitto, "alarm", retain=True, smoke=True, temperature=80)
    say(mosquitto, "old alarm", retain=True, smoke=True, last_seen=long_ago.isoformat())
    with listening(mosquitto) as bus:
        assert sorted(settled(mosquitto, bus)) == [
            ("alarm", "smoke", True),
            ("new pan", "temperature", 90),
            ("old alarm", "smoke", True),
        ]
    times = {each.observation.source: each.observation.source_time for each in bus.reports}
    assert (seconds(times["alarm"]), seconds(times["old alarm"])) == (0, long_ago.timestamp())


def test_a_live_message_counts_even_if_it_is_to_be_retained(mosquitto):
    with listening(mosquitto) as bus:
        say(mosquitto, "pan", retain=True, temperature=340)
        assert settled(mosquitto, bus) == [("pan", "temperature", 340)]


def test_esphomes_units_are_found_with_no_topic_for_discovery(mosquitto):
    leak = {"stat_t": "hob/binary_sensor/d1/state", "dev_cla": "moisture"}
    mosquitto.publish(leak["stat_t"], "ON", retain=True)
    mosquitto.publish("homeassistant/binary_sensor/hob/d1/config", json.dumps(leak), retain=True)
    for topic, data in WRITERS["esphome"](fahrenheit=True).announce():
        mosquitto.publish(topic, data, retain=True)
    mosquitto.publish("hob/sensor/pan/state", "650", retain=True)
    with listening(mosquitto, {"topic": "hob/#", "format": "esphome", "kitchen": "home"}) as bus:
        mosquitto.publish("hob/sensor/pan/state", "212")
        bus.wait_for("hob", "pan", 212)
    wet, pan = bus.reports
    assert dict(wet.field_classes) == {"d1": "moisture"}
    assert not wet.observation.HasField("source_time")
    assert pan.observation.readings.readings[0].unit == "°F"


def test_a_state_that_waited_for_discovery_never_lands_in_another_kitchen(mosquitto):
    nodes = [{"topic": f"{name}/#", "format": "esphome", "kitchen": name} for name in ("a", "hob")]
    with listening(mosquitto, *nodes) as bus:
        mosquitto.publish("hob/sensor/pan/state", "211")
        for topic, data in WRITERS["esphome"]().announce():
            mosquitto.publish(topic, data)
        mosquitto.publish("hob/sensor/pan/state", "212")
        bus.wait_for("hob", "pan", 212)
    assert {each.default_kitchen for each in bus.reports} == {"hob"}
    assert bus.reports[-1].observation.readings.readings[0].unit == "°C"


def test_what_was_sent_during_a_restart_of_ours_is_live(mosquitto):
    with listening(mosquitto):
        pass
    say(mosquitto, "pan", temperature=340)
    with listening(mosquitto) as bus:
        assert settled(mosquitto, bus) == [("pan", "temperature", 340)]
    assert not bus.reports[0].observation.HasField("source_time")


def test_nothing_from_a_long_absence_passes_as_live(mosquitto):
    with listening(mosquitto, clock=Clock(-1800)):
        pass
    then = round(time.time()) - 900
    say(mosquitto, "pan", temperature=340)
    say(mosquitto, "dated pan", temperature=330, last_seen=then * 1000)
    say(mosquitto, "alarm", smoke=True)
    with listening(mosquitto) as bus:
        assert settled(mosquitto, bus) == [("dated pan", "temperature", 330), ("alarm", "smoke", 1)]
    dated = seconds(bus.reports[0].observation.source_time)
    _, alarm, live = (seconds(each.arrival_time) for each in bus.reports)
    assert (dated, live) == (then, 0)
    assert alarm == pytest.approx(time.time() - 1800, abs=100)


def test_messages_stay_live_however_long_we_have_been_connected(mosquitto):
    clock = Clock()
    with listening(mosquitto, clock=clock) as bus:
        say(mosquitto, "alarm", retain=True, smoke=True)
        bus.wait_for("alarm", "smoke", True)
        clock.ahead_s = 86_400
        eventually(lambda: say(mosquitto, "pan", temperature=182) or len(bus.reports) > 1)
    assert bus.values().count(("alarm", "smoke", True)) == 1


def test_a_message_that_never_reached_the_bus_comes_again_and_then_no_more(mosquitto):
    bus = WatchedBus()
    bus.down = True
    with listening(mosquitto, bus=bus):
        say(mosquitto, "alarm", smoke=True)
        eventually(lambda: bus.refusals)
    for expected in ([("alarm", "smoke", True)], []):
        with listening(mosquitto) as bus:
            assert settled(mosquitto, bus) == expected


def test_an_outage_of_the_bus_loses_nothing_and_keeps_times(mosquitto, monkeypatch):
    monkeypatch.setattr(outlet, "MAX_PARCELS", 5)
    clock = Clock()
    with listening(mosquitto, clock=clock) as bus, mosquitto.client() as device:
        bus.down = True
        for degrees in range(50):
            device.publish("zigbee2mqtt/pan", json.dumps({"temperature": degrees}), degrees % 2)
        eventually(lambda: bus.refusals)
        clock.ahead_s, bus.down = 60, False
        assert sorted(each[2] for each in settled(mosquitto, bus)) == list(range(50))
    assert seconds(bus.reports[0].arrival_time) == pytest.approx(time.time(), abs=30)


@pytest.mark.parametrize("persistent", [False, True])
def test_it_carries_on_after_the_broker_restarts_and_repeats_no_alarm(tmp_path, persistent):
    with Mosquitto(tmp_path, persistent=persistent) as mosquitto, listening(mosquitto) as bus:
        say(mosquitto, "alarm", retain=True, smoke=True)
        settled(mosquitto, bus)
        mosquitto.stop()
        eventually(lambda: not connected("mqtt", ZIGBEE["topic"]))
        mosquitto.start()
        eventually(lambda: connected("mqtt", ZIGBEE["topic"]))
        assert settled(mosquitto, bus).count(("alarm", "smoke", True)) == 1


def test_a_retained_alarm_that_went_off_again_while_we_were_away_is_heard():
    reader = MqttReader(ConnectorSettings(mqtt=[ZIGBEE]), Host(None, None))
    on, off = b'{"smoke": true}', b'{"smoke": false}'
    sent = [(on, True), (on, True), (off, False), (on, True)]
    heard = [len(reader.read("zigbee2mqtt/alarm", data, retained, ())) for data, retained in sent]
    assert heard == [1, 0, 1, 1]


def test_it_waits_for_a_broker_that_starts_later(tmp_path):
    mosquitto = Mosquitto(tmp_path)
    with capture_logs() as logs, connector({"mqtt": [ZIGBEE]}, mqtt=mosquitto.settings) as bus:
        eventually(lambda: logs)
        with mosquitto:
            say(mosquitto, "alarm", retain=True, smoke=True)
            bus.wait_for("alarm", "smoke", True)
    assert "Connection refused" in logs[0]["cause"]


def test_bad_messages_are_counted_and_logged_sparingly_and_stop_nothing(mosquitto):
    before = counted("mqtt", ZIGBEE["topic"], "refused")
    with listening(mosquitto) as bus, capture_logs() as logs, mosquitto.client() as device:
        for number in range(200):
            device.publish(f"zigbee2mqtt/{number // 2}", b"{\xff")
        assert settled(mosquitto, bus) == []
    complaints = [each for each in logs if each["event"] == "bad message"]
    assert len({each["topic"] for each in complaints}) == len(complaints) == MAX_COMPLAINTS
    assert "JSON" in complaints[0]["cause"]
    assert counted("mqtt", ZIGBEE["topic"], "refused") - before == 200


def test_media_goes_to_its_short_lived_topic_and_only_for_allowed_kitchens(mosquitto):
    entry = {"topic": "cameras/#", "format": "protobuf", "only_kitchens": ["home"]}
    old = client.picture("home", b"old").SerializeToString()
    mosquitto.publish("cameras/old", old, retain=True)
    with listening(mosquitto, entry) as bus:
        for kitchen in ("neighbour", ""):
            picture = client.picture(kitchen, b"new" * 1_000_000)
            mosquitto.publish("cameras/hob", picture.SerializeToString())
        eventually(lambda: bus.media)
    assert [(each.kitchen, each.picture.data[:3]) for each in bus.media] == [("home", b"new")]
    assert not bus.reports


def test_our_own_alerts_are_never_read_back(mosquitto):
    exported = {"entity_id": "binary_sensor.mirepoix_home_smoke", "state": "on"}
    config = {"stat_t": "alerts/binary_sensor/smoke/state", "dev_cla": "smoke"}
    entries = [{"topic": "export", "format": "home-assistant"}, ZIGBEE | {"topic": "#"}]
    with listening(mosquitto, *entries) as bus:
        mosquitto.publish("mirepoix/home/state", json.dumps({"smoke": True}))
        mosquitto.publish("export", json.dumps(exported))
        topic = "homeassistant/binary_sensor/mirepoix/home_smoke/config"
        mosquitto.publish(topic, json.dumps(config | {"qos": 1}))
        assert settled(mosquitto, bus) == []


def test_a_burst_reaches_kafka_whole_and_in_order(mosquitto, kafka_settings):
    with closing(KafkaBus(kafka_settings)) as bus:
        consumer = bus.subscribe("test", Subscription((topics.INGEST_DEVICES,)))
        with closing(consumer), listening(mosquitto, bus=bus), mosquitto.client() as device:
            for watts in range(500):
                device.publish("zigbee2mqtt/hob", json.dumps({"power": watts}))
            reports = messages(take(consumer, 500))
    assert [each.observation.readings.readings[0].value for each in reports] == list(range(500))


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"topic": "a/#/b"}, r"connector\.mqtt\.0\.topic: .*# must come last"),
        ({"topic": "a/b+"}, "stand alone"),
        ({"topic": "$share/g/a"}, "shared subscription"),
        ({"topic": "mirepoix/readings"}, "our own alerts"),
        ({"format": "zigbee"}, "Did you mean 'zigbee2mqtt'"),
        ({"options": {"base": "z"}}, r"connector\.mqtt\.0\.options\.base: unknown key"),
    ],
)
def test_a_mistake_in_a_topic_is_named(tmp_path, entry, words):
    section = {"mqtt": [ZIGBEE | entry]}
    with pytest.raises(PreconditionError, match=words):
        connector(section, mqtt=Mosquitto(tmp_path).settings).__enter__()


def test_topics_need_a_broker():
    with pytest.raises(PreconditionError, match=r"mqtt\.address: connector\.mqtt needs it"):
        connector({"mqtt": [ZIGBEE]}).__enter__()


@given(st.integers(0, MAX_TOPICS + 1), st.floats(0, 4e9), st.floats(0, 90 * 86_400))
def test_an_identifier_gives_back_its_filter_and_its_tick(index, time, age_s):
    identifier = subscription_ids.encode(index, time)
    delivery = subscription_ids.decode(identifier, time + age_s)
    assert 0 < identifier < 1 << 28
    assert delivery.filter_index == index
    assert 0 <= time - delivery.earliest_time < subscription_ids.TICK_S


@given(
    st.dictionaries(
        st.sampled_from(["temperature", "smoke", "power", "occupancy", "co"]) | st.text(),
        st.booleans() | st.floats(2, 400) | st.text(),
    ),
    st.booleans(),
)
def test_no_undated_measurement_of_unknown_age_is_ever_passed_on(state, retained):
    reader = MqttReader(ConnectorSettings(mqtt=[ZIGBEE]), Host(None, None))
    identifier = subscription_ids.encode(0, time.time() - (0 if retained else 600))
    reports = reader.read("zigbee2mqtt/pan", json.dumps(state).encode(), retained, [identifier])
    readings = [each for report in reports for each in report.observation.readings.readings]
    assert all(each.HasField("state") and each.sensor != "occupancy" for each in readings)
    if state.get("smoke") is True:
        assert "smoke" in [each.sensor for each in readings]
