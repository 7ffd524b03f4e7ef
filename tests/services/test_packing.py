import random

import pytest

from mirepoix_text.packing import packed


@pytest.mark.parametrize("seed", range(50))
def test_each_text_lies_whole_and_alone_in_its_slot(seed):
    chance = random.Random(seed)
    longest = chance.choice([3, 12, 40, 256])
    texts = [
        [chance.randrange(1, 30_000) for _ in range(chance.randint(2, longest))]
        for _ in range(chance.randint(1, 70))
    ]
    batch = packed(texts, 16)
    tokens, positions, slots = (batch.inputs[each] for each in ("tokens", "positions", "slots"))
    assert tokens.shape[1] <= 256
    assert (slots >= 0).sum() == sum(map(len, texts))
    for text, row, slot in zip(texts, batch.rows, batch.slots, strict=True):
        assert slot < 16
        assert tokens[row][slots[row] == slot].tolist() == text
        assert positions[row][slots[row] == slot].tolist() == list(range(len(text)))
