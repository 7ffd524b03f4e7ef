"""Fire, as the learned fusion judges it from several senses at once.

A fused score does not say which input drove it. The readings of a hot wok may do so alone, under
any number of ordinary frames, and pass a limit as well. So such a score warns at most, and only
an input that its own head takes for a sign of fire can make it critical.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mirepoix.messages import seconds
from mirepoix.v1.alert_pb2 import JUDGEMENT_FUSED, SEVERITY_CRITICAL, SEVERITY_WARNING
from mirepoix.v1.detection_pb2 import HAZARD_FIRE, Detection, Finding, Situation
from mirepoix.v1.embedding_pb2 import (
    MODALITY_AUDIO,
    MODALITY_SENSOR,
    MODALITY_TEXT,
    MODALITY_VISION,
    NOVELTY_QUIET,
    NOVELTY_UNCHANGED,
    Embedding,
    Modality,
)
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.sightings import (
    FIRE,
    MIN_SUPPORT,
    Sightings,
    are_repeated,
    sighting_of,
    support,
)
from mirepoix_guard.state import Concern, Sighting, Subject
from mirepoix_guard.wording import PAST_LIMIT, fire_reason

_SENSES = {
    MODALITY_VISION: "the picture",
    MODALITY_AUDIO: "the sound",
    MODALITY_TEXT: "the words",
    MODALITY_SENSOR: "the readings",
}


class Verdict(NamedTuple):
    """A situation that fuses two senses or more."""

    situation: Situation
    fire_score: float
    inputs: dict[int, Embedding]
    """By their indexes in the context."""


def verdicts(detection: Detection, least_score: float = 0) -> Iterator[Verdict]:
    """Sensors alone are the limits' to judge, and one sense alone is its own head's."""
    context = detection.context
    for situation in detection.situations:
        score = next((each.score for each in situation.hazards if each.name == FIRE), None)
        if score is None or score < least_score:
            continue
        inputs = {
            at: embedding
            for at in context.fused[situation.fused_index].input_indexes
            if (embedding := context.inputs[at].embedding).novelty != NOVELTY_QUIET
        }
        if len(set(map(_sense, inputs.values()))) > 1:
            yield Verdict(situation, score, inputs)


def perceive(
    sightings: Sightings,
    detection: Detection,
    now: float,
    limit_passed: bool,
    settings: GuardSettings,
) -> tuple[Sightings, list[Concern]]:
    """The concerns come surest first."""
    concerns = []
    sure = verdicts(detection, settings.fused_fire_score)
    for verdict in sorted(sure, key=lambda each: -each.fire_score):
        signs = _signs(verdict, detection)
        # Readings that break no limit, such as air that an oven has warmed, are not enough alone.
        if not signs and not limit_passed:
            continue
        known = {(each.part_id, each.counts) for each in sightings if each.fused}
        new = tuple(
            each
            for each in _sighted(verdict, signs, now)
            if (each.part_id, each.counts) not in known
        )
        if not new:
            continue
        sightings += new
        time = max(seconds(each.event_time) for each in verdict.inputs.values())
        backed = limit_passed and bool(signs)
        critical = backed or (
            any(each.counts for each in new) and are_repeated(sightings, FIRE, time)
        )
        concerns.append(
            Concern(
                Subject(FIRE, "", new[0].late),
                SEVERITY_CRITICAL if critical else SEVERITY_WARNING,
                _reason(verdict, critical, backed),
                time,
                None,
                _with_only(verdict.situation, detection),
                judgement=JUDGEMENT_FUSED,
            )
        )
    return sightings, concerns


def _sense(embedding: Embedding) -> Modality.ValueType:
    """A transcript and its sound are one sense, or a television would be two."""
    heard = embedding.modality == MODALITY_TEXT and embedding.parent_id
    return MODALITY_AUDIO if heard else embedding.modality


def _signs(verdict: Verdict, detection: Detection) -> list[Embedding]:
    """The inputs that are evidence of fire apart from any reading."""
    leaning = {each.input_index for each in detection.findings if _leans_to_fire(each)}
    media = {at: each for at, each in verdict.inputs.items() if each.modality != MODALITY_SENSOR}
    signs = [each for at, each in media.items() if at in leaning]
    if signs or len(media) < len(verdict.inputs):
        return signs
    # Any of them may be the cause, so there is nothing new until the oldest is replaced.
    return [min(media.values(), key=lambda each: seconds(each.event_time))]


def _leans_to_fire(finding: Finding) -> bool:
    against = (each.mass for each in finding.masses if HAZARD_FIRE not in each.hazards)
    return support(finding) >= max([MIN_SUPPORT, *against])


def _sighted(verdict: Verdict, signs: list[Embedding], now: float) -> Iterator[Sighting]:
    """With no signs, its media only hold a warning open."""
    media = [each for each in verdict.inputs.values() if each.modality != MODALITY_SENSOR]
    late = all(each.late for each in media)
    for each in signs or media:
        counts = bool(signs) and each.novelty != NOVELTY_UNCHANGED
        yield sighting_of(FIRE, each, now, late, fused=True, counts=counts)


def _reason(verdict: Verdict, critical: bool, backed: bool) -> str:
    fused = {each.modality for each in verdict.inputs.values()}
    *others, last = [name for sense, name in _SENSES.items() if sense in fused] or ["the senses"]
    senses = " and ".join(filter(None, [", ".join(others), last]))
    again = " again and again" if critical and not backed else ""
    clause = f"a model judges so{again}, from {senses} together"
    return fire_reason([clause, PAST_LIMIT] if backed else [clause], critical)


def _with_only(situation: Situation, detection: Detection) -> Detection:
    """Or another camera's situation might be explained in its place."""
    if len(detection.situations) == 1:
        return detection
    narrowed = Detection()
    narrowed.CopyFrom(detection)
    narrowed.ClearField("situations")
    narrowed.situations.append(situation)
    return narrowed
