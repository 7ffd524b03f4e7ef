"""`mirepoix status`"""

import shlex
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

import typer

from mirepoix_cli.common import (
    Gateway,
    Json,
    OneKitchen,
    SettingsFile,
    emit,
    settings_for_command,
    warn,
)
from mirepoix_cli.incidents import alert_fields, alert_line

if TYPE_CHECKING:
    from mirepoix.v1.alert_pb2 import Alert
    from mirepoix.v1.status_pb2 import KitchenStatus, UnmappedField
    from mirepoix_lab.census import Census


def status(
    kitchen: OneKitchen = "",
    everything: Annotated[
        bool, typer.Option("--all", help="Also list the fields that are of no use to the guard.")
    ] = False,
    server: Gateway = None,
    as_json: Json = False,
    settings_file: SettingsFile = None,
) -> None:
    """Show each kitchen's protection, what more sensors would add, and what is lost."""
    from mirepoix.v1.status_pb2 import KitchenStatus
    from mirepoix_cli.gateways import Stored, any_gateway
    from mirepoix_guard.cover import with_heads
    from mirepoix_lab.census import CLASSIFICATION, Census

    with any_gateway(server, settings_file) as client:
        whole = client.status(kitchen)
        guarded = not isinstance(client, Stored) and client.runs("guard")
        settings = settings_for_command(settings_file)
        if isinstance(client, Stored):
            census = Census.of_settings(settings)
        else:
            census = Census.of_server(client, settings.server.peers)
    if isinstance(client, Stored):
        elsewhere = " here" if client.on_kafka else ""
        warn(
            f"No server is running, so nothing is being guarded{elsewhere}. This is what is stored."
        )
    elif not guarded:
        warn("That server runs no guard. This holds only while another process runs one, on Kafka.")

    heads, lost = census.working_heads, _lost(census)
    why = "which is not loaded"
    if CLASSIFICATION in census.elsewhere:
        why = "and this server runs no classification"
    kitchens = {each.kitchen: with_heads(each, heads, why) for each in whole.kitchens}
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
    for name in names or [""] * (as_json and bool(lost)):
        each = kitchens.get(name) or KitchenStatus(kitchen=name)
        if as_json:
            emit(True, _fields(each, alerts[name], unmapped[name], guarded) | {"lost": lost}, "")
        else:
            lines = _lines(each, alerts[name], unmapped[name], guarded)
            if count := len(minor[name]):
                lines.append(f"  Fields of no use to the guard: {count:,}. --all lists them.")
            emit(False, {}, "\n".join(lines))
    if lost and not as_json:
        emit(False, {}, "\n".join(_lost_lines(lost)))
    if not names:
        warn("No kitchen is set up, and none has been heard from.")


def _lost(census: "Census") -> list[dict[str, str]]:
    """An encoder is not listed, as the heads that read it are."""
    lost = []
    for model in census.models:
        if model.left_out and model.purpose:
            lost.append({"model": model.name, "purpose": model.purpose, "cause": model.left_out})
        elif not model.left_out:
            lost += [
                {
                    "model": model.name,
                    "purpose": f"{each.modality} in the {model.kind}",
                    "cause": f"the '{each.encoder.name}' that it was trained on is not running",
                }
                for each in model.reads
                if each.missing
            ]
    return lost


def _lost_lines(lost: list[dict[str, str]]) -> list[str]:
    by_cause = defaultdict(list)
    for each in lost:
        by_cause[each["cause"]].append(f"    {each['purpose']} ({each['model']})")
    lines = ["Lost in every kitchen"]
    for cause, rows in by_cause.items():
        lines += [f"  {cause}:", *rows]
    return lines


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
