"""Whatever passes a stated limit is refused within a memory cap, and the guard goes on."""

import re
from contextlib import contextmanager
from pathlib import Path

import grpc
import pytest

from mirepoix import client
from mirepoix.errors import InvalidInputError
from mirepoix.messages import MIB
from mirepoix.v1.gateway_service_pb2 import ApplyKitchensRequest, IngestRequest
from mirepoix.v1.kitchen_pb2 import Kitchen
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.wire import check_parts
from tests.support import require
from tests.support.commands import Served

CAP_MIB = 512


def field(number, content):
    size, header = len(content), bytearray([number << 3 | 2])
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes([*header, size]) + content


def oversized():
    """Each with its method, its compression and what the refusal says."""
    observation = Observation.DESCRIPTOR.fields_by_name
    empties, deep = field(1, b"") * (7 * MIB), b""
    for _ in range(10_000):
        deep = field(1, field(1, b"a") + field(2, field(5, deep)))
    limits = Kitchen.DESCRIPTOR.fields_by_name["limits"].number
    plain, gzip = grpc.Compression.NoCompression, grpc.Compression.Gzip
    yield "Ingest", empties, plain, "1,000,000 parts"
    yield "Ingest", field(1, field(observation["readings"].number, empties)), plain, "parts"
    yield "Ingest", field(1, b"") * 999_999, plain, "10,000 observations"
    yield "ApplyKitchens", field(1, b"") * 999_999, plain, "max_kitchens"
    yield "ApplyKitchens", field(1, field(limits, deep)), plain, "not a mirepoix.v1.Apply"
    yield "Ingest", bytes(60 * MIB), plain, "the limit is 16 MiB"
    yield "Ingest", bytes(CAP_MIB * MIB), plain, "larger than max"
    yield "Ingest", bytes(CAP_MIB * MIB), gzip, "larger than max"


def peak_mib(process):
    status = Path(f"/proc/{process.pid}/status")
    require(status.exists(), "peak memory is read from Linux's /proc")
    return int(re.search(r"VmHWM:\s+(\d+)", status.read_text())[1]) // 1024


@contextmanager
def capped(log):
    """A fresh server each time, as glibc keeps what each of its threads has freed."""
    env = {"MIREPOIX_GATEWAY__MAX_KITCHENS": "50", "MIREPOIX_GATEWAY__MAX_SENSORS": "20"}
    with Served(log, "gateway", "guard", env=env) as server, server.connect() as connection:
        connection.ingest(client.readings(log.name, {"pan": (100, "°C")}))
        yield server, connection
        connection.ingest(client.readings(log.name, {"pan": (330, "°C")}))
        connection.ingest(client.readings(log.name, {"pan": (331, "°C")}))
        assert next(connection.watch(log.name, timeout_s=60)).alert.kind == "pan-overheating"
        assert peak_mib(server.process) < CAP_MIB


def test_each_oversized_request_is_refused_within_a_memory_cap(tmp_path):
    for index, (method, data, compression, cause) in enumerate(oversized()):
        with (
            capped(tmp_path / f"log{index}") as (server, _),
            grpc.insecure_channel(server.listening()["grpc"]) as channel,
        ):
            call = channel.unary_unary(f"/mirepoix.v1.GatewayService/{method}")
            with pytest.raises(grpc.RpcError) as raised:
                call(data, compression=compression, timeout=120)
            assert cause in raised.value.details()


def test_too_many_kitchens_or_sensors_are_refused_within_a_memory_cap(tmp_path):
    with capped(tmp_path / "log") as (_, connection):
        kitchens = [client.readings(f"k{each}", {"pan": (20, "°C")}) for each in range(10_000)]
        with pytest.raises(InvalidInputError, match=r"gateway\.max_kitchens"):
            connection.ingest(*kitchens)
        sensors = [client.readings("k0", {f"pan {each}": (20, "°C")}) for each in range(10_000)]
        with pytest.raises(InvalidInputError, match=r"gateway\.max_sensors"):
            connection.ingest(*sensors)


def test_large_valid_requests_are_within_the_limit_on_parts():
    sensors = {f"sensor {each}": (20.5, "°C") for each in range(50)}
    mappings = [{"device": f"device {each}", "field": "temperature"} for each in range(5)]
    kitchen = Kitchen(name="k", mappings=mappings, limits={"pan": {"clear_below": 250}})
    for request in (
        IngestRequest(observations=10_000 * [client.readings("home", sensors)]),
        ApplyKitchensRequest(kitchens=20_000 * [kitchen]),
    ):
        data = request.SerializeToString()
        check_parts(type(request), data)
        with pytest.raises(InvalidInputError, match="protobuf"):
            check_parts(type(request), data + b"\xff")
