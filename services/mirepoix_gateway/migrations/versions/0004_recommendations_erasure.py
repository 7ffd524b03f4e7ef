"""Store the explanations of recommendations, and remember which incidents were erased."""

import sqlalchemy as sql
from alembic import op

from mirepoix.schemas import INT64, NAME

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    table = "recipe_explanations"
    op.create_table(
        table,
        sql.Column("cursor", INT64, primary_key=True),
        sql.Column("recommendation_id", sql.String, nullable=False),
        sql.Column("recipe_id", sql.String, nullable=False),
        sql.Column("kitchen", NAME, nullable=False),
        sql.Column("create_time", sql.Double, nullable=False),
        sql.Column("message", sql.LargeBinary, nullable=False),
        sql.UniqueConstraint("recommendation_id", "recipe_id", "kitchen", name=f"{table}_recipe"),
        sqlite_autoincrement=True,
    )
    op.create_index(f"{table}_by_kitchen", table, ["kitchen", "cursor"])
    op.create_index(f"{table}_by_time", table, ["create_time"])
    op.create_index("incidents_by_kitchen", "incidents", ["kitchen"])
    op.create_table(
        "erased_incidents",
        sql.Column("id", NAME, primary_key=True),
        sql.Column("drop_time", sql.Double),
    )
    op.create_index("erased_incidents_by_time", "erased_incidents", ["drop_time"])
