"""Replays a sensor log for a caller, in a child process, so that it cannot slow the guard."""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time

import structlog
from pydantic import Field

from mirepoix.access import READ, SEND, needs
from mirepoix.errors import MirepoixError, OverloadedError, error_for
from mirepoix.host import Host
from mirepoix.names import check_name
from mirepoix.options import Options
from mirepoix.runner.call import Call
from mirepoix.runner.service import Service
from mirepoix.v1 import replay_service_pb2 as rpc

log = structlog.get_logger()

CHECK_S = 0.25
_INSTEAD = "Use `mirepoix replay`, which has no such limit"


class ReplayService(Service):
    class Settings(Options):
        max_duration_s: float = Field(100, gt=0, description="How long one replay may take.")
        max_memory_mib: int = Field(1024, ge=256, description="For one replay. Only on Linux.")

    contract = rpc.DESCRIPTOR.services_by_name["ReplayService"]

    def __init__(self, settings: Settings, host: Host) -> None:
        self._settings = settings
        self._kitchens = host.kitchens
        self._running = threading.Lock()

    @needs(READ, SEND)
    def replay(self, request: rpc.ReplayRequest, call: Call) -> rpc.ReplayResponse:
        check_name("kitchen", request.kitchen)
        call.caller.check_kitchens(request.kitchen)
        job = (
            request.SerializeToString(),
            self._kitchens.get(request.kitchen).SerializeToString(),
            dict(self._kitchens.default_limits),
        )
        if not self._running.acquire(blocking=False):
            raise OverloadedError("another log is being replayed; try again in a minute")
        try:
            code, answer = pickle.loads(self._run(pickle.dumps(job), call))
        finally:
            self._running.release()
        if code == OverloadedError.code:
            limit = self._settings.max_memory_mib
            raise OverloadedError(f"the log needs over {limit:,} MiB of memory. {_INSTEAD}")
        if code:
            raise error_for(code, answer)
        return rpc.ReplayResponse.FromString(answer)

    def _run(self, job: bytes, call: Call) -> bytes:
        limit_s = self._settings.max_duration_s
        deadline = time.monotonic() + limit_s
        command = [sys.executable, "-P", "-m", "mirepoix_lab.replay.child"]
        # The job goes in a file, as `communicate` cannot be given input again after a timeout.
        with (
            tempfile.TemporaryDirectory(prefix="mirepoix-replay-") as folder,
            tempfile.TemporaryFile() as given,
        ):
            given.write(job)
            given.seek(0)
            with subprocess.Popen(
                [*command, folder, str(self._settings.max_memory_mib)],
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            ) as child:
                try:
                    while time.monotonic() < deadline:
                        call.check()
                        try:
                            answer, notes = child.communicate(timeout=CHECK_S)
                        except subprocess.TimeoutExpired:
                            continue
                        if not child.returncode:
                            return answer
                        log.error("a replay failed", cause=notes[-2000:].decode(errors="replace"))
                        raise MirepoixError("the replay failed; the server's log has the cause")
                finally:
                    child.kill()
        raise OverloadedError(f"the log takes over {limit_s:g} s to replay. {_INSTEAD}")
