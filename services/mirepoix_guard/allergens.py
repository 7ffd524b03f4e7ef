"""Notices that a camera has seen a food that someone is allergic to."""

from mirepoix.v1.alert_pb2 import JUDGEMENT_FOOD_SEEN, SEVERITY_NOTICE
from mirepoix.v1.command_pb2 import AllergenSeen
from mirepoix_guard.state import Concern, Subject
from mirepoix_guard.wording import where

ALLERGEN_SEEN = "allergen-seen"
IN_VIEW_FOR_S = 600
"""Long enough for food that a cook keeps stepping in front of."""
MAX_IN_VIEW = 64

InView = tuple[tuple[Subject, float], ...]


def see(in_view: InView, seen: AllergenSeen, now: float) -> tuple[InView, list[Concern]]:
    """A notice keeps its first place, so that food carried about the kitchen makes only one."""
    times = dict(in_view)
    known = (each for each in times if each.allergen == seen.allergen)
    subject = next(known, Subject(ALLERGEN_SEEN, seen.place, False, seen.allergen))
    if subject not in times and len(times) >= MAX_IN_VIEW:
        return in_view, []
    concern = Concern(
        subject,
        SEVERITY_NOTICE,
        seen.reason or f"An allergen is in view{where(seen.place)}: {seen.allergen}.",
        now,
        None,
        seen.detection if seen.HasField("detection") else None,
        judgement=JUDGEMENT_FOOD_SEEN,
    )
    return tuple((times | {subject: now}).items()), [concern]


def forget(in_view: InView, now: float) -> InView:
    return tuple((subject, time) for subject, time in in_view if now - time < IN_VIEW_FOR_S)
