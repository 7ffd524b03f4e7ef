"""Checks on the hob's meter that a power cut worked."""

from msgspec.structs import replace

from mirepoix.v1.alert_pb2 import SEVERITY_CRITICAL, SEVERITY_NOTICE
from mirepoix_guard.heat import hobs_at
from mirepoix_guard.incidents import incident_id
from mirepoix_guard.state import Concern, Cut, KitchenState, Subject
from mirepoix_guard.wording import exact_duration, where

CUT, FAILED = "power-cut", "power-cut-failed"
OFF_W = 30
WATCH_S = 600
"""A meter at zero may be only a thermostat's pause."""
FAILED_FOR_S = 3600


def judge(state: KitchenState, now: float) -> tuple[tuple[Cut, ...], list[Concern]]:
    cuts, concerns = [], []
    for cut in state.cuts:
        hobs = hobs_at(state.heats, cut.place)
        working = [key for key in hobs if key in state.pulses and not state.pulses[key].fault]
        draw_w = max((each.value for each in hobs.values()), default=0)
        measured = bool(hobs) and all(each.handled_time > cut.time for each in hobs.values())
        overdue = now >= cut.deadline
        # A meter that already read zero may have nothing new to say.
        off = draw_w < OFF_W and (measured or (overdue and bool(working)))
        cause = next(
            (each for each in state.incidents if incident_id(state.kitchen, each) == cut.alert_id),
            None,
        )
        hob, failure = f"the hob{where(cut.place)}", ""
        if cut.outcome == "off" and (not cause or cause.acknowledged or now - cut.time > WATCH_S):
            continue  # Whoever is dealing with it may turn the power back on.
        if cut.outcome == "failed" and ((off and measured) or now - cut.time > FAILED_FOR_S):
            continue
        if cut.error:
            failure = f"its switch could not be told ({cut.error})"
        elif off:
            reason = f"The power to {hob} was cut, and its meter reads {draw_w:.0f} W."
            if not cut.outcome:
                subject = Subject(CUT, cut.place, False)
                rule = f"a hob's meter under {OFF_W} W after a power cut"
                concerns.append(
                    Concern(subject, SEVERITY_NOTICE, reason, now, cut.alert_id, limit=rule)
                )
                cut = replace(cut, outcome="off")
        elif draw_w >= OFF_W and (cut.outcome == "off" or (overdue and measured)):
            failure = f"it is drawing {draw_w:.0f} W"
        elif overdue and not cut.outcome:
            failure = "no meter shows that it is off"
        if failure and cut.outcome != "failed":
            reason = f"The power to {hob} may still be on: {failure}. Turn it off by hand, now."
            subject = Subject(FAILED, cut.place, False)
            rule = _broken_rule(cut)
            concerns.append(
                Concern(subject, SEVERITY_CRITICAL, reason, now, cut.alert_id, limit=rule)
            )
            cut = replace(cut, outcome="failed", time=now)
        cuts.append(cut)
    return tuple(cuts), concerns


def _broken_rule(cut: Cut) -> str:
    if cut.error:
        return "a power cut that could not be sent to its switch"
    if cut.outcome == "off":
        return f"a hob's meter back at {OFF_W} W or more within {exact_duration(WATCH_S)} of a cut"
    within = exact_duration(round(cut.deadline - cut.time, 3))
    return (
        f"a power cut that no meter shows under {OFF_W} W within {within} "
        "(notify.power_cuts.confirm_within_s)"
    )


def held(cuts: tuple[Cut, ...]) -> set[Subject]:
    kinds = {"off": CUT, "failed": FAILED}
    return {Subject(kinds[cut.outcome], cut.place, False) for cut in cuts if cut.outcome}
