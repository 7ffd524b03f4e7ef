"""What kitchens have taught, as rows."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from safetensors.numpy import load, save

from mirepoix.database_settings import DatabaseSettings
from mirepoix.errors import InvalidInputError, NotFoundError
from mirepoix.linear_head import Card, LinearHead
from mirepoix.names import name_key
from mirepoix.schemas import INT64, NAME, Schema
from mirepoix.storage import Storage
from mirepoix.v1.classification_service_pb2 import TaughtLabel
from mirepoix.v1.embedding_pb2 import Model
from mirepoix.vectors import Floats, pack
from mirepoix_classification.zero_shot import DISHES

MAX_LABELS = 200
MAX_PHOTOS_OF_A_LABEL = 100
MAX_PHOTOS = 2000

METADATA = sql.MetaData()
KITCHENS = sql.Table(
    "taught_kitchens",
    METADATA,
    sql.Column("kitchen", NAME, primary_key=True),
    sql.Column("revision", sql.String, nullable=False, doc="New with every change."),
)
LABELS = sql.Table(
    "taught_labels",
    METADATA,
    sql.Column("kitchen", NAME, primary_key=True),
    sql.Column("key", NAME, primary_key=True),
    sql.Column("names", sql.JSON, nullable=False),
    sql.Column("kind", sql.String, nullable=False),
    sql.Column("encoder", sql.LargeBinary, nullable=False, doc="The `Model` of the vectors."),
    sql.Column("vectors", sql.LargeBinary, nullable=False),
)
PHOTOS = sql.Table(
    "taught_photos",
    METADATA,
    sql.Column("id", INT64, primary_key=True),
    sql.Column("kitchen", NAME, nullable=False),
    sql.Column("key", NAME, nullable=False, doc="Of its label."),
    sql.Column("digest", sql.String, nullable=False, doc="Of the file that was sent."),
    sql.Column("encoder", sql.LargeBinary, nullable=False, doc="Empty until it is encoded."),
    sql.Column("views", sql.Integer, nullable=False),
    sql.Column("vectors", sql.LargeBinary, nullable=False),
    sql.Column("jpeg", sql.LargeBinary, nullable=False),
    sql.UniqueConstraint("kitchen", "digest", name="taught_photos_once"),
    sqlite_autoincrement=True,
)
HEADS = sql.Table(
    "taught_heads",
    METADATA,
    sql.Column("kitchen", NAME, primary_key=True),
    sql.Column("basis", sql.String, primary_key=True, doc="Replicas differ during an upgrade."),
    sql.Column("revision", sql.String, nullable=False, doc="Of the kitchen, when it was fitted."),
    sql.Column("card", sql.String, doc="Null if this encoder can learn none of the labels."),
    sql.Column("tensors", sql.LargeBinary),
)
# Built once, as every frame asks.
_REVISIONS = (
    sql.select(KITCHENS.c.revision, HEADS.c.revision)
    .select_from(KITCHENS)
    .outerjoin(
        HEADS, (HEADS.c.kitchen == KITCHENS.c.kitchen) & (HEADS.c.basis == sql.bindparam("basis"))
    )
    .where(KITCHENS.c.kitchen == sql.bindparam("kitchen"))
)


@dataclass(frozen=True)
class Entry:
    """A label as it is to be stored, with the photos to add to it."""

    names: Sequence[str]
    kind: str
    vector: Floats | None
    jpegs: Mapping[str, bytes]
    """By digest."""


class TaughtStore(Storage):
    def __init__(self, folder: Path, settings: DatabaseSettings) -> None:
        schema = Schema("classification", Path(__file__).parent / "migrations")
        super().__init__(folder, settings, schema)

    def add(self, kitchen: str, entries: Sequence[Entry], encoder: Model) -> None:
        """All or, past a limit, none."""
        with self._changing(kitchen) as connection:
            _revise(connection, kitchen)
            for entry in entries:
                label = {"kitchen": kitchen, "key": name_key(entry.names[0])}
                connection.execute(LABELS.delete().filter_by(**label))
                row = {"names": list(entry.names), "kind": entry.kind}
                connection.execute(LABELS.insert(), label | row | _encoded(encoder, entry.vector))
                for digest, jpeg in entry.jpegs.items():
                    same = PHOTOS.update().filter_by(kitchen=kitchen, digest=digest)
                    if not connection.execute(same.values(key=label["key"])).rowcount:
                        photo = {"digest": digest, "jpeg": jpeg, "views": 0}
                        connection.execute(PHOTOS.insert(), label | photo | _encoded(encoder, None))
            _check_limits(_listed(connection, kitchen))

    def forget(self, kitchen: str, names: Sequence[str]) -> list[TaughtLabel]:
        with self._changing(kitchen) as connection:
            _revise(connection, kitchen)
            taught = {name_key(each.name): each for each in _listed(connection, kitchen)}
            if missing := [name for name in names if name_key(name) not in taught]:
                raise NotFoundError(f"the kitchen {kitchen!r} was not taught {missing[0]!r}")
            keys = sorted(set(map(name_key, names)) or taught)
            for table in (LABELS, PHOTOS):
                rows = table.delete().filter_by(kitchen=kitchen)
                connection.execute(rows.where(table.c.key.in_(keys)))
            # A head holds its photos' embeddings.
            connection.execute(HEADS.delete().filter_by(kitchen=kitchen))
            if len(keys) == len(taught):
                connection.execute(KITCHENS.delete().filter_by(kitchen=kitchen))
        # Even with nothing to forget, as this may be the retry of a scrub that failed.
        self.scrub()
        return [taught[key] for key in keys]

    def listed(self, kitchen: str) -> list[TaughtLabel]:
        with self.transaction() as connection:
            return _listed(connection, kitchen)

    def labels(self, kitchen: str) -> list[Any]:
        return self._rows(LABELS.select().filter_by(kitchen=kitchen).order_by(LABELS.c.key))

    def photos(self, kitchen: str) -> list[Any]:
        """Oldest first, without their JPEGs."""
        columns = (each for each in PHOTOS.c if each is not PHOTOS.c.jpeg)
        return self._rows(sql.select(*columns).filter_by(kitchen=kitchen).order_by(PHOTOS.c.id))

    def jpeg(self, photo_id: int) -> bytes | None:
        """None if it has been forgotten since."""
        rows = self._rows(sql.select(PHOTOS.c.jpeg).filter_by(id=photo_id))
        return rows[0].jpeg if rows else None

    def keep_views(self, encoder: Model, views: Mapping[int, Floats]) -> None:
        with self.transaction() as connection:
            for photo_id, rows in views.items():
                photo = PHOTOS.update().filter_by(id=photo_id)
                connection.execute(photo.values(views=len(rows), **_encoded(encoder, rows)))

    def keep_name(self, label: Any, encoder: Model, vector: Floats) -> None:
        # Not over one that a newer lesson has just stored.
        row = LABELS.update().filter_by(kitchen=label.kitchen, key=label.key, encoder=label.encoder)
        with self.transaction() as connection:
            connection.execute(row.values(**_encoded(encoder, vector)))

    def revisions(self, kitchen: str, basis: str) -> tuple[str | None, str | None]:
        """Of what is taught, and of its head. None for one that does not exist."""
        rows = self._rows(_REVISIONS, kitchen=kitchen, basis=basis)
        return (rows[0][0], rows[0][1]) if rows else (None, None)

    def fitted(self, basis: str) -> dict[str, str]:
        """By kitchen, the revision of its head."""
        return dict(
            self._rows(sql.select(HEADS.c.kitchen, HEADS.c.revision).filter_by(basis=basis))
        )

    def head(self, kitchen: str, basis: str) -> LinearHead | None:
        rows = self._rows(HEADS.select().filter_by(kitchen=kitchen, basis=basis))
        if not rows or rows[0].card is None:
            return None
        return LinearHead.of(DISHES, Card.model_validate_json(rows[0].card), load(rows[0].tensors))

    def keep_head(self, kitchen: str, basis: str, revision: str, head: LinearHead | None) -> bool:
        """False if the kitchen has changed since `revision`, so that the head is of no use."""
        row: dict[str, Any] = {"kitchen": kitchen, "basis": basis, "revision": revision}
        if head:
            row |= {"card": head.card.model_dump_json(), "tensors": save(dict(head.tensors()))}
        with self._changing(kitchen) as connection:
            unchanged = KITCHENS.update().filter_by(kitchen=kitchen, revision=revision)
            if not connection.execute(unchanged.values(revision=revision)).rowcount:
                return False
            replaced = (HEADS.c.basis == basis) | (HEADS.c.revision != revision)
            connection.execute(HEADS.delete().filter_by(kitchen=kitchen).where(replaced))
            connection.execute(HEADS.insert(), row)
        return True

    def _rows(self, query: sql.Executable, **values: str) -> list[Any]:
        with self.transaction() as connection:
            return list(connection.execute(query, values))

    def _changing(self, kitchen: str) -> AbstractContextManager[sql.Connection]:
        return self.transaction(f"taught {kitchen}")


def _revise(connection: sql.Connection, kitchen: str) -> None:
    revision = uuid.uuid4().hex
    row = KITCHENS.update().filter_by(kitchen=kitchen)
    if not connection.execute(row.values(revision=revision)).rowcount:
        connection.execute(KITCHENS.insert(), {"kitchen": kitchen, "revision": revision})


def _encoded(encoder: Model, vectors: Floats | None) -> dict[str, Any]:
    if vectors is None:
        return {"encoder": b"", "vectors": b""}
    return {"encoder": encoder.SerializeToString(), "vectors": pack(vectors)}


def _listed(connection: sql.Connection, kitchen: str) -> list[TaughtLabel]:
    counted = sql.select(PHOTOS.c.key, sql.func.count()).filter_by(kitchen=kitchen)
    counts = dict(connection.execute(counted.group_by(PHOTOS.c.key)).all())
    rows = connection.execute(LABELS.select().filter_by(kitchen=kitchen).order_by(LABELS.c.key))
    return [
        TaughtLabel(
            name=row.names[0],
            other_names=row.names[1:],
            kind=row.kind,
            photos=counts.get(row.key, 0),
        )
        for row in rows
    ]


def _check_limits(labels: Sequence[TaughtLabel]) -> None:
    fullest = max(labels, key=lambda each: each.photos)
    for count, most, what in (
        (len(labels), MAX_LABELS, "labels"),
        (fullest.photos, MAX_PHOTOS_OF_A_LABEL, f"photos of {fullest.name!r}"),
        (sum(each.photos for each in labels), MAX_PHOTOS, "photos"),
    ):
        if count > most:
            raise InvalidInputError(
                f"that would make {count:,} {what}, and a kitchen may hold {most:,}. "
                "Send fewer, or forget some"
            )
