"""Store alerts."""

import sqlalchemy as sql
from alembic import op

from mirepoix.schemas import INT64, NAME

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "alerts",
        sql.Column("cursor", INT64, primary_key=True),
        sql.Column("incident_id", NAME, nullable=False),
        sql.Column("sequence", INT64, nullable=False),
        sql.Column("kitchen", NAME, nullable=False),
        sql.Column("cleared", sql.Boolean, nullable=False),
        sql.Column("message", sql.LargeBinary, nullable=False),
        sql.UniqueConstraint("incident_id", "sequence", name="alerts_transition"),
        sqlite_autoincrement=True,
    )
    op.create_index("alerts_by_kitchen", "alerts", ["kitchen", "cursor"])
