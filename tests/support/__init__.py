import os
import signal
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def require(condition, reason):
    """Skip when a tool or data is missing. Under CI that is a failure."""
    if not condition:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def eventually(probe, timeout_s=60, pause_s=0.05):
    """The first truthy result of `probe`."""
    deadline = time.monotonic() + timeout_s
    while not (result := probe()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause_s)
    return result


def freeze(process):
    """Waits, because a process's threads run on for some milliseconds after the signal."""
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
