"""Stored explanations: which is kept, for how long, and who sees it."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from mirepoix import client
from mirepoix.access import Caller
from mirepoix.bus import Outgoing, topics
from mirepoix.bus.embedded import MAX_BYTES, EmbeddedBus
from mirepoix.errors import DeniedError, InvalidInputError
from mirepoix.host import Host
from mirepoix.messages import MIB, timestamp
from mirepoix.runner.call import Call
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix.v1.gateway_service_pb2 import ListExplanationsRequest
from mirepoix_cli.gateways import Stored
from mirepoix_gateway.explanations import StoringExplanations
from mirepoix_gateway.service import GatewayService
from mirepoix_gateway.settings import GatewaySettings
from tests.support import eventually
from tests.support.servers import serving

NOW, DAY = 1_800_000_000, 86_400


def gateway_in(folder):
    host = Host(EmbeddedBus(), None, folder, lambda: NOW)
    return closing(GatewayService(GatewaySettings(), host))


@pytest.fixture
def gateway(tmp_path):
    with gateway_in(tmp_path) as service:
        yield service


def explanation(alert_id, sequence=1, *, kitchen="home", later_s=0, **more):
    time = timestamp(NOW + later_s)
    return Explanation(
        kitchen=kitchen, alert_id=alert_id, alert_sequence=sequence, create_time=time, **more
    )


def store(gateway, *explanations):
    for each in explanations:
        gateway.handlers["gateway.explanations"].handle(each, None)


def listed(gateway, *arguments):
    return list(Stored(gateway, False).explanations(*arguments))


def test_the_later_explanation_of_a_transition_stays_whichever_arrives_first(gateway):
    brief, full = explanation("a", sentence="brief"), explanation("a", later_s=2, sentence="full")
    second, other = explanation("a", 2), explanation("b", kitchen="flat")
    store(gateway, brief, second, full, other, brief)
    assert listed(gateway) == [other, second, full]
    assert listed(gateway, "", "a") == listed(gateway, "home") == [second, full]
    assert listed(gateway, "flat", "a") == []
    with pytest.raises(InvalidInputError, match="alert_id"):
        store(gateway, explanation(""))


def test_pages_keep_to_what_a_client_accepts_and_cover_everything(gateway):
    stored = [explanation(str(number), picture=bytes(MIB)) for number in range(7)]
    store(gateway, *stored)
    page = gateway.list_explanations(ListExplanationsRequest(page_size=1000), Call())
    assert page.next_page_token
    assert page.ByteSize() < 4 * MIB
    assert listed(gateway) == stored[::-1]


def test_a_token_sees_only_its_kitchens_explanations(gateway):
    store(gateway, explanation("a"), own := explanation("b", kitchen="flat"))
    call = Call(caller=Caller("flat", kitchens=frozenset({"flat"})))

    def ask(**request):
        return gateway.list_explanations(ListExplanationsRequest(**request), call).explanations

    assert (ask(), ask(alert_id="a")) == ([own], [])
    with pytest.raises(DeniedError):
        ask(kitchen="home")


def test_an_explanation_goes_when_its_incident_does(gateway):
    alerts = gateway.handlers["gateway.alerts"]
    store(gateway, explanation("open"), explanation("over"), explanation("not stored yet"))
    for name, transition in ("open", "TRANSITION_OPENED"), ("over", "TRANSITION_CLEARED"):
        alerts.handle(Alert(id=name, sequence=1, kitchen="home", transition=transition), None)
    alerts.tick(NOW + 364 * DAY)
    assert len(listed(gateway)) == 3
    alerts.tick(NOW + 366 * DAY)
    assert listed(gateway) == [explanation("open")]


@pytest.mark.parametrize(("schema", "counts"), [("0001", [4, 0, 0]), ("0002", [1, 1, 1])])
def test_an_earlier_database_opens_whole_and_takes_explanations(tmp_path, schema, counts):
    with closing(sqlite3.connect(tmp_path / "mirepoix.sqlite3")) as database:
        database.executescript(Path(__file__).with_name(f"history_{schema}.sql").read_text())
    with gateway_in(tmp_path) as gateway:
        api = Stored(gateway, False)
        assert [len(list(each())) for each in (api.alerts, api.false_alarms, api.audit)] == counts
        store(gateway, explanation("a"))
    with gateway_in(tmp_path) as gateway:
        assert listed(gateway) == [explanation("a")]


def test_alerts_flow_while_explanations_are_stuck(monkeypatch):
    freed, handle = threading.Event(), StoringExplanations.handle
    monkeypatch.setattr(StoringExplanations, "handle", lambda *it: freed.wait(60) and handle(*it))
    with serving("gateway", "guard") as (server, api):
        bus, large = server._services["gateway"]._host.bus, explanation("a", picture=bytes(8 * MIB))
        for _ in range(3 * MAX_BYTES // large.ByteSize()):
            bus.publish([Outgoing(topics.EXPLANATIONS, "home", large)])
        api.ingest(client.readings("home", {"pan": (330, "°C")}))
        assert next(api.watch("home", timeout_s=30)).alert.kind == "pan-overheating"
        assert not list(api.explanations())
        freed.set()
        assert eventually(lambda: list(api.explanations("home", "a"))) == [large]
