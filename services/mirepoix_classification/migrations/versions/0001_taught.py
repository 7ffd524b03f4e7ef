"""Store what kitchens teach."""

import sqlalchemy as sql
from alembic import op

from mirepoix.schemas import INT64, NAME

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "taught_kitchens",
        sql.Column("kitchen", NAME, primary_key=True),
        sql.Column("revision", sql.String, nullable=False),
    )
    op.create_table(
        "taught_labels",
        sql.Column("kitchen", NAME, primary_key=True),
        sql.Column("key", NAME, primary_key=True),
        sql.Column("names", sql.JSON, nullable=False),
        sql.Column("kind", sql.String, nullable=False),
        sql.Column("encoder", sql.LargeBinary, nullable=False),
        sql.Column("vectors", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "taught_photos",
        sql.Column("id", INT64, primary_key=True),
        sql.Column("kitchen", NAME, nullable=False),
        sql.Column("key", NAME, nullable=False),
        sql.Column("digest", sql.String, nullable=False),
        sql.Column("encoder", sql.LargeBinary, nullable=False),
        sql.Column("views", sql.Integer, nullable=False),
        sql.Column("vectors", sql.LargeBinary, nullable=False),
        sql.Column("jpeg", sql.LargeBinary, nullable=False),
        sql.UniqueConstraint("kitchen", "digest", name="taught_photos_once"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "taught_heads",
        sql.Column("kitchen", NAME, primary_key=True),
        sql.Column("basis", sql.String, primary_key=True),
        sql.Column("revision", sql.String, nullable=False),
        sql.Column("card", sql.String),
        sql.Column("tensors", sql.LargeBinary),
    )
