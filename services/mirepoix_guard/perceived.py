"""Hazards that the models report. They can raise alerts, and have no say over the limits."""

from collections.abc import Collection, Iterable, Sequence

from mirepoix.v1.alert_pb2 import (
    JUDGEMENT_FUSED,
    JUDGEMENT_SENSES,
    JUDGEMENT_SMOKE_ALARM,
    SEVERITY_CRITICAL,
    SEVERITY_WARNING,
)
from mirepoix.v1.detection_pb2 import Detection
from mirepoix.v1.embedding_pb2 import (
    MODALITY_AUDIO,
    MODALITY_TEXT,
    MODALITY_VISION,
    Embedding,
    Modality,
)
from mirepoix_guard import situations
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.sightings import (
    FIRE,
    MIN_SUPPORT,
    SMOKE_ALARM,
    Sightings,
    are_repeated,
    capped,
    part_id,
    sighting_of,
    support,
)
from mirepoix_guard.state import Concern, Incident, Subject
from mirepoix_guard.wording import PAST_LIMIT, fire_reason

CONFIRM_WITHIN_S = 30

_WITNESSES = {
    MODALITY_VISION: "the camera sees flames",
    MODALITY_AUDIO: "a smoke alarm is sounding",
    MODALITY_TEXT: "someone says that there is a fire",
}
_HOT_PAN = "the pan is hot"
_LIVE_FIRE = Subject(FIRE, "", False)


def perceive(
    sightings: Sightings,
    detection: Detection,
    now: float,
    limit_passed: bool,
    hot_pan: bool,
    settings: GuardSettings,
) -> tuple[Sightings, list[Concern]]:
    sightings, fires = _sense_fire(sightings, detection, now, limit_passed, hot_pan, settings)
    if detection.situations and settings.fusion != "off":
        sightings, fused = situations.perceive(sightings, detection, now, limit_passed, settings)
        fires += fused
    # One alert for one detection. Of equals the first wins, as a sense can say what it noticed.
    worst: dict[Subject, Concern] = {}
    for concern in sorted(fires, key=lambda each: -each.severity):
        worst.setdefault(concern.subject, concern)
    sightings, alarms = _hear_alarm(sightings, detection, now, settings)
    return capped(sightings), [*worst.values(), *alarms]


def confirm(sightings: Sightings, incidents: Iterable[Incident], time: float) -> list[Concern]:
    """For a hot pan's reading that comes just after the flame was seen."""
    flames = {
        each.part_id: each.witness
        for each in sightings
        if each.seen and not each.late and abs(time - each.time) <= CONFIRM_WITHIN_S
    }
    if not flames:
        return []
    reason = _fire_reason([MODALITY_VISION], True, _HOT_PAN)
    witness, cause = next(reversed(flames.values())), _detection_of(flames, incidents)
    return [
        Concern(
            _LIVE_FIRE, SEVERITY_CRITICAL, reason, time, witness, cause, judgement=JUDGEMENT_SENSES
        )
    ]


def _detection_of(flames: Collection[str], incidents: Iterable[Incident]) -> Detection | None:
    """The only one that is still known is that of the warning."""
    for incident in incidents:
        if incident.subject == _LIVE_FIRE and incident.severity < SEVERITY_CRITICAL:
            alert = incident.alert()
            shown = (part_id(each.embedding) for each in alert.detection.context.inputs)
            if alert.judgement != JUDGEMENT_FUSED and any(each in flames for each in shown):
                return alert.detection
    return None


def _sense_fire(
    sightings: Sightings,
    detection: Detection,
    now: float,
    limit_passed: bool,
    hot_pan: bool,
    settings: GuardSettings,
) -> tuple[Sightings, list[Concern]]:
    """A physical limit that is passed confirms any sign of fire, and a hot pan confirms a flame."""
    witnesses = _fire_witnesses(detection, settings)
    if not (new := _new(sightings, FIRE, witnesses, now)):
        return sightings, []
    sightings += new
    late, witness, time = new[0].late, new[0].witness, max(each.time for each in new)
    # A transcript and its sound are one witness, or a television would be two.
    independent = {each.parent_id or each.observation_id for each in witnesses}
    senses = list(dict.fromkeys(each.modality for each in witnesses))
    backing = PAST_LIMIT * limit_passed or _HOT_PAN * (
        hot_pan and not late and MODALITY_VISION in senses
    )
    critical = bool(backing) or len(independent) > 1 or are_repeated(sightings, FIRE, time)
    severity = SEVERITY_CRITICAL if critical else SEVERITY_WARNING
    subject, reason = Subject(FIRE, "", late), _fire_reason(senses, critical, backing)
    return sightings, [
        Concern(subject, severity, reason, time, witness, detection, judgement=JUDGEMENT_SENSES)
    ]


def _hear_alarm(
    sightings: Sightings, detection: Detection, now: float, settings: GuardSettings
) -> tuple[Sightings, list[Concern]]:
    windows = [
        detection.context.inputs[each.input_index].embedding
        for each in detection.findings
        if each.smoke_alarm >= settings.smoke_alarm_score
    ]
    if not (new := _new(sightings, SMOKE_ALARM, windows, now)):
        return sightings, []
    sightings += new
    subject, time = Subject(SMOKE_ALARM, "", new[0].late), max(each.time for each in new)
    severity, reason = SEVERITY_WARNING, "A smoke alarm was heard. Go and look."
    if are_repeated(sightings, SMOKE_ALARM, time):
        severity = SEVERITY_CRITICAL
        reason = "A smoke alarm keeps sounding. Unless you know why, get everyone out."
    return sightings, [
        Concern(subject, severity, reason, time, "", detection, judgement=JUDGEMENT_SMOKE_ALARM)
    ]


def _new(sightings: Sightings, kind: str, witnesses: Sequence[Embedding], now: float) -> Sightings:
    """A context repeats each source's last input, which must count only once."""
    if not witnesses:
        return ()
    known = {each.part_id for each in sightings if each.kind == kind and not each.fused}
    new = [each for each in witnesses if part_id(each) not in known]
    late = all(each.late for each in new)
    witness = _witness(sightings, kind, new[0]) if new else ""
    return tuple(sighting_of(kind, each, now, late, witness=witness) for each in new)


def _witness(sightings: Sightings, kind: str, first: Embedding) -> str:
    """A new one if only the fusion holds the incident open, which must not hide a new flame."""
    for each in sightings:
        if each.kind == kind and not each.fused:
            return each.witness
    return part_id(first) if any(each.kind == kind for each in sightings) else ""


def _fire_witnesses(detection: Detection, settings: GuardSettings) -> list[Embedding]:
    findings = [detection.findings[index] for index in detection.hazard.finding_indexes]
    belief, inputs = detection.hazard.fire_belief, detection.context.inputs
    if settings.fusion == "decides":
        decided = {at for each in situations.verdicts(detection) for at in each.inputs}
        if any(each.input_index in decided for each in findings):
            # What the fusion left out still speaks for itself: the most alarmed of each sense.
            rest = {
                inputs[each.input_index].embedding.modality: each
                for each in sorted(detection.findings, key=support)
                if each.input_index not in decided
            }
            belief, findings = 0, list(rest.values())
    # One sure witness is enough: a camera that sees nothing must not overrule a cry for help.
    if max([belief, *map(support, findings)]) < settings.fire_belief:
        return []
    return [inputs[each.input_index].embedding for each in findings if support(each) >= MIN_SUPPORT]


def _fire_reason(senses: Iterable[Modality.ValueType], critical: bool, backing: str) -> str:
    clauses = [_WITNESSES.get(sense, "a model reports a fire") for sense in senses]
    return fire_reason([*clauses, backing] if backing else clauses, critical)
