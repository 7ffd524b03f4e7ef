"""`mirepoix alerts`, `acknowledge`, `snooze`, `drill`, `forget` and `audit`"""

import json
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mirepoix.errors import InvalidInputError
from mirepoix_cli.common import Actor, Gateway, Json, OneKitchen, SettingsFile, emit, warn
from mirepoix_lab.progress import note

if TYPE_CHECKING:
    from google.protobuf.timestamp_pb2 import Timestamp

    from mirepoix.v1.alert_pb2 import Alert

Limit = Annotated[int, typer.Option(min=0, help="How many to list, from the newest. 0 is all.")]


def alerts(
    kitchen: OneKitchen = "",
    only_open: Annotated[bool, typer.Option("--open", help="Those that have not cleared.")] = False,
    false_alarms: Annotated[
        bool,
        typer.Option("--false-alarms", help="Those that were called false, with their causes."),
    ] = False,
    follow: Annotated[
        bool, typer.Option("--follow", help="The open ones, then each new one, until interrupted.")
    ] = False,
    limit: Limit = 50,
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """List what has happened to alerts."""
    from google.protobuf.json_format import MessageToDict

    from mirepoix_cli.gateways import any_gateway, running_gateway

    if only_open + false_alarms + follow > 1:
        raise InvalidInputError("choose one of --open, --false-alarms and --follow")
    with running_gateway(server) if follow else any_gateway(server, settings_file) as client:
        if false_alarms:
            for label in islice(client.false_alarms(kitchen), limit or None):
                which = label.alert.WhichOneof("cause")
                cause = which and {which: MessageToDict(getattr(label.alert, which))}
                more = {"actor": label.actor, "label_time": _iso(label.label_time), "cause": cause}
                line = f"{alert_line(label.alert)}  called false by {label.actor}"
                emit(as_json, alert_fields(label.alert) | more, line)
            return
        if follow:
            found = (each.alert for each in client.watch(kitchen, reconnect=True))
        elif only_open:
            found = (each for each in client.status(kitchen).open_alerts)
        else:
            found = (each for each in islice(client.alerts(kitchen), limit or None))
        for alert in found:
            emit(as_json, alert_fields(alert), alert_line(alert))


def acknowledge(
    alert_ids: Annotated[
        list[str] | None, typer.Argument(help="From `mirepoix alerts`. Or give --kitchen.")
    ] = None,
    kitchen: Annotated[str, typer.Option(help="All that are open in this kitchen.")] = "",
    false_alarm: Annotated[
        bool, typer.Option("--false-alarm", help="Also store that nothing was wrong.")
    ] = False,
    by: Actor = "",
    server: Gateway = None,
    as_json: Json = False,
) -> None:
    """Say that someone is dealing with an alert. It stays open until its hazard ends."""
    from mirepoix_cli.gateways import running_gateway

    if not (all(alert_ids) if alert_ids else kitchen):
        raise InvalidInputError("give an alert's id, or --kitchen")
    said = "Called a false alarm:" if false_alarm else "Acknowledged"
    with running_gateway(server) as client:
        for given in alert_ids or [""]:
            done = client.acknowledge(given, kitchen=kitchen, false_alarm=false_alarm, actor=by)
            for alert_id in done:
                emit(as_json, {"id": alert_id, "false_alarm": false_alarm}, f"{said} {alert_id}")
            if not done:
                note("No alert is open there.")


def snooze(
    alert_id: Annotated[str, typer.Argument(help="From `mirepoix alerts`.")],
    minutes: Annotated[float, typer.Option(help="A critical alert may return sooner.")] = 10,
    by: Actor = "",
    server: Gateway = None,
    as_json: Json = False,
) -> None:
    """Quiet an alert for a while, unless it gets worse."""
    from mirepoix_cli.gateways import running_gateway

    with running_gateway(server) as client:
        client.snooze(alert_id, minutes * 60, actor=by)
    emit(
        as_json,
        {"id": alert_id, "minutes": minutes},
        f"Snoozed {alert_id} for up to {minutes:g} min",
    )


def drill(
    kitchen: Annotated[str, typer.Argument(help="Whose contacts to try.")],
    by: Actor = "",
    server: Gateway = None,
    as_json: Json = False,
) -> None:
    """Raise a critical alert that operates nothing, to see whom it reaches."""
    from mirepoix_cli.gateways import running_gateway

    with running_gateway(server) as client:
        client.drill(kitchen, actor=by)
        status = client.status(kitchen)
        heard = status.unmapped_fields or status.minor_fields or status.kitchens[0].sensors
        # Not an error: a first drill may come before any sensor.
        if not heard and not any(client.kitchens(kitchen)):
            warn(f"No kitchen {kitchen!r} is set up or has been heard from. Is it spelt right?")
    emit(as_json, {"kitchen": kitchen}, f"Started a drill in {kitchen}. Acknowledge it to end it.")


def forget(
    kitchen: Annotated[str, typer.Argument(help="Where they were.")],
    sensors: Annotated[
        list[str], typer.Argument(help="As in `mirepoix status`, or a device for all of its own.")
    ],
    by: Actor = "",
    server: Gateway = None,
    as_json: Json = False,
) -> None:
    """Forget sensors that were removed, and end their alerts. One that reports again is new."""
    from mirepoix_cli.gateways import running_gateway

    with running_gateway(server) as client:
        for name in client.forget(kitchen, *sensors, actor=by):
            emit(as_json, {"kitchen": kitchen, "sensor": name}, f"Forgot {name} in {kitchen}")


def audit(
    kitchen: OneKitchen = "",
    limit: Limit = 50,
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """List who answered an alert, made a recording, or changed a kitchen, a limit or a token."""
    from mirepoix_cli.gateways import any_gateway

    with any_gateway(server, settings_file) as client:
        for entry in islice(client.audit(kitchen), limit or None):
            changes = [
                {
                    "key": each.key,
                    "old": json.loads(each.old_value or "null"),
                    "new": json.loads(each.new_value or "null"),
                }
                for each in entry.changes
            ]
            names = "actor", "action", "kitchen", "subject", "applied"
            fields = {name: getattr(entry, name) for name in names}
            words = [_local(entry.action_time), entry.actor, entry.action, entry.kitchen]
            words += [entry.subject, "" if entry.applied else "(not known to have taken effect)"]
            lines = ["  ".join(filter(None, words))] + [
                f"    {each.key}: {each.old_value or 'unset'} -> {each.new_value or 'unset'}"
                for each in entry.changes
            ]
            emit(
                as_json,
                {"time": _iso(entry.action_time), **fields, "changes": changes},
                "\n".join(lines),
            )


def alert_fields(alert: "Alert") -> dict[str, Any]:
    from mirepoix.alerts import severity_name
    from mirepoix.messages import plain_name
    from mirepoix.v1.alert_pb2 import Judgement, Transition

    plain = "id sequence kitchen kind place reason late actor acknowledged false_alarm limit"
    snoozed = alert.HasField("snooze_end_time")
    return {name: getattr(alert, name) for name in plain.split()} | {
        "transition": plain_name(Transition.Name(alert.transition)),
        "severity": severity_name(alert.severity),
        "judgement": plain_name(Judgement.Name(alert.judgement)) if alert.judgement else "",
        "time": _iso(alert.event_time),
        "open_time": _iso(alert.open_time),
        "snooze_end_time": _iso(alert.snooze_end_time) if snoozed else None,
    }


def alert_line(alert: "Alert", *, with_kitchen: bool = True) -> str:
    fields = alert_fields(alert)
    by = alert.actor and f" by {alert.actor}"
    words = [
        _local(alert.event_time),
        alert.kitchen if with_kitchen else "",
        fields["severity"].upper(),
        "(late, may be over)" if alert.late else "",
        f"{alert.kind} {fields['transition']}{by}: {alert.reason}",
        f"[{alert.id}]",
    ]
    return "  ".join(filter(None, words))


def _iso(time: "Timestamp") -> str:
    return time.ToJsonString()


def _local(time: "Timestamp") -> str:
    return f"{datetime.fromtimestamp(time.seconds, UTC).astimezone():%Y-%m-%d %H:%M:%S}"
