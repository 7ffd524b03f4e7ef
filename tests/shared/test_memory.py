from itertools import accumulate
from types import SimpleNamespace

from mirepoix import memory


def test_memory_is_given_back_once_after_each_burst(monkeypatch):
    cpu_s = [2, 2, 0.01, 0.01, 0.01, 0.6, 0.6, 0.6, 0.01, 0.01]
    given = []
    clock = SimpleNamespace(process_time=accumulate(cpu_s).__next__)
    monkeypatch.setattr(memory, "time", clock)
    tidying = memory.Tidying()
    for second in range(len(cpu_s)):
        monkeypatch.setattr(memory, "give_back_memory", lambda at=second: given.append(at))
        tidying.each_second()
    assert given == [2, 8]
