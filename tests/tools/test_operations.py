"""`mirepoix topics` and `mirepoix dead-letters`, on a real broker."""

import json
import threading
import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient
from typer.testing import CliRunner

from mirepoix import client
from mirepoix.bus import Outgoing, Subscription, topics
from mirepoix.bus.kafka import KafkaBus
from mirepoix.errors import PreconditionError
from mirepoix.host import Host
from mirepoix.messages import seconds, timestamp
from mirepoix.runner import redriving
from mirepoix.runner.worker import Worker
from mirepoix.v1.command_pb2 import Command
from mirepoix_cli.main import app
from mirepoix_gateway.service import GatewayService
from mirepoix_gateway.settings import GatewaySettings
from tests.support import eventually
from tests.support.buses import Counting, messages, take

LETTERS = Subscription((topics.DEAD_LETTERS,))


@pytest.fixture
def settings(kafka_settings, monkeypatch):
    for name in ("servers", "prefix", "partitions"):
        monkeypatch.setenv(f"MIREPOIX_KAFKA__{name.upper()}", str(getattr(kafka_settings, name)))
    return kafka_settings


@pytest.fixture
def bus(settings):
    with closing(KafkaBus(settings)) as opened:
        yield opened


def lines(*arguments):
    result = CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


def states(*arguments):
    return {each["kitchen"]: each["state"] for each in lines("dead-letters", *arguments)}


def worker(group, handler, bus, **host):
    return Worker(group, handler, Host(bus, None, **host), threading.Event())


def test_topics_are_created_once(settings):
    first, second = lines("topics", "create"), lines("topics", "create")
    assert [each["name"] for each in first] == [settings.prefix + t.name for t in topics.BUILT_IN]
    assert {(each["created"], each["partitions"]) for each in first} == {(True, 2)}
    assert second == [each | {"created": False} for each in first]


def test_topics_that_the_guard_could_not_read_together_are_refused(settings):
    with closing(KafkaAdminClient(bootstrap_servers=settings.servers)) as admin:
        admin.create_topics({f"{settings.prefix}commands": {"num_partitions": 3}})
    with pytest.raises(PreconditionError, match=r"equal numbers.*commands': 3"):
        lines("topics", "create")


@pytest.mark.parametrize("command", ["topics create", "dead-letters list", "dead-letters redrive"])
def test_they_say_that_they_need_kafka(command):
    with pytest.raises(PreconditionError, match=r"kafka\.servers is empty"):
        lines(*command.split())


def test_a_refused_reading_is_redriven_once_with_its_first_time_and_is_late(bus):
    def gateway(ahead_s, **settings):
        def clock():
            return time.time() + ahead_s

        service = GatewayService(GatewaySettings(**settings), Host(bus, None, clock=clock))
        return worker("gateway.readings", service.handlers["gateway.readings"], bus, clock=clock)

    pan = {"pan": (330, "°C")}
    sent = [
        client.readings("half", pan | {"odd": (1, "nonsense")}),
        client.readings("refused", pan),
        client.text("words", "private"),
    ]
    full = gateway(0, max_kitchens=1)
    with (
        closing(bus.subscribe("letters", LETTERS)) as letters,
        closing(bus.subscribe("readings", Counting.subscription)) as readings,
    ):
        with closing(full.consumer):
            bus.publish([Outgoing(topics.INGEST_READINGS, "device", each) for each in sent])
            position = messages(take(letters, 3, full))[1].position
        take(readings, 1)
        left = {"half": "partly-handled", "device": "not-kept"}
        assert states("list") == left | {"refused": "waiting"}
        assert states("redrive", "--handler", "guard") == {}
        assert states("redrive") == {"refused": "redriven"}
        assert states("redrive") == {}
        assert states("list") == left
        assert states("list", "--all", "--kitchen", "refused") == {"refused": "redriven"}
        an_hour_later = gateway(3600)
        with closing(an_hour_later.consumer):
            (again,) = messages(take(readings, 1, an_hour_later))
    assert again.late
    assert again.id == f"ingest.readings:{position}"
    assert seconds(again.event_time) == pytest.approx(int(position.split(":")[2]) / 1000, abs=1e-3)


def test_only_the_handler_that_failed_gets_it_again_and_counts_it_once(bus):
    class Faulty(Counting):
        subscription = Subscription((topics.OBSERVATIONS_SENSOR, topics.COMMANDS))
        broken, seen = True, ()

        def handle(self, message, record):
            if self.broken:
                raise KeyError
            self.seen += (message,)
            return super().handle(message, record)

    def reading(name, time):
        made = client.readings("home", {"pan": (330, "°C")})
        made.MergeFrom(type(made)(id=name, event_time=timestamp(time)))
        return Outgoing(topics.OBSERVATIONS_SENSOR, "home", made)

    faulty, other = Faulty(), Faulty()
    other.broken, other.state_topic = False, topics.NOTIFY_STATE
    guard, bystander = worker("guard", faulty, bus), worker("other", other, bus)
    with (
        closing(guard.consumer),
        closing(bystander.consumer),
        closing(bus.subscribe("letters", LETTERS)) as letters,
    ):
        bus.publish([reading("old", 1000), Outgoing(topics.COMMANDS, "flat", Command(id="ack"))])
        take(letters, 2, guard)
        assert states("redrive") == {"home": "redriven"}
        take(letters, 1, guard)
        assert states("list") == {"home": "waiting", "flat": "expired"}
        faulty.broken = False
        waiting = [each for each in redriving.read_letters(bus) if each.state == "waiting"]
        for _operator in range(2):
            redriving.redrive(bus, waiting, time.time())
        bus.publish([reading("new", time.time())])
        for handler, its_worker in (faulty, guard), (other, bystander):
            eventually(lambda h=handler, w=its_worker: w.step() and "new" in {m.id for m in h.seen})
    assert [(each.id, each.late) for each in faulty.seen] == [("old", True), ("new", False)]
    assert [each.id for each in other.seen if each.id != "ack"] == ["old", "new"]
