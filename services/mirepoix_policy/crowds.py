"""Keeps what households like in common up to date, away from any request."""

import math
import threading

import structlog

from mirepoix_policy import history
from mirepoix_policy.ranking import Crowd
from mirepoix_policy.store import Store

log = structlog.get_logger()

REFIT_S = 3600


class Crowds:
    def __init__(self, store: Store) -> None:
        self.current: Crowd | None = None
        self._store = store
        self._lock = threading.Lock()
        self._fitting: threading.Thread | None = None
        self._due = -math.inf
        self._erasures = 0

    def refresh(self, now: float) -> threading.Thread | None:
        """Starts a fit if one is due."""
        with self._lock:
            if now < self._due or (self._fitting and self._fitting.is_alive()):
                return None
            self._due = now + REFIT_S
            self._fitting = threading.Thread(target=self._fit, args=(self._erasures,), daemon=True)
            self._fitting.start()
            return self._fitting

    def forget(self) -> None:
        """A household has been erased, so nothing that was learnt from it may stay."""
        with self._lock:
            self.current, self._due = None, -math.inf
            self._erasures += 1

    def _fit(self, erasures: int) -> None:
        try:
            crowd = Crowd(history.likes(self._store))
        except Exception:
            log.exception("cannot learn from other households")
            return
        with self._lock:
            if erasures == self._erasures:
                self.current = crowd or None
