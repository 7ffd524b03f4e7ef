"""Runs any set of services in one process, on either bus."""

import ssl
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import structlog

from mirepoix import metrics, paths, tracing
from mirepoix.access.tokens import Keyring
from mirepoix.bus import Bus, topics
from mirepoix.bus.embedded import EmbeddedBus
from mirepoix.errors import MirepoixError, PreconditionError, UnavailableError
from mirepoix.host import Host
from mirepoix.inference.choice import chosen_inference
from mirepoix.kitchens import Kitchens
from mirepoix.kitchens.settings import kitchens_in
from mirepoix.priority import give_way
from mirepoix.runner import LOADER_THREAD
from mirepoix.runner.metrics_server import serving_metrics
from mirepoix.runner.retry import persist
from mirepoix.runner.rpc import RpcServer
from mirepoix.runner.service import Handler
from mirepoix.runner.worker import TICK_S, Worker
from mirepoix.settings import SERVICES, ServerSettings, Settings

log = structlog.get_logger()

MAX_HUB_PAUSE_S = 300
MAX_CLUSTER_PAUSE_S = 5


@contextmanager
def open_host(settings: Settings, stopping: threading.Event) -> Iterator[Host]:
    """The bus and the home folder. An outage is waited out until `stopping` is set."""
    storage = paths.made_home()
    configured = kitchens_in(settings.kitchens, settings.mappings)
    with closing(persist(partial(_connect, settings, storage), stopping)) as bus:
        managed = persist(partial(bus.table, topics.KITCHENS), stopping)
        yield Host(
            bus,
            chosen_inference(settings),
            storage,
            kitchens=Kitchens(configured, managed, settings.services.get("guard")),
            mqtt=settings.mqtt,
            home_assistant=settings.home_assistant,
            weights=settings.weights(),
            database=settings.database,
        )


def _connect(settings: Settings, storage: Path) -> Bus:
    if not settings.kafka.servers:
        return EmbeddedBus(storage)
    from mirepoix.bus.kafka import KafkaBus

    return KafkaBus(settings.kafka)


def _tls_context(settings: ServerSettings) -> ssl.SSLContext | None:
    if not settings.certificate_file:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        # Or OpenSSL would stop to ask the terminal for an encrypted key's password.
        context.load_cert_chain(settings.certificate_file, settings.key_file, password="")
    except OSError as error:
        raise PreconditionError(
            "server.certificate_file and server.key_file must hold a PEM certificate and its "
            f"unencrypted key: {error.strerror}"
        ) from error
    return context


class Server:
    """Starts on entering a `with` block, and stops gracefully on leaving it.

    Each service loads in its own thread and starts when it is ready, so the guard never waits for
    a model, and a model that cannot load does not stop the guard.
    """

    address: str
    metrics_address: str
    url: str | None
    """The page's, if one of the services has a page."""

    def __init__(
        self,
        names: Sequence[str],
        settings: Settings,
        stopping: threading.Event | None = None,
        host: Host | None = None,
    ) -> None:
        """With a `host`, the bus and storage that the settings name are left alone."""
        self.stopping = stopping or threading.Event()
        """Set when the server should stop: by its owner, or by itself on a failure."""
        self.failure: MirepoixError | None = None
        self._names = list(dict.fromkeys(names))
        self._settings = settings
        self._host = host
        self._halting = threading.Event()
        self._unloadable: set[str] = set()
        self._running: dict[Worker, threading.Thread] = {}

    def __enter__(self) -> "Server":
        tls = _tls_context(self._settings.server)
        with ExitStack() as cleanup:
            cleanup.enter_context(tracing.exporting(self._settings.tracing, self._names))
            host = self._host or cleanup.enter_context(open_host(self._settings, self.stopping))
            keyring = self._keyring(host.bus)
            self._services = {
                name: cleanup.enter_context(
                    closing(SERVICES.create(name, self._settings.services.get(name), name, host))
                )
                for name in self._names
            }
            workers = {
                name: [self._worker(*each, host) for each in service.handlers.items()]
                for name, service in self._services.items()
            }
            self.metrics_address = cleanup.enter_context(
                serving_metrics(self._settings.server, keyring, tls)
            )
            cleanup.callback(self._stop_workers)
            self._rpc = RpcServer(self._services, self._settings.server, keyring)
            self.url = self._serve_page(cleanup, keyring, tls)
            self.address = self._rpc.start()
            cleanup.callback(self._rpc.stop)
            log.info("listening", grpc=self.address, metrics=self.metrics_address, http=self.url)
            for name in self._names:
                start = partial(self._start, name, workers[name])
                threading.Thread(target=start, name=LOADER_THREAD, daemon=True).start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self._cleanup.close()
        log.info("stopped")

    def _keyring(self, bus: Bus) -> Keyring:
        settings = self._settings.server
        keyring = Keyring(settings, persist(partial(bus.table, topics.TOKENS), self.stopping))
        if not settings.on_loopback:
            if not keyring.has_tokens():
                raise PreconditionError(
                    f"{settings.host} is beyond loopback, so the server needs a token. "
                    "Make one with: mirepoix tokens create NAME --right administer"
                )
            if not settings.certificate_file:
                log.warning("without server.certificate_file, tokens cross the network in clear")
        return keyring

    def _worker(self, group: str, handler: Handler[Any], host: Host) -> Worker:
        worker = persist(partial(Worker, group, handler, host, self._halting), self.stopping)
        metrics.LAG_SECONDS.labels(group).set_function(worker.lag_s)
        return worker

    def _serve_page(
        self, cleanup: ExitStack, keyring: Keyring, tls: ssl.SSLContext | None
    ) -> str | None:
        services, settings = self._services, self._settings.server
        if not (page := next((each.page for each in services.values() if each.page), None)):
            return None
        from mirepoix.web.calls import Calls
        from mirepoix.web.server import serving_http

        own = {name: each.contract for name, each in services.items() if each.contract}
        calls = Calls(own, self._rpc.open_private_port(), settings, keyring)
        return cleanup.enter_context(serving_http(page, calls, settings, keyring, tls))

    def _start(self, name: str, workers: list[Worker]) -> None:
        # The model hub is asked seldom. Triton and the database are the operator's own.
        in_cluster = self._settings.triton.address or self._settings.database.url
        pause_s = MAX_CLUSTER_PAUSE_S if in_cluster else MAX_HUB_PAUSE_S
        try:
            persist(self._services[name].load, self.stopping, pause_s)
        except Exception as error:
            if self.stopping.is_set():
                return
            expected = isinstance(error, MirepoixError)
            log.error("cannot load", service=name, cause=str(error), exc_info=not expected)
            self._unloadable.add(name)
            # Without a handler that never sheds, what is accepted would be lost.
            essential = any(not worker.sheds for worker in workers)
            if essential or len(self._unloadable) == len(self._names):
                self._fail(f"{name} cannot load: {error}")
            return
        if self.stopping.is_set():
            return
        for worker in workers:
            thread = threading.Thread(target=self._work, args=(worker,), daemon=True)
            thread.start()
            self._running[worker] = thread
        self._rpc.set_ready(name, True)
        log.info("ready", service=name)

    def _work(self, worker: Worker) -> None:
        try:
            if worker.sheds:
                give_way()
            with closing(worker.consumer), suppress(UnavailableError):
                while not self._halting.is_set():
                    if worker.step() and worker.rest_s and worker.idle:
                        self._halting.wait(worker.rest_s)
        except Exception as error:
            # A process that looks alive and guards nothing is worse than one that is restarted.
            log.exception("handler crashed", handler=worker.group)
            self._fail(f"{worker.group} crashed: {error}")

    def _fail(self, cause: str) -> None:
        self.failure = self.failure or MirepoixError(cause)
        self.stopping.set()

    def _stop_workers(self) -> None:
        deadline = time.monotonic() + self._settings.server.stop_grace_s
        # No other process will take over the embedded bus's queues, so they are worked off first.
        # Two looks, as a message may pass from a worker not yet checked to one already checked.
        draining = [] if self._settings.kafka.servers else list(self._running)
        idle_looks = 0
        while idle_looks < 2 and time.monotonic() < deadline:
            idle_looks = idle_looks + 1 if all(worker.idle for worker in draining) else 0
            time.sleep(0.02)
        self._halting.set()
        for thread in list(self._running.values()):
            thread.join(max(2 * TICK_S, deadline - time.monotonic()))
