"""Drives one handler: consuming, batching, ticks, dead letters, checkpoints and commits."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import structlog

from mirepoix import metrics
from mirepoix.bus import Outgoing, Record
from mirepoix.errors import InvalidInputError, UnavailableError, code_of
from mirepoix.host import Host
from mirepoix.runner.checkpoints import REMEMBERED, Checkpoints
from mirepoix.runner.dead_letters import as_first_sent, dead_letter, is_for
from mirepoix.runner.retry import persist
from mirepoix.runner.service import Handler, StatefulHandler
from mirepoix.runner.spans import Spans
from mirepoix.v1.alert_pb2 import Alert

log = structlog.get_logger()

MAX_BATCH_S = 0.25
TICK_S = 0.25
STALE_S = 30
"""A handler that sheds skips what has waited longer than this."""
STALL_S = 2
"""A step's time beyond this is time in which the handler could hear nothing."""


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
        self.rest_s = handler.rest_s
        self._handler = handler
        self._host = host
        self._stopping = stopping
        self._checkpoints = None
        if checkpointed and isinstance(handler, StatefulHandler):
            self._checkpoints = Checkpoints(handler, self.consumer)
        self._spans = Spans(group)
        self._last_tick = 0.0
        self._awake_time = time.monotonic()
        self._busy = False
        self._handled = metrics.HANDLED.labels(group)
        self._shed = metrics.SHED.labels(group)
        self._batch_seconds = metrics.BATCH_SECONDS.labels(group)
        self._batch_size = metrics.BATCH_SIZE.labels(group)
        self._lag = metrics.LAG_MESSAGES.labels(group)
        self._reached_time = host.clock()
        """All that the bus took in before this has been handled."""

    @property
    def idle(self) -> bool:
        return self.consumer.caught_up() and not self._busy

    def lag_s(self) -> float:
        """Any thread may ask, so it grows while this one is stuck."""
        return max(0, self._host.clock() - self._reached_time)

    def step(self, timeout_s: float = TICK_S) -> bool:
        """Do one batch, waiting up to `timeout_s` for it. True if there was one.

        Outputs go first, then state, then the commit. A crash at any point repeats work, and
        loses none. A replica that has lost its keys drops the batch, which their owner will do.
        """
        poll = partial(self.consumer.poll, self._handler.batch_size, timeout_s)
        records = persist(poll, self._stopping)
        self._busy = bool(records)
        undone: Sequence[Record] = records
        while self._owns():
            self._note_lag(undone)
            try:
                undone = self._work(undone)
            finally:
                self._spans.end()
            if not undone:
                break
        self._busy = False
        return bool(records)

    def _work(self, records: Sequence[Record]) -> Sequence[Record]:
        """Returns the end of the batch, if that is still to do."""
        restored = self._restore()
        self._excuse_stall()
        made, done = self._handle(records)
        records, undone = records[:done], records[done:]
        if not undone:
            made += self._tick()
        outputs = restored + made
        if not self._may_publish(outputs):
            return ()
        self._publish(outputs)
        for output in made:
            if isinstance(output.message, Alert):
                metrics.time_alert("raised", output.message, self._host.clock())
        if self._checkpoints:
            if not self._owns():
                return ()
            changed = {each.key for each in records} | {each.key for each in outputs}
            self._publish(self._checkpoints.of(changed))
        if records:
            self.consumer.commit(undone)
        return undone

    def _owns(self) -> bool:
        """What sheds may as well be repeated, so it is spared the asking."""
        return self.sheds or persist(self.consumer.owns, self._stopping)

    def _may_publish(self, outputs: Sequence[Outgoing]) -> bool:
        """An alert is first written into its checkpoint, by a replica that owns it still.

        Or the next owner could come to the same incident a moment later, under another id.
        """
        if self._checkpoints and (ahead := self._checkpoints.ahead_of(outputs)):
            if not self._owns():
                return False
            self._publish(ahead)
        return self._owns()

    def _note_lag(self, records: Sequence[Record]) -> None:
        waiting = self.consumer.lag()
        if waiting is not None:
            self._lag.set(waiting + len(records))
        if records:
            self._reached_time = min(each.append_time_ms for each in records) / 1000
        elif waiting == 0:
            self._reached_time = self._host.clock()

    def _restore(self) -> list[Outgoing]:
        if not (self._checkpoints and self.consumer.reassigned()):
            return []
        outputs = persist(self._checkpoints.restore, self._stopping)
        self._awake_time = time.monotonic()
        return outputs

    def _excuse_stall(self) -> None:
        now = time.monotonic()
        stalled_s, self._awake_time = now - self._awake_time - STALL_S, now
        if stalled_s > 0 and self._checkpoints:
            self._handler.stalled(stalled_s)

    def _handle(self, records: Sequence[Record]) -> tuple[list[Outgoing], int]:
        """The outputs, and how many records gave them.

        It stops early for an alert, after `MAX_BATCH_S`, or once a key has as many outputs as its
        reader could tell from repeats.
        """
        if not records:
            return [], 0
        outputs: list[Outgoing] = []
        accepted: list[Record] = []
        counts: Counter[str] = Counter()
        done = handled = 0
        room, end_time = REMEMBERED, time.monotonic() + MAX_BATCH_S
        with self._batch_seconds.time():
            while room > 0 and (part := records[done : done + room]):
                now, before = self._host.clock(), len(outputs)
                wanted = [as_first_sent(each) for each in part if self._is_wanted(each, now)]
                self._spans.begin(wanted, now)
                self._handler.expect(wanted)
                accepted += [
                    record
                    for record in wanted
                    if self._attempt(partial(self._handle_one, record), [record], outputs)
                ]
                done, handled = done + len(part), handled + len(wanted)
                if done < len(records):
                    alerted = any(isinstance(each.message, Alert) for each in outputs[before:])
                    if alerted or time.monotonic() > end_time:
                        break
                    counts.update(each.key for each in outputs[before:])
                    room = REMEMBERED - max(counts.values(), default=0)
            self._attempt(lambda: self._spans.joined(self._handler.flush()), accepted, outputs)
        if handled:
            self._handled.inc(handled)
            self._batch_size.observe(handled)
        return outputs, done

    def _handle_one(self, record: Record) -> Iterable[Outgoing]:
        message = record.topic.decode(record.value)
        self._spans.take(record, message)
        handle = self._checkpoints.handle_once if self._checkpoints else self._handler.handle
        return self._spans.joined(handle(message, record), record)

    def _is_wanted(self, record: Record, now: float) -> bool:
        if not is_for(self.group, record):
            return False
        if self.sheds and now - record.append_time_ms / 1000 > STALE_S:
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
        before = len(outputs)
        try:
            persist(lambda: outputs.extend(work()), self._stopping)
        except UnavailableError:
            raise  # Stopping: leave the batch uncommitted, for the next owner.
        except Exception as error:
            now, partly = self._host.clock(), len(outputs) > before
            for record in records:
                outputs.append(dead_letter(self.group, record, error, now, partly_handled=partly))
                self._spans.fail(record, code_of(error))
            return False
        return True

    def _tick(self) -> list[Outgoing]:
        now = self._host.clock()
        if abs(now - self._last_tick) < TICK_S:
            return []
        if not persist(self.consumer.caught_up, self._stopping):
            return []
        self._last_tick = now
        self._excuse_stall()
        return persist(lambda: list(self._spans.joined(self._handler.tick(now))), self._stopping)

    def _publish(self, outputs: list[Outgoing]) -> None:
        if not outputs:
            return
        try:
            persist(partial(self._host.bus.publish, outputs), self._stopping)
        except InvalidInputError as error:
            log.error("the bus refused an output", handler=self.group, cause=str(error))
