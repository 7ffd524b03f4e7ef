import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from mirepoix.encoding.batch import Batch, Packing, Part, Sample, packed_rows
from mirepoix.encoding.gathering import Gathering
from mirepoix.errors import UnavailableError
from mirepoix.inference import sharing, streams
from mirepoix.inference.sharing import CROWD, Sharing
from mirepoix.runner.call import Call
from mirepoix.v1.embedding_pb2 import MODALITY_TEXT, Model
from mirepoix.v1.observation_pb2 import Observation
from mirepoix.vectors import unpack
from tests.support import eventually


def held_up(work, size):
    """A gathering whose thread is busy until the event is set."""
    go, started, batches = threading.Event(), threading.Semaphore(0), []

    def waiting(inputs):
        started.release()
        go.wait()
        batches.append(inputs)
        return work(inputs)

    gathering = Gathering(waiting, size, 1)
    gathering.submit([1])
    started.acquire()
    return gathering, go, batches


def test_calls_that_wait_share_a_batch_and_get_their_own_answers():
    gathering, go, batches = held_up(lambda inputs: [-each for each in inputs], 4)
    calls = [[2], [3, 4], [5], [6, 7, 8], [9, 10]]
    futures = [gathering.submit(each) for each in calls]
    go.set()
    assert [each.result(60) for each in futures] == [[-each for each in call] for call in calls]
    assert batches == [[1], [2, 3, 4, 5], [6, 7, 8], [9, 10]]


def test_live_inputs_go_first_and_cancelled_ones_not_at_all():
    gathering, go, batches = held_up(list, 4)
    cancelled, last, _ = gathering.submit([2]), gathering.submit([3]), gathering.submit([4], True)
    cancelled.cancel()
    go.set()
    last.result(60)
    assert batches == [[1], [4], [3]]


def test_one_callers_bad_input_fails_no_other_caller():
    gathering, go, _ = held_up(lambda inputs: [1 / each for each in inputs], 8)
    good, bad, also_good = (gathering.submit([each]) for each in (2, 0, 4))
    go.set()
    assert (good.result(60), also_good.result(60)) == ([0.5], [0.25])
    with pytest.raises(ZeroDivisionError):
        bad.result(60)


class Flaky:
    version = "1"

    def __init__(self, seed):
        self._chance = np.random.default_rng(seed)

    def encode(self, inputs):
        if self._chance.random() < 0.2:
            raise UnavailableError("down")
        return np.array(inputs)[:, None]


def persisted(action):
    while True:
        try:
            return action()
        except UnavailableError:
            pass


@pytest.mark.parametrize("seed", range(20))
def test_every_part_gets_its_own_vector_in_order_through_outages(seed):
    chance = np.random.default_rng(seed)
    encoders = {
        name: Packing(Model(name=name), Gathering(partial(packed_rows, name, Flaky(seed)), 4, 2))
        for name in "ab"
    }
    batch = Batch(MODALITY_TEXT, encoders, 8, int(chance.choice([1, 4])), Call(), live=True)
    sample, expected = Sample(0), []
    for number in range(30):
        parts, values = [], []
        for _ in range(chance.integers(1, 4)):
            if chance.random() < 0.7:
                sample = Sample(int(chance.integers(1000)))
                value = sample.input
            elif not (expected or values):
                value = 0
            parts.append(Part(sample))
            values += [value, value]
        expected.append((str(number), values))
        persisted(lambda: batch.add(Observation(id=str(number)), parts))  # noqa: B023
    found = [
        (observation.id, [unpack(each.vector)[0] for each in encoding.embeddings])
        for observation, encoding in persisted(batch.finish)
    ]
    assert found == expected


def form_of(shared, pieces=1):
    with shared.taken(pieces) as compiled:
        return compiled


def test_a_network_takes_streams_in_a_crowd_and_gives_them_up_after():
    shared = Sharing(lambda count: count, splits=True, seldom=False)
    assert {form_of(shared) for _ in range(4 * CROWD)} == {1}
    eventually(lambda: form_of(shared, CROWD) == streams())
    assert {form_of(shared) for _ in range(CROWD // 2)} == {streams()}
    eventually(lambda: form_of(shared) == 1, pause_s=0)


def test_a_seldom_network_is_compiled_once_when_asked_for_and_let_go_when_idle(monkeypatch):
    monkeypatch.setattr(sharing, "IDLE_S", 0.01)
    compiled = []
    shared = Sharing(lambda count: compiled.append(count) or len(compiled), False, seldom=True)
    assert not compiled
    with shared.taken(), ThreadPoolExecutor(4) as pool:
        assert set(pool.map(form_of, [shared] * 20)) == {1}
    eventually(lambda: form_of(shared) > 1, pause_s=0.1)
