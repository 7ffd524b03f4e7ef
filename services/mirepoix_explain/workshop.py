"""Has breakdowns made one at a time in a child process, so that they take nothing from an alert."""

import pickle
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


@dataclass(frozen=True)
class _Job:
    request: ExplainRequest
    summary: Explanation
    result: Future[Explanation] = field(default_factory=Future)


class Workshop:
    """Alerts go before callers. Safe to share between threads."""

    def __init__(self, settings: ExplainSettings, means: Means) -> None:
        self._settings = settings
        self._set_up = means.host.weights, dict(means.folders)
        self._alerts: list[_Job] = []
        self._calls: list[_Job] = []
        self._changed = threading.Condition()
        self._child: subprocess.Popen[bytes] | None = None
        self._thread: threading.Thread | None = None
        self._closed = False

    def for_alert(self, request: ExplainRequest, summary: Explanation) -> Future[Explanation]:
        """When too many wait, one is shed: an earlier one of the same kitchen, or the oldest."""
        with self._changed:
            if len(self._alerts) >= MAX_WAITING_ALERTS:
                kitchens = [each.summary.kitchen for each in self._alerts]
                shed = kitchens.index(summary.kitchen) if summary.kitchen in kitchens else 0
                cause = OverloadedError("too many alerts were waiting to be explained")
                self._alerts.pop(shed).result.set_exception(cause)
                metrics.SHED.labels("explain.detail").inc()
            return self._add(self._alerts, _Job(request, summary))

    def for_call(self, request: ExplainRequest, summary: Explanation) -> Future[Explanation]:
        """Cancel the result if it is no longer wanted."""
        with self._changed:
            self._calls = [each for each in self._calls if not each.result.cancelled()]
            if len(self._calls) >= MAX_WAITING_CALLS:
                raise OverloadedError(
                    f"{MAX_WAITING_CALLS} explanations are waiting; try later, or set quick"
                )
            return self._add(self._calls, _Job(request, summary))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            if self._child:
                self._child.kill()
            self._changed.notify()
            thread = self._thread
        if thread:
            thread.join()

    def _add(self, queue: list[_Job], job: _Job) -> Future[Explanation]:
        queue.append(job)
        if self._thread is None:
            self._thread = threading.Thread(target=self._work, name="explain", daemon=True)
            self._thread.start()
        self._changed.notify()
        return job.result

    def _work(self) -> None:
        while job := self._next():
            if job.result.set_running_or_notify_cancel():
                try:
                    job.result.set_result(self._run(job))
                except MirepoixError as error:
                    job.result.set_exception(error)

    def _next(self) -> _Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._alerts or self._calls or self._closed, IDLE_S)
            if waiting := self._alerts or self._calls:
                return waiting.pop(0)
            child, self._child, self._thread = self._child, None, None
        _end(child)
        return None

    def _run(self, job: _Job) -> Explanation:
        late = threading.Event()

        def give_up() -> None:
            late.set()
            if child := self._child:
                child.kill()

        timer = threading.Timer(self._settings.timeout_s, give_up)
        timer.start()
        try:
            reply = self._ask((job.request.SerializeToString(), job.summary.SerializeToString()))
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            with self._changed:
                child, self._child = self._child, None
            _end(child)
            if self._closed:
                raise UnavailableError("the server is stopping") from error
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
        return Explanation.FromString(reply)

    def _ask(self, question: object) -> Any:
        messages, ended = [question], None
        with self._changed:
            if self._closed:
                raise EOFError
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


def _end(child: "subprocess.Popen[bytes] | None") -> None:
    if child:
        with suppress(OSError), child:
            child.kill()
