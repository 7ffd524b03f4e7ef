"""Store households, their recipes, what was suggested, and how it went."""

import sqlalchemy as sql
from alembic import op

from mirepoix.schemas import INT64, NAME

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "households",
        sql.Column("kitchen", NAME, primary_key=True),
        sql.Column("shelf_version", sql.String, nullable=False),
        sql.Column("choices_made", INT64, nullable=False),
        *(
            sql.Column(name, sql.LargeBinary, nullable=False)
            for name in ("household", "pantry", "plan", "last", "held")
        ),
    )
    op.create_table(
        "recipes",
        sql.Column("kitchen", NAME, primary_key=True),
        sql.Column("id", NAME, primary_key=True),
        sql.Column("recipe", sql.Text, nullable=False),
        sql.Column("digest", sql.Text, nullable=False),
        sql.Column("reader", sql.String, nullable=False),
    )
    op.create_table(
        "choices",
        sql.Column("id", NAME, primary_key=True),
        sql.Column("kitchen", NAME, nullable=False),
        sql.Column("time", sql.Double, nullable=False),
        sql.Column("recipe_id", sql.String, nullable=False),
        sql.Column("probability", sql.Double, nullable=False),
        sql.Column("log", sql.LargeBinary, nullable=False),
    )
    op.create_index("choices_by_kitchen", "choices", ["kitchen", "time"])
    op.create_table(
        "feedback",
        sql.Column("kitchen", NAME, primary_key=True),
        sql.Column("id", NAME, primary_key=True),
        sql.Column("time", sql.Double, nullable=False),
        sql.Column("choice_id", sql.String),
        sql.Column("digest", sql.Text, nullable=False),
        sql.Column("outcome", sql.String, nullable=False),
        sql.Column("rating", sql.Integer),
    )
    op.create_index("feedback_by_kitchen", "feedback", ["kitchen", "time"])
    op.create_table(
        "policies",
        sql.Column("time", sql.Double, primary_key=True),
        sql.Column("replaces", sql.String, nullable=False),
        sql.Column("weights", sql.LargeBinary, nullable=False),
    )
