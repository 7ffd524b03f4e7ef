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
priority.tune_process(alerts_first=sys.argv[1] == "True", dedicated=False)
nicer = lambda: os.nice(0) - usual
twice = lambda: (priority.give_way(), priority.give_way(), nicer())[-1]
started = lambda: ThreadPoolExecutor().submit(nicer).result()
print(ThreadPoolExecutor().submit(twice).result(), priority.with_spare_time(started), nicer())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ranks a process's threads")
@pytest.mark.parametrize("alerts_first", [True, False])
def test_only_the_threads_of_models_give_way_and_only_beside_alerts(alerts_first):
    said = subprocess.check_output([sys.executable, "-c", PROGRAM, str(alerts_first)])
    assert list(map(int, said.split())) == [NICER_BY * alerts_first] * 2 + [0]
