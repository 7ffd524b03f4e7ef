"""What the runner gives every service over gRPC, and how it starts and stops."""

import threading
import time
from contextlib import contextmanager

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from mirepoix import client
from mirepoix.errors import (
    DeadlineError,
    InvalidInputError,
    MirepoixError,
    OverloadedError,
    PreconditionError,
    UnavailableError,
)
from mirepoix.messages import MAX_MESSAGE_BYTES
from mirepoix.runner.server import Server
from mirepoix.settings import Settings
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.fusion_service_pb2 import FuseRequest, FuseResponse
from mirepoix.v1.gateway_service_pb2 import IngestRequest
from mirepoix_fusion.service import FusionService
from tests.support import eventually


def settings(**server):
    return Settings.from_sections({"server": {"port": 0, "metrics_port": 0, **server}})


@contextmanager
def serving(*names, ready="", **server):
    with Server(names, settings(**server)) as running, client.Client(running.address) as connection:
        connection.wait_until_ready(ready)
        yield running, connection


def raw_call(address, method, data):
    with grpc.insecure_channel(address) as channel, pytest.raises(grpc.RpcError) as raised:
        channel.unary_unary(f"/mirepoix.v1.{method}")(data)
    return raised.value.code().name, raised.value.details()


def test_a_service_that_is_loading_is_not_serving_and_holds_up_no_other(monkeypatch):
    loaded = threading.Event()
    monkeypatch.setattr(FusionService, "load", lambda self: loaded.wait())
    with serving("fusion", "gateway", "guard", ready="gateway") as (server, connection):
        with grpc.insecure_channel(server.address) as channel:
            for name in ("", "fusion", "mirepoix.v1.FusionService"):
                status = HealthStub(channel).Check(HealthCheckRequest(service=name)).status
                assert status == HealthCheckResponse.NOT_SERVING
        with pytest.raises(UnavailableError, match="not ready"):
            connection.fuse([Embedding()])
        connection.ingest(client.readings("home", {"pan": (330, "°C")}))
        assert next(connection.watch(timeout_s=30)).alert.kind == "pan-overheating"
        loaded.set()
        connection.wait_until_ready()


def test_a_model_that_cannot_load_stops_the_server_only_if_nothing_else_runs(monkeypatch):
    monkeypatch.setattr(FusionService, "load", lambda self: 1 / 0)
    with serving("fusion", "guard", ready="guard") as (server, _):
        assert not server.stopping.wait(0.3)
    with Server(["fusion"], settings()) as server:
        assert server.stopping.wait(30)
    assert "fusion cannot load" in str(server.failure)


def test_bad_requests_are_invalid_arguments_and_the_next_is_served():
    huge = IngestRequest(observations=[client.picture("home", bytes(MAX_MESSAGE_BYTES))])
    with serving("gateway") as (server, connection):
        for data, cause in ((b"\xff\xff\xff", "protobuf"), (huge.SerializeToString(), "16 MiB")):
            code, details = raw_call(server.address, "GatewayService/Ingest", data)
            assert code == "INVALID_ARGUMENT"
            assert cause in details
        with pytest.raises(InvalidInputError, match="16 MiB"):
            connection.ingest(client.picture("home", bytes(5 * MAX_MESSAGE_BYTES)))
        assert len(connection.ingest(client.text("home", "hello"))) == 1
        with pytest.raises(PreconditionError, match="does not run that service"):
            connection.fuse([Embedding()])


def test_a_bug_is_internal_and_tells_the_caller_nothing(monkeypatch):
    monkeypatch.setattr(FusionService, "fuse", lambda *_: {}["private"])
    with serving("fusion") as (_, connection), pytest.raises(MirepoixError) as raised:
        connection.fuse([Embedding()])
    assert raised.value.code == "INTERNAL"
    assert "private" not in str(raised.value)


def test_work_stops_at_the_callers_deadline_or_else_at_the_servers(monkeypatch):
    stopped = []

    def endless(self, request, call):
        try:
            while True:
                call.check()
                time.sleep(0.01)
        finally:
            stopped.append(True)

    monkeypatch.setattr(FusionService, "fuse", endless)
    with serving("fusion", deadline_s=0.2) as (server, _):
        with client.Client(server.address, timeout_s=1) as hasty, pytest.raises(DeadlineError):
            hasty.fuse([Embedding()])
        eventually(lambda: stopped)
        request = FuseRequest().SerializeToString()
        assert raw_call(server.address, "FusionService/Fuse", request)[0] == "DEADLINE_EXCEEDED"


def test_a_stop_lets_a_call_in_hand_finish(monkeypatch):
    started = threading.Event()

    def slow(self, request, call):
        started.set()
        time.sleep(0.5)
        call.check()
        return FuseResponse(context={"kitchen": "done"})

    monkeypatch.setattr(FusionService, "fuse", slow)
    with Server(["fusion"], settings()) as server:
        client.Client(server.address).wait_until_ready()
        channel = grpc.insecure_channel(server.address)
        answer = channel.unary_unary("/mirepoix.v1.FusionService/Fuse").future(b"")
        assert started.wait(30)
    assert FuseResponse.FromString(answer.result()).context.kitchen == "done"


def test_a_stop_works_off_accepted_readings():
    with serving("gateway", "guard") as (_, connection):
        calm = [client.readings("home", {"pan": (300 + i % 2, "°C")}) for i in range(3000)]
        connection.ingest(*calm, client.readings("last", {"pan": (330, "°C")}))
    with serving("gateway") as (_, connection):
        assert [alert.kind for alert in connection.alerts("last")] == ["pan-overheating"]


def test_streams_are_capped_and_a_closed_one_frees_its_place():
    with serving("gateway", "guard", max_streams=1) as (_, connection):
        connection.ingest(client.readings("home", {"pan": (330, "°C")}))
        first = connection.watch()
        next(first)
        with pytest.raises(OverloadedError):
            next(connection.watch())
        first.close()

        def admitted():
            try:
                return next(connection.watch())
            except OverloadedError:
                return None

        assert eventually(admitted).alert.kitchen == "home"


def test_a_port_in_use_is_refused():
    with serving("fusion") as (server, _):
        taken = settings(port=int(server.address.rpartition(":")[2]))
        with pytest.raises(PreconditionError, match="in use"), Server(["fusion"], taken):
            pass
