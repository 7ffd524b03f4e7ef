"""Keep each kitchen's time of erasure where every replica sees it at once."""

import sqlalchemy as sql
from alembic import op

from mirepoix.schemas import NAME

revision = "0004.1"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "erased_kitchens",
        sql.Column("kitchen", NAME, primary_key=True),
        sql.Column("erase_time", sql.Double, nullable=False),
    )
