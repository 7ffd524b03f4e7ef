"""Store the mood after a meal."""

import sqlalchemy as sql
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("feedback", sql.Column("mood", sql.Double))
    op.add_column("feedback", sql.Column("mood_time", sql.Double))
