"""Whether each pan, hob and oven is on, from its temperature or its power."""

import math
from collections.abc import Mapping

from msgspec.structs import replace

from mirepoix.v1 import observation_pb2 as pb
from mirepoix_guard.pulses import BURST_S, Pulses, is_overtaken, is_periodic
from mirepoix_guard.reports import Report
from mirepoix_guard.settings import Unattended
from mirepoix_guard.state import Heat, Pulse

ON_C, FRYING_C, FRYING_UNTIL_C = 70, 130, 120
SMOKING_C = 195
"""Many cooking oils smoke from here, so a flame beside such a pan is likely to be its oil."""
FULL_W = 700
PAUSE_S = 600
"""A thermostat may keep the heat off for this long: a real hob did for 441 s."""
SMOOTHING_S = 20
STEP_C, STEP_WITHIN_S, HOT_STEP_WITHIN_S = 2.5, 360, 120
"""A pan is cooling while it keeps falling by a step in this time."""
LEVEL_FOR_S = 45
PLUNGE_C, PLUNGE_SHARE = 9, 0.06
"""Of its temperature, which a thin pan loses in a few seconds with the heat off."""
HEAT_UP_S = 300
MAX_DISHES, MAX_DISH_S = 2, 1800
"""What a new dish takes off the timer is bounded, or a slow thermostat would stop it for ever."""
FORGET_S = 86_400

_TEMPERATURES = {pb.QUANTITY_PAN_TEMPERATURE, pb.QUANTITY_OVEN_TEMPERATURE}
_POWERS = {pb.QUANTITY_HOB_POWER, pb.QUANTITY_OVEN_POWER}

Heats = Mapping[str, Heat]


def observe(heats: Heats, report: Report, now: float) -> tuple[Heats, bool]:
    """Also says whether a pan plunged, as it does when someone adds food."""
    updated, plunged = dict(heats), False
    time = report.time
    for sample in report.samples:
        quantity, value = sample.quantity, sample.value
        if quantity in _POWERS:
            value = abs(value)  # A clamp meter may be on backwards.
        elif quantity not in _TEMPERATURES:
            continue
        key = sample.key
        last = updated.get(key)
        if last is None or last.quantity != quantity:
            names = quantity, sample.sensor, sample.place
            updated[key] = Heat(*names, value, (value,), value, time, now, value, now)
        elif quantity in _POWERS:
            if not is_overtaken(time, last.time):
                updated[key] = replace(last, value=value, time=time, handled_time=now)
        elif abs(time - last.time) >= BURST_S and not is_overtaken(time, last.time):
            heat = updated[key] = _warmed(last, value, time, now)
            fall = max(PLUNGE_C, PLUNGE_SHARE * last.smoothed, 0.4 * abs(time - last.time))
            plunged |= is_pan(heat) and last.smoothed - heat.value >= fall
    return updated, plunged


def review(heats: Heats, pulses: Pulses, now: float, settings: Unattended) -> Heats:
    """Start and end each spell of cooking."""
    updated = {}
    for key, heat in heats.items():
        if now - heat.handled_time > FORGET_S:
            continue
        if _is_on(heat, settings):
            on_since = now if heat.on_since is None else heat.on_since
            hard_since = now if heat.hard_since is None else heat.hard_since
            heat = replace(
                heat,
                on_since=on_since,
                hard_since=hard_since if _is_hard(heat) else None,
                last_on=now,
            )
            if _is_turned_up(heat, now):
                on_since = min(hard_since, on_since + MAX_DISH_S)
                heat = replace(heat, on_since=on_since, dishes=heat.dishes + 1)
        elif heat.on_since is not None and now - heat.last_on > _pause_s(pulses.get(key)):
            heat = replace(heat, on_since=None, hard_since=None, dishes=1)
        elif heat.hard_since is not None and not _is_hard(heat):
            heat = replace(heat, hard_since=None)
        updated[key] = heat
    return updated


def _pause_s(pulse: Pulse | None) -> float:
    """A slow meter may miss several of a thermostat's bursts."""
    interval_s = pulse.rhythm.usual_s if pulse and is_periodic(pulse) else 0
    return min(max(PAUSE_S, 8 * interval_s), 3600)


def _is_on(heat: Heat, settings: Unattended) -> bool:
    if heat.quantity in _POWERS:
        return heat.value >= settings.heating_w
    within_s = HOT_STEP_WITHIN_S if heat.value >= FRYING_C else STEP_WITHIN_S
    cooling = heat.falls >= 2 and heat.handled_time - heat.anchor_time < within_s
    return heat.value >= ON_C and not cooling


def _is_turned_up(heat: Heat, now: float) -> bool:
    """Whether a hob is heating up its next dish: at full power again, and for long."""
    if heat.quantity != pb.QUANTITY_HOB_POWER or heat.on_since is None or not heat.hard_since:
        return False
    anew = heat.hard_since - heat.on_since > HEAT_UP_S and heat.dishes < MAX_DISHES
    return anew and now - heat.hard_since > HEAT_UP_S


def is_pan(heat: Heat) -> bool:
    return heat.quantity == pb.QUANTITY_PAN_TEMPERATURE


def has_smoking_pan(heats: Heats, now: float) -> bool:
    """The fire may have destroyed the sensor a little while ago."""
    return any(
        is_pan(each) and each.value >= SMOKING_C and now - each.handled_time < PAUSE_S
        for each in heats.values()
    )


def hobs_at(heats: Heats, place: str) -> Heats:
    """The hob meters that may feed a place. No place means the whole kitchen."""
    hobs = {key: each for key, each in heats.items() if each.quantity == pb.QUANTITY_HOB_POWER}
    return {key: each for key, each in hobs.items() if not place or each.place in (place, "")}


def _is_hard(heat: Heat) -> bool:
    if heat.quantity in _POWERS:
        return heat.value >= FULL_W
    return heat.value >= (FRYING_C if heat.hard_since is None else FRYING_UNTIL_C)


def _warmed(last: Heat, reading: float, time: float, now: float) -> Heat:
    gap_s = abs(time - last.time)
    # The median drops a glitch. After a long gap, the old readings say nothing of now.
    recent = (*last.recent[-2:], reading) if gap_s <= 120 else (reading,)
    value = sorted(recent)[(len(recent) - 1) // 2]
    smoothed = value + (last.smoothed - value) * math.exp(-gap_s / SMOOTHING_S)
    anchor, anchor_time, falls = last.anchor, last.anchor_time, last.falls
    if abs(smoothed - last.anchor) >= STEP_C:
        anchor, anchor_time, falls = smoothed, now, falls + 1 if smoothed < anchor else 0
    last_hard = now if value >= FRYING_C else last.last_hard
    levelled = value >= FRYING_C and (falls > 0 or now - anchor_time > LEVEL_FOR_S)
    tended = levelled or (last.tended and now - last.last_hard < PAUSE_S / 2)
    return replace(
        last,
        value=value,
        recent=recent,
        smoothed=smoothed,
        time=time,
        handled_time=now,
        anchor=anchor,
        anchor_time=anchor_time,
        falls=falls,
        last_hard=last_hard,
        tended=tended,
    )
