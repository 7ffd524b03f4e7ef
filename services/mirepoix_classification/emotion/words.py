"""The evidence of words: typed or heard, alone or in a dialogue."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mirepoix.runner.call import Call
from mirepoix_classification.emotion.classes import WORDS
from mirepoix_classification.emotion.head import in_context
from mirepoix_classification.emotion.masses import discounted
from mirepoix_classification.emotion.preset import Evidence, Preset

PASSAGE_WORDS = 60
"""A longer text is read in pieces, as an encoder would drop its end."""
TRUST_HEARD = 0.5
"""A transcript may be wrong, and plain words say little of how they were said."""


@dataclass(frozen=True)
class Line:
    text: str
    heard: bool = False
    earlier: tuple[str, ...] | None = None
    """The turns before it. None outside a dialogue."""


def read_lines(preset: Preset, lines: Sequence[Line], call: Call) -> Evidence:
    """All are in a dialogue, or none is. Each distinct text is encoded once."""
    dialogue = None if lines[0].earlier is None else preset.dialogue
    texts = dict.fromkeys(text for each in lines for text in (*(each.earlier or ()), each.text))
    row_of = {text: row for row, text in enumerate(texts)}
    passages = [pieces(text, -(-len(text.split()) // PASSAGE_WORDS)) for text in texts]
    read = preset.read(WORDS, passages, call)
    own = read[[row_of[each.text] for each in lines]]
    masses = own.masses
    if dialogue:
        turns = ([row_of[text] for text in (*(each.earlier or ()), each.text)] for each in lines)
        masses = dialogue.masses(np.stack([in_context(read.vectors[rows])[-1] for rows in turns]))
    trust = [TRUST_HEARD if each.heard else 1 for each in lines]
    return Evidence(own.vectors, discounted(masses[:, :-1], trust))


def pieces(text: str, count: int) -> list[str]:
    """Up to that many runs of whole words, of about equal length."""
    words = text.split()
    count = min(count, len(words))
    edges = [round(index * len(words) / count) for index in range(count + 1)]
    return [" ".join(words[start:end]) for start, end in pairwise(edges)]
