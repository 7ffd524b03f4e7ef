"""Returns to the system the memory that a server no longer uses."""

import ctypes
import gc
import sys
import time

QUIET_S = 0.25
"""Of CPU, in a second. A busier process would only ask for the memory again."""
WORKED_S = 0.1
"""Of CPU, since memory was last given back."""


class Tidying:
    def __init__(self) -> None:
        self._running_s = 0
        self._cpu_s = self._tidied_cpu_s = 0.0

    def each_second(self) -> None:
        self._running_s += 1
        # The collector's threshold counts objects, and a few may hold many photos.
        gc.collect(2 if not self._running_s % 600 else 1 if not self._running_s % 10 else 0)
        before_s, self._cpu_s = self._cpu_s, time.process_time()
        if self._cpu_s - before_s < QUIET_S and self._cpu_s - self._tidied_cpu_s > WORKED_S:
            self._tidied_cpu_s = self._cpu_s
            give_back_memory()


def give_back_memory() -> None:
    """glibc keeps what was freed, unless it is asked."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
