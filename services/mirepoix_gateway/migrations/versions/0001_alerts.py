"""Store alerts."""

import sqlalchemy as sql
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "alerts",
        sql.Column(
            "cursor", sql.BigInteger().with_variant(sql.Integer, "sqlite"), primary_key=True
        ),
        sql.Column("incident_id", sql.String, nullable=False),
        sql.Column("sequence", sql.Integer, nullable=False),
        sql.Column("kitchen", sql.String, nullable=False),
        sql.Column("cleared", sql.Boolean, nullable=False),
        sql.Column("message", sql.LargeBinary, nullable=False),
        sql.UniqueConstraint("incident_id", "sequence", name="alerts_transition"),
        sqlite_autoincrement=True,
    )
    op.create_index("alerts_by_kitchen", "alerts", ["kitchen", "cursor"])
