"""A caller's rights and patience, as a service sees it."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from mirepoix.access import Caller
from mirepoix.errors import DeadlineError, UnavailableError


@dataclass(frozen=True)
class Call:
    """`Call()` is a caller that may do anything, and waits for ever."""

    deadline: float = math.inf
    """On the clock of `time.monotonic`."""
    connected: Callable[[], bool] = lambda: True
    stopping: threading.Event = field(default_factory=threading.Event)
    caller: Caller = field(default_factory=Caller)

    def check(self) -> None:
        """Raise if the work is no longer wanted. Long work calls this between its steps."""
        if time.monotonic() > self.deadline or not self.connected():
            raise DeadlineError("the call was cancelled, or its deadline passed")
        self.caller.check_live()
        if self.stopping.is_set():
            raise UnavailableError("the server is stopping")
