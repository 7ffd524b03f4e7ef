"""Reads and writes every installed service's tables, as rows that JSON can hold."""

import base64
import time
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path
from typing import Any

import sqlalchemy as sql

from mirepoix.errors import PreconditionError
from mirepoix.messages import MIB
from mirepoix.schemas import Schema

READ_AT_ONCE = 100
"""Few, as each row may hold a picture."""
WRITTEN_AT_ONCE = 1000
WRITTEN_BYTES = 8 * MIB

Row = dict[str, Any]


def installed_schemas() -> dict[str, Schema]:
    """Of each service, a plugin's too, whose package has a folder of migrations."""
    folders = {
        each.name: Path(str(files(each.module.partition(".")[0])), "migrations")
        for each in entry_points(group="mirepoix.services")
        if "." in each.module
    }
    return {name: Schema(name, each) for name, each in sorted(folders.items()) if each.is_dir()}


def revision_in(connection: sql.Connection, schema: Schema) -> str | None:
    """Only a release that knows a revision knows all its tables."""
    revision = schema.revision_in(connection)
    if revision and revision not in schema.revisions:
        raise PreconditionError(
            f"the {schema.service}'s tables were written by a later release. Use that release, "
            "or restore into an empty database"
        )
    return revision


def tables_in(connection: sql.Connection, schema: Schema) -> list[sql.Table]:
    revision, metadata = revision_in(connection, schema), sql.MetaData()
    if revision:
        metadata.reflect(connection, only=schema.tables_at(revision))
    return metadata.sorted_tables


def rows_of(connection: sql.Connection, table: sql.Table) -> Iterator[Row]:
    binary = _binary_columns(table)
    query = table.select().order_by(*table.primary_key).execution_options(yield_per=READ_AT_ONCE)
    with connection.execute(query) as result:
        for found in result.mappings():
            row = dict(found)
            for name in binary:
                if row[name] is not None:
                    row[name] = base64.b64encode(row[name]).decode()
            yield row


def count_in(connection: sql.Connection, table: sql.Table) -> int:
    return connection.execute(sql.select(sql.func.count()).select_from(table)).scalar_one()


def drop(connection: sql.Connection, schema: Schema) -> None:
    for table in reversed(tables_in(connection, schema)):
        table.drop(connection)
    sql.Table(schema.version_table, sql.MetaData()).drop(connection, checkfirst=True)


def fill(connection: sql.Connection, table: sql.Table, rows: Iterable[Row]) -> None:
    binary = _binary_columns(table)
    batch: list[Mapping[str, Any]] = []
    size_bytes = 0
    for row in rows:
        size_bytes += sum(len(each) for each in row.values() if isinstance(each, str))
        batch.append(row | {n: base64.b64decode(row[n]) for n in binary if row[n] is not None})
        if len(batch) == WRITTEN_AT_ONCE or size_bytes > WRITTEN_BYTES:
            connection.execute(table.insert(), batch)
            batch, size_bytes = [], 0
    if batch:
        connection.execute(table.insert(), batch)


def skip_used_numbers(connection: sql.Connection, table: sql.Table) -> None:
    """A watcher may hold a cursor from after the backup, and would miss each alert below it.

    So numbering goes on from the time in milliseconds, which no earlier cursor has reached.
    """
    column = table.autoincrement_column
    if column is None or not isinstance(column.type, sql.Integer):
        return
    if connection.dialect.name == "sqlite":
        statements = [
            "DELETE FROM sqlite_sequence WHERE name = :table",
            "INSERT INTO sqlite_sequence VALUES (:table, :last)",
        ]
    else:
        statements = ["SELECT setval(pg_get_serial_sequence(:table, :column), :last)"]
    last = connection.scalar(sql.select(sql.func.max(column))) or 0
    if column.name == "cursor":
        last = max(last, time.time_ns() // 1_000_000)
    for each in statements if last else ():
        given = {"table": table.name, "column": column.name, "last": last}
        connection.execute(sql.text(each), given)


def _binary_columns(table: sql.Table) -> list[str]:
    return [each.name for each in table.columns if each.type.python_type is bytes]
