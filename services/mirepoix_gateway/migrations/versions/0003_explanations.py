"""Store the explanations of alerts."""

import sqlalchemy as sql
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "explanations",
        sql.Column(
            "cursor", sql.BigInteger().with_variant(sql.Integer, "sqlite"), primary_key=True
        ),
        sql.Column("incident_id", sql.String, nullable=False),
        sql.Column("sequence", sql.Integer, nullable=False),
        sql.Column("kitchen", sql.String, nullable=False),
        sql.Column("create_time", sql.Double, nullable=False),
        sql.Column("message", sql.LargeBinary, nullable=False),
        sql.UniqueConstraint("incident_id", "sequence", name="explanations_transition"),
        sqlite_autoincrement=True,
    )
    op.create_index("explanations_by_kitchen", "explanations", ["kitchen", "cursor"])
    op.create_index("explanations_by_time", "explanations", ["create_time", "incident_id"])
