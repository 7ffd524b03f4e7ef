"""Follows a gateway's Record stream into an episode, up to a time that may change."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

from mirepoix.messages import seconds
from mirepoix.v1.gateway_service_pb2 import RecordResponse
from mirepoix_lab.episodes.format import Span
from mirepoix_lab.episodes.writer import EpisodeWriter

SAVE_EVERY_S = 1


class Recorder:
    """Once it is built, the recording has started and its episode exists."""

    def __init__(
        self,
        responses: Iterator[RecordResponse],
        folder: Path,
        kitchen: str,
        label: Span | None = None,
        duration_s: float = math.inf,
    ) -> None:
        self._responses = responses
        self._end_s = duration_s
        # Before the gateway's start, so that stopping leaves out nothing that was sent earlier.
        self._asked = time.monotonic()
        self.writer = EpisodeWriter(folder, kitchen, seconds(next(responses).through_time), label)

    def stop(self) -> None:
        """End the recording now. What is still on its way is awaited."""
        self._end_s = min(self._end_s, time.monotonic() - self._asked)

    def follow(self) -> Iterator[None]:
        """Yields after each response, and ends when the episode has all that it can get."""
        writer, saved = self.writer, time.monotonic()
        whole_s = 0.0
        try:
            for response in self._responses:
                seen = response.observation if response.HasField("observation") else None
                at_s = seconds(seen.receive_time if seen else response.through_time) - writer.start
                if response.missed:
                    writer.miss(whole_s, max(whole_s, min(at_s, self._end_s)), response.missed)
                if seen and at_s <= self._end_s:
                    writer.add(seen)
                elif not seen:
                    whole_s = max(whole_s, min(at_s, self._end_s))
                    writer.length_s = max(writer.length_s, whole_s)
                    if at_s >= self._end_s:
                        return
                if time.monotonic() > saved + SAVE_EVERY_S:
                    writer.save()
                    saved = time.monotonic()
                yield
        finally:
            writer.save()
