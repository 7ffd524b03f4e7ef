"""What each kitchen is protected against, then the open alerts, then the unmapped fields."""

from collections.abc import Iterable, Iterator

from google.protobuf.message import Message

from mirepoix import paging
from mirepoix.access import Caller
from mirepoix.bus import topics
from mirepoix.errors import InvalidInputError
from mirepoix.heartbeat import last_beat
from mirepoix.host import Host
from mirepoix.messages import timestamp
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.gateway_service_pb2 import (
    GetStatusRequest,
    GetStatusResponse,
    ListKitchenSummariesRequest,
    ListKitchenSummariesResponse,
)
from mirepoix.v1.status_pb2 import KitchenStatus, UnmappedField
from mirepoix_gateway.database import Scope
from mirepoix_gateway.history import AlertHistory
from mirepoix_gateway.summaries import Summaries
from mirepoix_gateway.unmapped import Unmapped


class Status:
    def __init__(self, host: Host, history: AlertHistory, unmapped: Unmapped) -> None:
        self._host = host
        self._history = history
        self._unmapped = unmapped
        self._fields: list[UnmappedField] = []
        self._summaries = Summaries(host.kitchens)

    def page(self, request: GetStatusRequest, caller: Caller) -> GetStatusResponse:
        items, token = paging.page(request, self._items(request, caller))
        fields = [each for each in items if isinstance(each, UnmappedField)]
        now = self._host.clock()
        beat = last_beat(self._host.bus, now)
        return GetStatusResponse(
            kitchens=[each for each in items if isinstance(each, KitchenStatus)],
            open_alerts=[each for each in items if isinstance(each, Alert)],
            unmapped_fields=[each for each in fields if not each.minor],
            minor_fields=[each for each in fields if each.minor],
            next_page_token=token,
            guard_alive=beat is not None,
            simulated=beat is not None and beat.simulated,
            read_time=timestamp(now),
        )

    def summaries(
        self, request: ListKitchenSummariesRequest, scope: Scope
    ) -> ListKitchenSummariesResponse:
        heard = self._host.bus.table(topics.KITCHEN_STATUS).rows()
        stored = [alert for _, alert in self._history.open_incidents(scope)]
        # The history may be behind the bus, and a fire must not wait for it.
        both = sorted(stored + self._history.heard.open_incidents(scope), key=lambda e: e.sequence)
        alerts = {alert.id: alert for alert in both}.values()
        return self._summaries.page(request, self._names(scope, heard), heard, alerts)

    def forget_fields(self, kitchen: str) -> None:
        self._unmapped.forget(kitchen)
        self._summaries.forget()
        self._fields = [each for each in self._fields if each.kitchen != kitchen]

    def _names(self, scope: Scope, heard: Iterable[str]) -> frozenset[str]:
        if scope is not None:
            return scope
        return frozenset({*heard, *self._host.kitchens.all(), *self._unmapped.kitchens()})

    def _items(self, request: GetStatusRequest, caller: Caller) -> Iterator[tuple[str, Message]]:
        scope = caller.scope(request.kitchen)
        beginning = "field:0" if request.only_fields else "kitchen:"
        part, _, start = (request.page_token or beginning).partition(":")
        if part not in ("kitchen", "alert", "field"):
            raise InvalidInputError("page_token is not one that this method gave")
        if part == "kitchen":
            heard = self._host.bus.table(topics.KITCHEN_STATUS).rows()
            for name in sorted(self._names(scope, heard)):
                if name >= start:
                    yield f"kitchen:{name}", heard.get(name) or KitchenStatus(kitchen=name)
            part, start = "alert", "0"
        if part == "alert":
            first, limit = paging.number_in(start), paging.size_of(request) + 1
            for cursor, alert in self._history.open_incidents(scope, first, limit):
                yield f"alert:{cursor}", alert
            start = "0"
        if request.kitchen:  # A page asks every few seconds, so others' fields must cost nothing.
            fields = self._unmapped.listed(request.kitchen)
            if request.only_fields and caller.kitchens is None:
                fields += self._unmapped.listed("")
        else:
            if start == "0":  # Later pages share the first one's list, which is slow to write.
                self._fields = self._unmapped.listed()
            fields = [each for each in self._fields if scope is None or each.kitchen in scope]
        for index in range(paging.number_in(start), len(fields)):
            yield f"field:{index}", fields[index]
