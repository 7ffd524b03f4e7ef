"""The backup file: a ZIP with a manifest, and a file of JSON lines for each table and topic."""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import sqlalchemy as sql
from pydantic import BaseModel, TypeAdapter

from mirepoix.bus import Bus, topics
from mirepoix.errors import InvalidInputError, PreconditionError
from mirepoix.storage import BULK_S, MIGRATING, Storage
from mirepoix.yaml_files import read_sections
from mirepoix_cli.backups import compacted, incidents, tables
from mirepoix_cli.backups.tables import Row
from mirepoix_lab.progress import track

FORMAT = 1
_MANIFEST = "manifest.json"
_SETTINGS = "mirepoix.yaml"
_ROW = TypeAdapter(Row)
# zipfile raises each of these for some flipped bit.
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError)


class Manifest(BaseModel):
    format: int = FORMAT
    release: str
    time: datetime
    revisions: dict[str, str] = {}
    """Of each service's tables."""
    tables: dict[str, int] = {}
    topics: dict[str, int] = {}
    """Each with its count of rows."""


def write_backup(stream: IO[bytes], storage: Storage, bus: Bus, settings: Path) -> dict[str, int]:
    """Returns how many rows each table and topic had."""
    manifest = Manifest(release=version("mirepoix"), time=datetime.now(UTC))
    for topic in compacted.BACKED_UP.values():
        bus.table(topic)  # Slow the first time, and the two copies should be close in time.
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        with storage.snapshot() as connection:
            found = []
            for name, schema in tables.installed_schemas().items():
                if revision := tables.revision_in(connection, schema):
                    manifest.revisions[name] = revision
                    found += tables.tables_in(connection, schema)
            # Later than the tables: the guard sends its open alerts again, and so fills the gap.
            for name, topic in compacted.BACKED_UP.items():
                rows = compacted.rows_of(bus, topic)
                manifest.topics[name] = _write(archive, f"topics/{name}", rows)
            for table in found:
                count = tables.count_in(connection, table)
                rows = track(tables.rows_of(connection, table), f"Copying {table.name}", count)
                manifest.tables[table.name] = _write(archive, f"tables/{table.name}", rows)
        if settings.exists():
            archive.writestr(_SETTINGS, settings.read_bytes())
        # Last, so that a backup which failed part way is never taken for a whole one.
        archive.writestr(_MANIFEST, manifest.model_dump_json(indent=2))
    return manifest.tables | manifest.topics


def _write(archive: ZipFile, name: str, rows: Iterable[Row]) -> int:
    count = 0
    with archive.open(f"{name}.jsonl", "w", force_zip64=True) as member:
        for row in rows:
            member.write(json.dumps(row, separators=(",", ":")).encode() + b"\n")
            count += 1
    return count


class Backup:
    """Making one checks the whole file, and that this release can restore it."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._name = name
        self._schemas = tables.installed_schemas()
        with self._reading():
            self._archive = ZipFile(stream)
            written = json.loads(self._archive.read(_MANIFEST))
            if written["format"] > FORMAT:
                raise self._too_new(f"is of format {written['format']}")
            self._manifest = manifest = Manifest.model_validate(written)
            if damaged := self._archive.testzip():
                raise ValueError(f"{damaged} fails its checksum")
            self._check_known()
            self._messages = {
                topic: compacted.messages_in(topic, self._rows("topics", name, manifest.topics))
                for name, topic in compacted.BACKED_UP.items()
                if name in manifest.topics
            }
        self.time = manifest.time

    def restore(self, storage: Storage, bus: Bus, *, replace: bool) -> dict[str, int]:
        """The tables change in one transaction, which ends once the topics are written."""
        has_topics = any(bus.table(each).rows() for each in compacted.BACKED_UP.values())
        with (
            ExitStack() as undoing,
            storage.transaction(MIGRATING, patience_s=BULK_S) as connection,
        ):
            if others := storage.other_users():
                raise PreconditionError(
                    f"services have {others} connections to {storage.name}. Stop them all first"
                )
            present = (
                table
                for schema in self._schemas.values()
                for table in tables.tables_in(connection, schema)
            )
            if not replace and (has_topics or any(tables.count_in(connection, t) for t in present)):
                raise PreconditionError(
                    "data is stored here already. To delete it and restore, add --replace"
                )
            self._restore_tables(connection)
            guarded = self._messages.get(topics.GUARD_STATE, {})
            incidents.close_ended(connection, guarded, self.time.timestamp())
            undoing.enter_context(compacted.put_back_on_failure(bus))
            for topic in compacted.COMPACTED:
                compacted.replace(bus, topic, self._messages.get(topic, {}))
        return self._manifest.tables | self._manifest.topics

    def restore_settings(self, home: Path, *, as_own: bool) -> Path | None:
        """Never over other settings, and never so as to point a home at another database."""
        if _SETTINGS not in self._archive.namelist():
            return None
        text, own = self._archive.read(_SETTINGS), home / _SETTINGS
        if own.exists() and own.read_bytes() == text:
            return None
        aside = home / f"mirepoix.{self.time:%Y%m%d-%H%M%S}.yaml"
        aside.touch(0o600)
        aside.write_bytes(text)
        if as_own and not own.exists() and not {"database", "kafka"} & read_sections(aside).keys():
            return aside.rename(own)
        return aside

    def _restore_tables(self, connection: sql.Connection) -> None:
        """As they were then, so that the release of that time can open them too."""
        for name, schema in self._schemas.items():
            tables.drop(connection, schema)
            if revision := self._manifest.revisions.get(name):
                schema.upgrade(connection, revision)
                for table in tables.tables_in(connection, schema):
                    rows = self._rows("tables", table.name, self._manifest.tables)
                    with self._reading():
                        tables.fill(connection, table, rows)
                    tables.skip_used_numbers(connection, table)

    def _check_known(self) -> None:
        for name, revision in self._manifest.revisions.items():
            if name not in self._schemas:
                raise PreconditionError(f"{self._name} needs the service {name!r}. Install it")
            if revision not in self._schemas[name].revisions:
                raise self._too_new(f"has revision {revision} of the {name}'s tables")
        if unknown := self._manifest.topics.keys() - compacted.BACKED_UP.keys():
            raise self._too_new(f"has the topic {min(unknown)}")

    def _rows(self, kind: str, name: str, counts: dict[str, int]) -> Iterator[Row]:
        left = counts[name]
        with self._archive.open(f"{kind}/{name}.jsonl") as member:
            for row in track(map(_ROW.validate_json, member), f"Restoring {name}", left):
                left -= 1
                yield row
        if left:
            raise ValueError(f"{name} should have {counts[name]:,} rows")

    def _too_new(self, sign: str) -> PreconditionError:
        return PreconditionError(f"{self._name} {sign}, so it needs a later release. Upgrade first")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (*_DAMAGE, sql.exc.IntegrityError) as error:
            cause = str(error).partition("\n")[0]
            raise InvalidInputError(
                f"{self._name} is damaged, or is not a backup ({cause}). Nothing was changed"
            ) from error
