"""The labelled moments of episodes, each with what the live services would hold then."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mirepoix.errors import InvalidInputError
from mirepoix.fused import Sense
from mirepoix.linear_head import fingerprint
from mirepoix.readings import standardise
from mirepoix_lab.episodes.format import EVENTS, Episode, Event, Span
from mirepoix_lab.episodes.splits import TRAIN, VAL, split_episodes
from mirepoix_lab.media_files import read
from mirepoix_lab.progress import note, track
from mirepoix_sensor.windows import Series, Window

STEP_S = 10
"""Between the moments taken from one span."""
WINDOW_S = 120
ROUNDING_S = 0.001
JUDGED_ALERTS = ("fire", "smoke", "smoke-alarm", "pan-overheating", "air-temperature")
"""A false alarm of another kind, such as a water leak, says nothing of our hazards."""


@dataclass(frozen=True)
class Moment:
    episode: Episode
    offset_s: float
    labels: Span
    media: Mapping[Sense, Event]
    """The last picture, sound and text."""
    series: Sequence[Series]


def moments_in(data: Path, training: bool = True) -> dict[str, list[Moment]]:
    """By split. For `training`, both `train` and `val` have some."""
    moments = {
        split: [
            moment for each in track(episodes, f"Reading {split}") for moment in moments_of(each)
        ]
        for split, episodes in split_episodes(data).items()
    }
    if training and not (moments[TRAIN] and moments[VAL]):
        raise InvalidInputError(
            f"{data} has too few labelled episodes: it needs two or more with the same hazards, "
            "as one must be held out to tell when to stop"
        )
    return moments


def fingerprints(moments: Sequence[Moment]) -> list[int]:
    """Of each one's episode, wherever it is moved and however it is labelled."""
    known = {}
    for folder, episode in {each.episode.folder: each.episode for each in moments}.items():
        # Sizes too, as a script may give every episode's media the same names.
        files = [
            folder / name for each in episode.events([]) if (name := each.picture or each.sound)
        ]
        sizes = [each.stat().st_size for each in files if each.exists()]
        known[folder] = fingerprint(read(folder / EVENTS) + str(sizes).encode())
    return [known[each.episode.folder] for each in moments]


def moments_of(episode: Episode) -> Iterator[Moment]:
    faults: list[str] = []
    events = episode.events(faults)[::-1]
    end_s = events[0].offset_s + WINDOW_S if events else 0
    window, media = Window(WINDOW_S), dict[Sense, Event]()
    series: list[Series] = []
    for offset_s, labels in sorted(_labelled(episode, end_s), key=lambda each: each[0]):
        while events and events[-1].offset_s <= offset_s:
            event = events.pop()
            if event.readings is None:
                media[event.sense] = event
            elif event.readings and event.offset_s >= offset_s - WINDOW_S - 2 * ROUNDING_S:
                try:
                    # An impossible reading is left out, as the gateway leaves it out.
                    readings, _ = standardise(each.reading() for each in event.readings)
                except InvalidInputError as error:
                    faults.append(str(error))
                    continue
                series = window.add(event.source, event.offset_s, readings)
        recent = [each for each in series if each.times[-1] >= offset_s - WINDOW_S]
        yield Moment(episode, offset_s, labels, dict(media), recent)
    if faults:
        note(f"{episode.folder}: skipped {len(faults):,} faulty lines. The first: {faults[0]}")


def _labelled(episode: Episode, end_s: float) -> Iterator[tuple[float, Span]]:
    for span in episode.manifest.labels:
        for offset_s in np.arange(min(span.end_s, end_s), span.start_s - 1e-9, -STEP_S):
            yield float(offset_s), span
    for alarm in episode.manifest.false_alarms:
        if alarm.kind in JUDGED_ALERTS:
            at_s = alarm.offset_s + ROUNDING_S  # It is rounded, and must not fall before its cause.
            yield at_s, Span(start_s=at_s, end_s=at_s, hazard="none")
