"""Starts Mirepoix and its peers as their users would, each in processes of its own."""

import json
import os
import socket
import subprocess
import tempfile
from base64 import b64decode
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import aiohttp
import grpc
import psutil
from huggingface_hub.constants import HF_HOME

from benchmarks.beside.environments import ROOT, programs_of
from mirepoix import client, paths
from mirepoix.v1 import encoder_service_pb2_grpc as stubs
from mirepoix.v1.encoder_service_pb2 import EncodeRequest
from tests.support import eventually
from tests.support.commands import Served

CORES = len(os.sched_getaffinity(0))
START_S = 900

Ask = Callable[[str, Any, int], Awaitable[bytes]]
"""Given the work, one input and the caller's number, it gives the vector."""


@dataclass
class Running:
    name: str
    pid: int
    connect: Callable[[], Any]
    """An asynchronous context that gives an `Ask`."""
    address: str = ""

    def processes(self) -> list[psutil.Process]:
        first = psutil.Process(self.pid)
        return [first, *first.children(recursive=True)]

    def signal(self, action: Callable[[psutil.Process], None]) -> None:
        for each in self.processes():
            with suppress(psutil.NoSuchProcess):
                action(each)


@contextmanager
def serving(*services: str, **settings: str) -> Iterator[tuple[Served, str]]:
    """`mirepoix serve` in a new home, once it is ready, and its address."""
    with (
        tempfile.TemporaryDirectory() as home,
        Served(Path(home, "log"), *services, env={"MIREPOIX_HOME": home, **settings}) as served,
    ):
        address = served.listening()["grpc"]
        with client.Client(address) as connection:
            connection.wait_until_ready(timeout_s=START_S)
        yield served, address


@contextmanager
def mirepoix(*services: str) -> Iterator[Running]:
    @asynccontextmanager
    async def connect() -> AsyncIterator[Ask]:
        async with grpc.aio.insecure_channel(address) as channel:
            ways = {
                "photos": (stubs.VisionServiceStub(channel), client.picture),
                "sounds": (stubs.AudioServiceStub(channel), client.sound),
                "sentences": (stubs.TextServiceStub(channel), client.text),
            }

            async def ask(work, given, caller):
                stub, observed = ways[work]
                # With no source named, no photo is skipped as an unchanged scene.
                reply = await stub.Encode(EncodeRequest(observations=[observed("", given)]))
                return reply.encodings[0].embeddings[0].vector

            yield ask

    with serving(*services) as (served, address):
        yield Running("Mirepoix", served.process.pid, connect, address)


@contextmanager
def bentoml(models: str, workers: int) -> Iterator[Running]:
    @asynccontextmanager
    async def connect() -> AsyncIterator[Ask]:
        async with aiohttp.ClientSession(url, raise_for_status=True) as session:

            async def ask(work, given, caller):
                if isinstance(given, str):
                    body = {"json": {"inputs": [given]}}
                else:
                    body = {"data": aiohttp.FormData()}
                    body["data"].add_field("inputs", given, filename="input")
                async with session.post(f"/{work}", **body) as reply:
                    return b64decode((await reply.json())[0])

            yield ask

    def ready() -> bool:
        with suppress(OSError), urlopen(f"{url}/readyz"):
            return True
        return False

    port = _free_port()
    url = f"http://127.0.0.1:{port}"
    service = "benchmarks.beside.peers.bentoml_service:Encoders"
    command = [
        programs_of("bentoml") / "bentoml",
        "serve",
        service,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    settings = {"BENTOML_DO_NOT_TRACK": "True"}
    with _peer("BentoML", command, models, workers, settings, connect) as (running, said):
        eventually(lambda: said() is not None and ready(), START_S)
        yield running


@contextmanager
def ray(models: str, workers: int) -> Iterator[Running]:
    @asynccontextmanager
    async def connect() -> AsyncIterator[Ask]:
        async with aiohttp.ClientSession(raise_for_status=True) as session:

            async def ask(work, given, caller):
                async with session.post(f"{urls[caller % workers]}/{work}", data=given) as reply:
                    return await reply.read()

            yield ask

    command = [programs_of("ray") / "python", "-m", "benchmarks.beside.peers.ray_service"]
    settings = {
        "PEER_PORT": str(_free_port()),
        "RAY_SERVE_THROUGHPUT_OPTIMIZED": "1",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On Linux too, this keeps it on loopback.
    }
    with _peer("Ray Serve", command, models, workers, settings, connect) as (running, said):
        [line] = eventually(lambda: [each for each in said() if each.startswith('["http')], START_S)
        urls = json.loads(line)
        yield running


@contextmanager
def _peer(name, command, models, workers, settings, connect):
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("w") as log:
        # Without this file, Ray asks the clouds' metadata addresses where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        environment = (
            os.environ
            | settings
            | {
                "HOME": home,
                "TMPDIR": home,
                "HF_HOME": HF_HOME,
                "HF_HUB_DISABLE_TELEMETRY": "1",
                "MIREPOIX_CACHE": str(paths.cache()),
                "OMP_NUM_THREADS": str(CORES // workers),
                "PEER_MODELS": models,
                "PEER_WORKERS": str(workers),
            }
        )
        process = subprocess.Popen(command, cwd=ROOT, env=environment, stdout=log, stderr=log)

        def said() -> list[str]:
            text = Path(log.name).read_text()
            if process.poll() is not None:
                raise RuntimeError(f"{name} stopped:\n{text[-3000:]}")
            return text.splitlines()

        running = Running(f"{name}, {workers} worker{'s' * (workers > 1)}", process.pid, connect)
        try:
            yield running, said
        finally:
            if process.poll() is None:
                everyone = running.processes()
                running.signal(psutil.Process.kill)
                psutil.wait_procs(everyone, 5)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
