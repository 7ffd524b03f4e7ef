"""Let every replica see that a household has been erased, and read the latest history quickly."""

import sqlalchemy as sql
from alembic import op

revision = "0001.1"
down_revision = "0001"


def upgrade() -> None:
    op.create_table("last_household_erasure", sql.Column("id", sql.String, primary_key=True))
    op.create_index("choices_by_time", "choices", ["time"])
    op.create_index("feedback_by_time", "feedback", ["time"])
