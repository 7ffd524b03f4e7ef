"""Drives one handler: consuming, batching, ticks, dead letters, checkpoints and commits."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import structlog

from mirepoix import metrics
from mirepoix.bus import Outgoing, Record
from mirepoix.errors import InvalidInputError, UnavailableError
from mirepoix.host import Host
from mirepoix.runner.checkpoints import Checkpoints
from mirepoix.runner.dead_letters import dead_letter
from mirepoix.runner.retry import persist
from mirepoix.runner.service import Handler, StatefulHandler

log = structlog.get_logger()

TICK_S = 0.25
STALE_S = 30
"""A handler that sheds skips what has waited longer than this."""


class Worker:
    def __init__(
        self,
        group: str,
        handler: Handler[Any],
        host: Host,
        stopping: threading.Event,
        *,
        checkpointed: bool = True,
    ) -> None:
        """Subscribes at once, so that nothing sent while the service loads is missed."""
        self.group = group
        self.consumer = host.bus.subscribe(group, handler.subscription)
        self.sheds = handler.subscription.sheds
        self._handler = handler
        self._host = host
        self._stopping = stopping
        self._checkpoints = None
        if checkpointed and isinstance(handler, StatefulHandler):
            self._checkpoints = Checkpoints(handler, self.consumer)
        self._last_tick = 0.0
        self._busy = False
        self._handled = metrics.HANDLED.labels(group)
        self._shed = metrics.SHED.labels(group)
        self._batch_seconds = metrics.BATCH_SECONDS.labels(group)

    @property
    def idle(self) -> bool:
        return self.consumer.caught_up() and not self._busy

    def step(self, timeout_s: float = TICK_S) -> bool:
        """Do one batch, waiting up to `timeout_s` for it. True if there was one.

        Outputs go first, then state, then the commit. A crash at any point repeats work, and
        loses none.
        """
        poll = partial(self.consumer.poll, self._handler.batch_size, timeout_s)
        records = persist(poll, self._stopping)
        self._busy = bool(records)
        outputs = self._restore() + self._handle(records) + self._tick()
        self._publish(outputs)
        if self._checkpoints:
            changed = {each.key for each in records} | {each.key for each in outputs}
            self._publish(self._checkpoints.of(changed))
        if records:
            self.consumer.commit()
        self._busy = False
        return bool(records)

    def _restore(self) -> list[Outgoing]:
        if self._checkpoints and self.consumer.reassigned():
            return persist(self._checkpoints.restore, self._stopping)
        return []

    def _handle(self, records: Sequence[Record]) -> list[Outgoing]:
        if not records:
            return []
        outputs: list[Outgoing] = []
        with self._batch_seconds.time():
            wanted = [record for record in records if self._is_wanted(record)]
            accepted = [
                record
                for record in wanted
                if self._attempt(partial(self._handle_one, record), [record], outputs)
            ]
            self._attempt(self._handler.flush, accepted, outputs)
        self._handled.inc(len(wanted))
        return outputs

    def _handle_one(self, record: Record) -> Iterable[Outgoing]:
        return self._handler.handle(record.topic.decode(record.value), record)

    def _is_wanted(self, record: Record) -> bool:
        waited_s = self._host.clock() - record.append_time_ms / 1000
        if self.sheds and waited_s > STALE_S:
            self._shed.inc()
            return False
        return not self._checkpoints or self._checkpoints.include(record)

    def _attempt(
        self,
        work: Callable[[], Iterable[Outgoing]],
        records: Sequence[Record],
        outputs: list[Outgoing],
    ) -> bool:
        """Add the work's outputs. If it fails, `records` become dead letters."""
        try:
            persist(lambda: outputs.extend(work()), self._stopping)
        except UnavailableError:
            raise  # Stopping: leave the batch uncommitted, for the next owner.
        except Exception as error:
            now = self._host.clock()
            outputs += [dead_letter(self.group, record, error, now) for record in records]
            return False
        return True

    def _tick(self) -> list[Outgoing]:
        now = self._host.clock()
        if abs(now - self._last_tick) < TICK_S:
            return []
        if not persist(self.consumer.caught_up, self._stopping):
            return []
        self._last_tick = now
        return persist(lambda: list(self._handler.tick(now)), self._stopping)

    def _publish(self, outputs: list[Outgoing]) -> None:
        if not outputs:
            return
        try:
            persist(partial(self._host.bus.publish, outputs), self._stopping)
        except InvalidInputError as error:
            log.error("the bus refused an output", handler=self.group, cause=str(error))
