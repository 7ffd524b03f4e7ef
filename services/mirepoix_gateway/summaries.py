"""Every kitchen in brief, worst first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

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


class _Row(NamedTuple):
    condition: Condition.ValueType
    name: str
    status: KitchenStatus
    alerts: Sequence[Alert]
    """Worst first."""


def summaries(
    request: ListKitchenSummariesRequest,
    names: Iterable[str],
    statuses: Mapping[str, KitchenStatus],
    open_alerts: Iterable[Alert],
    set_ups: Kitchens,
) -> ListKitchenSummariesResponse:
    check_name("matching", request.matching)
    alerts: dict[str, list[Alert]] = defaultdict(list)
    for alert in sorted(open_alerts, key=_urgency):
        alerts[alert.kitchen].append(alert)
    rows = [
        _row(name, statuses.get(name, _UNHEARD), alerts.get(name, ())) for name in {*names, *alerts}
    ]
    counts = sorted(Counter(row.condition for row in rows).items(), reverse=True)
    if wanted := folded(request.matching):
        rows = [
            row
            for row in rows
            if any(wanted in folded(each) for each in (row.name, *set_ups.get(row.name).groups))
        ]
    rows = [row for row in rows if request.condition in (pb.CONDITION_UNSPECIFIED, row.condition)]
    rows.sort(key=lambda row: (-row.condition, [*map(_urgency, row.alerts[:1])], row.name))
    first = paging.number_in(request.page_token or "0")
    page, token = paging.page(request, ((at, _summary(rows[at])) for at in range(first, len(rows))))
    return ListKitchenSummariesResponse(
        summaries=page,
        next_page_token=token,
        counts=[ConditionCount(condition=condition, count=count) for condition, count in counts],
    )


def _urgency(alert: Alert) -> tuple[int, bool, float]:
    """Among equals, what nobody has answered for longest comes first."""
    answered = alert.acknowledged or alert.HasField("snooze_end_time")
    return -alert.severity, answered, seconds(alert.open_time)


def _row(name: str, status: KitchenStatus, alerts: Sequence[Alert]) -> _Row:
    severity = alerts[0].severity if alerts else None
    if severity == SEVERITY_CRITICAL:
        condition = pb.CONDITION_CRITICAL
    elif severity == SEVERITY_WARNING:
        condition = pb.CONDITION_WARNING
    elif any(each.fault for each in status.sensors):
        condition = pb.CONDITION_SENSOR_FAILED
    elif not any(each.sensors for each in status.protections):
        condition = pb.CONDITION_UNPROTECTED
    else:
        condition = pb.CONDITION_NOTICE if alerts else pb.CONDITION_WELL
    return _Row(condition, name, status, alerts)


def _summary(row: _Row) -> KitchenSummary:
    summary = KitchenSummary(
        kitchen=row.name,
        condition=row.condition,
        worst_alert=row.alerts[0] if row.alerts else None,
        open_alert_count=len(row.alerts),
        sensor_count=len(row.status.sensors),
        failed_sensor_count=sum(bool(each.fault) for each in row.status.sensors),
        protection_count=sum(bool(each.sensors) for each in row.status.protections),
    )
    if row.alerts:
        summary.worst_alert.ClearField("cause")
    return summary
