"""Prints an alert of a replay or the demo."""

from mirepoix.alerts import severity_name
from mirepoix.messages import plain_name
from mirepoix.v1.alert_pb2 import Alert, Judgement
from mirepoix_cli.common import emit
from mirepoix_lab.replay.player import offset_of

_STYLES = {"notice": "cyan", "warning": "yellow", "critical": "bold red"}


def clock(offset_s: float) -> str:
    minutes, seconds = divmod(round(offset_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def print_alert(alert: Alert, as_json: bool, **more: object) -> None:
    severity = severity_name(alert.severity)
    fields = {
        "offset_s": offset_of(alert),
        "kind": alert.kind,
        "severity": severity,
        "reason": alert.reason,
        "place": alert.place,
        "limit": alert.limit,
        "judgement": plain_name(Judgement.Name(alert.judgement)) if alert.judgement else "",
        **more,
    }
    line = f"{clock(offset_of(alert))}  {severity.upper():8}  {alert.kind}: {alert.reason}"
    emit(as_json, fields, line, _STYLES[severity])
