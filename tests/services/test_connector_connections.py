"""The connections that the connector shares with notify."""

from contextlib import closing

import pytest
from structlog.testing import capture_logs

from mirepoix.connections import HomeAssistantSettings, MqttSettings
from mirepoix.errors import InvalidInputError, PreconditionError, UnavailableError
from mirepoix.home_assistant import HomeAssistant
from mirepoix.mqtt import MqttConnection
from mirepoix.settings import Settings
from tests.support import eventually
from tests.support.home_assistant import HomeAssistantStandIn
from tests.support.mosquitto import Mosquitto


@pytest.fixture(scope="module")
def strict_broker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mqtt")
    with Mosquitto(folder, tls=True, password="hunter2", client_certificate=True) as broker:
        yield broker


def test_tls_a_password_and_a_client_certificate_work_together(strict_broker):
    with strict_broker.client("hob") as listener:
        strict_broker.publish("hob", "182")
        assert listener.next().payload == b"182"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"password": "hunter3"}, "Check mqtt.username and mqtt.password"),
        ({"ca_file": None}, "certificate verify failed"),
        ({"certificate_file": None}, "certificate"),
    ],
)
def test_a_refusal_is_logged_with_its_cause(strict_broker, change, words):
    connection = MqttConnection(MqttSettings(**strict_broker.section | change), "test")
    with capture_logs() as logs:
        connection.start()
        eventually(lambda: logs)
        connection.stop()
    assert words in logs[0]["cause"]
    assert "hunter" not in str(logs)


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"mqtt": {"address": "broker.local"}}, "must start with mqtt://"),
        ({"mqtt": {"address": "mqtt://cook:hunter2@broker.local"}}, "only the host and port"),
        ({"mqtt": {"address": "mqtt://cook:hunter2/@broker.local"}}, "host or port"),
        ({"mqtt": {"address": "mqtt://broker.local", "ca_file": "ca.pem"}}, "mqtts://"),
        ({"mqtt": {"password": "hunter2"}}, "needs username"),
        ({"home_assistant": {"address": "http://ha.local"}}, "needs token"),
        ({"home_assistant": {"address": "http://ha.local?api_password=hunter2"}}, "no query"),
        ({"home_assistant": {"token": "hunter2\nhunter2"}}, "line break"),
    ],
)
def test_bad_settings_are_refused_without_quoting_a_secret(sections, words):
    with pytest.raises(PreconditionError, match=words) as caught:
        Settings.from_sections(sections)
    assert "hunter" not in f"{caught.value} {caught.value.__cause__}"


def test_a_missing_ca_file_is_named(tmp_path):
    settings = MqttSettings(address="mqtts://127.0.0.1", ca_file=tmp_path / "ca.pem")
    with pytest.raises(PreconditionError, match=r"ca\.pem for TLS: No such file"):
        MqttConnection(settings, "test")


def test_a_switch_is_read_and_turned_off_over_tls(tmp_path):
    with (
        HomeAssistantStandIn(tls_folder=tmp_path) as home,
        closing(HomeAssistant(home.settings)) as api,
    ):
        home.set_state("switch.hob", "on")
        api.call_service("switch", "turn_off", {"entity_id": "switch.hob"})
        assert api.state("switch.hob")["state"] == "off"


def test_home_assistants_failures_become_our_errors():
    with HomeAssistantStandIn() as home, closing(HomeAssistant(home.settings)) as api:
        with pytest.raises(InvalidInputError, match=r"does not know switch\.hob"):
            api.state("switch.hob")
        wrong = HomeAssistantSettings(**home.section | {"token": "wrong"})
        with pytest.raises(PreconditionError, match="refused the token"):
            HomeAssistant(wrong).state("switch.hob")
        home.failing_with = 502
        with pytest.raises(UnavailableError, match="502"):
            api.state("switch.hob")
        home.stop()
        with pytest.raises(UnavailableError, match="cannot reach"):
            api.state("switch.hob")


def test_a_second_owner_of_an_id_is_pointed_out(strict_broker):
    twins = [MqttConnection(strict_broker.settings, "twin") for _ in range(2)]
    with capture_logs() as logs:
        for twin in twins:
            twin.start()
        eventually(lambda: len([each for each in logs if "cause" in each]) >= 2)
        for twin in twins:
            twin.stop()
    assert {each["cause"] for each in logs if "cause" in each} == {
        "Session taken over. Another process has this mqtt.client_id"
    }
