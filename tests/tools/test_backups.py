"""`mirepoix migrate`, `backup` and `restore`"""

import io
import json
import os
import random
import sqlite3
import subprocess
from contextlib import closing
from zipfile import ZipFile

import numpy as np
import pytest

from mirepoix import client
from mirepoix.bus import Outgoing, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.client import Client
from mirepoix.database_settings import DatabaseSettings
from mirepoix.errors import (
    InvalidInputError,
    PreconditionError,
    UnauthenticatedError,
    UnavailableError,
)
from mirepoix.v1 import policy_service_pb2 as rpc
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.v1.household_pb2 import Household
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.runner_pb2 import Checkpoint
from mirepoix_classification.taught_store import Entry, TaughtStore
from mirepoix_cli import storage as commands
from mirepoix_cli.backups import tables
from mirepoix_cli.backups.archive import Backup
from tests.support import ROOT, eventually
from tests.support.commands import MIREPOIX, mirepoix
from tests.support.postgres import environment_of, section_of
from tests.support.servers import serving, token
from tests.support.stored import alert, replica, take

SQLITE = DatabaseSettings()


def members(file):
    with ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(file, changes):
    with ZipFile(changed := file.with_name("changed.zip"), "w") as archive:
        for name, content in (members(file) | changes).items():
            archive.writestr(name, content)
    return changed


def stored_alerts(folder, settings=SQLITE):
    with replica("gateway", folder, settings) as gateway:
        return [each.id for _, each in gateway._history.after(None, 0, 1000)]


@pytest.fixture
def saved(home, tmp_path):
    """A backup with one alert, of a home that has since gained another, and a kitchen."""
    home.mkdir()
    with replica("gateway", home, SQLITE) as gateway:
        take(gateway, alert("old"))
        commands.backup(tmp_path / "saved.zip")
        take(gateway, alert("new"))
    with closing(EmbeddedBus(home)) as bus:
        bus.publish([Outgoing(topics.KITCHENS, "new", Kitchen(name="new"))])
    return tmp_path / "saved.zip"


def test_a_household_moves_to_a_cluster_and_back(home, tmp_path, postgres, kafka_settings):
    household = Household(kitchen="home", everyone={"allergies": ["peanut"]})
    kitchen = Kitchen(name="home", time_zone="Europe/Rome")
    with serving("gateway", "guard", "policy") as (server, api):
        api.wait_until_ready("policy")
        api.apply_kitchens([kitchen])
        api.policy.ApplyHousehold(rpc.ApplyHouseholdRequest(household=household))
        api.policy.Recommend(rpc.RecommendRequest(kitchen="home"))
        api.policy.Feedback(rpc.FeedbackRequest(kitchen="home", outcome=rpc.OUTCOME_COOKED))
        api.ingest(client.readings("home", {"pan": (330, "°C")}))
        opened = next(api.watch(timeout_s=60))
        [secret] = api.create_tokens([token("root", "administer")])
        with closing(TaughtStore(home, SQLITE)) as taught:
            entry = Entry(["麻婆豆腐"], "dish", np.ones(4, np.float32), {"a": b"\0\xff"})
            taught.add("home", [entry], Model(name="encoder"))
        (home / "mirepoix.yaml").write_text("log: {level: error}\n")
        eventually(lambda: server._services["gateway"]._host.bus.latest(topics.GUARD_STATE, "home"))
        [line] = mirepoix("backup", first := tmp_path / "first.zip", "--json").lines
    assert first.stat().st_mode & 0o777 == 0o600
    wanted = ("alerts", "households", "feedback", "taught_photos", "kitchens", "guard-state")
    assert [line["rows"][each] for each in wanted] == [1] * len(wanted)

    database = postgres.database()
    cluster = os.environ | environment_of(database) | {"MIREPOIX_HOME": str(tmp_path / "pod")}
    for key in "servers", "prefix", "partitions":
        cluster[f"MIREPOIX_KAFKA__{key.upper()}"] = str(getattr(kafka_settings, key))
    with first.open("rb") as piped:
        assert "households: 1;" in mirepoix("restore", "-", env=cluster, stdin=piped).out
    assert (tmp_path / "pod" / "mirepoix.yaml").read_text() == "log: {level: error}\n"
    second = tmp_path / "second.zip"
    second.write_bytes(subprocess.check_output([MIREPOIX, "backup", "-"], env=cluster))
    before, after = members(first), members(second)
    assert {name for name in before if before[name] != after[name]} == {
        "manifest.json",
        "topics/guard-state.jsonl",
    }

    sections = {"database": section_of(database), "kafka": kafka_settings.model_dump()}
    with serving("gateway", "guard", connection={"token": secret}, **sections) as (server, api):
        with Client(server.address) as anyone, pytest.raises(UnauthenticatedError):
            anyone.status()
        assert (list(api.kitchens()), api.status().open_alerts) == ([kitchen], [opened.alert])
        # The guard knows the incident, and heeds a bus whose offsets have started again.
        api.acknowledge(opened.alert.id)
        answered = next(api.watch(after_cursor=opened.cursor, timeout_s=90)).alert
        assert (answered.id, answered.acknowledged) == (opened.alert.id, True)
        refused = mirepoix("restore", first, "--replace", env=cluster, expect=1)
        assert "Stop them all first" in refused.err

    commands.restore(second, replace=True)
    commands.backup(third := tmp_path / "third.zip")
    assert all(members(third)[name] == before[name] for name in before if "tables/" in name)


def test_nothing_is_overwritten_unasked(saved, home):
    with pytest.raises(InvalidInputError, match="add --replace"):
        commands.backup(saved)
    with pytest.raises(PreconditionError, match="add --replace"):
        commands.restore(saved)
    assert stored_alerts(home) == ["old", "new"]
    commands.restore(saved, replace=True)
    with closing(EmbeddedBus(home)) as bus:
        assert (stored_alerts(home), bus.table(topics.KITCHENS).rows()) == (["old"], {})


@pytest.mark.parametrize("for_good", [False, True])
def test_a_restore_that_fails_part_way_puts_the_topics_back(saved, home, monkeypatch, for_good):
    def publish_or_fail(bus, outputs):
        if failures and for_good:
            raise failures[0]
        publish(bus, outputs)
        if outputs[0].topic is topics.KITCHENS and not failures:
            failures.append(UnavailableError("the bus failed"))
            raise failures[0]

    guarded = Checkpoint(state=b"{}", positions={"commands": {"offset": 7}})
    with closing(EmbeddedBus(home)) as bus:
        bus.publish([Outgoing(topics.GUARD_STATE, "home", guarded)])
    publish, failures = EmbeddedBus.publish, []
    monkeypatch.setattr(EmbeddedBus, "publish", publish_or_fail)
    with pytest.raises(UnavailableError, match="half done" if for_good else "failed$"):
        commands.restore(saved, replace=True)
    assert stored_alerts(home) == ["old", "new"]
    if not for_good:
        with closing(EmbeddedBus(home)) as bus:
            assert list(bus.table(topics.KITCHENS).rows()) == ["new"]
            assert bus.table(topics.GUARD_STATE).rows()["home"].positions == guarded.positions


def test_a_watcher_with_a_cursor_from_after_the_backup_misses_nothing(saved, home):
    commands.restore(saved, replace=True)
    with replica("gateway", home, SQLITE) as gateway:
        take(gateway, alert("newest"))
        assert [each.id for _, each in gateway._history.after(None, 2, 9)] == ["newest"]


def test_a_backup_shows_one_moment_while_a_server_writes(home, tmp_path, postgres, monkeypatch):
    def rows_after_a_write(connection, table):
        take(gateway, alert(f"{settings is SQLITE} {table.name}"))
        return rows_of(connection, table)

    home.mkdir()
    rows_of = tables.rows_of
    monkeypatch.setattr(tables, "rows_of", rows_after_a_write)
    for settings in SQLITE, postgres.database():
        for name, text in environment_of(settings).items():
            monkeypatch.setenv(name, text)
        with replica("gateway", home, settings) as gateway:
            take(gateway, alert("before"))
            commands.backup(file := tmp_path / "saved.zip", replace=True)
        counts = json.loads(members(file)["manifest.json"])["tables"]
        assert (counts["alerts"], counts["incidents"]) == (1, 1)


def test_an_incident_that_ended_during_the_backup_is_not_open_for_ever(saved, home):
    with closing(EmbeddedBus(home)) as bus:
        calm = Checkpoint(state=b'{"kitchen": "home"}')
        bus.publish([Outgoing(topics.GUARD_STATE, "home", calm)])
    commands.backup(saved, replace=True)
    commands.restore(saved, replace=True)
    with replica("gateway", home, SQLITE) as gateway:
        assert (gateway._history.open_incidents(None), stored_alerts(home)) == ([], ["old", "new"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "later release"),
        ({"revisions": {"gateway": "9999"}}, "later release"),
        ({"revisions": {"other": "0001"}}, "needs the service 'other'"),
        ({"topics": {"other": 0}}, "later release"),
        ({"tables": {}}, "damaged"),
        ({"tables/incidents.jsonl": b""}, "damaged"),
        ({"tables/incidents.jsonl": b"[]"}, "damaged"),
        ({"tables/incidents.jsonl": b'{"id": "old"}'}, "damaged"),
        ({"topics/tokens.jsonl": b'{"key": "a", "value": "/w=="}'}, "damaged|Token"),
    ],
)
def test_a_later_or_edited_file_changes_nothing(saved, home, change, cause):
    if "/" not in next(iter(change)):
        change = {"manifest.json": json.dumps(json.loads(members(saved)["manifest.json"]) | change)}
    with pytest.raises((InvalidInputError, PreconditionError), match=cause):
        commands.restore(rewritten(saved, change), replace=True)
    with closing(EmbeddedBus(home)) as bus:
        assert list(bus.table(topics.KITCHENS).rows()) == ["new"]
    assert stored_alerts(home) == ["old", "new"]


def test_any_cut_or_flipped_bit_is_refused_or_harmless(saved, monkeypatch):
    monkeypatch.setattr(tables, "installed_schemas", tables.installed_schemas().copy)
    whole, chance, refused = saved.read_bytes(), random.Random(1), 0
    for place in chance.sample(range(len(whole)), 300):
        with pytest.raises(InvalidInputError, match="damaged"):
            Backup(io.BytesIO(whole[:place]), "cut")
        flipped = bytearray(whole)
        flipped[place] ^= 1 << chance.randrange(8)
        try:
            Backup(io.BytesIO(flipped), "flipped")
        except InvalidInputError:
            refused += 1
        else:
            assert members(io.BytesIO(flipped)) == members(saved)
    assert refused > 100


@pytest.mark.parametrize("revision", ["0001", "0003"])
def test_an_older_release_is_backed_up_and_restored_as_it_is_and_migrated_on_use(
    home, tmp_path, postgres, monkeypatch, revision
):
    home.mkdir()
    with closing(sqlite3.connect(home / "mirepoix.sqlite3")) as old:
        old.executescript((ROOT / f"tests/services/history_{revision}.sql").read_text())
    before = (home / "mirepoix.sqlite3").read_bytes()
    commands.backup(file := tmp_path / "old.zip")
    # But for the header, which says that it now has a write-ahead log.
    assert (home / "mirepoix.sqlite3").read_bytes()[100:] == before[100:]
    assert json.loads(members(file)["manifest.json"])["revisions"] == {"gateway": revision}
    database = postgres.database()
    with postgres.connect(database) as connection:
        connection.execute("CREATE TABLE someone_elses AS SELECT 1")
        monkeypatch.setenv("MIREPOIX_HOME", str(tmp_path / "pod"))
        for name, text in environment_of(database).items():
            monkeypatch.setenv(name, text)
        commands.restore(file)
        assert connection.execute("SELECT * FROM someone_elses").fetchall() == [(1,)]
        # Or there would be no way back to that release.
        assert connection.execute("SELECT * FROM gateway_version").fetchall() == [(revision,)]
    with replica("gateway", home, SQLITE) as here, replica("gateway", home, database) as there:
        assert here._history.open_incidents(None) == there._history.open_incidents(None) != []
        assert here._history.after(None, 0, 99) == there._history.after(None, 0, 99)


def test_settings_that_name_another_database_are_set_aside(saved, home, tmp_path, monkeypatch):
    file = rewritten(saved, {"mirepoix.yaml": "database: {timeout_s: 9}"})
    monkeypatch.setenv("MIREPOIX_HOME", str(elsewhere := tmp_path / "elsewhere"))
    commands.restore(file)
    [aside] = elsewhere.glob("*.yaml")
    assert (aside.name != "mirepoix.yaml", aside.stat().st_mode & 0o777) == (True, 0o600)


def test_migrate_says_what_it_did_and_outlasts_a_rollback(postgres, home, monkeypatch, capsys):
    for name, text in environment_of(database := postgres.database()).items():
        monkeypatch.setenv(name, text)
    lines = mirepoix("migrate", "--json").lines
    assert {each["service"]: each["before"] for each in lines} == dict.fromkeys(
        ["classification", "gateway", "policy"]
    )
    with postgres.connect(database) as connection:
        connection.execute("UPDATE policy_version SET version_num = version_num || '.99'")
        commands.migrate()
        assert "which this one can use" in capsys.readouterr().out
        connection.execute("UPDATE policy_version SET version_num = '9999'")
        with pytest.raises(PreconditionError, match="later release"):
            commands.migrate(wait_s=9999)
    assert not home.exists()
