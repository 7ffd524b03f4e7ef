"""What people and other services tell the guard."""

from msgspec.structs import replace

from mirepoix.messages import seconds
from mirepoix.v1 import alert_pb2 as pb
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.command_pb2 import Command
from mirepoix_guard import allergens, distress
from mirepoix_guard.incidents import incident_id, move
from mirepoix_guard.power_cuts import FAILED
from mirepoix_guard.retiring import named, retire
from mirepoix_guard.settings import GuardSettings
from mirepoix_guard.state import Concern, Cut, Incident, KitchenState, Subject
from mirepoix_guard.unattended import UNATTENDED, be_told

DRILL = Subject("drill", "", False)
DRILL_S = 1800
"""Long enough to reach every contact."""
MAX_CRITICAL_SNOOZE_S = 900
REMEMBERED = 64
PRESENT_FOR_S = 120
"""An older "I'm here", as from a backlog, says nothing of who is there now."""


def obey(
    state: KitchenState, command: Command, now: float, settings: GuardSettings
) -> tuple[KitchenState, list[Concern], list[Alert]]:
    age_s = now - seconds(command.issue_time) if command.HasField("issue_time") else 0
    # These may come with every frame, and would crowd out the ids that are worth remembering.
    if command.HasField("allergen_seen"):
        if age_s >= allergens.IN_VIEW_FOR_S:
            return state, [], []
        in_view, concerns = allergens.see(state.allergens, command.allergen_seen, now)
        return replace(state, allergens=in_view), concerns, []
    if command.HasField("distress"):
        if age_s >= distress.OPEN_FOR_S:
            return state, [], []
        time = seconds(command.issue_time) or now
        # From when it was said, so that a redelivery neither prolongs it nor opens it again.
        latest = max(min(time, now), state.distress_time or 0)
        concern = distress.concern_of(command.distress, time, now)
        return replace(state, distress_time=latest), [concern], []
    if command.id and command.id in state.command_ids:
        return state, [], []
    state = replace(state, command_ids=(*state.command_ids, command.id)[-REMEMBERED:])
    if command.HasField("drill"):
        reason = "This is a drill. Nothing is wrong. Acknowledge it to show that it reached you."
        concern = Concern(DRILL, pb.SEVERITY_CRITICAL, reason, now, command.id, None, command.actor)
        return replace(state, drill_time=now), [concern], []
    if command.HasField("presence"):
        if age_s <= PRESENT_FOR_S:
            presence = be_told(state, now, settings.unattended, spoken=command.presence.spoken)
            state = replace(state, presence=presence)
        return state, [], []
    if command.HasField("forget"):
        return retire(state, named(command.forget.sensor)), [], []
    if command.HasField("power_cut"):
        told = command.power_cut
        cut = Cut(told.alert_id, told.place, now, now + told.confirm_within_s, told.error)
        # Each further critical cuts again, which must not put off the first cut's deadline.
        watched = (each for each in state.cuts if each.outcome != "failed" and not each.error)
        if cut.error or all(each.place != cut.place for each in watched):
            state = replace(state, cuts=(*state.cuts, cut)[-REMEMBERED:])
        return state, [], []
    incidents, alerts = [], []
    for incident in state.incidents:
        if answered := _answer(state.kitchen, incident, command, now):
            incident, alert = answered
            alerts.append(alert)
            if alert.transition == pb.TRANSITION_ACKNOWLEDGED:
                state = _settled(state, incident.subject, now)
        incidents.append(incident)
    return replace(state, incidents=tuple(incidents)), [], alerts


def _answer(
    kitchen: str, incident: Incident, command: Command, now: float
) -> tuple[Incident, Alert] | None:
    snoozes = command.HasField("snooze")
    given = command.snooze if snoozes else command.acknowledge
    everything = command.HasField("acknowledge") and not given.alert_id
    if not everything and given.alert_id != incident_id(kitchen, incident):
        return None
    if 0 < given.sequence < incident.raised_sequence:
        return None  # They have not seen how bad it now is.
    if snoozes:
        length_s = command.snooze.duration_s
        if incident.severity == pb.SEVERITY_CRITICAL:
            length_s = min(length_s, MAX_CRITICAL_SNOOZE_S)
        snoozed = replace(incident, snooze_end_time=now + length_s, acknowledged=False)
        return move(kitchen, snoozed, pb.TRANSITION_SNOOZED, now, command.actor)
    false_alarm = incident.false_alarm or command.acknowledge.false_alarm
    if incident.acknowledged and false_alarm == incident.false_alarm:
        return None
    known = replace(incident, acknowledged=True, false_alarm=false_alarm, snooze_end_time=None)
    return move(kitchen, known, pb.TRANSITION_ACKNOWLEDGED, now, command.actor)


def _settled(state: KitchenState, subject: Subject, now: float) -> KitchenState:
    """Some incidents only ask for an answer."""
    if subject == DRILL:
        return replace(state, drill_time=None)
    if subject.kind == FAILED:
        return replace(state, cuts=tuple(cut for cut in state.cuts if cut.place != subject.place))
    if subject.kind != UNATTENDED:
        return state
    # A meter that died while on, and was answered for, would otherwise call again and again.
    dead = {key for key, pulse in state.pulses.items() if pulse.fault}
    heats = {key: heat for key, heat in state.heats.items() if key not in dead}
    return replace(state, heats=heats, presence=replace(state.presence, attended_time=now))
