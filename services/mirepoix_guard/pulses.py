"""Learns how often each sensor, camera and microphone reports, and how much its readings move."""

import math
import zlib
from collections.abc import Mapping

from msgspec.structs import astuple, replace

from mirepoix.messages import seconds
from mirepoix.readings.quantities import QUANTITIES
from mirepoix.v1.embedding_pb2 import (
    MODALITY_AUDIO,
    MODALITY_VISION,
    NOVELTY_FRESH,
    NOVELTY_QUIET,
    Embedding,
)
from mirepoix_guard.reports import Report
from mirepoix_guard.state import Pulse, Rhythm

CAMERA, MICROPHONE = "camera", "microphone"
GAUGES = frozenset(
    {"pan-temperature", "air-temperature", "oven-temperature", "smoke"}
    | {"carbon-monoxide", "fuel-gas"}
)
"""They measure something that always wavers a little."""
METERS = frozenset({"hob-power", "oven-power"})
STATES = frozenset(
    {"smoke-alarm", "heat-alarm", "carbon-monoxide-alarm", "gas-alarm", "water-leak", "occupancy"}
)
_KINDS = {QUANTITIES[name]: name for name in GAUGES | METERS | STATES}
_MEDIA = {MODALITY_VISION: CAMERA, MODALITY_AUDIO: MICROPHONE}

MAX_MEDIA = 64
BURST_S = 0.3
"""Reports closer than this came together."""
MEMORY = 30
"""Averages are over about this many reports."""
LONGEST_HALF_LIFE_S = 7 * 86_400

Pulses = Mapping[str, Pulse]


def observe(pulses: Pulses, report: Report, now: float) -> Pulses:
    updated = dict(pulses)
    time, received = report.time, report.receive_time
    for sound, samples in ((True, report.samples), (False, report.impossible)):
        for sample in samples:
            if (kind := _KINDS.get(sample.quantity)) is None:
                continue
            last, value = updated.get(sample.key), sample.value if sound else 0
            if last is None or last.kind != kind:
                names = kind, report.source, sample.sensor, sample.place
                last = Pulse(*names, time, received, now, value, change_time=now)
            elif sound:
                last = _beat(last, time, received, now, value)
            updated[sample.key] = last if sound else replace(last, impossible=last.impossible + 1)
    return updated


def perceive(pulses: Pulses, embedding: Embedding, now: float) -> tuple[Pulses, bool]:
    """Also says whether the input is new: not a repeat, and not a frozen picture or sound."""
    kind = _MEDIA.get(embedding.modality)
    if kind is None or embedding.late:
        return pulses, False
    key, time = f"{embedding.source}\n{kind}", seconds(embedding.event_time)
    last = pulses.get(key)
    if last and is_repeat(time, last.time):
        return pulses, False
    fresh = embedding.novelty == NOVELTY_FRESH
    value = zlib.crc32(embedding.vector) if fresh or not last else last.value
    if embedding.novelty == NOVELTY_QUIET:
        value = 0
    if last is None:
        if sum(is_media(each) for each in pulses.values()) >= MAX_MEDIA:
            return pulses, False
        pulse = Pulse(kind, embedding.source, "", "", time, now, now, value, change_time=now)
    else:
        pulse = _beat(last, time, now, now, value)
    return {**pulses, key: pulse}, fresh and not (last and last.value == value)


def is_overtaken(time: float, last_time: float) -> bool:
    """Much older than this is a clock that was set back."""
    return 0 < last_time - time < 120


def is_repeat(time: float, last_time: float) -> bool:
    return time == last_time or is_overtaken(time, last_time)


def is_media(pulse: Pulse) -> bool:
    return pulse.kind in (CAMERA, MICROPHONE)


def is_periodic(pulse: Pulse) -> bool:
    """Otherwise it speaks when something changes, and silence may only mean that nothing has."""
    # A motion sensor may repeat "on" like clockwork, and say "off" only once.
    repeats_itself = pulse.kind not in STATES or pulse.repeats >= 5
    return repeats_itself and pulse.rhythm.gaps >= 4 and pulse.rhythm.regularity >= 0.7


def is_installed(pulse: Pulse) -> bool:
    """A few photos from a phone are not a camera."""
    return not is_media(pulse) or (pulse.rhythm.gaps >= 10 and pulse.rhythm.usual_s <= 120)


def is_quick_camera(pulse: Pulse) -> bool:
    """Quick enough to glimpse a cook twice."""
    return pulse.kind == CAMERA and is_installed(pulse) and pulse.rhythm.usual_s <= 20


def _beat(last: Pulse, time: float, received: float, now: float, value: float) -> Pulse:
    if is_repeat(time, last.time) or (value == last.value and abs(time - last.time) < BURST_S):
        return replace(last, handled_time=now)
    liveliness, jitter, rising = last.liveliness, last.jitter, last.rising
    repeats, change_time = last.repeats + 1, last.change_time
    if value != last.value:
        liveliness *= (1 - 1 / MEMORY) ** last.repeats
        liveliness += (1 - liveliness) / MEMORY
        rising = value > last.value
        jitter += ((rising != last.rising) - jitter) / MEMORY
        repeats, change_time = 0, now
    gap_s = received - last.receive_time
    rhythm, receive_time = last.rhythm, last.receive_time
    if gap_s >= BURST_S:
        rhythm, receive_time = _learn(rhythm, gap_s), received
    elif gap_s < 0:
        receive_time = received  # The gateway's clock was set back.
    return Pulse(
        last.kind,
        last.source,
        last.sensor,
        last.place,
        time,
        receive_time,
        now,
        value,
        rhythm,
        liveliness,
        jitter,
        rising,
        repeats,
        change_time,
        0,
        last.fault,
        last.fault_time,
    )


def _learn(rhythm: Rhythm, gap_s: float) -> Rhythm:
    gaps, usual_s, regularity, longest_s, second_s = astuple(rhythm)
    if not gaps:
        return Rhythm(1, gap_s, 1, gap_s, 0)
    weight = max(1 / (gaps + 1), 1 / 10)
    regularity += ((usual_s / 2.5 <= gap_s <= usual_s * 2.5) - regularity) * weight
    # Capped, so that one outage does not become the usual gap.
    usual_s += (min(gap_s, 4 * usual_s) - usual_s) * weight
    fade = math.exp2(-gap_s / LONGEST_HALF_LIFE_S)
    longest_s, second_s = longest_s * fade, second_s * fade
    if gap_s > second_s:
        longest_s, second_s = max(gap_s, longest_s), min(gap_s, longest_s)
    return Rhythm(gaps + 1, usual_s, regularity, longest_s, second_s)
