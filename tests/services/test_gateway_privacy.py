"""Exporting and erasing a kitchen's data."""

import io
import json
import random
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path
from zipfile import ZipFile

import pytest

from mirepoix import client, storage
from mirepoix.bus import Outgoing, Subscription, embedded, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.client import Client
from mirepoix.errors import DeniedError, InvalidInputError, UnavailableError
from mirepoix.host import Host
from mirepoix.messages import MIB, timestamp
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, TRANSITION_OPENED, Alert
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix.v1.gateway_service_pb2 import EraseKitchenRequest, ExportKitchenRequest
from mirepoix_cli import kitchen_data
from mirepoix_cli.gateways import Stored
from mirepoix_gateway.erasing import GRACE_S
from mirepoix_gateway.service import GatewayService
from mirepoix_gateway.settings import GatewaySettings
from tests.support import eventually
from tests.support.servers import ROOT, serving, token

NOW, DAY = 1_800_000_000, 86_400


def holds(folder, secret):
    return [each.name for each in folder.iterdir() if secret in each.read_bytes()]


def incident(name, secret, kitchen="home", when=NOW - 100):
    both = {"id": name, "kitchen": kitchen, "open_time": timestamp(when)}
    seen = {"context": {"inputs": [{"embedding": {"vector": secret * 200}}]}}
    return [
        Alert(sequence=1, transition=TRANSITION_OPENED, detection=seen, **both),
        Alert(sequence=2, transition=TRANSITION_CLEARED, **both),
    ]


def explanation(secret, kitchen="home", when=NOW - 100, made=NOW - 100, **about):
    times = {"event_time": timestamp(when), "create_time": timestamp(made)}
    return Explanation(kitchen=kitchen, picture=secret * 500, **times, **about)


class Gateway(Stored):
    """In this thread, on a clock of the test's."""

    def __init__(self, service):
        super().__init__(service, False)
        self.now = NOW
        self.service = service

    def take(self, *messages):
        for message in messages:
            groups = ["alerts"] if isinstance(message, Alert) else ["explanations", "recipes"]
            for group in groups:
                self.service.handlers[f"gateway.{group}"].handle(message, None)

    def wait(self, time_s):
        self.now += time_s
        for handler in self.service.handlers.values():
            handler.tick(self.now)

    def erase(self):
        return self.erase_kitchen(EraseKitchenRequest(kitchen="home"))

    def kinds(self, kitchen="home"):
        items = self.export_kitchen(ExportKitchenRequest(kitchen=kitchen))
        return [each.WhichOneof("item") for each in items if not each.HasField("audit_entry")]


@contextmanager
def gateway_in(folder):
    folder.mkdir(exist_ok=True)
    with closing(EmbeddedBus(folder)) as bus:
        host = Host(bus, None, folder, lambda: gateway.now)
        with closing(GatewayService(GatewaySettings(), host)) as service:
            gateway = Gateway(service)
            yield gateway


def test_on_a_server_everything_is_exported_and_then_leaves_the_files(home):
    with serving("gateway", "guard") as (server, api):
        bus, before = server._services["gateway"]._host.bus, time.time() - 100
        api.ingest(client.readings("home", {"pan": (20, "°C"), "UNMAPPED": (3, "°C")}))
        for kitchen, secret in ("home", b"SECRET"), ("flat", b"OTHER"):
            alerts = incident(kitchen, secret, kitchen, before)
            explanations = [
                explanation(secret, kitchen, before, before, **{about: kitchen})
                for about in ("alert_id", "recommendation_id")
            ]
            bus.publish([Outgoing(topics.ALERTS, kitchen, each) for each in alerts])
            bus.publish([Outgoing(topics.EXPLANATIONS, kitchen, each) for each in explanations])
        eventually(lambda: len(list(api.alerts())) == 4 and len(list(api.explanations())) == 2)
        eventually(lambda: list(api.recipe_explanations("flat")))
        eventually(lambda: api.status("home").kitchens[0].sensors)
        api.acknowledge("home", false_alarm=True, actor="SECRET aunt")
        with ZipFile(io.BytesIO(), "w") as archive:
            counts = kitchen_data.export_into(archive, "home", server.address)
            files = {name: archive.read(name) for name in archive.namelist()}
        assert holds(home, b"SECRET")

        erased = kitchen_data.erase("home", server.address)
        assert holds(home, b"SECRET") == []
        status = api.status("home")
        assert status.kitchens[0].sensors
        assert not status.unmapped_fields
        assert [each.action for each in api.audit("home")] == ["erase"]
        assert {each.kitchen for each in (*api.alerts(), *api.explanations())} == {"flat"}
        api.ingest(client.readings("home", {"hob": (330, "°C"), "left pan": (330, "°C")}))
        assert next(api.watch("home", timeout_s=30)).alert.kind == "pan-overheating"
    assert (erased.incidents, erased.false_alarms, erased.explanations) == (1, 1, 2)
    assert {Path(name).stem: count for name, count in counts.items()} == {
        "status": 1,
        "unmapped-fields": 1,
        "memory": 1,
        "alerts": 2,
        "false-alarms": 1,
        "explanations": 2,
        "audit": 2,
    }
    lines = {name: list(map(json.loads, files[name].splitlines())) for name in counts}
    assert lines["kitchen/alerts.jsonl"][0]["detection"]["context"]["inputs"][0]["embedding"]
    assert lines["kitchen/memory.jsonl"][0]["state"]["pulses"]
    assert files[lines["kitchen/explanations.jsonl"][1]["picture"]] == b"SECRET" * 500
    assert not any(b"flat" in each for each in files.values())


def test_with_no_server_a_database_of_the_last_release_is_exported_and_erased(home):
    home.mkdir()
    with closing(sqlite3.connect(home / "mirepoix.sqlite3")) as database:
        database.executescript(Path(__file__).with_name("history_0003.sql").read_text())
    with ZipFile(io.BytesIO(), "w") as archive:
        assert sum(kitchen_data.export_into(archive, "home", None).values()) == 5
        assert b"The pan was hot." in archive.read("kitchen/explanations.jsonl")
    erased = kitchen_data.erase("home", None)
    assert (erased.explanations, erased.false_alarms, erased.open_alert_ids) == (1, 1, ["a"])
    assert holds(home, b"The pan was hot.") == []


def test_neither_a_redelivery_nor_an_explanation_in_flight_brings_anything_back(home):
    old = incident("old", b"SECRET")
    in_flight = [
        explanation(b"SECRET", made=NOW + 30, alert_id="old"),
        explanation(b"SECRET", made=NOW + 30, recommendation_id="r"),
    ]
    with gateway_in(home) as gateway:
        gateway.take(*old)
        gateway.erase()
    with gateway_in(home) as gateway:
        gateway.wait(7 * DAY)
        gateway.take(*old, *in_flight)
        assert gateway.kinds() == []
        assert holds(home, b"SECRET") == []
        gateway.take(*incident("new", b"NEW", when=NOW + 1))
        gateway.take(explanation(b"NEW", when=NOW + 1, alert_id="new"))
        gateway.wait(2 * GRACE_S)
        assert gateway.kinds() == ["alert", "alert", "explanation"]


@pytest.mark.parametrize("stored_first", [True, False])
def test_an_open_incident_stays_until_it_has_been_seen_to_clear(home, stored_first):
    opened, cleared = incident("fire", b"SECRET")
    with gateway_in(home) as gateway:
        gateway.take(*[opened] * stored_first)
        assert gateway.erase().open_alert_ids == ["fire"] * stored_first
        gateway.take(opened)
        gateway.wait(30 * DAY)
        assert gateway.status("home").open_alerts == [opened]
        gateway.acknowledge("fire", false_alarm=True, actor="SECRET aunt")
        gateway.take(cleared, explanation(b"SECRET", when=NOW + 1, alert_id="fire"))
        gateway.wait(GRACE_S / 2)
        assert next(gateway.alerts()) == cleared
        gateway.wait(GRACE_S)
        gateway.take(opened, explanation(b"SECRET", when=NOW + 1, alert_id="fire"))
        assert gateway.kinds() == []
        assert holds(home, b"SECRET") == []


def test_only_an_administrator_of_that_kitchen_may_and_size_is_no_limit():
    with serving("gateway", server={"tokens": ROOT}) as (server, root):
        store = server._services["gateway"]._explanations.add
        for number in range(6):
            store(explanation(bytes(2048), made=time.time(), alert_id=str(number)))
        tokens = [token("a", "read send", "home"), token("b", "administer", "flat")]
        *others, own = root.create_tokens([*tokens, token("c", "administer", "home")])
        export, erase = ExportKitchenRequest(kitchen="home"), EraseKitchenRequest(kitchen="home")
        for secret in others:
            with Client(server.address, token=secret) as api:
                with pytest.raises(DeniedError):
                    list(api.export_kitchen(export))
                with pytest.raises(DeniedError):
                    api.erase_kitchen(erase)
        with Client(server.address, token=own) as api:
            with pytest.raises(InvalidInputError, match="kitchen is required"):
                api.erase_kitchen(EraseKitchenRequest())
            items = list(api.export_kitchen(export))
            assert sum(len(each.explanation.picture) for each in items) == 6 * 500 * 2048 > 4 * MIB
            assert {each.token.name for each in items} == {"", "a", "c"}
            assert api.erase_kitchen(erase).explanations == 6
            assert [(each.actor, each.applied) for each in api.audit()] == [("token c", True)]


def test_a_recommendations_explanations_last_for_thirty_days(home):
    with gateway_in(home) as gateway:
        gateway.take(explanation(b"", recommendation_id="r"))
        gateway.wait(29 * DAY)
        assert len(list(gateway.recipe_explanations("r"))) == 1
        gateway.wait(2 * DAY)
        assert not list(gateway.recipe_explanations("r"))


def test_the_bus_drops_unhandled_readings_but_keeps_an_untold_alert(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "SETTLE_S", 0)
    both = Subscription((topics.OBSERVATIONS_SENSOR, topics.ALERTS))
    with closing(EmbeddedBus(tmp_path)) as bus:
        bus.subscribe("stuck", both)
        for kitchen, sensor in ("home", "SECRET"), ("flat", "pan"):
            reading = client.readings(kitchen, {sensor: (20, "°C")})
            bus.publish([Outgoing(topics.OBSERVATIONS_SENSOR, kitchen, reading)])
        bus.publish([Outgoing(topics.ALERTS, "home", Alert(id="fire"))])
        [kept] = bus.erase("home", time.time())
        assert "stuck (1)" in kept
        assert holds(tmp_path, b"SECRET") == []
    with closing(EmbeddedBus(tmp_path)) as bus:
        left = bus.subscribe("stuck", both).poll(10, 0)
    assert [(each.key, each.topic) for each in left] == [
        ("flat", topics.OBSERVATIONS_SENSOR),
        ("home", topics.ALERTS),
    ]


def test_scrubbing_leaves_no_copy_of_rows_that_moved_between_pages(tmp_path):
    chance, file = random.Random(1), tmp_path / "rows"
    owners = [chance.choice(["SECRET", "others"]) for _ in range(20_000)]
    rows = [(f"{chance.random()}{each}", each, each * chance.randint(1, 40)) for each in owners]
    with closing(sqlite3.connect(file)) as database:
        database.executescript("""
            PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON;
            CREATE TABLE rows (id TEXT PRIMARY KEY, owner TEXT, words TEXT)
        """)
        with database:
            database.executemany("INSERT INTO rows VALUES (?, ?, ?)", rows)
        with database:
            database.execute("DELETE FROM rows WHERE owner = 'SECRET'")
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert holds(tmp_path, b"SECRET")
        storage.scrub_file(file)
        assert holds(tmp_path, b"SECRET") == []
        assert database.execute("SELECT count(*) FROM rows").fetchone() == (owners.count("others"),)


def test_scrubbing_says_so_when_a_reader_holds_the_old_pages(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "SCRUB_WAIT_S", 0.01)
    with closing(sqlite3.connect(tmp_path / "rows")) as reader:
        reader.executescript("PRAGMA journal_mode = WAL; CREATE TABLE rows (id); BEGIN")
        reader.execute("SELECT * FROM rows").fetchall()
        with pytest.raises(UnavailableError, match="may still be in rows"):
            storage.scrub_file(tmp_path / "rows")
