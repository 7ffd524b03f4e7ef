"""In a process of its own, as a thread cannot take back the priority that it gave up."""

import subprocess
import sys

import pytest

from mirepoix.priority import NICER_BY

PROGRAM = """
import os, sys
from concurrent.futures import ThreadPoolExecutor
from mirepoix import priority

usual = os.nice(0)
priority.tune_process(alerts_first=sys.argv[1] != "apart", dedicated=sys.argv[1] == "dedicated")
nicer = lambda: os.nice(0) - usual
twice = lambda: (priority.give_way(), priority.give_way(), nicer())[-1]
started = lambda: ThreadPoolExecutor().submit(nicer).result()
print(ThreadPoolExecutor().submit(twice).result(), priority.with_spare_time(started), nicer())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ranks a process's threads")
@pytest.mark.parametrize(
    ("mode", "python", "models"),
    [("apart", 0, NICER_BY), ("shared", 0, NICER_BY), ("dedicated", NICER_BY, NICER_BY)],
)
def test_models_give_way_to_the_rest_of_a_server(mode, python, models):
    said = subprocess.check_output([sys.executable, "-c", PROGRAM, mode])
    assert list(map(int, said.split())) == [python, models, 0]
