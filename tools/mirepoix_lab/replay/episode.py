"""Plays an episode's events in the order in which they arrived."""

from collections.abc import Iterable, Iterator

from mirepoix.errors import InvalidInputError
from mirepoix.messages import timestamp
from mirepoix.names import MAX_NAME
from mirepoix_lab.episodes.format import EVENTS, Episode, Event
from mirepoix_lab.replay.player import START, Cue


def episode_cues(episode: Episode, events: Iterable[Event], faults: list[str]) -> Iterator[Cue]:
    for event in sorted(events, key=lambda each: each.arrival_s):
        file = event.picture or event.sound
        origin = file[-MAX_NAME:] if file else f"{EVENTS}, at {event.offset_s:.10g} s"
        try:
            observation = episode.observation(event)
        except InvalidInputError as error:
            faults.append(f"{origin}: {error}")
            continue
        if event.impossible:
            # The gateway sets them aside again, and tells the guard.
            observation.readings.readings.extend(observation.readings.impossible)
            observation.readings.ClearField("impossible")
        if event.delay_s:
            observation.source_time.CopyFrom(timestamp(START + event.offset_s))
        yield Cue(event.arrival_s, observation, origin)
