"""The gateway, on gRPC and on the bus."""

import uuid
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import structlog

from mirepoix.bus import Outgoing, Record, Subscription, topics
from mirepoix.errors import InvalidInputError
from mirepoix.host import Host
from mirepoix.messages import plain_name
from mirepoix.runner.call import Call
from mirepoix.runner.service import Handler, Service
from mirepoix.v1 import gateway_service_pb2 as rpc
from mirepoix.v1.alert_pb2 import Alert, Severity, Transition
from mirepoix_gateway.ingesting import ingest_handlers
from mirepoix_gateway.intake import Intake, summary
from mirepoix_gateway.settings import GatewaySettings

if TYPE_CHECKING:
    from mirepoix_gateway.history import AlertHistory

log = structlog.get_logger()

MAX_OBSERVATIONS = 10_000
MAX_PAGE = 1000
MAX_PAGE_BYTES = 3_000_000
"""Within the 4 MiB that gRPC clients accept by default."""
_LAST_CURSOR = 2**63 - 1


class GatewayService(Service):
    Settings = GatewaySettings
    contract = rpc.DESCRIPTOR.services_by_name["GatewayService"]

    def __init__(self, settings: GatewaySettings, host: Host) -> None:
        self._bus = host.bus
        self._clock = host.clock
        self._intake = Intake(settings, host)
        handlers = ingest_handlers(self._intake, settings, host)
        self._stores = host.storage is not None
        if host.storage:
            from mirepoix_gateway.history import AlertHistory  # A replay needs no database.

            self._history = AlertHistory(host.storage)
            handlers["gateway.alerts"] = _Storing(self._history)
        self.handlers = handlers

    def close(self) -> None:
        if self._stores:
            self._history.close()

    def ingest(self, request: rpc.IngestRequest, call: Call) -> rpc.IngestResponse:
        if not 0 < len(request.observations) <= MAX_OBSERVATIONS:
            raise InvalidInputError(f"send from 1 to {MAX_OBSERVATIONS:,} observations")
        ids = [observation.id or str(uuid.uuid4()) for observation in request.observations]
        outputs: list[Outgoing] = []
        faults = []
        for index, observation in enumerate(request.observations):
            try:
                outputs.extend(self._intake.admit(observation, ids[index], self._clock()))
            except InvalidInputError as error:
                faults.append(f"observations[{index}]: {error}")
        self._bus.publish(outputs)
        if faults:
            rest = " (the other observations were accepted)" if len(faults) < len(ids) else ""
            raise InvalidInputError(summary(faults) + rest)
        return rpc.IngestResponse(observation_ids=ids)

    def watch(self, request: rpc.WatchRequest, call: Call) -> Iterator[rpc.WatchResponse]:
        cursor = min(request.after_cursor, _LAST_CURSOR)
        if not request.HasField("after_cursor"):
            stored, cursor = self._history.open_incidents(request.kitchen)
            yield from (rpc.WatchResponse(alert=alert, cursor=at) for at, alert in stored)
        while True:
            call.check()
            writes = self._history.writes
            stored = self._history.after(request.kitchen, cursor, MAX_PAGE)
            for cursor, alert in stored:
                yield rpc.WatchResponse(alert=alert, cursor=cursor)
            if not stored:
                self._history.wait_for_write(writes, timeout_s=0.5)

    def list_alerts(self, request: rpc.ListAlertsRequest, call: Call) -> rpc.ListAlertsResponse:
        token = request.page_token
        if token and not (token.isdecimal() and len(token) < 19):
            raise InvalidInputError("page_token is not one that ListAlerts gave")
        size = min(request.page_size or 100, MAX_PAGE)
        stored = self._history.before(request.kitchen, int(token or _LAST_CURSOR), size + 1)
        page, page_bytes = rpc.ListAlertsResponse(), 0
        for cursor, alert in stored:
            if len(page.alerts) == size or page_bytes > MAX_PAGE_BYTES:
                page.next_page_token = str(cursor + 1)
                break
            page.alerts.append(alert)
            page_bytes += alert.ByteSize()
        return page


class _Storing(Handler[Alert]):
    subscription = Subscription((topics.ALERTS,))

    def __init__(self, history: "AlertHistory") -> None:
        self._history = history

    def handle(self, message: Alert, record: Record) -> Iterable[Outgoing]:
        log.warning(
            f"alert {plain_name(Transition.Name(message.transition))}",
            kitchen=message.kitchen,
            kind=message.kind,
            severity=plain_name(Severity.Name(message.severity)),
            reason=message.reason,
        )
        self._history.add([message])
        return ()
