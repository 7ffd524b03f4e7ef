"""Erases a kitchen's history, and keeps what is redelivered or in flight from restoring it."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import sqlalchemy as sql
import structlog

from mirepoix.bus import Outgoing, topics
from mirepoix.bus.erasures import erase_time
from mirepoix.errors import UnavailableError
from mirepoix.host import Host
from mirepoix.messages import seconds, timestamp
from mirepoix.v1.alert_pb2 import Alert
from mirepoix.v1.audit_pb2 import Erasure
from mirepoix.v1.explanation_pb2 import Explanation
from mirepoix.v1.gateway_service_pb2 import EraseKitchenResponse
from mirepoix_gateway.database import (
    ALERTS,
    ALERTS_LOCK,
    AUDIT,
    ERASED_INCIDENTS,
    ERASED_KITCHENS,
    EXPLANATIONS,
    FALSE_ALARMS,
    INCIDENTS,
    PICTURES_AT_ONCE,
    RECIPE_EXPLANATIONS,
    Database,
)

log = structlog.get_logger()

ROWS_AT_ONCE = 500
TURN_S = 0.005
"""The pause between batches, in which an alert can be stored."""
GRACE_S = 60
"""Watch reads from the history, so an incident stays for long enough to be seen to clear."""
FOLLOW_UP_S = 5
REMEMBER_S = 2 * topics.WEEK
"""Longer than Kafka keeps an alert."""
ALWAYS_KEPT = (
    "The kitchen's settings and tokens stay until you delete them, so that it is still guarded.",
    "The guard keeps each sensor's name and latest readings, until `mirepoix forget`.",
    "The audit trail keeps who erased it, and when.",
)
IN_POSTGRESQL = (
    "PostgreSQL keeps erased rows in its files until it reuses their space, and in its "
    "write-ahead log and backups until they expire.",
)

_TO_DROP = sql.select(INCIDENTS.c.id, INCIDENTS.c.kitchen).where(
    INCIDENTS.c.id.in_(
        sql.select(ERASED_INCIDENTS.c.id).where(ERASED_INCIDENTS.c.drop_time.is_(None))
    )
)


class Eraser:
    """An incident that it has not seen clear is never refused or dropped: it may be a fire."""

    def __init__(self, host: Host, database: Database) -> None:
        self._bus = host.bus
        self._clock = host.clock
        self._database = database
        self._erasing = threading.Lock()
        self._unscrubbed: set[str] = set()
        self._followed_time = 0.0
        self._heard_of: Mapping[str, Erasure] = {}
        self.memories: list[Callable[[str], None]] = []
        """Each forgets a kitchen. They are called once any replica has erased it."""

    def erase(self, kitchen: str) -> EraseKitchenResponse:
        with self._erasing:
            now = self._clock()
            erasure = Erasure(erase_time=timestamp(now))
            self._bus.publish([Outgoing(topics.ERASURES, kitchen, erasure)])
            self._bus.table(topics.ERASURES).sync()
            self._forget_erased()
            # First, as it waits for the alerts that are on their way to be stored.
            on_bus = self._bus.erase(kitchen, now)
            own = INCIDENTS.c.kitchen == kitchen
            self._mark(kitchen, now)
            explanations = sum(
                self._drop(table, table.c.kitchen == kitchen, PICTURES_AT_ONCE)
                for table in (EXPLANATIONS, RECIPE_EXPLANATIONS)
            )
            response = EraseKitchenResponse(
                explanations=explanations,
                false_alarms=self._drop(FALSE_ALARMS, FALSE_ALARMS.c.kitchen == kitchen),
                audit_entries=self._drop(
                    AUDIT, (AUDIT.c.kitchen == kitchen) & (AUDIT.c.action != "erase")
                ),
                incidents=len(self._drop_incidents(own & INCIDENTS.c.clear_time.is_not(None))),
                kept=[*ALWAYS_KEPT, *on_bus, *(IN_POSTGRESQL if self._database.is_remote else ())],
            )
            self._database.scrub()
            with self._database.transaction() as connection:
                response.open_alert_ids.extend(connection.scalars(_TO_DROP.where(own)))
        if count := len(response.open_alert_ids):
            response.kept.append(
                f"Alerts that are still open ({count}) are erased a minute after they clear."
            )
        return response

    def follow_up(self, now: float) -> None:
        """Drop the incidents that were open, or on their way, when their kitchen was erased."""
        if abs(now - self._followed_time) < FOLLOW_UP_S or not self._erasing.acquire(False):
            return
        self._followed_time = now
        try:
            self._forget_erased()
            self._unscrubbed.update(self._drop_incidents(INCIDENTS.c.clear_time < now - GRACE_S))
            if self._unscrubbed:
                self._database.scrub()
                for kitchen in self._unscrubbed:
                    self._bus.erase(kitchen, erase_time(self._bus, kitchen) or 0)
                self._unscrubbed.clear()
            self._drop(ERASED_INCIDENTS, ERASED_INCIDENTS.c.drop_time < now - REMEMBER_S)
        except UnavailableError as error:
            log.warning("cannot finish erasing", cause=str(error))
        finally:
            self._erasing.release()

    @contextmanager
    def admitting_alert(self, alert: Alert) -> Iterator[bool]:
        """Whether it may be stored, which holds until the block ends."""
        with self._database.transaction(ALERTS_LOCK) as connection:
            erased = self._erase_time(connection, alert.kitchen)
            if erased is not None and seconds(alert.open_time) <= erased:
                mark = self._database.insert(ERASED_INCIDENTS).on_conflict_do_nothing()
                connection.execute(mark, {"id": alert.id})
            yield erased is None or not _was_dropped(connection, alert.id)

    @contextmanager
    def admitting_explanation(self, explanation: Explanation) -> Iterator[bool]:
        kitchen = explanation.kitchen
        known = explanation.HasField("event_time")
        when = explanation.event_time if known else explanation.create_time
        with self._database.transaction(_explanations_lock(kitchen)) as connection:
            erased = self._erase_time(connection, kitchen)
            yield erased is None or not (
                seconds(when) <= erased or _was_dropped(connection, explanation.alert_id)
            )

    def _forget_erased(self) -> None:
        before, self._heard_of = self._heard_of, self._bus.table(topics.ERASURES).rows()
        if before is not self._heard_of:
            for kitchen, erasure in self._heard_of.items():
                for forget in self.memories if erasure != before.get(kitchen) else ():
                    forget(kitchen)

    def _erase_time(self, connection: sql.Connection, kitchen: str) -> float | None:
        """The bus tells of another replica's erasure only after a while."""
        stored = sql.select(ERASED_KITCHENS.c.erase_time).filter_by(kitchen=kitchen)
        times = connection.scalar(stored), erase_time(self._bus, kitchen)
        return max((each for each in times if each is not None), default=None)

    def _mark(self, kitchen: str, now: float) -> None:
        """Whatever any replica admits after this, it admits knowing of the erasure."""
        ids = sql.select(INCIDENTS.c.id).filter_by(kitchen=kitchen)
        mark = self._database.insert(ERASED_INCIDENTS).from_select(["id"], ids)
        with self._database.transaction(_explanations_lock(kitchen), ALERTS_LOCK) as connection:
            connection.execute(ERASED_KITCHENS.delete().filter_by(kitchen=kitchen))
            connection.execute(ERASED_KITCHENS.insert(), {"kitchen": kitchen, "erase_time": now})
            connection.execute(mark.on_conflict_do_nothing())

    def _drop(
        self, table: sql.Table, which: sql.ColumnElement[bool], at_once: int = ROWS_AT_ONCE
    ) -> int:
        total = 0
        while (dropped := self._database.drop_some(table, which, at_once)) == at_once:
            total += dropped
            time.sleep(TURN_S)
        return total + dropped

    def _drop_incidents(self, which: sql.ColumnElement[bool]) -> list[str]:
        """Those that are marked, with all that refers to them. Returns each one's kitchen."""
        with self._database.transaction() as connection:
            found = connection.execute(_TO_DROP.where(which)).all()
        for start in range(0, len(found), PICTURES_AT_ONCE):
            ids, kitchens = zip(*found[start : start + PICTURES_AT_ONCE], strict=True)
            locks = map(_explanations_lock, sorted(set(kitchens)))
            with self._database.transaction(*locks, ALERTS_LOCK) as connection:
                for table in ALERTS, FALSE_ALARMS, EXPLANATIONS:
                    connection.execute(table.delete().where(table.c.incident_id.in_(ids)))
                about = AUDIT.c.kitchen.in_(set(kitchens)), AUDIT.c.subject.in_(ids)
                connection.execute(AUDIT.delete().where(*about))
                connection.execute(INCIDENTS.delete().where(INCIDENTS.c.id.in_(ids)))
                dropped = ERASED_INCIDENTS.update().where(ERASED_INCIDENTS.c.id.in_(ids))
                connection.execute(dropped.values(drop_time=self._clock()))
            time.sleep(TURN_S)
        return [kitchen for _, kitchen in found]


def _explanations_lock(kitchen: str) -> str:
    """It is taken before the alerts' lock."""
    return f"explanations {kitchen}"


def _was_dropped(connection: sql.Connection, alert_id: str) -> bool:
    query = sql.select(ERASED_INCIDENTS.c.drop_time).where(ERASED_INCIDENTS.c.id == alert_id)
    return connection.scalar(query) is not None
