"""What the services count on, in SQLite and in PostgreSQL alike. Replicas share nothing else."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mirepoix import client
from mirepoix.bus import Outgoing, topics
from mirepoix.database_settings import DatabaseSettings
from mirepoix.errors import (
    InvalidInputError,
    NotFoundError,
    PreconditionError,
    UnavailableError,
)
from mirepoix.messages import timestamp
from mirepoix.paging import LAST_CURSOR
from mirepoix.runner.call import Call
from mirepoix.storage import Storage
from mirepoix.v1 import gateway_service_pb2 as rpc
from mirepoix.v1 import policy_service_pb2 as policy_rpc
from mirepoix.v1.alert_pb2 import TRANSITION_ACKNOWLEDGED, TRANSITION_CLEARED
from mirepoix.v1.audit_pb2 import Erasure
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix.v1.household_pb2 import Household, PantryItem, Wishes
from mirepoix.v1.policy_service_pb2 import AskRequest
from mirepoix_classification import taught_store
from mirepoix_classification.taught_store import Entry, TaughtStore
from mirepoix_cli.backups.tables import installed_schemas
from mirepoix_gateway import database as gateway_tables
from mirepoix_policy import history
from mirepoix_policy.moods import note_mood
from mirepoix_policy.recipe import Recipe
from tests.support.stored import NOW, alert, replica, take

AWKWARD = ["Zoë's flat", "a b", "a-a", "a_c", "B", '%"\\', "厨房", "\U0001f373", "～"]


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request):
    if request.param == "sqlite":
        return DatabaseSettings()
    return request.getfixturevalue("postgres").database()


@pytest.fixture
def start(settings, tmp_path):
    with ExitStack() as replicas:
        yield lambda name: replicas.enter_context(replica(name, tmp_path, settings))


def at_once(work, count=6):
    together = threading.Barrier(count)

    def run(number):
        together.wait()
        return work(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


def test_of_several_migrations_at_once_only_one_does_the_work(settings, tmp_path):
    def migrate(_):
        with closing(Storage(tmp_path, settings)) as storage:
            return [storage.migrate(each)[0] for each in installed_schemas().values()]

    for found in zip(*at_once(migrate, 4), strict=True):
        assert found.count(None) == 1
    with closing(Storage(tmp_path, settings)) as storage, storage.transaction() as connection:
        for name, module in ("gateway", gateway_tables), ("classification", taught_store):
            own = module.METADATA
            options = {
                "version_table": f"{name}_version",
                "include_name": lambda name, kind, _, own=own: (
                    kind != "table" or name in own.tables
                ),
            }
            assert compare_metadata(MigrationContext.configure(connection, opts=options), own) == []


def test_a_later_release_that_only_added_is_usable_and_any_other_is_named(start):
    def set_revision(revision):
        with database.transaction() as connection:
            connection.execute(sql.text("UPDATE gateway_version SET version_num = :it"), revision)

    database = start("gateway")._database
    set_revision({"it": installed_schemas()["gateway"].revisions[-1].split(".")[0] + ".99"})
    take(start("gateway"), alert("a"))
    set_revision({"it": "9999"})
    # On PostgreSQL it is an outage, so that a replica guards on and the alert is not lost.
    kind = UnavailableError if database.is_remote else PreconditionError
    with pytest.raises(kind, match=r"later release.*9999"):
        take(start("gateway"), alert("b"))


def test_what_is_done_within_a_transaction_that_fails_is_undone(start):
    gateway = start("gateway")

    def fail():
        with gateway._database.transaction("some lock"):
            take(gateway, alert("a"))
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert (gateway._history.last_cursor(), gateway._history.writes) == (0, 0)


def test_replicas_take_turns(start):
    databases, inside, seen = [start("gateway")._database for _ in range(2)], [], []

    def work(number):
        # SQLite is for one server.
        database = databases[number % 2 if databases[0].is_remote else 0]
        with database.turn("tokens"):
            inside.append(number)
            with database.transaction() as connection:
                connection.scalar(sql.select(1))
            seen.append(len(inside))
            inside.pop()

    at_once(work)
    assert seen == [1] * 6


def test_alerts_keep_any_name_and_the_widest_numbers_and_are_stored_once(start):
    one, other = start("gateway"), start("gateway")
    alerts = [alert(str(n), 2**32 - 1, name, reason="a\0b") for n, name in enumerate(AWKWARD)]
    at_once(lambda number: take((one, other)[number % 2], *alerts), 2)
    assert [each for _, each in one._history.after(None, 0, 100)] == alerts
    some = other._history.newest(frozenset(AWKWARD[3:]), LAST_CURSOR, 100)
    assert [each for _, each in some] == alerts[:2:-1]
    assert one._history.after(None, LAST_CURSOR, 100) == []
    take(one, alert("0", 1, AWKWARD[0], transition=TRANSITION_CLEARED))
    assert len(other._history.open_incidents(None)) == len(alerts)
    with pytest.raises((NotFoundError, InvalidInputError)):
        one.acknowledge(rpc.AcknowledgeRequest(alert_id="a\0"), Call())


def test_a_watcher_misses_no_alert_whose_commit_was_slow(start):
    slow, quick = start("gateway"), start("gateway")
    take(quick, alert("first"))
    watch = quick.watch(rpc.WatchRequest(after_cursor=0), Call())
    with ThreadPoolExecutor(1) as pool:
        with slow._database.transaction():
            take(slow, alert("slow"))
            overtaking = pool.submit(take, quick, alert("quick"))
            with pytest.raises(TimeoutError):
                overtaking.result(0.3)
            assert next(watch).alert.id == "first"
        overtaking.result()
    assert [next(watch).alert.id for _ in range(2)] == ["slow", "quick"]


def test_an_answer_through_one_replica_is_audited_once_by_another(start):
    one, other = start("gateway"), start("gateway")
    take(one, alert("a"))
    one.acknowledge(rpc.AcknowledgeRequest(alert_id="a", actor="Ann", false_alarm=True), Call())
    obeyed = alert("a", 2, transition=TRANSITION_ACKNOWLEDGED, actor="Ann", false_alarm=True)
    at_once(lambda number: take((one, other)[number % 2], obeyed), 4)
    [entry] = other.list_audit_entries(rpc.ListAuditEntriesRequest(), Call()).entries
    assert (entry.action, entry.applied) == ("false-alarm", True)
    assert len(other.list_false_alarms(rpc.ListFalseAlarmsRequest(), Call()).false_alarms) == 1


def test_an_erasure_binds_a_replica_that_has_not_heard_of_it_and_old_history_goes(start):
    one, other = start("gateway"), start("gateway")
    made = [
        Explanation(kitchen=kitchen, alert_id=kitchen, create_time=timestamp(time), picture=picture)
        for kitchen in ("home", "flat")
        for time, picture in ((NOW - 1, b"later"), (NOW - 2, b"earlier"))
    ]
    over = [alert(each, 1, each, transition=TRANSITION_CLEARED) for each in ("home", "flat")]
    take(other, *over, *made)
    erased = one.erase_kitchen(rpc.EraseKitchenRequest(kitchen="home"), Call())
    assert (erased.incidents, erased.explanations) == (1, 1)
    assert any("PostgreSQL" in each for each in erased.kept) == one._database.is_remote
    take(other, *over, *made)

    def left():
        return (
            one.list_alerts(rpc.ListAlertsRequest(), Call()).alerts,
            one.list_explanations(rpc.ListExplanationsRequest(), Call()).explanations,
        )

    assert left() == ([over[1]], [made[2]])
    other.handlers["gateway.alerts"].tick(NOW + 400 * 86_400)
    assert left() == ([], [])


def test_a_replica_drops_from_memory_a_kitchen_that_another_erased(start):
    gateway = start("gateway")
    observations = [client.readings(each, {"mystery": (3, "°C")}) for each in ("home", "flat")]
    gateway.ingest(rpc.IngestRequest(observations=observations), Call())
    erasure = Erasure(erase_time=timestamp(NOW))
    gateway._host.bus.publish([Outgoing(topics.ERASURES, "home", erasure)])
    gateway.handlers["gateway.recipes"].tick(NOW)
    fields = gateway.get_status(rpc.GetStatusRequest(), Call()).unmapped_fields
    assert [each.kitchen for each in fields] == ["flat"]


def test_households_page_in_one_order(start):
    policy = start("policy")
    for name in AWKWARD:
        policy._cook.apply(Household(kitchen=name))
    request, listed = policy_rpc.ListHouseholdsRequest(page_size=2), []
    while not listed or request.page_token:
        page = policy.list_households(request, Call())
        listed += page.kitchens
        request.page_token = page.next_page_token
    assert listed == sorted(AWKWARD)


def test_an_allergy_or_a_lesson_saved_through_one_replica_binds_the_other(start, monkeypatch):
    one, other = start("policy")._cook, start("policy")._cook
    home = {"kitchen": "home", "without_starter_recipes": True}
    one.apply(Household(**home))
    foods = {"Omelette\0": "2 eggs", "Satay": "peanut butter", "Rice": "rice", "Toast": "bread"}
    recipes = [Recipe(name=name, ingredients=[food]) for name, food in foods.items()]
    one.library.add("home", recipes, lambda: None)

    def offered():
        return {each.recipe.name for each in other.suggest("home", Wishes(), 10).suggestions}

    assert offered() == {each.name for each in recipes}
    one.apply(Household(**home, everyone={"allergies": ["egg"]}))
    assert offered() == {"Satay", "Rice", "Toast"}
    home["lessons"] = [{"name": "bread", "made_of": ["egg", "wheat flour"]}]
    one.apply(Household(**home, everyone={"allergies": ["egg"]}))
    assert offered() == {"Satay", "Rice"}

    def ranker_after_a_change():
        monkeypatch.undo()
        one.apply(Household(**home, everyone={"allergies": ["egg", "peanut"]}))
        return other.ranker()

    monkeypatch.setattr(other, "ranker", ranker_after_a_change)
    assert offered() == {"Rice"}


def test_a_plan_heeds_an_allergy_saved_while_it_was_made(start, monkeypatch):
    def ranker_after_a_change():
        monkeypatch.undo()
        one.apply(Household(**home, everyone={"allergies": ["egg"]}))
        return other.ranker()

    one, other = start("policy")._cook, start("policy")._cook
    one.apply(Household(**(home := {"kitchen": "home", "without_starter_recipes": True})))
    foods = {"Omelette": "2 eggs", "Rice": "rice"}
    recipes = [Recipe(name=name, ingredients=[food]) for name, food in foods.items()]
    one.library.add("home", recipes, lambda: None)
    assert "Omelette" in {each.name for each in other.make_plan("home", Wishes(), 2).meals}
    monkeypatch.setattr(other, "ranker", ranker_after_a_change)
    assert "Omelette" not in {each.name for each in other.make_plan("home", Wishes(), 2).meals}


def test_feedback_in_words_counts_once_however_it_is_retried(start):
    one, other = start("policy"), start("policy")
    one._cook.apply(Household(kitchen="home"))
    one._cook.suggest("home", Wishes(), 1)
    for policy in one, other:
        made = policy.ask(AskRequest(kitchen="home", text="I cooked it", id="once"), Call())
        assert made.recommendation.answer.startswith("Noted")
    assert len(history.events(one._cook.store, "home")) == 1


def test_changes_through_two_replicas_at_once_are_all_kept_and_feedback_counts_once(start):
    cooks = [start("policy")._cook for _ in range(2)]
    foods = ["rice", "egg", "leek", "tofu", "lemon", "milk"]
    at_once(lambda number: cooks[number % 2].apply(Household(kitchen="home")))
    at_once(lambda n: cooks[n % 2].stock("home", [PantryItem(name=foods[n])]))
    home = cooks[0].home("home")
    assert (home.household.version, {each.name for each in home.pantry.items}) == (6, set(foods))

    first, second = (each.recipe for each in cooks[0].suggest("home", Wishes(), 2).suggestions)
    answers = at_once(lambda n: cooks[n % 2].feedback("home", "", "cooked", None, f"key {n % 3}"))
    answers.append(cooks[1].feedback("home", second.id, "cooked", None, "key 0"))
    assert {each.id for each in answers} == {first.id}
    note_mood(cooks[1].store, "home", 1.0, NOW + 1)
    events = history.events(cooks[1].store, "home")
    assert sorted(each.mood or 0 for each in events) == [0, 0, 0.25]
    assert [event.kind for _, event in history.logs(cooks[1].store)] == ["cooked"]
    assert [[each.id for each in own] for own in history.likes(cooks[1].store)] == [[first.id]]


def test_a_replica_forgets_a_household_that_another_erased(start):
    one, other = start("policy"), start("policy")
    for kitchen in "home", "flat":
        one._cook.apply(Household(kitchen=kitchen))
        other._cook.suggest(kitchen, Wishes(), 1)
    other._cook.crowds.current = "what was learnt from both"
    one._cook.erase("home")
    other.handlers["policy-words"].tick(NOW)
    assert (list(other._cook.library._shelves), other._cook.crowds.current) == (["flat"], None)
    with pytest.raises(NotFoundError):
        other._cook.suggest("home", Wishes(), 1)


def test_lessons_taught_at_once_are_all_kept_and_a_stale_head_is_refused(settings, tmp_path):
    def teach(number):
        entry = Entry([AWKWARD[number]], "dish", np.ones(4, np.float32), {str(number): b"\0\xff"})
        (one, other)[number % 2].add("home", [entry], Model(name="encoder"))

    with (
        closing(TaughtStore(tmp_path, settings)) as one,
        closing(TaughtStore(tmp_path, settings)) as other,
    ):
        at_once(teach, len(AWKWARD))
        assert [each.photos for each in one.listed("home")] == [1] * len(AWKWARD)
        assert (keys := [each.key for each in one.labels("home")]) == sorted(keys)
        assert other.jpeg(one.photos("home")[0].id) == b"\0\xff"
        revision, _ = one.revisions("home", "basis")
        assert all(at_once(lambda _: one.keep_head("home", "basis", revision, None), 3))
        assert other.revisions("home", "basis") == (revision, revision)
        other.forget("home", AWKWARD[:1])
        assert not one.keep_head("home", "basis", revision, None)
        assert one.revisions("home", "basis")[1] is None
