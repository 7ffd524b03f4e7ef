"""The connector on a stand-in for Home Assistant."""

from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from structlog.testing import capture_logs

from mirepoix.connections import HomeAssistantSettings
from mirepoix.errors import PreconditionError
from mirepoix_connector.entities import EntityStates, areas_of
from mirepoix_connector.settings import Entities
from tests.support import eventually
from tests.support.connector import connected, connector
from tests.support.home_assistant import HomeAssistantStandIn

PAN, ALARM, MOTION = "sensor.pan", "binary_sensor.smoke", "binary_sensor.motion"


@pytest.fixture
def house():
    with HomeAssistantStandIn() as running:
        running.set_state(PAN, 182, unit_of_measurement="°C")
        yield running


def is_up():
    return connected("home-assistant", "entities")


@contextmanager
def following(house, **section):
    section = {"home_assistant": {"kitchen": "home", **section}}
    with connector(section, home_assistant=house.settings) as bus:
        eventually(is_up)
        yield bus


def more(bus, count):
    """The next few readings."""
    start = len(bus.values())
    eventually(lambda: len(bus.values()) >= start + count)
    return bus.values()[start:]


def test_present_states_are_current_however_old_and_changes_follow(tmp_path):
    with HomeAssistantStandIn(tls_folder=tmp_path) as house:
        house.set_state(ALARM, "on", changed=datetime(2026, 1, 1, tzinfo=UTC), device_class="smoke")
        with following(house) as bus:
            house.set_state(PAN, 182, unit_of_measurement="°C")
            bus.wait_for(PAN, "state", 182)
    assert bus.values() == [(ALARM, "state", True), (PAN, "state", 182)]
    assert not any(each.observation.HasField("source_time") for each in bus.reports)
    assert {each.default_kitchen for each in bus.reports} == {"home"}


def test_patterns_choose_entities_and_our_own_are_left_out(house):
    for entity in ("sensor.garage_air", "sensor.mirepoix_home_alerts", "number.target"):
        house.set_state(entity, 20)
    house.set_state("binary_sensor.mirepoix_home_smoke", "on")
    with following(house, exclude=["*.garage_*"]) as bus:
        house.set_state(ALARM, "off")
        bus.wait_for(ALARM, "state", False)
    assert [each[0] for each in bus.values()] == [PAN, ALARM]


@pytest.mark.parametrize(
    "lose", [lambda house: house.set_state(PAN, "unavailable"), lambda house: house.remove(PAN)]
)
def test_a_state_is_sent_again_until_its_entity_is_lost(house, lose):
    with following(house, resend_s=0.1) as bus:
        assert set(more(bus, 3)) == {(PAN, "state", 182)}
        lose(house)
        house.set_state(ALARM, "off")
        bus.wait_for(ALARM, "state", False)
        assert set(more(bus, 3)) == {(ALARM, "state", False)}


def test_a_change_puts_off_the_repeat():
    states = EntityStates(Entities())
    states.update(PAN, {"entity_id": PAN, "state": "180"}, 0)
    states.update(PAN, {"entity_id": PAN, "state": "400"}, 29)
    assert [len(states.due(now)) for now in (30, 58, 59, 60, 89)] == [0, 0, 1, 0, 1]


def test_nothing_is_repeated_over_a_dead_link_and_it_recovers(house):
    with following(house, resend_s=0.1, timeout_s=1) as bus:
        more(bus, 1)
        house.frozen = True
        before = len(bus.reports)
        eventually(lambda: not is_up())
        assert len(bus.reports) <= before + 1  # A pong may have been on its way.
        house.set_state(PAN, 200)
        house.frozen = False
        bus.wait_for(PAN, "state", 200)


def test_it_catches_up_after_home_assistant_restarts(house):
    with following(house) as bus:
        house.stop()
        eventually(lambda: not is_up())
        house.set_state(ALARM, "on")
        house.start()
        bus.wait_for(ALARM, "state", True)


def test_an_on_off_sensor_is_labelled_with_its_area_and_follows_a_move(house):
    house.set_state(MOTION, "on", friendly_name="Motion")
    house.put_in_area(MOTION, "Kitchen", through_device=True)
    house.put_in_area(PAN, "Dining room")
    with following(house, resend_s=0.1) as bus:
        bus.wait_for(MOTION, "state", True)
        assert [each.label for each in bus.reports[:2]] == ["", "Kitchen Motion"]
        house.put_in_area(MOTION, "Hall")
        eventually(lambda: "Hall Motion" in [each.label for each in bus.reports])


def test_an_entitys_own_area_wins_over_its_devices():
    areas = [{"area_id": name.lower(), "name": name} for name in ("Kitchen", "Hall")]
    devices = [{"id": "strip", "area_id": "kitchen"}, {"id": "outlet", "parent_device_id": "strip"}]
    entities = [
        {"entity_id": "a", "device_id": "strip", "area_id": "hall"},
        {"entity_id": "b", "device_id": "outlet", "area_id": None},
        {"entity_id": "c", "device_id": None, "area_id": None},
    ]
    assert areas_of(areas, devices, entities) == {"a": "Hall", "b": "Kitchen"}


def test_it_works_without_the_registries_and_with_a_large_home(house):
    house.registries = {}
    for number in range(3000):
        house.set_state(f"sensor.s{number}", number, note="x" * 400)
    with following(house) as bus:
        eventually(lambda: len(bus.reports) == 3001)


def test_a_wrong_token_is_explained_and_not_hammered(house):
    wrong = HomeAssistantSettings(**house.section | {"token": "hunter2"})
    with capture_logs() as logs, connector({}, home_assistant=wrong):
        eventually(lambda: logs)
    assert "refused the token" in logs[0]["cause"]
    assert "hunter2" not in str(logs)
    assert house.refusals == 1


def test_an_unknown_certificate_is_refused(tmp_path):
    with HomeAssistantStandIn(tls_folder=tmp_path) as house:
        trusting_nobody = HomeAssistantSettings(**house.section | {"ca_file": None})
        with capture_logs() as logs, connector({}, home_assistant=trusting_nobody):
            eventually(lambda: logs)
    assert "certificate verify failed" in logs[0]["cause"]


def test_including_nothing_leaves_home_assistant_to_another_process(house):
    with connector({"home_assistant": {"include": []}}, home_assistant=house.settings):
        pass
    assert not house.connections


def test_entities_need_an_address():
    with pytest.raises(PreconditionError, match=r"home_assistant\.address"):
        connector({"home_assistant": {"kitchen": "home"}}).__enter__()
