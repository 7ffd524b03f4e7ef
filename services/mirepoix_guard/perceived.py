"""Hazards that the models report. They can raise alerts, and have no say over the limits."""

from collections.abc import Iterable

from mirepoix.messages import seconds
from mirepoix.v1.alert_pb2 import (
    JUDGEMENT_SENSES,
    JUDGEMENT_SMOKE_ALARM,
    SEVERITY_CRITICAL,
    SEVERITY_WARNING,
)
from mirepoix.v1.detection_pb2 import HAZARD_FIRE, Detection, Finding
from mirepoix.v1.embedding_pb2 import (
    MODALITY_AUDIO,
    MODALITY_TEXT,
    MODALITY_VISION,
    Embedding,
    Modality,
)
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import Concern, Sighting, Subject
from mirepoix_guard.wording import listed

FIRE, SMOKE_ALARM = "fire", "smoke-alarm"
AGREE_WITHIN_S = 60
"""Sightings this close in time confirm each other."""
CONFIRM_WITHIN_S = 30
SIGHTINGS_FOR_CRITICAL = {FIRE: 3, SMOKE_ALARM: 2}
MAX_SIGHTINGS = 64
MIN_SUPPORT = 0.2
"""The mass that an input must put on fire alone, to count as a sighting."""

_WITNESSES = {
    MODALITY_VISION: "the camera sees flames",
    MODALITY_AUDIO: "a smoke alarm is sounding",
    MODALITY_TEXT: "someone says that there is a fire",
}
_PAST_LIMIT, _HOT_PAN = "a sensor is past its limit", "the pan is hot"

Sightings = tuple[Sighting, ...]


def perceive(
    sightings: Sightings,
    detection: Detection,
    now: float,
    limit_passed: bool,
    hot_pan: bool,
    settings: GuardSettings,
) -> tuple[Sightings, list[Concern]]:
    """A physical limit that is passed confirms any sign of fire, and a hot pan confirms a flame."""
    concerns = []
    for kind, findings in (
        (FIRE, _fire_findings(detection, settings)),
        (SMOKE_ALARM, _alarm_findings(detection, settings)),
    ):
        witnesses = [detection.context.inputs[each.input_index].embedding for each in findings]
        # A context repeats each source's last input, which must count only once.
        known = {sighting.part_id for sighting in sightings if sighting.kind == kind}
        new = [witness for witness in witnesses if _part_id(witness) not in known]
        if not new:
            continue
        late = all(each.late for each in new)
        sightings += tuple(
            Sighting(
                kind,
                _part_id(each),
                seconds(each.event_time),
                now,
                late,
                words=each.modality == MODALITY_TEXT,
                seen=each.modality == MODALITY_VISION,
            )
            for each in new
        )
        time = max(seconds(each.event_time) for each in new)
        # Words are too easily misread to confirm each other.
        count = sum(
            each.kind == kind and not each.words and abs(each.time - time) <= AGREE_WITHIN_S
            for each in sightings
        )
        critical = count >= SIGHTINGS_FOR_CRITICAL[kind]
        if kind == FIRE:
            # A transcript and its sound are one witness, or a television would be two.
            independent = {each.parent_id or each.observation_id for each in witnesses}
            senses = list(dict.fromkeys(each.modality for each in witnesses))
            backing = _PAST_LIMIT * limit_passed or _HOT_PAN * (
                hot_pan and not late and MODALITY_VISION in senses
            )
            critical = critical or bool(backing) or len(independent) > 1
            reason = _fire_reason(senses, critical, backing)
        else:
            reason = _alarm_reason(critical)
        severity = SEVERITY_CRITICAL if critical else SEVERITY_WARNING
        judgement = JUDGEMENT_SENSES if kind == FIRE else JUDGEMENT_SMOKE_ALARM
        concerns.append(
            Concern(
                Subject(kind, "", late), severity, reason, time, "", detection, judgement=judgement
            )
        )
    return sightings[-MAX_SIGHTINGS:], concerns


def confirm(sightings: Sightings, time: float) -> list[Concern]:
    """For a hot pan's reading that comes just after the flame was seen."""
    if not any(
        each.seen and not each.late and abs(time - each.time) <= CONFIRM_WITHIN_S
        for each in sightings
    ):
        return []
    reason = _fire_reason([MODALITY_VISION], True, _HOT_PAN)
    return [
        Concern(
            Subject(FIRE, "", False),
            SEVERITY_CRITICAL,
            reason,
            time,
            "",
            judgement=JUDGEMENT_SENSES,
        )
    ]


def forget(sightings: Sightings, now: float, settings: GuardSettings) -> Sightings:
    keep_s = max(settings.clear_after_s, AGREE_WITHIN_S)
    return tuple(each for each in sightings if abs(now - each.handled_time) < keep_s)


def _part_id(embedding: Embedding) -> str:
    return f"{embedding.observation_id}@{embedding.offset_s}"


def _fire_findings(detection: Detection, settings: GuardSettings) -> list[Finding]:
    combined = [detection.findings[index] for index in detection.hazard.finding_indexes]
    # One sure witness is enough: a camera that sees nothing must not overrule a cry for help.
    if max([detection.hazard.fire_belief, *map(_support, combined)]) < settings.fire_belief:
        return []
    return [finding for finding in combined if _support(finding) >= MIN_SUPPORT]


def _support(finding: Finding) -> float:
    return sum(each.mass for each in finding.masses if each.hazards == [HAZARD_FIRE])


def _alarm_findings(detection: Detection, settings: GuardSettings) -> list[Finding]:
    return [each for each in detection.findings if each.smoke_alarm >= settings.smoke_alarm_score]


def _fire_reason(senses: Iterable[Modality.ValueType], critical: bool, backing: str) -> str:
    clauses = [_WITNESSES.get(sense, "a model reports a fire") for sense in senses]
    if backing:
        clauses.append(backing)
    if critical:
        return f"Fire: {listed(clauses)}. Get everyone out, and put no water on burning oil."
    return f"There may be a fire: {listed(clauses)}. Go and look."


def _alarm_reason(critical: bool) -> str:
    if critical:
        return "A smoke alarm keeps sounding. Unless you know why, get everyone out."
    return "A smoke alarm was heard. Go and look."
