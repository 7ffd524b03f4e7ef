"""Lays several texts end to end in each row of a batch, as padding costs as much as words do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

ROW_STEP, LONE_ROW_STEP = 32, 8
"""Rows come in few lengths, as a runtime prepares itself again for each new shape."""


@dataclass(frozen=True)
class Packed:
    inputs: dict[str, NDArray[np.int64]]
    """For each token: its id, its position in its text, and that text's slot, or -1 for padding."""
    rows: list[int]
    slots: list[int]
    """With `rows`, where each text went."""


def packed(texts: Sequence[Sequence[int]], slots_a_row: int) -> Packed:
    """Longest first, each goes into the first row with room for it."""
    lengths = [len(each) for each in texts]
    width = _rounded_up(max(lengths), ROW_STEP)
    rows, slots, starts = ([0] * len(texts) for _ in range(3))
    used: list[int] = []
    counts: list[int] = []
    for index in sorted(range(len(texts)), key=lengths.__getitem__, reverse=True):
        room = width - lengths[index]
        fitting = (
            row for row, each in enumerate(used) if each <= room and counts[row] < slots_a_row
        )
        if (row := next(fitting, len(used))) == len(used):
            used.append(0)
            counts.append(0)
        rows[index], slots[index], starts[index] = row, counts[row], used[row]
        used[row] += lengths[index]
        counts[row] += 1
    if len(used) == 1:
        width = _rounded_up(used[0], LONE_ROW_STEP)
    tokens, positions = np.zeros((2, len(used), width), np.int64)
    owners = np.full_like(tokens, -1)
    for text, row, slot, start in zip(texts, rows, slots, starts, strict=True):
        place = row, slice(start, start + len(text))
        tokens[place], positions[place], owners[place] = text, range(len(text)), slot
    return Packed({"tokens": tokens, "positions": positions, "slots": owners}, rows, slots)


def _rounded_up(length: int, step: int) -> int:
    return -(-length // step) * step
