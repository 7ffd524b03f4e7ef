"""The history and the guard's memory are copied a moment apart, and must agree afterwards."""

from collections.abc import Mapping
from contextlib import suppress

import sqlalchemy as sql
from google.protobuf.message import Message
from msgspec import DecodeError

from mirepoix.v1.runner_pb2 import Checkpoint
from mirepoix_gateway.database import INCIDENTS
from mirepoix_guard import snapshots


def close_ended(connection: sql.Connection, guarded: Mapping[str, Message], time: float) -> None:
    """An incident that ended in between would otherwise be listed as open for ever."""
    if not sql.inspect(connection).has_table(INCIDENTS.name):
        return  # The backup is of a home without a gateway, or from before that table.
    still_open = sql.select(INCIDENTS.c.id, INCIDENTS.c.kitchen).filter_by(clear_time=None)
    for name, kitchen in connection.execute(still_open).all():
        if isinstance(checkpoint := guarded.get(kitchen), Checkpoint):
            with suppress(DecodeError):
                known = snapshots.load(checkpoint.state).incidents
                if all(each.alert().id != name for each in known):
                    connection.execute(INCIDENTS.update().filter_by(id=name), {"clear_time": time})
