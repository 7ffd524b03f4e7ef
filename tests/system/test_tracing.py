"""Traces, as a real OTLP receiver gets them, and the metrics of the same path."""

from contextlib import closing
from urllib.request import urlopen

import grpc
import pytest
from prometheus_client.parser import text_string_to_metric_families

from mirepoix import client, tracing
from mirepoix.bus import Outgoing, Subscription, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.bus.kafka import KafkaBus
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.host import Host
from mirepoix.settings import Settings
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.gateway_service_pb2 import IngestRequest
from mirepoix.v1.gateway_service_pb2_grpc import GatewayServiceStub
from mirepoix_fusion.service import FusionService
from tests.support import eventually
from tests.support.buses import take, worker_for
from tests.support.collector import running_collector
from tests.support.servers import serving

INGEST = "mirepoix.v1.GatewayService/Ingest"
CALLER = "00f067aa0ba902b7"


@pytest.fixture
def collector():
    with running_collector() as running:
        yield running


def parent(trace, flags="01"):
    return f"00-{trace}-{CALLER}-{flags}"


def ingest(server, observation, traceparent):
    with grpc.insecure_channel(server.address) as channel:
        request = IngestRequest(observations=[observation])
        GatewayServiceStub(channel).Ingest(request, 60, [("traceparent", traceparent)])


def hot_pan(kitchen):
    return client.readings(kitchen, {"pan": (330, "°C")})


def kafka_section(settings):
    return {"servers": settings.servers, "prefix": settings.prefix, "partitions": 1}


def test_words_and_readings_are_followed_over_kafka_to_their_alerts(collector, kafka_settings):
    sections = {
        "tracing": {"endpoint": collector.endpoint, "sample_ratio": 0},
        "kafka": kafka_section(kafka_settings),
        "fusion": {"learned": False},
    }
    calm, fire, pan = "a" * 32, "b" * 32, "c" * 32
    with (
        serving("gateway", "guard", "text", "fusion", "classification", **sections) as (server, _),
        closing(KafkaBus(Settings.from_sections(sections).kafka)) as bus,
    ):
        # Written at once, so that each service has both in one batch.
        said = {calm: "The rice is nearly done.", fire: "Help, the oil has gone up in flames!"}
        bus.publish(
            [
                Outgoing(topics.INGEST_MEDIA, "", client.text(t[0], words), (parent(t),))
                for t, words in said.items()
            ]
        )
        ingest(server, hot_pan("home"), parent(pan))
        senses = [f"process {each}" for each in ("gateway.media", "text", "fusion")]
        senses += ["process classification", "process guard"]
        *_, guarding, _ = collector.wait_for(fire, *senses, "process gateway.alerts")
        assert "fire" in str(guarding.events[0])
        assert not collector.wait_for(calm, *senses)[-1].events
        first, *_ = collector.wait_for(pan, INGEST, "process guard", "process gateway.alerts")
        assert first.parent_span_id.hex() == CALLER
    assert {each.trace_id.hex() for each in collector.spans} == {calm, fire, pan}
    assert not any(word in str(collector.spans) for word in ("rice", "flames"))


def test_the_embedded_bus_carries_traces_and_an_errors_words_stay_out(collector):
    tracing_on = {"endpoint": collector.endpoint, "sample_ratio": 1}
    with serving("gateway", "guard", tracing=tracing_on) as (server, connection):
        ingest(server, hot_pan("unsampled"), parent("d" * 32, "00"))
        ingest(server, hot_pan("home"), "not a traceparent")
        with pytest.raises(InvalidInputError, match="secret"):
            connection.ingest(client.readings("home", {"secret": (1, "nonsense")}))
        eventually(lambda: len(list(connection.alerts())) == 2)
    (guarding,) = (each for each in collector.spans if each.name == "process guard")
    collector.wait_for(guarding.trace_id.hex(), INGEST, "process guard", "process gateway.alerts")
    assert "INVALID_ARGUMENT" in str([each for each in collector.spans if each.status.code])
    assert not any(word in str(collector.spans) for word in ("secret", "unsampled"))


def test_a_context_is_in_the_trace_of_each_observation_that_is_new_in_it(collector):
    bus = EmbeddedBus()
    fusion = FusionService(FusionService.Settings(interval_s=0), Host(bus, None))
    worker = worker_for(fusion.handlers["fusion"], bus)
    contexts = bus.subscribe("reader", Subscription((topics.CONTEXTS,)))

    def traces_after(*names):
        made = {each: Embedding(kitchen="home", source=each, observation_id=each) for each in names}
        bus.publish(
            [Outgoing(topics.EMBEDDINGS, "home", made[n], (parent(n * 32),)) for n in names]
        )
        (record,) = take(contexts, 1, worker)
        return {each[3] for each in record.traces}

    with tracing.exporting(tracing.TracingSettings(endpoint=collector.endpoint), ["fusion"]):
        assert traces_after("a", "b") == {"a", "b"}
        assert traces_after("c") == {"c"}


def test_an_endpoint_must_be_a_url():
    with pytest.raises(PreconditionError, match=r"tracing\.endpoint"):
        Settings.from_sections({"tracing": {"endpoint": "collector:4317"}})


def test_metrics_time_an_alert_and_name_no_kitchen():
    def scraped():
        with urlopen(f"http://{server.metrics_address}/metrics") as response:
            families = text_string_to_metric_families(response.read().decode())
        return {
            (each.name, *sorted(each.labels.values())): each.value
            for family in families
            for each in family.samples
        }

    raised = "mirepoix_alert_delay_seconds_count", "critical", "raised"
    with serving("gateway", "guard") as (server, connection):
        before = scraped()
        connection.ingest(hot_pan("flat-1"), hot_pan("flat-2"))
        eventually(lambda: scraped().get(raised, 0) == before.get(raised, 0) + 2)
        eventually(lambda: scraped()["mirepoix_lag_messages", "guard"] == 0)
        eventually(lambda: scraped()["mirepoix_lag_seconds", "guard"] < 2)
        after, sizes = scraped(), ("mirepoix_batch_size_sum", "guard")
    assert after[sizes] == before[sizes] + 2
    assert "flat-" not in str(after)
