"""Tokens, TLS and quotas, on every interface."""

import queue
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import grpc
import httpx
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from mirepoix import client
from mirepoix.access import Caller
from mirepoix.access.quotas import Quotas
from mirepoix.client import Client
from mirepoix.errors import (
    DeniedError,
    InvalidInputError,
    MirepoixError,
    NotFoundError,
    OverloadedError,
    PreconditionError,
    UnauthenticatedError,
    UnavailableError,
)
from mirepoix.runner.rpc import UNARY_THREADS
from mirepoix.runner.server import Server
from mirepoix.settings import ServerSettings, Settings, load_settings
from mirepoix.v1.context_pb2 import Context
from mirepoix.v1.embedding_pb2 import Embedding
from mirepoix.v1.fusion_service_pb2 import FuseResponse
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix_fusion.service import FusionService
from tests.support import eventually
from tests.support.servers import ROOT, ROOT_SECRET, certificates, serving, token

SERVICES = "gateway", "guard", "sensor", "fusion", "classification"
NEEDS = {
    "read": "Watch ListAlerts ListExplanations GetStatus ListFalseAlarms ListKitchens "
    "ListEncoders ListHeads ListTaught WatchKitchen ListKitchenSummaries ListFieldChoices "
    "ListFusions",
    "send": "Ingest Encode EncodeStream Fuse Classify Feel",
    "read send": "Acknowledge Snooze",
    "administer": "StartDrill ForgetSensors ListAuditEntries ApplyKitchens DeleteKitchens "
    "CreateTokens ListTokens RevokeTokens Record ExportKitchen EraseKitchen "
    "MapField Teach ExportTaught ForgetTaught",
}


def pan(kitchen, value=330):
    return client.readings(kitchen, {"pan": (value, "°C")}, source="hob")


def bearer(server, root, name, rights, *kitchens):
    return Client(server.address, token=root.create_tokens([token(name, rights, *kitchens)])[0])


def code_of(address, path, secret=""):
    """Of a call with one empty request."""
    metadata = [("authorization", f"Bearer {secret}")] if secret else []
    # Watch says nothing until asked to mark its start.
    request = b"\x18\x01" if path.endswith("GatewayService/Watch") else b""
    with grpc.insecure_channel(address) as channel:
        try:
            next(channel.stream_stream(path)(iter([request]), timeout=30, metadata=metadata))
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


def test_every_method_needs_a_token_with_its_rights_but_health_is_open():
    with serving(*SERVICES, server={"tokens": ROOT}) as (server, root):
        tokens = [token(f"t{index}", rights, "home") for index, rights in enumerate(NEEDS)]
        secrets = dict(zip(NEEDS, root.create_tokens(tokens), strict=True))
        unlimited = [token(f"u{index}", rights) for index, rights in enumerate(NEEDS)]
        everywhere = dict(zip(NEEDS, root.create_tokens(unlimited), strict=True))
        needs = {name: rights for rights, names in NEEDS.items() for name in names.split()}
        contracts = filter(None, (each.contract for each in server._services.values()))
        for method in [method for contract in contracts for method in contract.methods]:
            path = f"/{method.containing_service.full_name}/{method.name}"
            assert code_of(server.address, path) == "UNAUTHENTICATED", path
            assert code_of(server.address, path, "wrong") == "UNAUTHENTICATED", path
            needed = set(needs.pop(method.name).split())
            # Feel refuses a token for some kitchens if, as here, the request names none.
            for rights, secret in (everywhere if method.name == "Feel" else secrets).items():
                allowed = rights == "administer" or needed <= set(rights.split())
                code = code_of(server.address, path, secret)
                assert code in ({"OK", "INVALID_ARGUMENT"} if allowed else {"PERMISSION_DENIED"}), (
                    path,
                    rights,
                )
        assert not needs
        reflection = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
        assert code_of(server.address, reflection) == "UNAUTHENTICATED"
        assert code_of(server.address, reflection, secrets["send"]) == "OK"
        assert code_of(server.address, "/grpc.health.v1.Health/Check") == "OK"


def test_a_plugins_method_that_names_no_right_is_for_a_full_administrator(monkeypatch):
    monkeypatch.setattr(FusionService, "fuse", lambda *_: FuseResponse(context={"kitchen": "k"}))
    with serving("gateway", "fusion", server={"tokens": ROOT}) as (server, root):
        assert root.fuse([]).kitchen == "k"
        for each in (("a", "read send"), ("b", "administer", "home")):
            with bearer(server, root, *each) as limited, pytest.raises(DeniedError):
                limited.fuse([])


def test_a_token_reaches_only_its_own_kitchens():
    with (
        serving(*SERVICES, server={"tokens": ROOT}) as (server, root),
        bearer(server, root, "flat", "administer", "mine", "also mine") as flat,
    ):
        root.apply_kitchens([Kitchen(name="theirs", groups=["a"]), Kitchen(name="mine")])
        root.ingest(pan("theirs"))
        theirs = next(root.watch("theirs", timeout_s=30)).alert
        root.acknowledge(theirs.id, false_alarm=True)
        for attempt in (
            lambda: flat.ingest(pan("theirs", 20), pan("mine")),
            lambda: next(flat.watch("theirs")),
            lambda: next(flat.alerts("theirs")),
            lambda: flat.status("theirs"),
            lambda: flat.acknowledge(kitchen="theirs"),
            lambda: flat.drill("theirs"),
            lambda: flat.forget("theirs", "hob pan"),
            lambda: next(flat.false_alarms("theirs")),
            lambda: next(flat.audit("theirs")),
            lambda: next(flat.kitchens("theirs")),
            lambda: flat.apply_kitchens([Kitchen(name="theirs")]),
            lambda: flat.delete_kitchens(["theirs"]),
            lambda: flat.encode([pan("theirs")]),
            lambda: list(flat.encode_stream([pan("mine"), pan("theirs")])),
            lambda: flat.fuse([Embedding(kitchen="theirs")]),
            lambda: flat.classify(Context(kitchen="theirs")),
        ):
            with pytest.raises(DeniedError, match="not for the kitchen 'theirs'"):
                attempt()
        for attempt in (lambda: flat.acknowledge(theirs.id), lambda: flat.snooze(theirs.id, 60)):
            with pytest.raises(NotFoundError):
                attempt()
        # Its own hot pan got through, though it was sent with another's.
        assert next(flat.watch(timeout_s=30)).alert.kitchen == "mine"
        assert next(flat.watch(after_cursor=0, timeout_s=30)).alert.kitchen == "mine"
        seen = [flat.status(), *flat.alerts(), *flat.audit(), *flat.kitchens()]
        assert "theirs" not in str(seen)
        assert (len(list(flat.false_alarms())), len(list(root.false_alarms()))) == (0, 1)


def test_each_token_has_its_own_memory_in_an_encoder():
    def encoded(caller, value):
        return caller.encode([pan("home", value)])[0].embeddings[0].vector

    with (
        serving("gateway", "sensor", server={"tokens": ROOT}) as (server, root),
        bearer(server, root, "one", "send", "home") as one,
        bearer(server, root, "two", "send", "home") as two,
    ):
        alone = encoded(one, 20)
        encoded(root, 300)
        assert encoded(two, 20) == alone != encoded(root, 20)


def test_a_limited_administrator_cannot_reach_beyond_its_kitchens():
    with (
        serving("gateway", server={"tokens": ROOT}) as (server, root),
        bearer(server, root, "flat", "administer", "a", "b") as flat,
    ):
        root.create_tokens([token("all", "read"), token("wider", "read", "a", "c")])
        for kitchens in ((), ("a", "c")):
            with pytest.raises(DeniedError):
                flat.create_tokens([token("fine", "read", "a"), token("new", "read", *kitchens)])
        for bad in (token("all", "read", "a"), token("x", "read", ""), token("x", "", "a")):
            with pytest.raises(InvalidInputError):
                flat.create_tokens([bad])
        for name in ("all", "wider", "closed"):
            with pytest.raises(NotFoundError):
                flat.revoke_tokens([name])
        flat.create_tokens([token("sensor", "send", "b")], actor="Ann")
        assert [each.name for each in flat.tokens()] == ["flat", "sensor"]
        entry = next(flat.audit())
        assert (entry.actor, entry.action) == ("Ann (token flat)", "create-token")


def test_revoking_a_token_ends_its_streams_and_no_secret_is_stored(home):
    with serving("gateway", "guard", "sensor", server={"tokens": ROOT}) as (server, root):
        [secret] = root.create_tokens([token("phone", "read send")])
        with Client(server.address, token=secret) as phone:
            phone.ingest(pan("home"))
            frames = queue.Queue()
            frames.put(pan("home"))
            watch, idle = phone.watch(reconnect=True), phone.encode_stream(iter(frames.get, None))
            next(watch), next(idle)
            root.revoke_tokens(["phone"])
            with pytest.raises(UnauthenticatedError, match="revoked"):
                next(watch)
            with pytest.raises(MirepoixError):
                next(idle)
            frames.put(None)
            with pytest.raises(UnauthenticatedError):
                phone.ingest(pan("home"))
    assert not any(secret.encode() in file.read_bytes() for file in home.iterdir())


def test_loopback_closes_with_the_first_token_and_only_a_setting_opens_it_again():
    with serving("gateway", "guard") as (server, anyone):
        anyone.ingest(pan("home"))
        next(watch := anyone.watch())
        [secret] = anyone.create_tokens([token("only", "administer")])
        with pytest.raises(UnauthenticatedError):
            next(watch)
        Client(server.address, token=secret).revoke_tokens(["only"])
    with serving("gateway") as (_, anyone), pytest.raises(UnauthenticatedError, match="needs a"):
        anyone.status()
    with serving("gateway", server={"open_on_loopback": True}) as (server, anyone):
        assert anyone.status().open_alerts
        with pytest.raises(UnauthenticatedError):
            Client(server.address, token=secret).status()


@pytest.mark.parametrize("host", ["0.0.0.0", "::"])
def test_beyond_loopback_a_server_with_no_token_does_not_start(host):
    settings = Settings.from_sections({"server": {"host": host, "port": 0, "metrics_port": 0}})
    with pytest.raises(PreconditionError, match="mirepoix tokens create"):
        Server(["gateway"], settings).__enter__()
    with pytest.raises(PreconditionError, match="needs a host on loopback"):
        Settings.from_sections({"server": {"host": host, "open_on_loopback": True}})


def test_beyond_loopback_revoking_the_last_token_opens_nothing(monkeypatch):
    with serving("gateway") as (_, anyone):
        [secret] = anyone.create_tokens([token("only", "administer")])
    monkeypatch.setattr(ServerSettings, "on_loopback", False)  # A test listens nowhere else.
    with serving("gateway", connection={"token": secret}) as (server, only):
        only.revoke_tokens(["only"])
        assert code_of(server.address, "/mirepoix.v1.GatewayService/GetStatus") == "UNAUTHENTICATED"
        assert httpx.get(f"http://{server.metrics_address}/metrics").status_code == 401
    with pytest.raises(PreconditionError, match="needs a token"), serving("gateway"):
        pass


def test_a_token_can_be_given_in_the_environment(monkeypatch):
    monkeypatch.setenv("MIREPOIX_SERVER__TOKENS__OPS__RIGHTS", "[read]")
    monkeypatch.setenv("MIREPOIX_SERVER__TOKENS__OPS__SECRET", "hunter2")
    with pytest.raises(PreconditionError, match="32 or more") as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)
    monkeypatch.setenv("MIREPOIX_SERVER__TOKENS__OPS__SECRET", "[" + "s" * 32)
    monkeypatch.setenv("MIREPOIX_TOKEN", "[" + "s" * 32 + "\n")
    settings = load_settings(overrides={"server.port": 0, "server.metrics_port": 0})
    with Server(["gateway"], settings) as server, Client(server.address) as ops:
        ops.wait_until_ready()
        assert list(ops.alerts()) == []
        with pytest.raises(DeniedError, match="right to send, which 'settings/ops' lacks"):
            ops.ingest(pan("home"))


def test_tls_and_tokens_guard_both_ports(tmp_path, monkeypatch):
    ca_file, certificate = certificates(tmp_path)
    stranger, _ = certificates(tmp_path / "other")
    monkeypatch.setenv("MIREPOIX_CA_FILE", str(ca_file))
    secured = {"tokens": ROOT, "certificate_file": certificate}
    with serving("gateway", server=secured) as (server, root):
        secrets = root.create_tokens(
            [token("a", "read"), token("b", "read", "k"), token("c", "send")]
        )
        for address, trusted in (("", ""), ("", stranger), ("grpcs://", "")):
            with pytest.raises(UnavailableError):
                Client(address + server.address, token=ROOT_SECRET, ca_file=trusted).status()
        url, trust = (
            f"https://{server.metrics_address}/metrics",
            ssl.create_default_context(cafile=ca_file),
        )
        # One that never starts its handshake holds up no other.
        with socket.create_connection(("127.0.0.1", httpx.URL(url).port)):
            answers = [
                httpx.get(url, verify=trust, headers={"Authorization": f"Bearer {secret}"})
                for secret in (*secrets, "wrong")
            ]
        assert [each.status_code for each in answers] == [200, 403, 403, 401]
        assert "mirepoix_ready" in answers[0].text
        with pytest.raises(httpx.TransportError):
            httpx.get(url.replace("https", "http"))
    with pytest.raises(PreconditionError, match="cannot use the CA file"):
        Client(server.address, ca_file=tmp_path / "absent.pem")
    keyless = {"certificate_file": ca_file}
    with pytest.raises(PreconditionError, match="PEM"), serving("gateway", server=keyless):
        pass


def test_a_tokens_requests_come_back_with_time():
    now, one = 0.0, Caller("one")
    quotas = Quotas(2, 1, lambda: now)
    for now, allowed in ((0, 2), (0.5, 1), (100, 2)):  # noqa: B007
        for _ in range(allowed):
            quotas.spend(one)
        with pytest.raises(OverloadedError):
            quotas.spend(one)


def test_one_tokens_flood_leaves_the_others_their_share():
    limits = {"tokens": ROOT, "max_requests_per_s": 5, "max_streams_per_token": 1}
    with (
        serving("gateway", "guard", "sensor", server=limits) as (server, root),
        bearer(server, root, "calls", "send") as calls,
        bearer(server, root, "frames", "send") as frames,
        bearer(server, root, "streams", "read") as streams,
    ):
        with pytest.raises(OverloadedError, match="max_requests_per_s"):
            [calls.ingest(pan("home")) for _ in range(1000)]
        with pytest.raises(OverloadedError, match="max_requests_per_s"):
            list(frames.encode_stream([pan("home")] * 1000))
        next(held := streams.watch())
        with pytest.raises(OverloadedError, match="max_streams_per_token"):
            next(streams.watch())
        assert next(root.watch()).alert.kitchen == "home"
        held.close()


def test_health_calls_that_never_send_their_request_hold_up_no_alert():
    unsent = queue.Queue()
    with (
        serving("gateway", server={"tokens": ROOT, "max_streams": 1}) as (server, root),
        grpc.insecure_channel(server.address) as channel,
    ):
        HealthStub(channel).Check(HealthCheckRequest())
        check = channel.stream_unary("/grpc.health.v1.Health/Check")
        waiting = [check.future(iter(unsent.get, None)) for _ in range(2 * UNARY_THREADS)]
        with ThreadPoolExecutor(1) as thread:
            assert eventually(thread.submit(root.ingest, pan("home")).done)
        for each in waiting:
            each.cancel()
            unsent.put(None)
