"""A real Triton on loopback, from NVIDIA's wheel. It has the Python backend alone."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import onnx.parser
from filelock import FileLock
from uv import find_uv_bin

from mirepoix import paths
from mirepoix.inference import Network
from mirepoix.settings import Settings
from mirepoix_lab.triton.configs import Target
from mirepoix_lab.triton.models import models_of
from mirepoix_lab.triton.needs import needed
from mirepoix_lab.triton.repository import opened
from tests.support import eventually, require
from tests.support.broker import free_port

CACHE = paths.cache().resolve()
WHEEL = "nvidia-pytriton==0.7.0"
# With numpy 2, its Python backend returns empty tensors.
LIBRARIES = ["numpy==1.26.4", "onnxruntime==1.32.0"]
PYTHON = sysconfig.get_python_version()
PYTHON_FORM = Target("python", gpu=False)
POLLING = ["--model-control-mode=poll", "--repository-poll-secs=1"]
"""Flags for a Triton that follows changes to its repository."""
_HTTP = httpx.Client(trust_env=False, headers={"Connection": "close"}, timeout=60)


def triton_command():
    """The program with the flags that it needs here, and its environment."""
    folder = _fetched()
    server = folder / "wheel/pytriton/tritonserver"
    command = [
        str(server / "bin/tritonserver"),
        f"--backend-directory={server / 'backends'}",
        "--allow-gpu-metrics=false",
        *(f"--{each}-address=127.0.0.1" for each in ("http", "grpc", "metrics")),
    ]
    environment = {name: value for name, value in os.environ.items() if "PYTHON" not in name}
    environment["PATH"] = f"{folder / 'python/bin'}{os.pathsep}{os.environ['PATH']}"
    environment["LD_LIBRARY_PATH"] = sysconfig.get_config_var("LIBDIR")
    return command, environment


def _fetched():
    require(sys.platform == "linux", "Triton runs only on Linux")
    folder = CACHE / f"test-triton-{WHEEL.rpartition('=')[2]}-{PYTHON}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            _uv("venv", "--python", sys.executable, folder / "python")
            install = ["pip", "install", "--python", folder / "python"]
            _uv(*install, "--compile-bytecode", *LIBRARIES)
            _uv(*install, "--no-deps", "--target", folder / "wheel", WHEEL)
            server = folder / "wheel/pytriton/tritonserver"
            stub = server / "python_backend_stubs" / PYTHON / "triton_python_backend_stub"
            require(stub.exists(), f"{WHEEL} has no Python backend for Python {PYTHON}")
            for each in (
                shutil.copy(stub, server / "backends/python"),
                server / "bin/tritonserver",
            ):
                Path(each).chmod(0o755)
            (folder / "complete").touch()
    return folder


def _uv(*arguments):
    environment = os.environ | {"UV_SYSTEM_CERTS": "1"}
    done = subprocess.run(
        [find_uv_bin(), *arguments], env=environment, capture_output=True, text=True
    )
    require(not done.returncode, f"cannot fetch Triton: {done.stderr[-500:]}")


def write_repository(folder, sections=None, services=(), keep=None):
    """What these services need under these settings; by default, all of them."""
    settings = Settings.from_sections(sections or {})
    return add_to_repository(folder, needed(settings, print, services), keep)


def add_to_repository(folder, networks, keep=None):
    with opened(folder) as repository:
        list(repository.write(models_of(networks, {}, PYTHON_FORM)))
        if keep:
            repository.prune(keep)
    return folder


def shared_repository():
    """Every network of the default settings: 2 GB, so it is kept between runs."""
    return write_repository(CACHE / "test-triton-models", keep=1)


class Triton:
    def __init__(self, repository, port, flags, log):
        self.port, self.http_port = port or free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.process = None
        self._log = log
        self._memory = f"mirepoix-test-{uuid.uuid4().hex}"
        self._flags = [
            f"--model-repository={repository}",
            f"--grpc-port={self.port}",
            f"--http-port={self.http_port}",
            "--allow-metrics=false",
            f"--backend-config=python,shm-region-prefix-name={self._memory}",
            "--disable-auto-complete-config",
            *flags,
        ]

    def start(self):
        """Returns once every model is ready."""
        command, environment = triton_command()
        self.process = subprocess.Popen(
            [*command, *self._flags],
            env=environment,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        eventually(self._is_ready, 300)

    def kill(self):
        """With no warning, and with the process that it has for each model."""
        if self.process is None:
            return
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process = None
        # A killed Triton would leave these, which take memory, until the next boot.
        for each in Path("/dev/shm").glob(f"{self._memory}*"):
            each.unlink(missing_ok=True)

    def get(self, path):
        return _HTTP.get(f"http://127.0.0.1:{self.http_port}/v2/{path}")

    def statistics(self, model):
        return self.get(f"models/{model}/stats").json()["model_stats"][0]

    def _is_ready(self):
        assert self.process.poll() is None, Path(self._log.name).read_text()[-4000:]
        with suppress(httpx.TransportError):
            return self.get("health/ready").is_success
        return False


@contextmanager
def running_triton(repository, port=None, flags=()):
    with tempfile.NamedTemporaryFile(prefix="triton-", suffix=".log") as log:
        triton = Triton(repository, port, flags, log)
        try:
            triton.start()
            yield triton
        finally:
            triton.kill()


def tiny_network(version, width=2, batch="batch", **options):
    """Put into the cache, as if exported. It gives ten times the first columns of `x`, 0 to 3."""
    network = Network("tiny", version, Path(), "", **options)
    folder = paths.cache() / "networks" / f"tiny-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    columns = ", ".join(map(str, range(width)))
    graph = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 20]>
        tiny (int64[{batch}, length] x) => (float[{batch}, {width}] y)
        <float[4] tens = {{0, 10, 20, 30}}, int64[{width}] first = {{{columns}}}>
        {{
            kept = Gather<axis = 1>(x, first)
            y = Gather(tens, kept)
        }}
    """)
    onnx.save(graph, folder / "model.onnx")
    (folder / "words.txt").write_text(f"the words of {version}")
    return network
