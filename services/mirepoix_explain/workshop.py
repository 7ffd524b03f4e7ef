"""Has breakdowns made one at a time in a child process, so that they take nothing from an alert."""

import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import structlog

from mirepoix import metrics
from mirepoix.errors import MirepoixError, OverloadedError, UnavailableError
from mirepoix.v1.explain_service_pb2 import ExplainRequest
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix_explain.means import Means
from mirepoix_explain.settings import ExplainSettings

log = structlog.get_logger()

MAX_WAITING_ALERTS = 8
MAX_WAITING_CALLS = 3
IDLE_S = 600
"""The child then ends, and its memory is free until the next one is needed."""
COMMAND = (sys.executable, "-Pm", "mirepoix_explain.child")


@dataclass(eq=False)
class _Job:
    request: ExplainRequest
    summary: Explanation
    queue: list["_Job"]
    interrupted: bool = False
    result: Future[Explanation] = field(default_factory=Future)


class Workshop:
    """Alerts go first, and interrupt the others. Then callers, and then foods that were seen.

    Safe to share between threads.
    """

    def __init__(self, settings: ExplainSettings, means: Means) -> None:
        self._settings = settings
        self._set_up = means.host.weights, dict(means.folders)
        self._alerts: list[_Job] = []
        self._calls: list[_Job] = []
        self._sightings: list[_Job] = []
        self._running: _Job | None = None
        self._changed = threading.Condition()
        self._child: subprocess.Popen[bytes] | None = None
        self._thread: threading.Thread | None = None
        self._closed = False

    def for_alert(self, request: ExplainRequest, summary: Explanation) -> Future[Explanation]:
        with self._changed:
            self._interrupt()
            return self._add_or_shed(_Job(request, summary, self._alerts), "alerts")

    def for_sighting(self, request: ExplainRequest, summary: Explanation) -> Future[Explanation]:
        with self._changed:
            return self._add_or_shed(_Job(request, summary, self._sightings), "sightings")

    def for_call(self, request: ExplainRequest, summary: Explanation) -> Future[Explanation]:
        """Cancel the result if it is no longer wanted."""
        with self._changed:
            _drop_cancelled(self._calls)
            if len(self._calls) >= MAX_WAITING_CALLS:
                raise OverloadedError(
                    f"{MAX_WAITING_CALLS} explanations are waiting; try later, or set quick"
                )
            return self._add(_Job(request, summary, self._calls))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            if self._child:
                self._child.kill()
            self._changed.notify()
            thread = self._thread
        if thread:
            thread.join()

    def _interrupt(self) -> None:
        job = self._running
        if job is None or job.queue is self._alerts or job.interrupted:
            return
        job.interrupted = True
        if self._child:
            self._child.send_signal(getattr(signal, "SIGUSR1", signal.SIGTERM))

    def _add_or_shed(self, job: _Job, kind: str) -> Future[Explanation]:
        """When too many wait, one is shed: an earlier one of the same kitchen, or the oldest."""
        queue, kitchen = job.queue, job.summary.kitchen
        _drop_cancelled(queue)
        if len(queue) >= MAX_WAITING_ALERTS:
            kitchens = [each.summary.kitchen for each in queue]
            shed = queue.pop(kitchens.index(kitchen) if kitchen in kitchens else 0)
            shed.result.set_exception(
                OverloadedError(f"too many {kind} were waiting to be explained")
            )
            metrics.SHED.labels("explain.detail").inc()
        return self._add(job)

    def _add(self, job: _Job) -> Future[Explanation]:
        job.queue.append(job)
        if self._thread is None:
            self._thread = threading.Thread(target=self._work, name="explain", daemon=True)
            self._thread.start()
        self._changed.notify()
        return job.result

    def _work(self) -> None:
        while job := self._next():
            if not (job.result.running() or job.result.set_running_or_notify_cancel()):
                continue
            try:
                explanation = self._run(job)
            except MirepoixError as error:
                job.result.set_exception(error)
                continue
            if explanation:
                job.result.set_result(explanation)
            else:
                with self._changed:
                    job.queue.insert(0, job)

    def _next(self) -> _Job | None:
        with self._changed:
            self._running = None
            self._changed.wait_for(lambda: self._waiting() or self._closed, IDLE_S)
            if waiting := self._waiting():
                self._running = job = waiting.pop(0)
                job.interrupted = False
                return job
            child, self._child, self._thread = self._child, None, None
        _end(child)
        return None

    def _waiting(self) -> list[_Job]:
        return self._alerts or self._calls or self._sightings

    def _run(self, job: _Job) -> Explanation | None:
        """None if it made way for an alert."""
        late = threading.Event()

        def give_up() -> None:
            late.set()
            if child := self._child:
                child.kill()

        timer = threading.Timer(self._settings.timeout_s, give_up)
        timer.start()
        try:
            reply = self._ask(job)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            with self._changed:
                child, self._child = self._child, None
            _end(child)
            if self._closed:
                raise UnavailableError("the server is stopping") from error
            if job.interrupted and not late.is_set():  # The child was too young to catch it.
                return None
            cause = "its process ended, perhaps for want of memory"
            if late.is_set():
                cause = f"it took over {self._settings.timeout_s:g} s (explain.timeout_s)"
            log.error("cannot explain in detail", cause=cause)
            raise MirepoixError(cause) from error
        finally:
            timer.cancel()
        if isinstance(reply, str):
            log.error("cannot explain in detail", cause=reply)
            raise MirepoixError("it failed, and the server's log has the cause")
        return None if reply is None else Explanation.FromString(reply)

    def _ask(self, job: _Job) -> Any:
        asked = job.request.SerializeToString(), job.summary.SerializeToString()
        messages: list[object] = [(*asked, job.queue is self._alerts)]
        ended = None
        with self._changed:
            if self._closed:
                raise EOFError
            if job.interrupted:
                return None
            if self._child is None or self._child.poll() is not None:
                messages.insert(0, self._set_up)
                ended = self._child
                self._child = subprocess.Popen(
                    [*COMMAND, str(self._settings.niceness)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                )
            child = self._child
        _end(ended)
        assert child.stdin
        assert child.stdout
        for message in messages:
            pickle.dump(message, child.stdin)
        child.stdin.flush()
        return pickle.load(child.stdout)


def _drop_cancelled(queue: list[_Job]) -> None:
    queue[:] = [each for each in queue if not each.result.cancelled()]


def _end(child: "subprocess.Popen[bytes] | None") -> None:
    if child:
        with suppress(OSError), child:
            child.kill()
