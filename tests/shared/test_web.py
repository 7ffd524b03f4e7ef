"""The HTTP API, on real sockets."""

import json
import socket
import ssl
import time
from contextlib import closing
from http.client import HTTPConnection
from itertools import islice

import httpx
import pytest
from google.protobuf.json_format import MessageToDict
from hypothesis import given, settings
from hypothesis import strategies as st
from openapi_schema_validator import OAS31Validator
from openapi_spec_validator import validate

from mirepoix.client import readings
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.runner import rpc
from mirepoix.runner.server import Server
from mirepoix.settings import Settings
from mirepoix.v1.policy_service_pb2 import (
    ApplyHouseholdRequest,
    RecommendRequest,
    WatchRecommendationsRequest,
)
from mirepoix.web import calls, json_form
from mirepoix.web.contracts import built_in_contracts
from tests.support import eventually
from tests.support.servers import ROOT, ROOT_SECRET, certificates, serving, token

GATEWAY = "/v1/GatewayService"
HOT_PAN = {
    "observations": [
        MessageToDict(readings("home", {"pan temperature": (620, "°F")}, place="<b>hob</b>"))
    ]
}


def bearing(secret):
    return {"Authorization": f"Bearer {secret}"}


@pytest.fixture
def web():
    with (
        serving("gateway", "guard", server={"max_streams": 2}) as (server, _),
        httpx.Client(base_url=server.url, timeout=60) as http,
    ):
        yield http


def first_result(http, method, request):
    with http.stream("POST", f"{GATEWAY}/{method}", json=request) as response:
        return json.loads(next(filter(None, response.iter_lines())))


def test_a_hot_pan_is_watched_and_acknowledged(web):
    web.post(f"{GATEWAY}/Ingest", json=HOT_PAN).raise_for_status()
    alert = first_result(web, "Watch", {"kitchen": "home"})["result"]["alert"]
    assert "327 °C" in alert["reason"]
    web.post(f"{GATEWAY}/Acknowledge", json={"alert_id": alert["id"]}).raise_for_status()
    [entry] = web.post(f"{GATEWAY}/ListAuditEntries", json={}).json()["entries"]
    assert entry["kitchen"] == "home"


def test_the_document_is_valid_and_describes_real_answers(web):
    document = web.get("/openapi.json").json()
    validate(document)
    methods = sum(len(each.methods) for each in built_in_contracts().values())
    assert len(document["paths"]) == methods
    assert document["paths"][f"{GATEWAY}/Watch"]["post"]["description"]
    web.post(f"{GATEWAY}/Ingest", json=HOT_PAN)
    eventually(lambda: web.post(f"{GATEWAY}/ListAlerts", json={}).json()["alerts"])
    for method in ("ListAlerts", "GetStatus", "Acknowledge"):
        answer = web.post(f"{GATEWAY}/{method}", json={})
        responses = document["paths"][f"{GATEWAY}/{method}"]["post"]["responses"]
        described = responses.get(str(answer.status_code), responses["default"])
        schema = described["content"]["application/json"]["schema"]
        OAS31Validator(schema | {"components": document["components"]}).validate(answer.json())


def test_a_silent_stream_has_a_heartbeat_and_is_given_up_when_the_client_leaves(web, monkeypatch):
    monkeypatch.setattr(calls, "HEARTBEAT_S", 0.05)

    def beats():
        with web.stream("POST", f"{GATEWAY}/Watch", json={}) as response:
            return list(islice(response.iter_lines(), 4)) == [""] * 4

    for _ in range(5):  # More than may be open at once.
        eventually(beats)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        (f"{GATEWAY}/ListAlerts", b'{"kitchn": "home"}', 400, "kitchn"),
        (f"{GATEWAY}/ListAlerts", b"[]", 400, "must be an object"),
        (f"{GATEWAY}/ListAlerts", b'{"kitchen": "\xff"}', 400, "utf-8"),
        (f"{GATEWAY}/ListAlerts", b'{"a":' * 100_000, 400, "recursion"),
        (f"{GATEWAY}/Ingest", b'{"observations": [' + b"{}," * 200_000, 400, "250,000 values"),
        (f"{GATEWAY}/Ingest", b" " * (json_form.MAX_BODY_BYTES + 1), 400, "over 22 MiB"),
        (f"{GATEWAY}/Nothing", b"{}", 404, "openapi.json"),
        ("/v1/PolicyService/ListHouseholds", b"{}", 501, "server.peers"),
    ],
    ids=range(8),
)
def test_a_bad_request_is_told_why(web, path, body, status, cause):
    answer = web.post(path, content=body, headers={"Content-Type": "application/json"})
    assert answer.status_code == status
    assert cause in answer.json()["message"]


def test_uploads_are_held_up_to_a_limit_and_a_stalled_one_is_given_up(web, monkeypatch):
    def status_of(size_bytes):
        body, headers = b"{}".ljust(size_bytes), {"Content-Type": calls.JSON}
        return web.post(f"{GATEWAY}/ListAlerts", content=body, headers=headers).status_code

    monkeypatch.setattr(calls, "MAX_HELD_BYTES", 150_000)
    with closing(HTTPConnection(web.base_url.host, web.base_url.port, timeout=60)) as stalled:
        headers = {"Content-Type": calls.JSON, "Content-Length": "100000"}
        stalled.request("POST", f"{GATEWAY}/ListAlerts", b"{", headers)
        eventually(lambda: status_of(100_000) == 429)
        assert status_of(100) == 200
        monkeypatch.setattr(calls, "STALL_S", 0.05)
        stalled.send(b" ")
        assert b"stopped part way" in stalled.getresponse().read()
    monkeypatch.setattr(calls, "STALL_S", 60)
    assert [status_of(100_000) for _ in range(2)] == [200, 200]


def test_a_streamed_request_has_a_message_on_each_line_that_is_not_blank():
    method = next(each for each in _METHODS if each.client_streaming)
    assert json_form.requests_in(method, b"\xef\xbb\xbf{}\r\n\r\n \n  {} \n{}") == [b""] * 3


_METHODS = [method for each in built_in_contracts().values() for method in each.methods]
_FIELDS = sorted({field.name for method in _METHODS for field in method.input_type.fields})
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_FIELDS), inner),
    max_leaves=5,
)


@settings(max_examples=300)
@given(st.sampled_from(_METHODS), st.integers(0, 20), _VALUES)
def test_any_json_is_a_request_or_invalid_input(method, index, value):
    names = [field.name for field in method.input_type.fields] or ["none"]
    try:
        [data] = json_form.requests_in(
            method, json.dumps({names[index % len(names)]: value}).encode()
        )
    except InvalidInputError as error:
        assert method.input_type.name in str(error)  # noqa: PT017
    else:
        assert isinstance(data, bytes)


def test_another_website_can_neither_read_nor_act(web):
    rebound = {"Host": f"rebound.example:{web.base_url.port}"}
    assert web.get("/", headers=rebound).status_code == 403
    for headers in (rebound, {"Origin": "http://localhost:1"}, {"Origin": "null"}):
        assert web.post(f"{GATEWAY}/Ingest", json=HOT_PAN, headers=headers).status_code == 403
    form = web.post(f"{GATEWAY}/Ingest", content="{}", headers={"Content-Type": "text/plain"})
    assert form.status_code == 400
    assert web.get(f"{GATEWAY}/ListAlerts").status_code == 405
    page = web.get("/", headers={"Origin": str(web.base_url).rstrip("/")})
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert page.is_success
    assert not [name for name in page.headers if name.startswith("access-control")]


def test_another_website_cannot_read_the_metrics():
    with serving("guard") as (server, _):
        url = f"http://{server.metrics_address}/metrics"
        assert httpx.get(url).is_success
        assert httpx.get(url, headers={"Host": "rebound.example"}).status_code == 403
        assert server.url is None


def test_tokens_and_tls_are_those_of_grpc(tmp_path):
    authority, certificate = certificates(tmp_path)
    secured = {"tokens": ROOT, "certificate_file": certificate}
    with (
        serving("gateway", server=secured, connection={"ca_file": authority}) as (server, client),
        httpx.Client(
            base_url=server.url, verify=ssl.create_default_context(cafile=authority), timeout=60
        ) as http,
    ):
        [made] = client.create_tokens([token("display", "read", "home")])
        assert http.get("/", headers={"Host": "kitchen.example"}).is_success
        assert http.post(f"{GATEWAY}/ListAlerts", json={}).status_code == 401
        http.headers.update(bearing(made))
        assert http.post(f"{GATEWAY}/ListAlerts", json={}).is_success
        assert http.post(f"{GATEWAY}/Ingest", json=HOT_PAN).status_code == 403
        denied = first_result(http, "Watch", {"kitchen": "next door"})
        assert denied["error"]["code"] == "PERMISSION_DENIED"


def test_a_call_for_another_process_is_passed_on_with_its_token(tmp_path, monkeypatch):
    with serving("policy", server={"tokens": ROOT}) as (policy, _):
        monkeypatch.setenv("MIREPOIX_HOME", str(tmp_path / "other"))
        peers = {"policy": f"dns:///{policy.address}"}
        with serving("gateway", server={"peers": peers}) as (gateway, _):
            url = f"{gateway.url}/v1/PolicyService/ListHouseholds"
            assert httpx.post(url, json={}, timeout=60).status_code == 401
            assert httpx.post(url, json={}, headers=bearing(ROOT_SECRET), timeout=60).is_success


def test_a_chosen_port_that_is_in_use_is_an_error():
    with closing(socket.create_server(("127.0.0.1", 0))) as taken:
        server = {"port": 0, "metrics_port": 0, "http_port": taken.getsockname()[1]}
        with pytest.raises(PreconditionError, match="--http-port"):
            Server(["gateway"], Settings.from_sections({"server": server})).__enter__()


def test_a_stream_outlasts_the_renewal_of_its_connection(monkeypatch):
    monkeypatch.setattr(rpc, "MAX_AGE_MS", 200)
    with serving("policy") as (_, client):
        client.policy.ApplyHousehold(ApplyHouseholdRequest(household={"kitchen": "home"}))
        stream = client.policy.WatchRecommendations(WatchRecommendationsRequest(kitchen="home"))
        next(stream)  # Marks the start.
        time.sleep(1)  # Several ages.
        client.policy.Recommend(RecommendRequest(kitchen="home"))
        assert next(stream).recommendation.kitchen == "home"
