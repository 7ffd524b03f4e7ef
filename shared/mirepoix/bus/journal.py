"""What the embedded bus keeps in SQLite: compacted topics, and what each group has yet to do."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mirepoix.bus import Record
from mirepoix.bus.topics import Topic
from mirepoix.errors import PreconditionError, UnavailableError

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS compacted (
        topic TEXT, key TEXT, value BLOB, append_time_ms INTEGER, PRIMARY KEY (topic, key)
    );
    CREATE TABLE IF NOT EXISTS queued (
        reader TEXT, position INTEGER, topic TEXT, key TEXT, value BLOB, append_time_ms INTEGER,
        PRIMARY KEY (reader, position)
    ) WITHOUT ROWID;
"""


class Journal:
    """A write outlives the process. One to a vital topic outlives a power cut too."""

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._lock = threading.Lock()
        try:
            # A short wait, as alerts queue behind a locked file.
            self._database = sqlite3.connect(file or ":memory:", 1, check_same_thread=False)
            self._database.executescript(_SCHEMA)
        except sqlite3.Error as error:
            raise PreconditionError(f"cannot open {file}: {error}") from error

    def write(
        self, compacted: Sequence[Record], queued: Sequence[tuple[str, Record]], vital: bool
    ) -> None:
        with self._transaction(vital) as database:
            for topic, key, value, time_ms, *_ in compacted:
                if value:
                    row = topic.name, key, value, time_ms
                    database.execute("REPLACE INTO compacted VALUES (?, ?, ?, ?)", row)
                else:
                    query = "DELETE FROM compacted WHERE topic = ? AND key = ?"
                    database.execute(query, (topic.name, key))
            database.executemany(
                "REPLACE INTO queued VALUES (?, ?, ?, ?, ?, ?)",
                [
                    (group, each.offset, each.topic.name, each.key, each.value, each.append_time_ms)
                    for group, each in queued
                ],
            )

    def compacted(self, topic: Topic) -> list[Record]:
        query = "SELECT key, value, append_time_ms FROM compacted WHERE topic = ? ORDER BY rowid"
        with self._transaction() as database:
            return [Record(topic, *row) for row in database.execute(query, [topic.name])]

    def latest(self, topic: Topic, key: str) -> bytes:
        query = "SELECT value FROM compacted WHERE topic = ? AND key = ?"
        with self._transaction() as database:
            return next((value for (value,) in database.execute(query, (topic.name, key))), b"")

    def queued(self, group: str, topics: Sequence[Topic]) -> list[Record]:
        named = {topic.name: topic for topic in topics}
        query = """
            SELECT topic, key, value, append_time_ms, 0, position FROM queued
            WHERE reader = ? ORDER BY position
        """
        with self._transaction() as database:
            rows = database.execute(query, [group])
            return [Record(named[name], *rest) for name, *rest in rows if name in named]

    def count_start(self) -> int:
        """How many processes have used it, this one included."""
        with self._transaction() as database:
            starts: int = database.execute("PRAGMA user_version").fetchone()[0] + 1
            database.execute(f"PRAGMA user_version = {starts}")
        return starts

    def done(self, group: str, offset: int) -> None:
        with self._transaction() as database:
            query = "DELETE FROM queued WHERE reader = ? AND position <= ?"
            database.execute(query, (group, offset))

    def readers_of(self, key: str, until_ms: int) -> list[str]:
        """For each of a key's queued records up to a time, the group that has yet to do it."""
        query = "SELECT reader FROM queued WHERE key = ? AND append_time_ms <= ?"
        with self._transaction() as database:
            return [reader for (reader,) in database.execute(query, (key, until_ms))]

    def erase(self, key: str, until_ms: int, spared: Sequence[Topic]) -> None:
        """Drop a key's queued records up to a time, and all traces of what was dropped before."""
        # Imported here, as a replay needs no SQLAlchemy.
        from mirepoix.storage import scrub_file

        query = f"""
            DELETE FROM queued WHERE key = ? AND append_time_ms <= ?
            AND topic NOT IN ({", ".join("?" * len(spared))})
        """
        with self._transaction() as database:
            database.execute(query, (key, until_ms, *(each.name for each in spared)))
        if self._file:
            with self._lock:
                scrub_file(self._file)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _transaction(self, vital: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                if vital:
                    self._database.execute("PRAGMA synchronous = FULL")
                try:
                    with self._database:
                        yield self._database
                finally:
                    if vital:
                        self._database.execute("PRAGMA synchronous = NORMAL")
        except sqlite3.DatabaseError as error:
            raise UnavailableError(f"the bus's database failed: {error}") from error
