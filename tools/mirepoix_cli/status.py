"""`mirepoix status`"""

import shlex
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix_cli.common import Gateway, Json, OneKitchen, SettingsFile, emit, warn
from mirepoix_cli.incidents import alert_fields, alert_line

if TYPE_CHECKING:
    from mirepoix.v1.alert_pb2 import Alert
    from mirepoix.v1.status_pb2 import KitchenStatus, UnmappedField


def status(
    kitchen: OneKitchen = "",
    everything: Annotated[
        bool, typer.Option("--all", help="Also list the fields that are of no use to the guard.")
    ] = False,
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Show what each kitchen is protected against, and what more sensors would add."""
    from mirepoix.v1.status_pb2 import KitchenStatus
    from mirepoix_cli.gateways import Stored, any_gateway

    with any_gateway(server, settings_file) as client:
        whole = client.status(kitchen)
        guarded = not isinstance(client, Stored) and client.runs("guard")
    if isinstance(client, Stored):
        elsewhere = " here" if client.on_kafka else ""
        warn(
            f"No server is running, so nothing is being guarded{elsewhere}. This is what is stored."
        )
    elif not guarded:
        warn("That server runs no guard. This holds only while another process runs one, on Kafka.")

    kitchens = {each.kitchen: each for each in whole.kitchens}
    alerts: dict[str, list[Alert]] = defaultdict(list)
    unmapped: dict[str, list[UnmappedField]] = defaultdict(list)
    minor: dict[str, list[UnmappedField]] = defaultdict(list)
    for alert in whole.open_alerts:
        alerts[alert.kitchen].append(alert)
    for field in whole.unmapped_fields:
        unmapped[field.kitchen].append(field)
    for field in whole.minor_fields:
        (unmapped if everything or as_json else minor)[field.kitchen].append(field)
    names = sorted({*kitchens, *alerts, *unmapped, *minor}, key=lambda name: (not name, name))
    for name in names:
        each = kitchens.get(name) or KitchenStatus(kitchen=name)
        if as_json:
            emit(True, _fields(each, alerts[name], unmapped[name], guarded), "")
        else:
            lines = _lines(each, alerts[name], unmapped[name], guarded)
            if count := len(minor[name]):
                lines.append(f"  Fields of no use to the guard: {count:,}. --all lists them.")
            emit(False, {}, "\n".join(lines))
    if not names:
        warn("No kitchen is set up, and none has been heard from.")


def _fields(
    kitchen: "KitchenStatus", alerts: "list[Alert]", unmapped: "list[UnmappedField]", guarded: bool
) -> dict[str, object]:
    return {
        "kitchen": kitchen.kitchen or None,
        "guard_running": guarded,
        "protected_against": [each.hazard for each in kitchen.protections if each.sensors],
        "protections": [
            {"hazard": each.hazard, "sensors": list(each.sensors), "advice": each.advice}
            for each in kitchen.protections
        ],
        "sensors": [
            {"name": each.name, "place": each.place, "kind": each.kind, "fault": each.fault}
            for each in kitchen.sensors
        ],
        "open_alerts": [alert_fields(alert) for alert in alerts],
        "unmapped": [
            {
                "device": each.device,
                "field": each.reading.sensor,
                "cause": each.cause,
                "line": each.line,
            }
            for each in unmapped
        ],
    }


def _lines(
    kitchen: "KitchenStatus", alerts: "list[Alert]", unmapped: "list[UnmappedField]", guarded: bool
) -> list[str]:
    lines = [kitchen.kitchen or "(in no kitchen)"]
    if kitchen.kitchen and not kitchen.protections:
        lines.append("  Protected against nothing: no sensor of it has reached the guard.")
    width = max((len(each.hazard) for each in kitchen.protections), default=0)
    protected: list[str] = []
    exposed: list[str] = []
    for each in kitchen.protections:
        by = f"by {', '.join(each.sensors)}" if each.sensors else ""
        said = ". ".join(filter(None, [by, each.advice]))
        (protected if each.sensors else exposed).append(f"{each.hazard:{width}}  {said}".rstrip())
    sections = {
        "Open alerts": [alert_line(alert, with_kitchen=False) for alert in alerts],
        "Protected against" if guarded else "While a guard runs, protected against": protected,
        "Not protected against": exposed,
        "Faulty sensors": [
            f"{each.name} ({', '.join(filter(None, [each.kind, each.place]))}): {each.fault}"
            + (_if_removed(kitchen.kitchen, each.name) if each.fault == "silent" else "")
            for each in kitchen.sensors
            if each.fault
        ],
        "Fields that guard nothing. Add a line to `mappings`, or put `ignore: true` in place of "
        "its quantity and unit": [
            line
            for each in unmapped
            for name in [f"{each.device} {each.reading.sensor}".strip()]
            for line in (f"# {name}: {each.cause}", each.line)
            if line
        ],
    }
    for heading, rows in sections.items():
        if rows:
            lines += [f"  {heading}:", *(f"    {row}" for row in rows)]
    return lines


def _if_removed(kitchen: str, sensor: str) -> str:
    return f". If it was removed: {shlex.join(['mirepoix', 'forget', kitchen, sensor])}"
