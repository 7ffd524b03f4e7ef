"""TLS and SASL, on a real broker."""

import pytest

from mirepoix import client
from mirepoix.bus import kafka
from mirepoix.errors import MirepoixError, PreconditionError
from mirepoix.settings import KafkaSettings, Settings
from tests.support.broker import Secured, running_broker
from tests.support.servers import certificates, serving


@pytest.fixture(scope="module")
def login(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    ca_file, certificate = certificates(folder)
    secured = Secured(certificate, "mirepoix", "correct-horse")
    with running_broker(folder, secured=secured):
        settings = {
            "servers": f"127.0.0.1:{secured.port}",
            "partitions": 1,
            "ca_file": ca_file,
            "sasl": "SCRAM-SHA-512",
            "username": secured.username,
            "password": secured.password,
        }
        kafka.KafkaBus(KafkaSettings(**settings)).close()
        yield settings


def test_an_alert_is_raised_over_tls_with_scram(login):
    with serving("gateway", "guard", kafka=login) as (_, connection):
        connection.ingest(client.readings("home", {"pan": (330, "°C")}))
        assert next(connection.watch(timeout_s=90)).alert.kind == "pan-overheating"


@pytest.mark.parametrize("sasl", ["PLAIN", "SCRAM-SHA-256"])
def test_each_mechanism_logs_in_and_a_wrong_password_is_named_but_not_shown(
    login, sasl, monkeypatch, caplog
):
    kafka.KafkaBus(KafkaSettings(**login | {"sasl": sasl})).close()
    monkeypatch.setattr(kafka, "TIMEOUT_MS", 3000)
    caplog.set_level("INFO")
    with pytest.raises(MirepoixError, match=r"refused the login.*kafka\.password") as raised:
        kafka.KafkaBus(KafkaSettings(**login | {"sasl": sasl, "password": "hunter2"}))
    assert "hunter2" not in f"{raised.value} {caplog.text}"


def test_a_broker_that_no_trusted_authority_vouches_for_is_refused(login, monkeypatch):
    monkeypatch.setattr(kafka, "TIMEOUT_MS", 3000)
    with pytest.raises(PreconditionError, match=r"kafka\.ca_file"):
        kafka.KafkaBus(KafkaSettings(**login | {"ca_file": None, "tls": True}))


def test_half_a_login_is_an_error():
    with pytest.raises(PreconditionError, match="go together"):
        Settings.from_sections({"kafka": {"username": "u", "password": "p"}})
