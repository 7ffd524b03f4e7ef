"""Every kitchen in brief, worst first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from mirepoix import paging
from mirepoix.kitchens import Kitchens
from mirepoix.messages import seconds
from mirepoix.names import check_name, folded
from mirepoix.v1 import status_pb2 as pb
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, SEVERITY_WARNING, Alert
from mirepoix.v1.gateway_service_pb2 import (
    ConditionCount,
    ListKitchenSummariesRequest,
    ListKitchenSummariesResponse,
)
from mirepoix.v1.status_pb2 import Condition, KitchenStatus, KitchenSummary

_UNHEARD = KitchenStatus()
_ALARMED = {SEVERITY_CRITICAL: pb.CONDITION_CRITICAL, SEVERITY_WARNING: pb.CONDITION_WARNING}

_Statuses = Mapping[str, KitchenStatus]
_Conditions = dict[str, Condition.ValueType]


class Summaries:
    """A page asks every few seconds, so it judges only the statuses that have changed."""

    def __init__(self, set_ups: Kitchens) -> None:
        self._set_ups = set_ups
        self._judged: tuple[_Statuses, _Conditions] = {}, {}

    def page(
        self,
        request: ListKitchenSummariesRequest,
        names: Iterable[str],
        statuses: _Statuses,
        open_alerts: Iterable[Alert],
    ) -> ListKitchenSummariesResponse:
        check_name("matching", request.matching)
        alerts: dict[str, list[Alert]] = {}
        for alert in sorted(open_alerts, key=_urgency):
            alerts.setdefault(alert.kitchen, []).append(alert)
        by_sensors, groups = self._by_sensors(statuses), defaultdict(list)
        for name in {*names, *alerts}:
            condition = by_sensors.get(name, pb.CONDITION_UNPROTECTED)
            groups[_with(alerts[name][0], condition) if name in alerts else condition].append(name)
        first = paging.number_in(request.page_token or "0")
        rows = islice(enumerate(self._in_order(request, groups, alerts)), first, None)
        page, token = paging.page(
            request,
            (
                (at, _summary(name, condition, statuses.get(name, _UNHEARD), alerts.get(name, ())))
                for at, (name, condition) in rows
            ),
        )
        counts = [
            ConditionCount(condition=each, count=len(groups[each]))
            for each in sorted(groups, reverse=True)
        ]
        return ListKitchenSummariesResponse(summaries=page, next_page_token=token, counts=counts)

    def forget(self) -> None:
        self._judged = {}, {}

    def _by_sensors(self, statuses: _Statuses) -> _Conditions:
        seen, conditions = self._judged
        if statuses is not seen:
            conditions = {
                name: conditions[name] if seen.get(name) is status else _condition_of(status)
                for name, status in statuses.items()
            }
            self._judged = statuses, conditions
        return conditions

    def _in_order(
        self,
        request: ListKitchenSummariesRequest,
        groups: Mapping[Condition.ValueType, list[str]],
        alerts: Mapping[str, Sequence[Alert]],
    ) -> Iterator[tuple[str, Condition.ValueType]]:
        """A condition's kitchens are sorted only once the page reaches them."""
        wanted = folded(request.matching)
        for condition in sorted(groups, reverse=True):
            if request.condition not in (pb.CONDITION_UNSPECIFIED, condition):
                continue
            names = sorted(groups[condition])
            names.sort(key=lambda name: _urgency(alerts[name][0]) if name in alerts else ())
            for name in names:
                if not wanted or any(
                    wanted in folded(each) for each in (name, *self._set_ups.get(name).groups)
                ):
                    yield name, condition


def _urgency(alert: Alert) -> tuple[int, bool, float]:
    """Among equals, what nobody has answered for longest comes first."""
    answered = alert.acknowledged or alert.HasField("snooze_end_time")
    return -alert.severity, answered, seconds(alert.open_time)


def _condition_of(status: KitchenStatus) -> Condition.ValueType:
    """With no alert open."""
    if any(each.fault for each in status.sensors):
        return pb.CONDITION_SENSOR_FAILED
    protected = any(each.sensors for each in status.protections)
    return pb.CONDITION_WELL if protected else pb.CONDITION_UNPROTECTED


def _with(worst: Alert, condition: Condition.ValueType) -> Condition.ValueType:
    return max(condition, _ALARMED.get(worst.severity, pb.CONDITION_NOTICE))


def _summary(
    name: str, condition: Condition.ValueType, status: KitchenStatus, alerts: Sequence[Alert]
) -> KitchenSummary:
    """`alerts` come worst first."""
    summary = KitchenSummary(
        kitchen=name,
        condition=condition,
        worst_alert=alerts[0] if alerts else None,
        open_alert_count=len(alerts),
        sensor_count=len(status.sensors),
        failed_sensor_count=sum(bool(each.fault) for each in status.sensors),
        protection_count=sum(bool(each.sensors) for each in status.protections),
    )
    if alerts:
        summary.worst_alert.ClearField("cause")
    return summary
