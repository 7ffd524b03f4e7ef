"""What the gateway tells the page: readings, impressions, summaries, mappings and the heartbeat."""

from contextlib import closing

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mirepoix import client, heartbeat
from mirepoix.bus import Outgoing, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.channels import open_channel
from mirepoix.messages import timestamp
from mirepoix.v1 import gateway_service_pb2 as rpc
from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1 import status_pb2
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, Alert
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.device_pb2 import DeviceReport
from mirepoix.v1.embedding_pb2 import MODALITY_AUDIO, MODALITY_TEXT, MODALITY_VISION
from mirepoix.v1.gateway_service_pb2_grpc import GatewayServiceStub
from mirepoix.v1.kitchen_pb2 import FieldMapping, Kitchen
from mirepoix.v1.observation_pb2 import Observation, Reading
from mirepoix_gateway import recent
from mirepoix_gateway.field_choices import choices_for
from mirepoix_gateway.live import impressions_in
from tests.support import eventually
from tests.support.postgres import section_of
from tests.support.servers import ROOT, ROOT_SECRET, serving, token


def pan(kitchen, value):
    return client.readings(kitchen, {"pan": (value, "°C")}, source="hob")


def stub(server, secret=""):
    return GatewayServiceStub(open_channel(server.address, secret, ""))


@given(st.lists(st.tuples(st.floats(0, 40), st.floats(-50, 400)), min_size=1, max_size=300))
def test_thinning_keeps_the_peak_and_the_latest_reading_and_bounds_the_points(steps):
    trace, time = recent.Trace(Reading()), 0
    for gap_s, value in steps:
        trace.add(time := time + gap_s, value, 10)
    assert max(trace.values) == max(value for _, value in steps)
    assert (trace.times[-1], trace.values[-1]) == (time, steps[-1][1])
    assert list(trace.times) == sorted(trace.times)
    assert len(trace.times) <= time // 10 + 2


def test_recent_readings_are_bounded_in_age_and_in_number(monkeypatch):
    monkeypatch.setattr(recent, "MAX_SENSORS", 2)
    kept = recent.Recent()

    def add(kitchen, time, ahead_s=0):
        times = {"event_time": timestamp(time + ahead_s), "receive_time": timestamp(time)}
        kept.add(Observation(kitchen=kitchen, **times), [Reading(sensor="pan")])

    for kitchen in "abc":
        add(kitchen, 1000)
    assert [len(kept.charts(each)) for each in "abc"] == [1, 1, 0]
    for time in range(1000, 5000, 10):
        add("a", time)
    add("c", 5000)
    assert [len(kept.charts(each)) for each in "abc"] == [1, 0, 1]
    assert kept.charts("a")[0].times_s[0] == 4990 - recent.KEPT_S
    add("c", 5010, ahead_s=9000)
    assert kept.charts("c")[0].times_s[-1] == 5010
    assert kept.charts("a")


def test_a_kitchens_stream_starts_with_its_past_and_holds_no_other_kitchen():
    with serving("gateway") as (server, gateway):
        gateway.ingest(client.readings("home", {"pan": (212, "°F")}, source="hob"), pan("next", 1))
        stream = stub(server).WatchKitchen(rpc.WatchKitchenRequest(kitchen="home"), timeout=60)
        [past] = next(stream).charts
        assert (past.sensor, past.unit, list(past.values)) == ("pan", "°C", [100])
        gateway.ingest(pan("next", 2), pan("home", 120))
        assert [list(each.values) for each in next(stream).charts] == [[120]]
        stream.cancel()
        stub(server).EraseKitchen(rpc.EraseKitchenRequest(kitchen="home"))
        again = stub(server).WatchKitchen(rpc.WatchKitchenRequest(kitchen="home"), timeout=60)
        assert not next(again).charts
        again.cancel()


def test_charts_leave_streams_for_alerts():
    with serving("gateway", "guard", gateway={"max_kitchen_watchers": 1}) as (server, gateway):
        request = rpc.WatchKitchenRequest(kitchen="home")
        first = stub(server).WatchKitchen(request, timeout=60)
        next(first)
        with pytest.raises(grpc.RpcError, match="max_kitchen_watchers"):
            next(stub(server).WatchKitchen(request, timeout=60))
        gateway.ingest(pan("home", 330))
        assert next(gateway.watch("home", timeout_s=60)).alert.kind == "pan-overheating"
        first.cancel()


def test_in_a_cluster_a_replica_shows_what_another_took_in_and_hears_a_distant_guard(
    kafka_settings, postgres, monkeypatch, tmp_path
):
    kafka = {"servers": kafka_settings.servers, "prefix": kafka_settings.prefix, "partitions": 1}
    cluster = {"kafka": kafka, "database": section_of(postgres.database())}
    with serving("gateway", "guard", **cluster) as (_, first):
        monkeypatch.setenv("MIREPOIX_HOME", str(tmp_path / "second"))
        with serving("gateway", **cluster) as (server, replica):
            second = stub(server)
            stream = second.WatchKitchen(rpc.WatchKitchenRequest(kitchen="home"), timeout=120)
            next(stream)
            first.ingest(pan("home", 120))
            assert list(next(stream).charts[0].values) == [120]
            stream.cancel()
            eventually(lambda: second.GetStatus(rpc.GetStatusRequest()).guard_alive)

            first.ingest(client.readings("home", {"channel 2": (70, "°C")}, source="esp"))
            [field] = eventually(lambda: replica.status("home").unmapped_fields)
            assert field == first.status("home").unmapped_fields[0]
            mapping = FieldMapping(device="esp", field="channel 2", ignore=True)
            second.MapField(rpc.MapFieldRequest(kitchen="home", mapping=mapping))
            eventually(lambda: not first.status("home").unmapped_fields)


def test_impressions_hold_names_and_never_words_vectors_or_emotions():
    senses = MODALITY_VISION, MODALITY_TEXT, MODALITY_AUDIO
    inputs = [{"embedding": {"source": "s", "modality": each}} for each in senses]
    labels = [{"name": "joy", "kind": "emotion", "score": 1}, {"name": "soup", "kind": "dish"}]
    findings = [{"input_index": at, "labels": labels, "person": 0.75} for at in (0, 1)]
    seen, heard = impressions_in(Detection(context={"inputs": inputs}, findings=findings))
    assert ([each.name for each in seen.labels], seen.person) == (["soup"], 0.75)
    assert (heard.modality, list(heard.labels)) == (MODALITY_AUDIO, [])


def test_the_guard_is_alive_only_while_it_beats():
    with serving("gateway") as (server, _):
        assert not stub(server).GetStatus(rpc.GetStatusRequest()).guard_alive
    with serving("gateway", "guard") as (server, _):
        eventually(lambda: stub(server).GetStatus(rpc.GetStatusRequest()).guard_alive)


def test_one_stuck_guard_is_not_vouched_for_by_another():
    now, stuck_time, bus = 1000, 1000, EmbeddedBus()
    with (
        closing(heartbeat.Heart(bus, lambda: now, clock=lambda: now)),
        closing(heartbeat.Heart(bus, lambda: stuck_time, clock=lambda: now)),
    ):
        eventually(lambda: heartbeat.last_beat(bus, now))
        assert heartbeat.last_beat(bus, now + heartbeat.OVERDUE_S) is None
        now += heartbeat.OVERDUE_S
        beats = bus.table(topics.HEARTBEATS)
        eventually(lambda: [each.time.seconds for each in beats.rows().values()] == [now, now])
        assert heartbeat.last_beat(bus, now) is None
        stuck_time = now = now + 2 * heartbeat.EVERY_S
        eventually(lambda: heartbeat.last_beat(bus, now))


def test_summaries_come_worst_first_and_only_for_the_tokens_kitchens():
    with serving("gateway", "guard", server={"tokens": ROOT}) as (server, root):
        gateway = stub(server, ROOT_SECRET)

        def listed(through=gateway, **asked):
            return through.ListKitchenSummaries(rpc.ListKitchenSummariesRequest(**asked))

        root.apply_kitchens([Kitchen(name="b bare", groups=["North wing"])])
        root.ingest(pan("a calm", 20), pan("y hot", 330))
        eventually(lambda: len(listed().counts) == 3 and listed().summaries[0].sensor_count)
        root.ingest(pan("z hot", 330))
        eventually(lambda: listed().counts[0].count == 2)
        assert [each.kitchen for each in listed().summaries][:2] == ["y hot", "z hot"]
        root.acknowledge(kitchen="y hot")
        eventually(lambda: listed().summaries[0].kitchen == "z hot")

        first = listed(page_size=3)
        rest = listed(page_token=first.next_page_token)
        assert [(each.kitchen, each.condition) for each in (*first.summaries, *rest.summaries)] == [
            ("z hot", status_pb2.CONDITION_CRITICAL),
            ("y hot", status_pb2.CONDITION_CRITICAL),
            ("b bare", status_pb2.CONDITION_UNPROTECTED),
            ("a calm", status_pb2.CONDITION_WELL),
        ]
        assert [each.kitchen for each in listed(matching="north").summaries] == ["b bare"]
        assert len(listed(condition=status_pb2.CONDITION_CRITICAL).summaries) == 2
        own = listed(stub(server, root.create_tokens([token("t", "read", "a calm")])[0]))
        assert [each.kitchen for each in own.summaries] == ["a calm"]
        assert [each.count for each in own.counts] == [1]


def test_a_failed_sensor_or_an_unstored_alert_is_never_summed_up_as_well():
    with serving("gateway") as (server, _):
        status = status_pb2.KitchenStatus(
            kitchen="home",
            protections=[{"hazard": "smoke", "sensors": ["alarm"]}],
            sensors=[{"name": "alarm"}, {"name": "pan", "fault": "silent"}],
        )
        bus = server._services["gateway"]._host.bus
        bus.publish([Outgoing(topics.KITCHEN_STATUS, "home", status)])
        [summary] = stub(server).ListKitchenSummaries(rpc.ListKitchenSummariesRequest()).summaries
        assert summary.condition == status_pb2.CONDITION_SENSOR_FAILED
        unstored = Alert(id="a", sequence=1, kitchen="home", severity=SEVERITY_CRITICAL)
        server._services["gateway"]._history.heard.note(unstored)
        [summary] = stub(server).ListKitchenSummaries(rpc.ListKitchenSummariesRequest()).summaries
        assert summary.condition == status_pb2.CONDITION_CRITICAL


def test_a_fields_choices_suit_its_unit():
    def offered(**reading):
        return {each.quantity: each.units for each in choices_for(Reading(sensor="x", **reading))}

    assert offered(value=3, unit="kW").keys() == {
        pb.QUANTITY_HOB_POWER,
        pb.QUANTITY_OVEN_POWER,
        pb.QUANTITY_POWER,
    }
    assert pb.QUANTITY_SMOKE_ALARM in offered(state=True)
    assert pb.QUANTITY_PAN_TEMPERATURE not in offered(state=True)
    assert offered(value=70)[pb.QUANTITY_PAN_TEMPERATURE] == ["°C", "°F", "K"]
    assert pb.QUANTITY_SMOKE_ALARM not in offered(value=70)


def test_mapping_a_field_keeps_the_rest_of_the_kitchen_and_takes_effect_at_once():
    configured = {"kitchens": {"home": {"groups": ["a"], "limits": {"fusion": "off"}}}}
    with serving("gateway", "guard", **configured) as (server, root):
        gateway = stub(server)
        probe = client.readings("home", {"channel 2": (330, "°C")}, source="esp*")
        root.ingest(probe)
        assert root.status("home").unmapped_fields[0].device == "esp*"
        for quantity in (pb.QUANTITY_OVEN_TEMPERATURE, pb.QUANTITY_PAN_TEMPERATURE):
            mapping = FieldMapping(device="esp*", field="channel 2", quantity=quantity)
            saved = gateway.MapField(rpc.MapFieldRequest(kitchen="home", mapping=mapping))
        assert saved.replaces_settings_file
        assert not root.status("home").unmapped_fields
        [kitchen] = gateway.ListKitchens(rpc.ListKitchensRequest()).kitchens
        assert (list(kitchen.groups), kitchen.limits["fusion"]) == (["a"], "off")
        assert [each.device for each in kitchen.mappings] == [r"esp\*"]
        root.ingest(probe)
        assert next(root.watch("home", timeout_s=60)).alert.kind == "pan-overheating"


def test_only_a_token_of_every_kitchen_sees_the_fields_that_are_in_none():
    with serving("gateway", server={"tokens": ROOT}) as (server, root):
        stray = DeviceReport(observation=client.readings("", {"pan": (20, "°C")}, source="new"))
        bus = server._services["gateway"]._host.bus
        bus.publish([Outgoing(topics.INGEST_DEVICES, "", stray)])
        request = rpc.GetStatusRequest(kitchen="home", only_fields=True)
        [field] = eventually(lambda: stub(server, ROOT_SECRET).GetStatus(request).unmapped_fields)
        assert (field.kitchen, field.device) == ("", "new")
        flat = stub(server, root.create_tokens([token("flat", "read", "home")])[0])
        assert not flat.GetStatus(request).unmapped_fields


def test_a_token_of_one_kitchen_cannot_map_another_kitchens_device_or_watch_it():
    with serving("gateway", server={"tokens": ROOT}) as (server, root):
        root.apply_kitchens([Kitchen(name="theirs", mappings=[{"device": "plug"}])])
        flat = stub(server, root.create_tokens([token("flat", "administer", "mine")])[0])
        mapping = FieldMapping(device="plug", field="power", quantity=pb.QUANTITY_HOB_POWER)
        for attempt in (
            lambda: flat.MapField(rpc.MapFieldRequest(kitchen="mine", mapping=mapping)),
            lambda: flat.MapField(rpc.MapFieldRequest(kitchen="theirs", mapping=mapping)),
            lambda: next(flat.WatchKitchen(rpc.WatchKitchenRequest(kitchen="theirs"))),
        ):
            with pytest.raises(grpc.RpcError) as refusal:
                attempt()
            assert refusal.value.code() == grpc.StatusCode.PERMISSION_DENIED
