"""Sensors that judge for themselves: detectors' own alarms, leaks and low batteries."""

from collections.abc import Mapping

from msgspec.structs import replace

from mirepoix.v1 import observation_pb2 as pb
from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, SEVERITY_NOTICE
from mirepoix_guard.pulses import Pulses, is_overtaken
from mirepoix_guard.reports import Report, Sample
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import Concern, Subject, Switch
from mirepoix_guard.wording import GAS_ADVICE, LEAVE, MONOXIDE_ADVICE, sensor_name, where

LOW_BATTERY = "low-battery"
NEW_ALARM_AFTER_S = 600
FORGET_S = 86_400
BATTERY_FORGET_S = 7 * 86_400
RECHARGED_BY = 10

_BATTERY = LOW_BATTERY, "The battery of {name} is low. Replace it, or it will stop guarding."
ALARMS = {
    pb.QUANTITY_SMOKE_ALARM: (
        "smoke-alarm",
        "The smoke detector {name} is in alarm. Unless you know why, get everyone out.",
    ),
    pb.QUANTITY_HEAT_ALARM: ("air-temperature", "The heat detector {name} is in alarm. " + LEAVE),
    pb.QUANTITY_CARBON_MONOXIDE_ALARM: (
        "carbon-monoxide",
        "The carbon monoxide detector {name} is in alarm. " + MONOXIDE_ADVICE,
    ),
    pb.QUANTITY_GAS_ALARM: ("fuel-gas", "The gas detector {name} is in alarm. " + GAS_ADVICE),
    pb.QUANTITY_WATER_LEAK: (
        "water-leak",
        "The leak detector {name} is wet. Turn the water off, and keep clear of sockets.",
    ),
    pb.QUANTITY_BATTERY_LOW: _BATTERY,
    pb.QUANTITY_BATTERY: _BATTERY,
}
KINDS = {kind for kind, _ in ALARMS.values()} - {"smoke-alarm"}
"""Those that no model raises."""
_RULES = {
    pb.QUANTITY_SMOKE_ALARM: "a smoke detector's own alarm",
    pb.QUANTITY_HEAT_ALARM: "a heat detector's own alarm",
    pb.QUANTITY_CARBON_MONOXIDE_ALARM: "a carbon monoxide detector's own alarm",
    pb.QUANTITY_GAS_ALARM: "a gas detector's own alarm",
    pb.QUANTITY_WATER_LEAK: "a leak detector's own alarm",
    pb.QUANTITY_BATTERY_LOW: "a device's own warning of a low battery",
    pb.QUANTITY_BATTERY: "a battery at {low:g}% or less (guard.low_battery)",
}

Switches = Mapping[str, Switch]


def observe(
    switches: Switches,
    pulses: Pulses,
    report: Report,
    now: float,
    settings: GuardSettings,
) -> tuple[Switches, list[Concern]]:
    concerns = []
    for sample in report.samples:
        if sample.quantity not in ALARMS or not (switches or _is_on(sample, False, settings)):
            continue
        key, time = sample.key, report.time
        own_key = f"{key}\nlate" if report.late else key
        last = switches.get(own_key)
        if not _is_on(sample, bool(last and last.on), settings):
            for each in (own_key, f"{key}\nlate"):
                if (
                    (known := switches.get(each))
                    and known.on
                    and not is_overtaken(time, known.time)
                ):
                    off = replace(known, on=False, time=time, handled_time=now)
                    switches = {**switches, each: off}
            continue
        if last and not last.on and is_overtaken(time, last.time):
            continue  # The alarm that has just ended, delivered again.
        kind, statement = ALARMS[sample.quantity]
        subject = Subject(kind, sample.place, report.late)
        episode = last.episode if last else 0
        says_off = bool(last and last.says_off) or (key in pulses and not pulses[key].value)
        if last and not says_off and now - last.handled_time > NEW_ALARM_AFTER_S:
            episode = time
        switches = {**switches, own_key: Switch(subject, True, time, now, episode, says_off)}
        device = report.source if kind == LOW_BATTERY else ""
        name = device or sensor_name(report.source, sample.sensor)
        name = f"'{name}'{where(sample.place)}"
        severity = SEVERITY_NOTICE if kind == LOW_BATTERY else SEVERITY_CRITICAL
        # A checkpoint gives 0 back as 0.0, which must not pass for a second detector.
        witness = f"{key}\n{episode or 0}" if kind != LOW_BATTERY else report.source
        reason = statement.format(name=name)
        rule = _RULES[sample.quantity].format(low=settings.low_battery)
        concerns.append(
            Concern(subject, severity, reason, time, witness, sample.reading, limit=rule)
        )
    return switches, concerns


def forget(switches: Switches, now: float, settings: GuardSettings) -> Switches:
    """Drop those that have been off for long enough, or have said nothing for very long."""

    def keep_s(switch: Switch) -> float:
        if not switch.on:
            return settings.clear_after_s
        return BATTERY_FORGET_S if switch.subject.kind == LOW_BATTERY else FORGET_S

    return {key: each for key, each in switches.items() if now - each.handled_time < keep_s(each)}


def shows_fire(switch: Switch) -> bool:
    subject = switch.subject
    return switch.on and not subject.late and subject.kind in ("smoke-alarm", "air-temperature")


def _is_on(sample: Sample, was_on: bool, settings: GuardSettings) -> bool:
    if sample.quantity == pb.QUANTITY_BATTERY:
        return sample.value <= settings.low_battery + RECHARGED_BY * was_on
    return bool(sample.value)
