"""Keeps timers true across a restart, and across a clock that is set back."""

from collections.abc import Callable

from msgspec.structs import replace

from mirepoix_guard.state import KitchenState

SET_BACK_BY_S = 1


def resume(state: KitchenState, now: float) -> KitchenState:
    """The time for which the guard was away was nobody's silence or absence."""
    last_heard = max((each.receive_time for each in state.tracks.values()), default=now)
    away_s = now - (last_heard if state.time is None else state.time)
    return _with_timers_moved(
        state if away_s >= 0 else _with_marks_moved(state, away_s), away_s, now
    )


def follow_clock(state: KitchenState, now: float) -> KitchenState:
    """Or everything would stand still until a clock that was set back had caught up."""
    set_back = state.time is not None and state.time - now >= SET_BACK_BY_S
    return resume(state, now) if set_back else state


def _movers(by_s: float) -> tuple[Callable[[float], float], Callable[[float | None], float | None]]:
    def moved(time: float) -> float:
        return time and time + by_s  # Zero is "never".

    return moved, lambda time: time and moved(time)


def _with_marks_moved(state: KitchenState, by_s: float) -> KitchenState:
    """The times that an outage leaves as they are. Tracks follow their own sensors' clocks."""
    moved, moved_if_set = _movers(by_s)
    return replace(
        state,
        pulses={key: replace(each, time=moved(each.time)) for key, each in state.pulses.items()},
        heats={key: replace(each, time=moved(each.time)) for key, each in state.heats.items()},
        switches={
            key: replace(each, time=moved(each.time), handled_time=moved(each.handled_time))
            for key, each in state.switches.items()
        },
        sightings=tuple(
            replace(each, time=moved(each.time), handled_time=moved(each.handled_time))
            for each in state.sightings
        ),
        incidents=tuple(
            replace(
                each,
                snooze_end_time=moved_if_set(each.snooze_end_time),
                eased_since=moved_if_set(each.eased_since),
                linger_end_time=moved_if_set(each.linger_end_time),
            )
            for each in state.incidents
        ),
        presence=replace(state.presence, glimpse_time=moved(state.presence.glimpse_time)),
        drill_time=moved_if_set(state.drill_time),
        distress_time=moved_if_set(state.distress_time),
        allergens=tuple((subject, moved(time)) for subject, time in state.allergens),
        cleared=tuple((subject, moved(time)) for subject, time in state.cleared),
    )


def _with_timers_moved(state: KitchenState, away_s: float, now: float) -> KitchenState:
    """Each that runs on the guard's own clock carries on where it was."""
    moved, moved_if_set = _movers(away_s)
    return replace(
        state,
        tracks={
            key: replace(each, receive_time=each.receive_time + away_s)
            for key, each in state.tracks.items()
        },
        pulses={
            key: replace(
                each,
                receive_time=moved(each.receive_time),
                handled_time=moved(each.handled_time),
                change_time=moved(each.change_time),
                fault_time=moved(each.fault_time),
            )
            for key, each in state.pulses.items()
        },
        heats={
            key: replace(
                each,
                handled_time=moved(each.handled_time),
                anchor_time=moved(each.anchor_time),
                on_since=moved_if_set(each.on_since),
                hard_since=moved_if_set(each.hard_since),
                last_on=moved(each.last_on),
                last_hard=moved(each.last_hard),
            )
            for key, each in state.heats.items()
        },
        presence=replace(
            state.presence,
            attended_time=moved(state.presence.attended_time),
            typed_time=moved(state.presence.typed_time),
            spoken_time=moved(state.presence.spoken_time),
        ),
        cuts=tuple(
            replace(each, time=moved(each.time), deadline=moved(each.deadline))
            for each in state.cuts
        ),
        time=now,
    )
