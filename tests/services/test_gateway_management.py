"""Answers to alerts, labels, the audit trail, retention, status, and kitchens through the API."""

import sqlite3
from contextlib import closing, suppress
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from mirepoix import client
from mirepoix.access import Caller
from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.errors import (
    DeniedError,
    InvalidInputError,
    NotFoundError,
    PreconditionError,
    UnavailableError,
)
from mirepoix.host import Host
from mirepoix.kitchens import Kitchens
from mirepoix.kitchens.index import MappingIndex
from mirepoix.messages import timestamp
from mirepoix.runner.call import Call
from mirepoix.v1 import alert_pb2 as pb
from mirepoix.v1 import gateway_service_pb2 as rpc
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.status_pb2 import KitchenStatus
from mirepoix_cli.gateways import Stored
from mirepoix_gateway.claims import Claims
from mirepoix_gateway.service import GatewayService
from mirepoix_gateway.settings import GatewaySettings
from tests.support import eventually
from tests.support.buses import messages
from tests.support.servers import serving

NOW, DAY = 1_800_000_000, 86_400


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*configured, **settings):
        bus = EmbeddedBus()
        kitchens = Kitchens(configured, bus.table(topics.KITCHENS))
        host = Host(bus, None, tmp_path, lambda: NOW, kitchens)
        started.append(service := GatewayService(GatewaySettings(**settings), host))
        commands = bus.subscribe("test", Subscription((topics.COMMANDS,)))
        storing = service.handlers["gateway.alerts"]
        return SimpleNamespace(
            bus=bus,
            service=service,
            api=Stored(service, False),
            commands=lambda: commands.poll(100, 0),
            store=lambda *alerts: [storing.handle(each, None) for each in alerts],
            tick=storing.tick,
        )

    yield start
    for service in started:
        service.close()


def incident(name, *transitions, kitchen="home", **more):
    return [
        pb.Alert(
            id=name,
            sequence=sequence,
            kitchen=kitchen,
            transition=f"TRANSITION_{transition.upper()}",
            reading={"sensor": "pan", "value": 300 + sequence},
            event_time=timestamp(NOW),
            **more,
        )
        for sequence, transition in enumerate(transitions, 1)
    ]


def kitchen(name, *claims, **more):
    mappings = [dict(zip(("device", "field"), each.split("/"), strict=False)) for each in claims]
    return Kitchen(name=name, mappings=mappings, **more)


def limited(*kitchens):
    return Call(caller=Caller("flat", kitchens=frozenset(kitchens)))


def test_answers_become_commands_keyed_by_kitchen(start):
    gateway = start()
    gateway.store(*incident("a", "opened"), *incident("b", "opened"), *incident("c", "cleared"))
    assert gateway.api.acknowledge(kitchen="home", actor="Ann") == ["a", "b"]
    gateway.api.snooze("a", 90, sequence=1)
    gateway.api.drill("flat")
    records = gateway.commands()
    assert [each.key for each in records] == ["home", "home", "home", "flat"]
    first, second, snooze, drill = commands = messages(records)
    assert (first.actor, first.acknowledge.alert_id, second.acknowledge.alert_id) == (
        "Ann",
        "a",
        "b",
    )
    assert (snooze.snooze.duration_s, snooze.snooze.sequence) == (90, 1)
    assert (drill.WhichOneof("action"), drill.issue_time.seconds) == ("drill", NOW)
    assert len({each.id for each in commands}) == 4


def test_an_answer_that_cannot_apply_is_refused_and_sends_nothing(start):
    gateway = start()
    gateway.store(*incident("worse", "opened", "escalated"), *incident("over", "opened", "cleared"))
    api = gateway.api
    for kind, cause, attempt in (
        (NotFoundError, "no alert 'x'", lambda: api.acknowledge("x")),
        (NotFoundError, "no alert", lambda: api.acknowledge("worse", kitchen="other")),
        (InvalidInputError, "alert_id", api.acknowledge),
        (InvalidInputError, "kitchen is required", lambda: api.drill("")),
        (InvalidInputError, "control character", lambda: api.drill("home", actor="a\nb")),
        (PreconditionError, "got worse", lambda: api.acknowledge("worse", sequence=1)),
        (PreconditionError, "got worse", lambda: api.snooze("worse", 60, sequence=1)),
        (PreconditionError, "has cleared", lambda: api.acknowledge("over")),
        (PreconditionError, "has cleared", lambda: api.snooze("over", 60)),
        (InvalidInputError, "max_snooze_s", lambda: api.snooze("worse", 3601)),
        (InvalidInputError, "max_snooze_s", lambda: api.snooze("worse", float("nan"))),
    ):
        with pytest.raises(kind, match=cause):
            attempt()
    assert (gateway.commands(), list(api.audit())) == ([], [])


def test_a_false_alarm_keeps_its_cause_after_it_clears_and_past_retention(start):
    gateway = start()
    gateway.store(*incident("over", "opened", "escalated", "cleared"))
    for actor in ("Ann", "Ben"):
        gateway.api.acknowledge("over", false_alarm=True, actor=actor)
    gateway.tick(NOW + 366 * DAY)
    [label] = gateway.api.false_alarms()
    assert (label.actor, label.alert.reading.value) == ("Ann", 302)
    assert (list(gateway.api.alerts()), gateway.commands()) == ([], [])


def test_each_answer_is_audited_once_by_whichever_way_it_came(start):
    gateway = start()
    here, button = (
        incident(name, "opened", "acknowledged", actor=actor, false_alarm=True)
        for name, actor in (("a", "Ann"), ("b", "mqtt"))
    )
    gateway.store(here[0], button[0])
    gateway.api.acknowledge("a", false_alarm=True, actor="Ann")
    gateway.api.drill("home", actor="Ben")
    assert [each.applied for each in gateway.api.audit()] == [False, False]
    gateway.store(*2 * [here[1], button[1], *incident("d", "opened", actor="Ben", kind="drill")])
    assert [
        (each.actor, each.action, each.subject, each.applied) for each in gateway.api.audit()
    ] == [
        ("mqtt", "false-alarm", "b", True),
        ("Ben", "drill", "d", True),
        ("Ann", "false-alarm", "a", True),
    ]
    labels = [(each.actor, each.alert.sequence) for each in gateway.api.false_alarms()]
    assert labels == [("mqtt", 1), ("Ann", 1)]


def test_retention_drops_whole_incidents_that_have_cleared_and_never_an_open_one(start):
    gateway = start(history_days=30, audit_days=60)
    gateway.store(*incident("open", "opened", "escalated"), *incident("over", "opened", "cleared"))
    gateway.api.drill("home")
    for days, alerts, entries in ((29, 4, 1), (31, 2, 1), (10_000, 2, 0)):
        gateway.tick(NOW + days * DAY)
        assert (len(list(gateway.api.alerts())), len(list(gateway.api.audit()))) == (
            alerts,
            entries,
        )
    assert {each.id for each in gateway.api.alerts()} == {"open"}


def test_a_released_history_opens_whole_and_is_kept_until_a_retention_is_chosen(start, tmp_path):
    with closing(sqlite3.connect(tmp_path / "mirepoix.sqlite3")) as database:
        database.executescript(Path(__file__).with_name("history_0001.sql").read_text())
        rows = database.execute("SELECT cursor, message FROM alerts ORDER BY cursor").fetchall()
    released = [pb.Alert.FromString(message) for _, message in rows]
    assert [each.kitchen for each in released] == ["over", "over", "open", "open"]
    gateway = start()
    gateway.tick(NOW + 10_000 * DAY)
    assert list(gateway.api.alerts()) == released[::-1]
    first = next(gateway.service.watch(rpc.WatchRequest(), Call()))
    assert (first.cursor, first.alert) == (rows[-1][0], released[-1])
    assert gateway.api.acknowledge(kitchen="open") == [first.alert.id]
    start(history_days=365).tick(NOW + 10_000 * DAY)
    assert list(gateway.api.alerts()) == released[:1:-1]


def test_status_pages_cover_everything_and_hide_what_is_not_the_callers(start):
    gateway = start(kitchen("silent"))
    heard = KitchenStatus(kitchen="home", protections=[{"hazard": "smoke", "sensors": ["s"]}])
    gateway.bus.publish([Outgoing(topics.KITCHEN_STATUS, "home", heard)])
    gateway.store(*incident("a", "opened"), *incident("b", "opened", kitchen="other"))
    for name in ("home", "other", ""):
        sent = client.readings("", {"temperature": (20, "°C")}, source=f"probe {name}")
        report = DeviceReport(observation=sent, default_kitchen=name)
        record = Record(topics.INGEST_DEVICES, "", b"", NOW * 1000)
        assert not list(gateway.service.handlers["gateway.devices"].handle(report, record))
    whole, paged, request = (
        gateway.api.status(),
        rpc.GetStatusResponse(),
        rpc.GetStatusRequest(page_size=1),
    )
    assert list(whole.kitchens) == [heard, *(KitchenStatus(kitchen=k) for k in ("other", "silent"))]
    for _ in range(3 + 2 + 3):
        paged.MergeFrom(page := gateway.service.get_status(request, Call()))
        request.page_token = page.next_page_token
    paged.next_page_token = request.page_token
    assert paged == whole
    own = gateway.service.get_status(rpc.GetStatusRequest(), limited("home"))
    seen = [*own.kitchens, *own.open_alerts, *own.unmapped_fields]
    assert [each.kitchen for each in seen] == 3 * ["home"]
    for token in ("x", "alert:", "field:-1"):
        with pytest.raises(InvalidInputError, match="page_token"):
            gateway.service.get_status(rpc.GetStatusRequest(page_token=token), Call())


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (kitchen(""), "name is required"),
        (kitchen("good"), "given twice"),
        (kitchen("b", time_zone="Mars/Olympus"), "'b'.*no time zone"),
        (kitchen("b", "ho*b"), "only at the end"),
        (kitchen("b", "hob", "HOB"), "mapped twice in 'b'"),
        (kitchen("b", limits={"pan": {"clear_belwo": 1}}), "limits.pan.clear_belwo: unknown key"),
        (kitchen("b", limits={"fire_belief": float("nan")}), "limits"),
        (kitchen("b", limits=nested(9)), "nested more than 8"),
        (kitchen("b", limits={"a": "x" * 20_000}), "over 16 KiB"),
    ],
)
def test_one_bad_kitchen_stops_them_all(start, bad, cause):
    gateway = start(kitchen("filed", "hob"))
    with pytest.raises(InvalidInputError, match=cause):
        gateway.api.apply_kitchens([kitchen("good"), bad])
    assert [each.name for each in gateway.api.kitchens()] == ["filed"]


def test_the_api_replaces_the_files_kitchen_until_deleted_and_each_change_is_recorded(start):
    filed = kitchen("home", "hob", limits={"pan": {"clear_below": 250}})
    api = start(filed, max_kitchens=2).api
    changed = kitchen("home", limits={"pan": {"clear_below": 240}})
    assert api.apply_kitchens([changed], validate_only=True) == ["home"]
    assert list(api.kitchens()) == [filed]
    assert api.apply_kitchens([changed, kitchen("flat", "hob")], actor="Ann") == ["home", "flat"]
    assert api.apply_kitchens([changed]) == []
    [entry] = api.audit("home")
    assert (entry.actor, entry.action, entry.applied) == ("Ann", "set-kitchen", True)
    limit = entry.changes[0]
    assert (limit.key, limit.old_value, limit.new_value) == (
        "limits.pan.clear_below",
        "250.0",
        "240.0",
    )
    with pytest.raises(InvalidInputError, match="max_kitchens"):
        api.apply_kitchens([kitchen("third")])
    api.delete_kitchens(["home", "flat"])
    assert list(api.kitchens()) == [filed]
    with pytest.raises(PreconditionError, match="settings file"):
        api.delete_kitchens(["home"])
    with pytest.raises(NotFoundError):
        api.delete_kitchens(["flat"])


def test_a_write_that_the_bus_refuses_is_not_recorded_as_applied(start, monkeypatch):
    def down(_):
        raise UnavailableError("down")

    gateway = start()
    monkeypatch.setattr(gateway.bus, "publish", down)
    with pytest.raises(UnavailableError):
        gateway.api.apply_kitchens([kitchen("home")])
    assert [each.applied for each in gateway.api.audit()] == [False]


def test_a_limited_administrator_may_refine_its_devices_but_claim_none(start):
    service = start(kitchen("mine", "flat1*"), kitchen("secret", "flat12*", "flat1-co/ppm")).service

    def apply(*claims):
        request = rpc.ApplyKitchensRequest(kitchens=[kitchen("mine", "flat1*", *claims)])
        return service.apply_kitchens(request, limited("mine")).changed

    assert apply("FLAT1-hob/temp", "flat1-*", "flat1-co/battery") == ["mine"]
    for claim in ("*", "flat*", "unclaimed", "flat12*", "flat12-hob", "flat12*/temp", "flat1-co"):
        with pytest.raises(DeniedError, match="not yet its own") as raised:
            apply(claim)
        assert "secret" not in str(raised.value)


CLAIMS = [
    f"{device}/{field}" for device in ("*", "a*", "ab*", "a", "ab") for field in ("", "x", "y")
]


ignoring = st.dictionaries(st.sampled_from(CLAIMS), st.booleans(), max_size=5)


def mapped(name, claims):
    made = kitchen(name, *claims)
    for mapping, ignore in zip(made.mappings, claims.values(), strict=True):
        mapping.ignore = ignore
    return made


@given(ignoring, ignoring, ignoring, ignoring, st.booleans())
@example({"*/y": False}, {"*/": False}, {}, {"ab/y": False}, True)
def test_a_limited_administrator_never_takes_silences_or_contests_a_field(
    own, theirs, third, wanted, keeps
):
    others = [mapped("theirs", theirs), mapped("third", third)]
    claims = Claims([mapped("mine", own), *others])
    claims.check_covered(mapped("mine", own))
    granted = dict(own) if keeps else {}
    for claim, ignore in wanted.items():
        with suppress(DeniedError):
            claims.check_covered(mapped("mine", {claim: ignore}))
            granted[claim] = ignore
    before, after = (MappingIndex([mapped("mine", each), *others]) for each in (own, granted))
    bindings = product(["", "mine", "theirs"], [(), ("mine", "theirs")])
    for device, field, binding in product(["a", "ab", "abc", "ac", "b"], "xyz", bindings):
        old, new = (each.claims(device, field, *binding) for each in (before, after))
        if len(old) < 2 and (old[0].kitchen if old else binding[0]) != "mine":
            assert new == old


def test_forgetting_takes_a_sensor_or_a_device_and_a_wrong_name_forgets_nothing(start):
    gateway = start()
    names = ["Hob probe t1", "Hob probe t2", "Sink water_leak"]
    heard = KitchenStatus(kitchen="home", sensors=[{"name": name} for name in names])
    gateway.bus.publish([Outgoing(topics.KITCHEN_STATUS, "home", heard)])
    for place, listed in (("home", "'Hob probe t1', .*'Sink water_leak'"), ("hom", "none")):
        with pytest.raises(NotFoundError, match=f"It has {listed}"):
            gateway.api.forget(place, "Sink", "Hob")
    assert (gateway.commands(), list(gateway.api.audit())) == ([], [])
    assert gateway.api.forget("home", "hob PROBE", actor="Ann") == names[:2]
    told = [each.forget.sensor for each in messages(gateway.commands())]
    assert told == ["hob probe t1", "hob probe t2", "hob probe"]
    entries = {(e.actor, e.action, e.subject, e.applied) for e in gateway.api.audit("home")}
    assert entries == {("Ann", "forget", name, True) for name in names[:2]}


def test_a_mapping_and_a_limit_take_effect_with_no_restart_and_the_guard_obeys_answers():
    probe = client.readings("home", {"t1": (200, "°C")}, source="probe")
    mapping = {"device": "probe", "field": "t1", "quantity": "QUANTITY_PAN_TEMPERATURE"}
    pan = {"limits": [{"level": 190, "hold_s": 0, "severity": "warning"}], "clear_below": 150}
    with serving("gateway", "guard") as (_, api):
        api.ingest(probe)
        api.apply_kitchens([Kitchen(name="home", mappings=[mapping], limits={"pan": pan})])
        watch = api.watch(timeout_s=60, after_cursor=0)
        eventually(lambda: api.ingest(probe) and api.status().open_alerts)
        opened = next(watch).alert
        assert opened.kind == "pan-overheating"
        api.snooze(opened.id, 60, actor="Ann")
        assert next(watch).alert.transition == pb.TRANSITION_SNOOZED
        api.acknowledge(opened.id, actor="Ben")
        assert next(watch).alert.actor == "Ben"
        entries = [(each.action, each.applied) for each in api.audit()]
        assert entries == [("acknowledge", True), ("snooze", True), ("set-kitchen", True)]
