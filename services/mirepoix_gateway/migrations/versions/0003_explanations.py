"""Store the explanations of alerts."""

import sqlalchemy as sql
from alembic import op

from mirepoix.schemas import INT64, NAME

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "explanations",
        sql.Column("cursor", INT64, primary_key=True),
        sql.Column("incident_id", NAME, nullable=False),
        sql.Column("sequence", INT64, nullable=False),
        sql.Column("kitchen", NAME, nullable=False),
        sql.Column("create_time", sql.Double, nullable=False),
        sql.Column("message", sql.LargeBinary, nullable=False),
        sql.UniqueConstraint("incident_id", "sequence", name="explanations_transition"),
        sqlite_autoincrement=True,
    )
    op.create_index("explanations_by_kitchen", "explanations", ["kitchen", "cursor"])
    op.create_index("explanations_by_time", "explanations", ["create_time", "incident_id"])
