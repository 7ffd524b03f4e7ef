"""After a restart: the time for which the guard was away was nobody's silence or absence."""

from dataclasses import replace

from mirepoix_guard.state import KitchenState


def resume(state: KitchenState, now: float) -> KitchenState:
    """Move every timer that runs on the guard's own clock, so that it carries on where it was."""
    last_heard = max((each.receive_time for each in state.tracks.values()), default=now)
    away_s = now - (last_heard if state.time is None else state.time)

    def moved(time: float) -> float:
        return time and time + away_s  # Zero is "never".

    def moved_if_set(time: float | None) -> float | None:
        return time and moved(time)

    return replace(
        state,
        tracks={
            key: replace(each, receive_time=each.receive_time + away_s)
            for key, each in state.tracks.items()
        },
        pulses={
            key: each._replace(
                receive_time=moved(each.receive_time),
                handled_time=moved(each.handled_time),
                change_time=moved(each.change_time),
                fault_time=moved(each.fault_time),
            )
            for key, each in state.pulses.items()
        },
        heats={
            key: each._replace(
                handled_time=moved(each.handled_time),
                anchor_time=moved(each.anchor_time),
                on_since=moved_if_set(each.on_since),
                hard_since=moved_if_set(each.hard_since),
                last_on=moved(each.last_on),
                last_hard=moved(each.last_hard),
            )
            for key, each in state.heats.items()
        },
        presence=replace(state.presence, attended_time=moved(state.presence.attended_time)),
        cuts=tuple(
            replace(each, time=moved(each.time), deadline=moved(each.deadline))
            for each in state.cuts
        ),
        time=now,
    )
