"""Store the mood after a meal."""

import sqlalchemy as sql
from alembic import op

revision = "0001.2"
down_revision = "0001.1"


def upgrade() -> None:
    op.add_column("feedback", sql.Column("mood", sql.Double))
    op.add_column("feedback", sql.Column("mood_time", sql.Double))
