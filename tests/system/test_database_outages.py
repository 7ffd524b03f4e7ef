"""A real PostgreSQL that dies, pauses or refuses."""

import sqlite3
import threading
from contextlib import closing

import pytest
import sqlalchemy as sql

from mirepoix import client
from mirepoix.access import Caller
from mirepoix.bus import Outgoing, topics
from mirepoix.database_settings import DatabaseSettings
from mirepoix.errors import NotFoundError, PreconditionError, UnavailableError
from mirepoix.runner.call import Call
from mirepoix.runner.retry import persist
from mirepoix.storage import Storage
from mirepoix.v1 import policy_service_pb2 as rpc
from mirepoix.v1.alert_pb2 import TRANSITION_CLEARED, TRANSITION_ESCALATED
from mirepoix.v1.gateway_service_pb2 import AcknowledgeRequest, SnoozeRequest, WatchRequest
from mirepoix.v1.household_pb2 import Household
from mirepoix_gateway.watching import _Watcher
from tests.support import eventually
from tests.support.postgres import PASSWORD, Postgres, section_of
from tests.support.servers import serving
from tests.support.stored import alert, replica, take

pytestmark = pytest.mark.timeout(180)


@pytest.fixture(scope="module")
def server():
    with Postgres() as own:
        yield own


@pytest.fixture
def settings(server):
    return server.database().model_copy(update={"timeout_s": 2})


def patiently(work):
    return persist(work, threading.Event(), 0.2)


def fire(kitchen):
    return client.readings(kitchen, {"pan": (330, "°C")})


def select_one(storage, *locks):
    with storage.transaction(*locks) as connection:
        return connection.scalar(sql.select(1))


def test_every_gateway_starts_and_tells_of_a_fire_with_the_database_down(server, kafka_settings):
    sections = {"database": section_of(server.database()), "kafka": kafka_settings.model_dump()}
    server.stop()
    with (
        serving("gateway", "guard", **sections) as (_, one),
        serving("gateway", **sections) as (_, other),
    ):
        try:
            watches = [
                one.watch(timeout_s=150),
                other.watch("home", timeout_s=150, reconnect=True),
                other.watch("flat", timeout_s=150, after_cursor=0),
            ]
            one.ingest(fire("home"))
            first, same = next(watches[0]), next(watches[1])
            assert (first.alert.kind, first.unstored, same) == ("pan-overheating", True, first)
            with pytest.raises(UnavailableError, match="cannot be reached"):
                list(one.alerts())
            other.acknowledge(first.alert.id, false_alarm=True, actor="Ann")
            answered, same = next(watches[0]), next(watches[1])
            assert (answered.alert.acknowledged, same) == (True, answered)
        finally:
            server.start()
        both = [answered.alert, first.alert]
        eventually(lambda: patiently(lambda: list(other.alerts())) == both)
        [entry], [label] = patiently(lambda: list(one.audit())), list(one.false_alarms())
        assert (entry.action, entry.actor, entry.applied) == ("false-alarm", "Ann", True)
        assert label.alert == first.alert
        other.ingest(fire("flat"))
        assert [next(watches[each]).alert.kitchen for each in (0, 2)] == ["flat", "flat"]


def test_an_alert_is_answered_while_the_history_is_behind_or_down(server, settings, tmp_path):
    def acknowledge(caller=Caller(), **fields):  # noqa: B008
        return list(
            gateway.acknowledge(AcknowledgeRequest(**fields), Call(caller=caller)).alert_ids
        )

    with replica("gateway", tmp_path, settings) as earlier:
        patiently(lambda: take(earlier, alert("stored")))
    with replica("gateway", tmp_path, settings) as gateway:
        bus, heard = gateway._host.bus, gateway._history.heard
        worse = alert("new", 2, transition=TRANSITION_ESCALATED)
        over = alert("over"), alert("over", 2, transition=TRANSITION_CLEARED)
        bus.publish([Outgoing(topics.ALERTS, "home", e) for e in (*over, alert("new"), worse)])
        eventually(lambda: heard.incident("stored") and worse in heard.incident("new"))
        commands = bus.tap([topics.COMMANDS], "home")
        assert patiently(lambda: acknowledge(kitchen="home")) == ["stored", "new"]
        with server.stopped():
            assert sorted(acknowledge(kitchen="home")) == ["new", "stored"]
            gateway.snooze(SnoozeRequest(alert_id="stored", duration_s=60), Call())
            with pytest.raises(PreconditionError, match="got worse"):
                acknowledge(alert_id="new", sequence=1)
            with pytest.raises(NotFoundError):
                acknowledge(Caller(kitchens=frozenset(["flat"])), alert_id="new")
            with pytest.raises(UnavailableError):
                acknowledge(alert_id="over")
            with closing(gateway.watch(WatchRequest(), Call())) as reloaded:
                assert {next(reloaded).alert.id for _ in range(2)} == {"new", "stored"}
        assert len(list(commands.drain(0))) == 5


def test_a_fire_is_told_while_another_program_holds_sqlite(home):
    with (
        serving("gateway", "guard") as (_, gateway),
        closing(sqlite3.connect(home / "mirepoix.sqlite3", 30, isolation_level=None)) as other,
    ):
        other.execute("BEGIN IMMEDIATE")
        gateway.ingest(fire("home"))
        told = next(gateway.watch(timeout_s=60))
        assert (told.alert.kind, told.unstored) == ("pan-overheating", True)


def test_a_watcher_ends_on_the_latest_transition_whichever_way_each_came(settings, tmp_path):
    def told(responses):
        return [(each.alert.id, each.alert.sequence) for each in responses]

    whole = [alert("a"), alert("a", 2, transition=TRANSITION_CLEARED)]
    partly = [alert("b"), alert("b", 2, transition=TRANSITION_CLEARED)]
    with replica("gateway", tmp_path, settings) as gateway:
        watcher = _Watcher(gateway._history, WatchRequest(after_cursor=0), None)
        assert told(watcher.ahead([*whole, partly[1]], 0)) == [("a", 1), ("a", 2), ("b", 2)]
        assert told(watcher.ahead(whole, 0)) == []
        begun_in_outage = _Watcher(gateway._history, WatchRequest(), None)
        assert told(begun_in_outage.ahead(whole[:1], 0)) == [("a", 1)]
        patiently(lambda: take(gateway, *whole, *partly))
        assert told(patiently(lambda: list(watcher.stored(Call())))) == [("b", 1), ("b", 2)]
        assert told(watcher.ahead([*whole, *partly], 0)) == []
        assert told(patiently(lambda: list(begun_in_outage.stored(Call())))) == [("a", 2)]


def test_nothing_is_suggested_in_an_outage_and_feedback_outlives_a_crash(server, tmp_path):
    suggest = rpc.RecommendRequest(kitchen="home")
    feedback = rpc.FeedbackRequest(kitchen="home", outcome=rpc.OUTCOME_COOKED, id="once")
    settings = server.database()
    with replica("policy", tmp_path, settings) as policy:
        policy._cook.apply(Household(kitchen="home", everyone={"allergies": ["egg"]}))
        policy.recommend(suggest, Call())
        noted = policy.feedback(feedback, Call())
        with server.stopped():
            with pytest.raises(UnavailableError):
                policy.recommend(suggest, Call())
            with pytest.raises(UnavailableError):
                policy.ask(rpc.AskRequest(kitchen="home", text="What can I cook?"), Call())
        made = patiently(lambda: policy.recommend(suggest, Call())).recommendation
        assert made.allergies == ["egg"]
        with server.stopped():
            pass  # A restart between two calls fails neither.
        assert policy.feedback(feedback, Call()) == noted
    with server.connect(settings) as connection:
        assert connection.execute("SELECT id FROM feedback").fetchall() == [("once",)]


@pytest.mark.parametrize("midway", [False, True])
def test_a_paused_server_hangs_no_thread(server, settings, tmp_path, midway):
    def pause():
        if not midway:
            with server.paused():
                select_one(storage)
        with storage.transaction(), server.paused():
            select_one(storage)

    with closing(Storage(tmp_path, settings)) as storage:
        patiently(lambda: select_one(storage))
        with pytest.raises(UnavailableError, match="no answer within 2 s"):
            pause()
        assert patiently(lambda: select_one(storage)) == 1


def test_a_paused_replica_loses_its_lock_and_commits_nothing(settings, tmp_path):
    def pause():
        with paused._database.transaction():
            take(paused, alert("late"))
            with pytest.raises(UnavailableError, match="lock timeout"):
                take(other, alert("next"))
            patiently(lambda: take(other, alert("next")))

    with (
        replica("gateway", tmp_path, settings) as paused,
        replica("gateway", tmp_path, settings) as other,
    ):
        patiently(paused._history.last_cursor)
        with pytest.raises(UnavailableError):
            pause()
        assert [each.id for _, each in other._history.after(None, 0, 9)] == ["next"]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("cook:SECRET@{place}/postgres", "password authentication failed"),
        ("cook@{place}/postgres?password=SECRET", "password authentication failed"),
        ("cook:SECRET@{place}/postgres?ssl=maybe", "database.url"),
        ("cook:SECRET%zz@{place}/postgres", "database.url"),
        ("cook:a@SECRET@{place}/postgres", "database.url"),
        ("cook:SECRET/a@{place}/postgres", "database.url"),
    ],
)
def test_no_refusal_shows_the_password(server, tmp_path, url, cause):
    settings = DatabaseSettings(url="postgresql://" + url.format(place=f"127.0.0.1:{server.port}"))
    with (
        pytest.raises((UnavailableError, PreconditionError), match=cause) as refusal,
        closing(Storage(tmp_path, settings)) as storage,
    ):
        select_one(storage)
    assert "SECRET" not in f"{refusal.value} {refusal.value.__cause__} {settings}"


def test_a_database_that_cannot_hold_every_name_is_refused(server, tmp_path):
    with server.connect() as connection:
        connection.execute("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    url = f"postgresql://cook@127.0.0.1:{server.port}/latin"
    with (
        closing(Storage(tmp_path, DatabaseSettings(url=url, password=PASSWORD))) as storage,
        pytest.raises(UnavailableError, match="must be UTF8"),
    ):
        select_one(storage)
